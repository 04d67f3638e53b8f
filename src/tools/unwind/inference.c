#include "tools/unwind/inference.h"

#include "tools/unwind/return_path.h"
#include "tools/unwind/return_sites.h"
#include "tools/unwind/stack_bounds.h"

enum {
    MOST_CANDIDATES = 4,
    MOST_BLOCKS_BEFORE = 8
};

typedef struct candidate {
    const frame_rules *rules;
    unwind_method method;
    bool must_stay_on_stack;
    bool needs_no_call; /* before the return address */
} candidate;

/* The ways to try at one pc, which are worked out once. */
typedef struct candidates {
    candidate list[MOST_CANDIDATES];
    size_t count;
    bool is_outermost;
} candidates;

static void add(unwinder *unwinder, candidates *all, const frame_rules *rules, candidate new)
{
    new.rules = arena_copy(&unwinder->process->code_arena, rules, sizeof *rules);
    if (process_allocated(unwinder->process, new.rules) && all->count < MOST_CANDIDATES)
        all->list[all->count++] = new;
}

static bool uses_frame_pointer(const unwinder *unwinder, const frame_rules *rules)
{
    return rules->cfa.reg == unwinder->process->cpu->frame_pointer;
}

static uint64_t function_end(const code_rules *code)
{
    return code->function.length ? code->function.start + code->function.length : 0;
}

/* Erlang keeps frame pointers only while it writes for perf, which is when its code has names. */
bool code_switches_stacks(unwinder *unwinder, const code_rules *code)
{
    return !code->module && code->function.length &&
           generated_has_trait(unwinder->generated, RUNTIME_SWITCHES_STACKS);
}

static void add_frame_pointer(unwinder *unwinder, const code_rules *code, candidates *all)
{
    frame_rules rules = frame_rules_by_pointer(unwinder->process->cpu);
    bool switches = code_switches_stacks(unwinder, code);
    add(unwinder, all, &rules,
        (candidate){.method = UNWIND_FRAME_POINTER,
                    .must_stay_on_stack = !switches,
                    .needs_no_call = switches});
}

static path_result find_path(unwinder *unwinder, const unwinding_frame *frame, uint64_t end,
                             frame_rules *rules)
{
    path_start start = {frame->registers->pc, !frame->is_interrupted, end};
    return unwinder->process->cpu == &cpu_x86_64 ? return_path_find(unwinder->modules, start, rules)
                                                 : PATH_UNKNOWN;
}

/* An interpreted frame keeps its caller's stack pointer under its frame record, since the callee's
 * variables lie between the two. A compiled frame has one size, except while it is being built or
 * taken down. */
static void add_for_hotspot(unwinder *unwinder, const unwinding_frame *frame,
                            const hotspot_blob *blob, candidates *all)
{
    const cpu *cpu = unwinder->process->cpu;
    uint64_t pc = frame->registers->pc;
    bool is_at_call = !frame->is_interrupted && code_follows_call(unwinder->modules, pc);
    frame_rules rules = frame_rules_by_pointer(cpu), by_path;
    if (blob->is_interpreter) {
        rules.registers[cpu->stack_pointer] =
            (register_rule){RULE_FROM_CFA, .is_in_memory = true, .offset = -(uint64_t)24};
        add(unwinder, all, &rules,
            (candidate){.method = frame->is_interrupted ? UNWIND_FRAME_POINTER : UNWIND_DERIVED,
                        .must_stay_on_stack = true});
        return;
    }
    unwinding_frame stopped = {.registers = frame->registers, .is_interrupted = !is_at_call};
    path_result path = is_at_call && blob->frame_size
                           ? PATH_UNKNOWN
                           : find_path(unwinder, &stopped, blob->code_end, &by_path);
    /* A method leaves by many stubs, and only its own returns are sure to take down its frame. */
    bool is_complete = blob->frame_size && (is_at_call || pc >= blob->frame_start);
    if (path == PATH_RETURNS || (path == PATH_RETURNS_PAST_CALL && !is_complete))
        add(unwinder, all, &by_path, (candidate){.method = UNWIND_DERIVED});
    if (is_complete) {
        rules.cfa = (register_rule){RULE_FROM_REGISTER, .reg = (uint16_t)cpu->stack_pointer,
                                    .offset = blob->frame_size};
        rules.registers[cpu->stack_pointer].kind = RULE_FROM_CFA;
        add(unwinder, all, &rules,
            (candidate){.method = UNWIND_DERIVED, .needs_no_call = !blob->is_method});
    } else if (blob->is_method) {
        jitlamp_range code = {blob->code_start, blob->code_end - blob->code_start};
        if (!deriver_find_in_range(&unwinder->deriver, unwinder->modules, code, pc, &rules))
            add(unwinder, all, &rules, (candidate){.method = UNWIND_DERIVED});
    } else if (!all->count) {
        add_frame_pointer(unwinder, frame->code, all);
    }
}

/* V8's code has a frame pointer whenever it calls, and its callees pop their arguments, which
 * deriving does not know. So rules that count from the stack pointer are believed only where no
 * call has a say in them. */
static void add_for_frame_pointer_runtime(unwinder *unwinder, const unwinding_frame *frame,
                                          candidates *all)
{
    const code_rules *code = frame->code;
    unwind_method by_pointer = code->function.length ? UNWIND_DERIVED : UNWIND_FRAME_POINTER;
    frame_rules rules;
    path_result path = find_path(unwinder, frame, function_end(code), &rules);
    bool has_path = path == PATH_RETURNS ||
                    (path == PATH_RETURNS_PAST_CALL && uses_frame_pointer(unwinder, &rules));
    bool has_no_frame_yet = code->method && frame->is_interrupted &&
                            !uses_frame_pointer(unwinder, code->rules) &&
                            code->rules->cfa.offset == unwinder->process->cpu->pushed_by_call;
    if (has_no_frame_yet && path != PATH_RETURNS)
        add(unwinder, all, code->rules, (candidate){.method = code->method});
    if (has_path || (path == PATH_RETURNS_PAST_CALL && frame->is_interrupted))
        add(unwinder, all, &rules,
            (candidate){.method =
                            uses_frame_pointer(unwinder, &rules) ? by_pointer : UNWIND_DERIVED});
    if (code->method && (frame->is_interrupted || uses_frame_pointer(unwinder, code->rules)))
        add(unwinder, all, code->rules, (candidate){.method = code->method});
    add_frame_pointer(unwinder, frame->code, all);
}

static void add_checked_path(unwinder *unwinder, const unwinding_frame *frame, candidates *all)
{
    frame_rules rules;
    path_start start = {frame->registers->pc, !frame->is_interrupted, 0};
    path_result path = return_path_find_checked(unwinder->modules, start, &rules);
    if (path == PATH_RETURNS || path == PATH_RETURNS_PAST_CALL)
        add(unwinder, all, &rules, (candidate){.method = UNWIND_DERIVED});
}

/* A register that is no frame pointer may still point to the record of a call that has long
 * returned. So on x86-64 the code must be seen to set it, or to rely on it. */
static void add_for_any_code(unwinder *unwinder, const unwinding_frame *frame, candidates *all)
{
    const code_rules *code = frame->code;
    frame_rules rules;
    path_result path = find_path(unwinder, frame, function_end(code), &rules);
    bool has_path = path == PATH_RETURNS || path == PATH_RETURNS_PAST_CALL;
    bool by_pointer = has_path && uses_frame_pointer(unwinder, &rules);
    all->is_outermost = path == PATH_ENDS_THREAD && !code->method;
    if (code->method == UNWIND_TABLE)
        add(unwinder, all, code->rules, (candidate){.method = UNWIND_TABLE});
    /* Without the function's end, what follows a call may be some other function's code. */
    if (by_pointer && !code->function.length)
        add(unwinder, all, &rules,
            (candidate){.method = UNWIND_FRAME_POINTER, .must_stay_on_stack = true});
    else if (has_path && (path == PATH_RETURNS || code->function.length ||
                          generated_has_trait(unwinder->generated, RUNTIME_CALLS_RETURN)))
        add(unwinder, all, &rules, (candidate){.method = UNWIND_DERIVED});
    else if (code->module && !code->method && !code->function.length &&
             unwinder->process->cpu == &cpu_x86_64)
        add_checked_path(unwinder, frame, all);
    if (code->method == UNWIND_DERIVED)
        add(unwinder, all, code->rules, (candidate){.method = UNWIND_DERIVED});
    uint64_t address = frame->registers->pc - !frame->is_interrupted;
    if ((!has_path || !all->count) &&
        (unwinder->process->cpu != &cpu_x86_64 ||
         deriver_finds_frame_pointer(&unwinder->deriver, unwinder->modules, address)))
        add_frame_pointer(unwinder, frame->code, all);
}

/* A block that leaves by an indirect jump shows no return, but the blocks before it have the same
 * frame. */
static void add_for_blocks(unwinder *unwinder, const unwinding_frame *frame, candidates *all)
{
    frame_rules rules;
    path_start start = {frame->registers->pc, false, 0};
    for (size_t tries = 0; tries < MOST_BLOCKS_BEFORE; tries++) {
        path_result path = return_path_find(unwinder->modules, start, &rules);
        if (path == PATH_RETURNS || path == PATH_RETURNS_PAST_CALL) {
            add(unwinder, all, &rules, (candidate){.method = UNWIND_DERIVED});
            return;
        }
        const logged_code *block = generated_find_logged(unwinder->generated, start.pc - 1);
        if (!block)
            break;
        start.pc = block->start;
    }
    add_for_any_code(unwinder, frame, all);
}

/* Not every linker writes a table for the PLT. A JIT's stubs have the same first instruction. */
static bool is_in_stub(unwinder *unwinder, const unwinding_frame *frame)
{
    module_address file = modules_find(unwinder->modules, frame->registers->pc);
    const elf_file *elf = file.module ? file.module->elf : NULL;
    const elf_section *section = elf ? elf_section_at(elf, file.address) : NULL;
    char code[2];
    if (section)
        return !strncmp(section->name, ".plt", strlen(".plt")) || !strcmp(section->name, ".iplt");
    return unwinder->process->cpu == &cpu_x86_64 && !frame->code->function.length &&
           modules_read_code(unwinder->modules, frame->registers->pc, code, sizeof code) &&
           !memcmp(code, "\xff\x25", sizeof code); /* jmp [rip + offset] */
}

/* On the way to the dynamic loader, x86-64's PLT pushes two words, neither of them code. */
static void add_for_stub(unwinder *unwinder, candidates *all)
{
    const cpu *cpu = unwinder->process->cpu;
    frame_rules rules = frame_rules_at_call(cpu);
    for (size_t pushed = 0; pushed <= (cpu == &cpu_x86_64 ? 2 : 0); pushed++) {
        add(unwinder, all, &rules, (candidate){.method = UNWIND_DERIVED});
        rules.cfa.offset += sizeof(uint64_t);
    }
}

static void list_candidates(unwinder *unwinder, const unwinding_frame *frame, candidates *all)
{
    const code_rules *code = frame->code;
    hotspot_blob blob;
    if (!code->is_code && frame->is_interrupted) {
        frame_rules rules = frame_rules_at_call(unwinder->process->cpu);
        add(unwinder, all, &rules, (candidate){.method = UNWIND_CALL});
    } else if (!code->module &&
               generated_find_blob(unwinder->generated, frame->registers->pc, &blob)) {
        add_for_hotspot(unwinder, frame, &blob, all);
    } else if (frame->is_interrupted && is_in_stub(unwinder, frame)) {
        add_for_stub(unwinder, all);
    } else if (code_switches_stacks(unwinder, code) ||
               generated_has_trait_at(unwinder->generated, code->module,
                                      RUNTIME_KEEPS_FRAME_POINTER)) {
        add_for_frame_pointer_runtime(unwinder, frame, all);
    } else if (!code->module && unwinder->process->cpu == &cpu_x86_64 &&
               generated_has_trait(unwinder->generated, RUNTIME_LOGS_BLOCKS)) {
        add_for_blocks(unwinder, frame, all);
    } else {
        add_for_any_code(unwinder, frame, all);
    }
}

static const candidates *find_candidates(unwinder *unwinder, const unwinding_frame *frame)
{
    process *process = unwinder->process;
    map *known = &unwinder->inferences[frame->is_interrupted];
    candidates *found = (candidates *)map_get(known, frame->registers->pc);
    if (found)
        return found;
    found = arena_allocate(&process->code_arena, sizeof *found);
    if (!process_allocated(process,
                           found && map_put(known, frame->registers->pc, (uintptr_t)found)))
        return NULL;
    list_candidates(unwinder, frame, found);
    return found;
}

static bool points_up_the_stack(process *process, const unwinding_frame *frame)
{
    uint64_t pointer, top;
    if (!registers_get(frame->registers, process->cpu->frame_pointer, &pointer) || pointer % 8)
        return false;
    return !registers_get(frame->registers, process->cpu->stack_pointer, &top) ||
           (pointer >= top && is_same_stack(process, frame->thread, top, pointer));
}

unwind_method infer_caller(unwinder *unwinder, const unwinding_frame *frame, frame_step *step)
{
    const candidates *all = find_candidates(unwinder, frame);
    for (size_t at = 0; all && at < all->count; at++) {
        const candidate *way = &all->list[at];
        if (way->must_stay_on_stack && !points_up_the_stack(unwinder->process, frame))
            continue;
        *step = frame_rules_apply(way->rules, unwinder->process, frame->registers);
        if (is_plausible(unwinder->generated, step) ||
            (way->needs_no_call && !step->result &&
             generated_is_code(unwinder->generated, step->caller.pc)))
            return way->method;
    }
    *step = (frame_step){.result = all && all->is_outermost ? STEP_OUTERMOST : STEP_UNKNOWN};
    return UNWIND_NONE;
}
