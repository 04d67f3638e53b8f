/* LuaJIT publishes no layout, but its interpreter is written in assembly, so every compiler gives
 * the same instructions, and those hold the offsets.
 *
 * The interpreter's unwind table has one row, for a frame that is set up. That is wrong in its
 * prologues and epilogues, its helpers and its exit handler. Traces have no table. But those run in
 * the interpreter's frame, and the Lua state points to that. */
#include "tools/languages/lua/luajit_x86_64.h"

#include "format/luajit_bytecode.h"
#include "format/luajit_x86_64.h"
#include "tools/dwarf/cfi_table.h"
#include "tools/languages/lua/luajit_traces.h"

enum {
    LONGEST_INTERPRETER = 64 << 10,
    MOST_STACK_BYTES = 1 << 20, /* of a Lua stack; a C frame may have an offset in it */
    MOST_FRAMES_BELOW_EXIT = 256
};

/* Instructions, as a string of bytes. */
typedef struct pattern {
    const char *bytes;
    size_t size;
} pattern;

#define PATTERN(bytes) ((pattern){bytes, sizeof(bytes) - 1})

#define EXIT_HANDLER PATTERN(LUAJIT_EXIT_HANDLER)
#define PROLOGUE PATTERN(LUAJIT_PROLOGUE)
#define EPILOGUE PATTERN(LUAJIT_EPILOGUE)
#define TRACE_ENTRY PATTERN(LUAJIT_TRACE_ENTRY)
/* push rbp; mov rbp, rsp; push rbx */
#define FFI_CALL PATTERN("\x55\x48\x89\xe5\x53")
/* mov eax, [rbx]; movzx ecx, ah; movzx ebp, al; add rbx, 4 */
#define FETCH PATTERN("\x8b\x03\x0f\xb6\xcc\x0f\xb6\xe8\x48\x83\xc3\x04")

/* The searches below check these too, since the instructions hold them. */
_Static_assert(offsetof(lua_thread, global) == 0x10 && offsetof(lua_thread, base) == 0x20 &&
                   offsetof(lua_thread, c_frame) == 0x50 && offsetof(c_frame, thread) == 0x10 &&
                   offsetof(function, code) == 0x20 && offsetof(trace, code) == 0x58 &&
                   sizeof(prototype) - offsetof(prototype, constants) == 0x48 &&
                   BYTECODE_JUMP + 1 == 0x59,
               "the layout is the one that the patterns have");

/* Moves past the next match, or faults. */
static void skip_past(cursor *code, pattern pattern)
{
    const uint8_t *found =
        cursor_left(code) ? memmem(code->at, cursor_left(code), pattern.bytes, pattern.size) : NULL;
    cursor_skip(code, found ? (size_t)(found - code->at) + pattern.size : cursor_left(code) + 1);
}

/* The operand that follows the next match. r14 points to the dispatch table. */
static uint64_t take_offset(const luajit_vm *vm, cursor *code, pattern pattern)
{
    skip_past(code, pattern);
    return vm->dispatch + (uint64_t)(int32_t)cursor_number(code, 4);
}

static uint64_t address_in(const luajit_vm *vm, const cursor *code)
{
    return code->fault ? 0 : vm->code.start + (uint64_t)(code->at - vm->bytes);
}

static bool read_offsets(luajit_vm *vm)
{
    const cursor all = {.at = vm->bytes, .end = vm->bytes + (vm->code.end - vm->code.start)};
    cursor entry = all, loop = all, exit = all;
    vm->dispatch = take_offset(vm, &entry, PATTERN(LUAJIT_ADDS_DISPATCH));
    skip_past(&entry, PROLOGUE);
    /* mov rcx, [r14 + ...]; mov rax, [rcx + 8 * rax]; mov rax, [rax + code] */
    skip_past(&loop, PATTERN("\x48\x8b\x04\xc1\x48\x8b\x40\x58"));
    if (loop.fault || loop.at - all.at < 15)
        return false;
    loop.at -= 15;
    vm->traces = take_offset(vm, &loop, PATTERN("\x49\x8b\x8e"));
    skip_past(&loop, TRACE_ENTRY);

    skip_past(&exit, EXIT_HANDLER);
    vm->exit_handler.start = address_in(vm, &exit) - EXIT_HANDLER.size;
    vm->vm_state = take_offset(vm, &exit, PATTERN("\x41\x8b\x8e"));    /* mov ecx, [r14 + ...] */
    vm->exit_number = take_offset(vm, &exit, PATTERN("\x41\x89\x86")); /* mov [r14 + ...], eax */
    vm->exit_trace = take_offset(vm, &exit, PATTERN("\x41\x89\x8e"));  /* mov [r14 + ...], ecx */
    vm->exit_is_recorded = address_in(vm, &exit);
    vm->trace_base = take_offset(vm, &exit, PATTERN("\x49\x8b\x96")); /* mov rdx, [r14 + ...] */
    skip_past(&exit, PATTERN("\x48\x89\x55\x20"));                    /* mov [rbp + base], rdx */
    /* mov rcx, [rbp + c_frame]; and rcx, -4; mov [rcx + thread], rbp */
    skip_past(&exit, PATTERN("\x48\x8b\x4d\x50\x48\x83\xe1\xfc\x48\x89\x69\x10"));
    skip_past(&exit, PATTERN("\xeb\x05")); /* a jump over the way in from a trace's end */
    vm->exit_to_interpreter = address_in(vm, &exit);
    skip_past(&exit, PATTERN("\x48\x89\xcc")); /* mov rsp, rcx */
    vm->exit_handler.end = address_in(vm, &exit);
    /* mov r15, [r15 + code]; mov r15, [r15 - (from the constants to the bytecode)] */
    skip_past(&exit, PATTERN("\x4d\x8b\x7f\x20\x4d\x8b\x7f\xb8"));
    skip_past(&exit, PATTERN("\x83\xfd\x59")); /* cmp ebp, the first header's opcode */
    skip_past(&exit, PATTERN(LUAJIT_FIRST_HELPER));
    vm->helpers.start = address_in(vm, &exit) - 10;
    cursor callback = exit;
    skip_past(&callback, PROLOGUE);
    vm->helpers.end = callback.fault ? vm->code.end : address_in(vm, &callback) - PROLOGUE.size;
    return !entry.fault && !loop.fault && !exit.fault;
}

bool luajit_vm_find(luajit_vm *vm, process *process, const module *module)
{
    const elf_section *section = elf_find(module->elf, ".text");
    if (!section || process->cpu->machine != EM_X86_64)
        return false;
    cursor text = elf_cursor(module->elf, section), rest = text;
    skip_past(&rest, EXIT_HANDLER);
    cfi_table table = {0};
    cfi_fde fde;
    jitlamp_error error;
    bool is_found = !rest.fault && !cfi_table_open_eh_frame(&table, module->elf, &error) &&
                    cfi_table_find_fde(&table, section->address + (uint64_t)(rest.at - text.at),
                                       &fde) == CFI_FOUND;
    cfi_table_close(&table);
    if (!is_found || fde.size > LONGEST_INTERPRETER)
        return false;
    cursor_skip(&text, fde.address - section->address);
    cursor code = cursor_take(&text, fde.size);
    if (text.fault)
        return false;
    vm->code = (address_range){module->bias + fde.address, module->bias + fde.address + fde.size};
    const uint8_t *after = text.at;
    if (cursor_left(&text) > FFI_CALL.size && !memcmp(after, FFI_CALL.bytes, FFI_CALL.size)) {
        skip_past(&text, PATTERN("\xf8\xc9\xc3")); /* mov rbx, [rbp - 8]; leave; ret */
        vm->ffi_call = (address_range){
            vm->code.end, vm->code.end + (text.fault ? 0 : (uint64_t)(text.at - after))};
    }
    vm->bytes = arena_copy(&process->arena, code.at, fde.size);
    return process_allocated(process, vm->bytes) && read_offsets(vm);
}

/* How far into a match the code at `pc` is, which may be its size; or -1. */
static int offset_in(const luajit_vm *vm, uint64_t pc, pattern pattern)
{
    uint64_t offset = pc - vm->code.start, size = vm->code.end - vm->code.start;
    for (uint64_t back = 0; back <= pattern.size && back <= offset && offset < size; back++)
        if (offset - back + pattern.size <= size &&
            !memcmp(vm->bytes + offset - back, pattern.bytes, pattern.size))
            return (int)back;
    return -1;
}

bool luajit_is_fetching(const luajit_vm *vm, uint64_t pc)
{
    int offset = offset_in(vm, pc, FETCH);
    return (offset >= 0 && offset < (int)FETCH.size) ||
           (pc >= vm->exit_to_interpreter && pc < vm->exit_handler.end);
}

static bool looks_like_c_frame(const lua_reading *reading, uint64_t address, const c_frame *frame)
{
    return frame->result_count > -MOST_STACK_BYTES && frame->result_count < MOST_STACK_BYTES &&

           (!frame->previous || frame->previous > address ||
            lua_is_on_stack(reading, frame->previous)) &&
           (frame->previous & 15) <= C_FRAME_FLAGS &&
           lua_may_be_object(reading, remote(frame->thread));
}

static bool is_c_frame_of(process *process, uint64_t address, uint64_t state_address,
                          unsigned depth)
{
    lua_thread state;
    if (!READ_OBJECT(process, state_address, &state) || state.tag != TAG_THREAD)
        return false;
    uint64_t next = state.c_frame & ~(uint64_t)C_FRAME_FLAGS;
    while (next && next != address && --depth)
        next = read_pointer(process, next + offsetof(c_frame, previous)) & ~(uint64_t)C_FRAME_FLAGS;
    return next == address;
}

/* To try a state costs a page, so a frame must first look right, and have a return address. */
uint64_t luajit_find_c_frame(lua_reading *reading, address_range range, unsigned depth,
                             uint64_t *state)
{
    process *process = reading->process;
    uint8_t room[SMALLEST_PAGE];
    for (uint64_t address = (range.start + 15) & -(uint64_t)16; address < range.end;) {
        cursor rest = process_read_some(process, address, room,
                                        range.end - address < sizeof room ? range.end - address
                                                                          : sizeof room);
        if (cursor_left(&rest) < INTERPRETER_FRAME)
            break;
        for (; cursor_left(&rest) >= INTERPRETER_FRAME; cursor_skip(&rest, 16), address += 16) {
            c_frame frame;
            uint64_t caller;
            memcpy(&frame, rest.at, sizeof frame);
            memcpy(&caller, rest.at + INTERPRETER_FRAME - sizeof caller, sizeof caller);
            if (caller < SMALLEST_PAGE || !looks_like_c_frame(reading, address, &frame))
                continue;
            const region *region = process_region_at(process, caller);
            *state = remote(frame.thread);
            if ((!region || region->flags & PF_X) && is_c_frame_of(process, address, *state, depth))
                return address;
        }
    }
    return 0;
}

/* Leaves a frame of `size` bytes, which end with the return address. The first `saved` of the
 * interpreter's four registers lie below that. */
static frame_step leave(process *process, const registers *own, uint64_t bottom, uint64_t size,
                        unsigned saved)
{
    static const unsigned order[] = {JITLAMP_X86_64_RBP, JITLAMP_X86_64_RBX, 15, 14};
    frame_rules rules = frame_rules_at_call(process->cpu);
    rules.cfa.offset = size;
    for (unsigned number = 0; number < process->cpu->return_address; number++)
        if (!(process->cpu->preserved >> number & 1) && number != JITLAMP_X86_64_RSP)
            rules.registers[number].kind = RULE_LOST;
    for (unsigned at = 0; at < saved; at++)
        rules.registers[order[at]] = (register_rule){
            .kind = RULE_FROM_CFA, .is_in_memory = true, .offset = -(uint64_t)(16 + 8 * at)};
    registers moved = *own;
    registers_set(&moved, JITLAMP_X86_64_RSP, bottom);
    return frame_rules_apply(&rules, process, &moved);
}

/* A trace also uses r12 and r13, which the interpreter saves on the way in. */
static frame_step leave_trace(process *process, const activation *frame)
{
    frame_step step = leave(process, &frame->registers, frame->c_frame, INTERPRETER_FRAME, 4);
    registers_set(&step.caller, 12, read_pointer(process, frame->c_frame));
    registers_set(&step.caller, 13, read_pointer(process, frame->c_frame - 8));
    return step;
}

/* How many registers are on the stack of a frame that is not whole, or -1. */
static int count_pushed(const luajit_vm *vm, uint64_t pc)
{
    static const int in_prologue[] = {1, 2, -1, 3, -1, 4, -1, -1, -1, -1};
    static const int in_epilogue[] = {-1, -1, -1, -1, 4, -1, 3, -1, 2, 1, 0};
    if (is_within(vm->ffi_call, pc))
        return pc == vm->ffi_call.start || pc + 1 == vm->ffi_call.end ? 0
               : pc < vm->ffi_call.start + FFI_CALL.size              ? 1
                                                                      : -1;
    if (!is_within(vm->code, pc))
        return -1;
    if (is_within(vm->helpers, pc))
        return 0;
    if (vm->bytes[pc - vm->code.start] == 0x55 && offset_in(vm, pc + 1, PROLOGUE) == 0)
        return 0;
    int prologue = offset_in(vm, pc, PROLOGUE), epilogue = offset_in(vm, pc, EPILOGUE);
    return prologue >= 0 ? in_prologue[prologue] : epilogue >= 0 ? in_epilogue[epilogue] : -1;
}

static bool find_frame_above(language_walk *walk, activation *found, uint64_t pointer)
{
    lua_reading reading = {.process = walk->process};
    uint64_t state;
    found->c_frame =
        luajit_find_c_frame(&reading, (address_range){pointer, pointer + MOST_TRACE_STACK_BYTES},
                            MOST_FRAMES_BELOW_EXIT, &state);
    if (!found->c_frame || found->kind != IN_TRACE)
        return found->c_frame;
    const luajit_vm *vm = &((const lua_runtime *)walk->runtime)->vm;
    reading.global = read_pointer(walk->process, state + offsetof(lua_thread, global));
    return read_pointer(walk->process, reading.global + vm->trace_base) &&
           luajit_find_trace(&reading, vm, found);
}

bool luajit_is_trace_frame(language_walk *walk, const registers *frame)
{
    uint64_t pointer;
    return registers_get(frame, JITLAMP_X86_64_RSP, &pointer) &&
           find_frame_above(walk, &(activation){.kind = IN_TRACE, .registers = *frame}, pointer);
}

/* For the interpreter's code outside the exit handler. Its C frame is at the stack pointer, but for
 * a few instructions. */
static guide_verdict visit_interpreter(process *process, const luajit_vm *vm, activation *found,
                                       frame_step *step)
{
    uint64_t pointer = found->c_frame = found->registers.values[JITLAMP_X86_64_RSP];
    int entry = offset_in(vm, found->registers.pc, TRACE_ENTRY);
    if (found->is_interrupted && entry > 0 && entry < (int)TRACE_ENTRY.size)
        found->c_frame += TRACE_FRAME - INTERPRETER_FRAME;
    else if (found->is_interrupted && pointer % 16) /* a call within the interpreter */
        found->c_frame += 8;
    else
        return GUIDE_PASSES;
    *step = leave(process, &found->registers, found->c_frame, INTERPRETER_FRAME, 4);
    return GUIDE_STEPS;
}

bool luajit_visit_frame(language_walk *walk, const guided_frame *frame, activation *found,
                        frame_step *step, guide_verdict *verdict)
{
    const luajit_vm *vm = &((const lua_runtime *)walk->runtime)->vm;
    uint64_t pc = native_frame_address(frame->frame), pointer = frame->frame->stack_pointer;
    bool is_in_vm = is_within(vm->code, pc);
    int pushed = pointer && frame->is_interrupted ? count_pushed(vm, pc) : -1;
    if (pushed >= 0) {
        *step = leave(walk->process, frame->registers, pointer, 8 + 8 * (uint64_t)pushed,
                      (unsigned)pushed);
        /* The interpreter knows that the helpers that it calls leave this alone. */
        if (is_within(vm->helpers, pc))
            registers_set(&step->caller, BASE_REGISTER, frame->registers->values[BASE_REGISTER]);
        *verdict = GUIDE_STEPS;
        return false;
    }
    if (!pointer || (!is_in_vm && frame->code->module && frame->code->module->path))
        return false;
    if (is_in_vm && !is_within(vm->exit_handler, pc)) {
        *verdict = visit_interpreter(walk->process, vm, found, step);
        return true;
    }
    found->kind = !is_in_vm                      ? IN_TRACE
                  : pc < vm->exit_to_interpreter ? IN_EXIT_HANDLER
                                                 : IN_INTERPRETER;
    if (!find_frame_above(walk, found, pointer)) {
        *verdict = is_in_vm ? GUIDE_IS_LOST : GUIDE_PASSES;
        return false;
    }
    *step = leave_trace(walk->process, found);
    *verdict = GUIDE_STEPS;
    return true;
}
