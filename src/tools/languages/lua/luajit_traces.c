/* A trace keeps no frames for the calls that it has inlined, and no map from its code to bytecode.
 * But each of its snapshots, which say how to leave it, has an offset in the code, the links of the
 * calls in progress, and the bytecode at which to go on. The nearest snapshot is taken. */
#include "tools/languages/lua/luajit_traces.h"

#include "format/luajit_bytecode.h"
#include "tools/languages/lua/luajit_code.h"

enum {
    SET_STATE_BYTES = 11,
    LONGEST_HEAD = 1024,     /* of a trace, before it stores its number */
    LONGEST_TRACE = 1 << 16, /* that a snapshot's offset can cover */
    PUSH_BYTE = 0x6a,
    MOST_SLOTS = 256,
    MOST_SEARCHED_BYTECODES = 200
};

static uint64_t trace_numbered(lua_reading *reading, const luajit_vm *vm, int32_t number,
                               trace *copy)
{
    process *process = reading->process;
    if (number <= 0 || number > UINT16_MAX)
        return 0;
    uint64_t traces = read_pointer(process, reading->global + vm->traces);
    uint64_t address = read_pointer(process, traces + (uint64_t)number * sizeof address);
    return READ_OBJECT(process, address, copy) && copy->tag == TAG_TRACE && copy->number == number
               ? address
               : 0;
}

static bool has_code(const trace *trace, uint64_t address)
{
    return address - remote(trace->code) < trace->code_size;
}

/* Near its start, each trace has `mov dword [r14 + vm_state], number`. This finds the nearest in
 * one direction, and gives its trace if that has the address. */
static uint64_t search_code(lua_reading *reading, const luajit_vm *vm, uint64_t address,
                            int direction, trace *copy)
{
    uint8_t wanted[SET_STATE_BYTES - 4] = {0x41, 0xc7, 0x86};
    memcpy(wanted + 3, &(uint32_t){(uint32_t)(vm->vm_state - vm->dispatch)}, 4);
    window code = {.reading = reading};
    uint64_t at = address;
    for (int left = direction > 0 ? LONGEST_HEAD : LONGEST_TRACE; left-- && !code.has_failed;
         at += (uint64_t)direction) {
        uint8_t bytes[sizeof wanted];
        if (window_read(&code, at, 1) != *wanted || !READ_OBJECT(reading->process, at, &bytes) ||
            memcmp(bytes, wanted, sizeof bytes) != 0)
            continue;
        int32_t number = (int32_t)read_number(reading->process, at + sizeof bytes, 4);
        uint64_t found = trace_numbered(reading, vm, number, copy);
        return found && has_code(copy, address) ? found : 0;
    }
    return 0;
}

/* The stack pointer in a trace's body. */
static uint64_t bottom_of(const trace *trace, const activation *frame)
{
    return frame->c_frame - (TRACE_FRAME - INTERPRETER_FRAME) - trace->spill_bytes;
}

/* An exit stub pushes the two bytes of its snapshot's number. -1 if the frame is in no stub. */
static int exit_number(process *process, const trace *trace, const activation *frame)
{
    uint64_t own = bottom_of(trace, frame), pointer = frame->registers.values[JITLAMP_X86_64_RSP];
    if (pointer == own - 8 || pointer == own - 16)
        return (int)read_number(process, own - 8, 1);
    uint64_t code = read_number(process, frame->registers.pc, 3);
    uint8_t next = (uint8_t)(code >> 16);
    return pointer == own && (uint8_t)code == PUSH_BYTE && (next == 0xeb || next == PUSH_BYTE)
               ? (uint8_t)(code >> 8)
               : -1;
}

/* The VM's state has the running trace's number, but not in a trace's first instructions, and not
 * while a trace collects garbage. `*exit` is -1 unless the frame is leaving the trace. */
static uint64_t find_trace(lua_reading *reading, const luajit_vm *vm, const activation *frame,
                           trace *copy, int *exit)
{
    uint64_t address = frame->registers.pc - !frame->is_interrupted;
    if (frame->kind == IN_EXIT_HANDLER) {
        *exit = (uint16_t)read_number(reading->process, reading->global + vm->exit_number, 4);
        uint16_t number =
            (uint16_t)read_number(reading->process, reading->global + vm->exit_trace, 2);
        return address >= vm->exit_is_recorded ? trace_numbered(reading, vm, number, copy) : 0;
    }
    int32_t state = (int32_t)read_number(reading->process, reading->global + vm->vm_state, 4);
    uint64_t found = trace_numbered(reading, vm, state, copy);
    *exit = -1;
    if (!frame->is_interrupted) {
        if (state < 0)
            found = search_code(reading, vm, address, -1, copy);
        return found && has_code(copy, address) &&
                       bottom_of(copy, frame) == frame->registers.values[JITLAMP_X86_64_RSP]
                   ? found
                   : 0;
    }
    if (found && has_code(copy, address))
        return found;
    trace other;
    uint64_t beginning = search_code(reading, vm, address, 1, &other);
    if (beginning) {
        *copy = other;
        return beginning;
    }
    return found && (*exit = exit_number(reading->process, copy, frame)) >= 0 ? found : 0;
}

uint64_t luajit_find_trace(lua_reading *reading, const luajit_vm *vm, const activation *frame)
{
    return find_trace(reading, vm, frame, &(trace){0}, &(int){0});
}

static bool read_snapshot(process *process, const trace *trace, int number,
                          trace_snapshot *snapshot)
{
    return number >= 0 && number < trace->snapshot_count &&
           READ_OBJECT(process, remote(trace->snapshots) + (uint64_t)number * sizeof *snapshot,
                       snapshot);
}

/* The last snapshot that begins at or before an offset. Releases before 2021 have no offsets, and
 * what they have there is never 0. */
static int snapshot_at(process *process, const trace *trace, uint64_t offset)
{
    trace_snapshot snapshot;
    if (trace->code_size > LONGEST_TRACE || !read_snapshot(process, trace, 0, &snapshot) ||
        snapshot.code_offset)
        return -1;
    int number = 0;
    while (read_snapshot(process, trace, number + 1, &snapshot) && snapshot.code_offset <= offset)
        number++;
    return number;
}

/* Fills in the slots that hold constant links. */
static bool read_links(process *process, const trace *trace, const uint32_t *entries, size_t count,
                       lua_slot links[MOST_SLOTS], trace_frames *found)
{
    for (size_t at = 0; at < count; at++) {
        uint64_t number = entries[at] >> 24, constant = (uint16_t)entries[at];
        found->has_own_function |= !number;
        if (number >= FRAME_SLOTS && entries[at] & ENTRY_IS_LINK &&
            (constant >= BASE_INSTRUCTION - FIXED_CONSTANTS ||
             !READ_OBJECT(process,
                          remote(trace->instructions) + (constant + 1) * sizeof(instruction),
                          &links[number])))
            return false;
    }
    return true;
}

static bool read_calls(lua_reading *reading, const trace *trace, int number, trace_frames *found)
{
    process *process = reading->process;
    trace_snapshot snapshot;
    uint32_t entries[MOST_SLOTS + 2];
    lua_slot links[MOST_SLOTS] = {0};
    uint64_t resume;
    found->count = found->has_own_function = 0;
    if (!read_snapshot(process, trace, number, &snapshot) ||
        !process_read(process, remote(trace->entries) + snapshot.first_entry * sizeof *entries,
                      entries, (snapshot.entry_count + 2U) * sizeof *entries) ||
        !read_links(process, trace, entries, snapshot.entry_count, links, found))
        return false;
    memcpy(&resume, &entries[snapshot.entry_count], sizeof resume);
    found->innermost_base = (uint8_t)resume * sizeof(lua_slot);
    lua_frame frame = luajit_frame_at(reading, resume >> 8);
    /* Slots are counted from the outermost function's, so `level` is that of a frame's function. */
    for (uint64_t level = (uint8_t)resume; level;) {
        lua_slot link = level + 1 < MOST_SLOTS ? links[level + 1] : 0;
        uint64_t back = (link & LINK_KIND) == LINK_CONTINUATION ? links[level - 1] : link;
        uint64_t distance = link / sizeof link;
        if (!(link & LINK_NOT_LUA))
            distance =
                FRAME_SLOTS +
                bytecode_first_operand((bytecode)read_number(process, link - sizeof(bytecode), 4));
        if (!link || frame.is_damaged || distance < FRAME_SLOTS || distance > level)
            return false;
        level -= distance;
        if ((link & LINK_KIND) == LINK_VARARG)
            continue;
        frame.is_inlined = true;
        found->frames[found->count++] = frame;
        frame = back & LINK_NOT_LUA ? (lua_frame){0}
                                    : luajit_frame_at(reading, back - sizeof(bytecode));
    }
    found->frames[found->count++] = frame;
    return !frame.is_damaged;
}

static instruction instruction_at(window *code, const trace *trace, uint64_t index)
{
    instruction found;
    uint64_t bits =
        window_read(code, remote(trace->instructions) + index * sizeof found, sizeof found);
    memcpy(&found, &bits, sizeof found);
    return found;
}

/* The first instruction that a snapshot serves. For the one past the last, it is the end. */
static uint64_t start_of(process *process, const trace *trace, int number)
{
    trace_snapshot snapshot;
    return read_snapshot(process, trace, number, &snapshot) ? snapshot.first_instruction
                                                            : (uint16_t)trace->instructions_end;
}

/* Whether a snapshot's last guard is a comparison. */
static bool may_be_branch(lua_reading *reading, const trace *trace, int number)
{
    window code = {.reading = reading};
    uint64_t start = start_of(reading->process, trace, number);
    for (uint64_t at = start_of(reading->process, trace, number + 1); number && at-- > start;) {
        instruction last = instruction_at(&code, trace, at);
        if (last.type & TYPE_IS_GUARD)
            return last.opcode <= OPCODE_LAST_COMPARISON;
    }
    return false;
}

static bool has_opcode(lua_reading *reading, const trace *trace, int number, uint8_t opcode)
{
    window code = {.reading = reading};
    uint64_t at = start_of(reading->process, trace, number),
             end = start_of(reading->process, trace, number + 1);
    while (at < end && instruction_at(&code, trace, at).opcode != opcode)
        at++;
    return at < end;
}

/* The snapshot after the last of a snapshot's calls or stores through the FFI. A loop's body is
 * compiled twice, and the second has fewer snapshots, so the first one's is taken. */
static int snapshot_after(lua_reading *reading, const trace *trace, int number, uint8_t opcode)
{
    window code = {.reading = reading};
    uint64_t end = start_of(reading->process, trace, number + 1), count = 0, at;
    for (at = BASE_INSTRUCTION; at < end; at++) {
        uint8_t found = instruction_at(&code, trace, at).opcode;
        count = found == OPCODE_LOOP ? 0 : count + (found == opcode);
    }
    for (at = BASE_INSTRUCTION; count && at < end; at++)
        count -= instruction_at(&code, trace, at).opcode == opcode;
    int after = 0;
    while (after < trace->snapshot_count && start_of(reading->process, trace, after) < at)
        after++;
    return after;
}

static bytecode bytecode_at(window *code, const lua_frame *frame, int64_t position)
{
    return (bytecode)window_read(
        code, frame->prototype + sizeof(prototype) + (uint64_t)position * sizeof(bytecode),
        sizeof(bytecode));
}

/* At a branch, a snapshot goes on the way that the trace does not, at a line that may never run. So
 * the frame is moved back to the comparison, or to the end of the loop. */
static void undo_branch(lua_reading *reading, lua_frame *frame)
{
    window code = {.reading = reading};
    int64_t exit = frame->position;
    uint8_t before = exit > 1 ? bytecode_opcode(bytecode_at(&code, frame, exit - 1)) : 0;
    if (before >= BYTECODE_FIRST_FOR && before <= BYTECODE_COMPILED_FOR_NEXT) {
        frame->position--;
        return;
    }
    for (int64_t test = exit - 2; test > 0 && exit - test < MOST_SEARCHED_BYTECODES; test--)
        if (bytecode_opcode(bytecode_at(&code, frame, test)) <= BYTECODE_LAST_COMPARISON &&
            !code.has_failed &&
            (exit == test + 2 ||
             exit == test + 2 + bytecode_distance(bytecode_at(&code, frame, test + 1)))) {
            frame->position = test;
            return;
        }
}

/* The first bytecode that can have become this use of C, if control runs straight to it. */
static void move_to_use(lua_reading *reading, lua_frame *frame, uint8_t opcode)
{
    window code = {.reading = reading};
    for (int64_t at = frame->position; at - frame->position < MOST_SEARCHED_BYTECODES; at++) {
        bytecode next = bytecode_at(&code, frame, at);
        if (bytecode_can_become(next, opcode) || bytecode_can_become(next, OPCODE_C_CALL)) {
            frame->position = at;
            return;
        }
        if (bytecode_may_jump(next))
            return;
    }
}

/* A call or a store asks for a snapshot right after it, which a later one may have replaced. */
static bool read_calls_at_use(lua_reading *reading, const trace *trace, int number, uint8_t opcode,
                              trace_frames *found)
{
    lua_frame *own = found->frames;
    if (opcode != OPCODE_C_LOAD) {
        number = snapshot_after(reading, trace, number, opcode);
        if (read_calls(reading, trace, number--, found) && own->prototype && own->position > 1 &&
            bytecode_can_become(bytecode_at(&(window){.reading = reading}, own, --own->position),
                                opcode))
            return true;
    }
    if (!read_calls(reading, trace, number, found))
        return false;
    if (own->prototype)
        move_to_use(reading, own, opcode);
    return true;
}

/* The use of C at which a frame probably is, or 0. It has called out, or else may have faulted. */
static uint8_t find_use(lua_reading *reading, const trace *trace, int number,
                        const activation *frame)
{
    if (!frame->is_interrupted)
        return has_opcode(reading, trace, number, OPCODE_C_CALL) ? OPCODE_C_CALL : 0;
    if (reading->process->is_live)
        return 0;
    return has_opcode(reading, trace, number, OPCODE_C_STORE)  ? OPCODE_C_STORE
           : has_opcode(reading, trace, number, OPCODE_C_LOAD) ? OPCODE_C_LOAD
                                                               : 0;
}

bool luajit_read_trace(lua_reading *reading, const luajit_vm *vm, const activation *frame,
                       trace_frames *found)
{
    trace trace;
    int number;
    if (!find_trace(reading, vm, frame, &trace, &number))
        return false;
    if (number >= 0)
        return read_calls(reading, &trace, number, found);
    number = snapshot_at(reading->process, &trace,
                         frame->registers.pc - !frame->is_interrupted - remote(trace.code));
    if (number < 0)
        return false;
    uint8_t use = find_use(reading, &trace, number, frame);
    if (use)
        return read_calls_at_use(reading, &trace, number, use, found);
    if (!read_calls(reading, &trace, number, found))
        return false;
    if (found->frames->prototype && may_be_branch(reading, &trace, number))
        undo_branch(reading, found->frames);
    return true;
}
