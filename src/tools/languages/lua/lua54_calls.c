/* Each state has a list of records, one for each call in progress. One native frame of the
 * interpreter's loop serves a run of them, and keeps the address of the run's innermost record in a
 * variable. That address says which native frame a run belongs to, so no symbol is needed. */
#include "tools/languages/lua/lua54_calls.h"

#include "format/lua54.h"
#include "tools/languages/lua/lua54_code.h"

enum {
    /* Bytes of code. No other function that takes part in calls is as large as the first, and none
     * at all as the second. */
    SMALLEST_INTERPRETER = 4 << 10,
    CERTAIN_INTERPRETER = 12 << 10,
    LARGEST_INTERPRETER_FRAME = 4096,
    SAVED_WORDS = 12, /* a function saves its caller's registers this near its return address */
    SEEN_WORD_COUNT = 256,
    MOST_STATES = 256, /* Lua allows 200 nested calls from C */
    MOST_STACK_SLOTS = 1 << 24
};

typedef struct state_search {
    lua_reading *reading;
    uint64_t seen[SEEN_WORD_COUNT]; /* with the low bit set once it has been tried */
    uint64_t states[MOST_STATES];   /* the innermost first */
    size_t count;
} state_search;

/* A call's record, and what it says. */
typedef struct call_record {
    uint64_t address;
    call call;
    prototype prototype;
    lua_frame frame;
} call_record;

/* How far one state's frames have been given their native frames. */
typedef struct placement {
    size_t first_unplaced; /* among the language frames */
    size_t next;           /* the first activation that is still free */
    const activation *last;
    const activation *loop; /* of the current run, or NULL */
    bool is_in_run;
} placement;

bool lua54_may_be_interpreter(const module *module, const code_rules *code)
{
    return code->module == module && code->function.length >= SMALLEST_INTERPRETER;
}

/* A state that is suspended, dead or at work in another thread can be on this stack too. */
static bool is_running(lua_reading *reading, uint64_t address)
{
    lua_thread state;
    lua_slot registry;
    return READ_OBJECT(reading->process, address, &state) && state.tag == TAG_THREAD &&
           !state.status && state.current_call &&
           remote(state.current_call) != address + offsetof(lua_thread, first_call) &&
           !state.first_call.caller && state.first_call.status & CALL_IS_C &&
           (!state.error_jump || lua_is_on_stack(reading, remote(state.error_jump))) &&
           READ_OBJECT(reading->process, remote(state.global) + offsetof(global, registry),
                       &registry) &&
           registry.tag == (TAG_TABLE | TAG_IS_OBJECT);
}

/* Each word that is tried costs a page. A state lies 8 bytes into its block, which with malloc
 * tells it from most else. With any allocator, it is on the stack many times. */
static void consider(state_search *search, uint64_t word)
{
    if (search->count == MOST_STATES || !lua_may_be_object(search->reading, word))
        return;
    uint64_t *seen = &search->seen[hash_mix(0, word) % SEEN_WORD_COUNT];
    if (*seen == (word | 1))
        return;
    bool is_likely = *seen == word || word % 16;
    *seen = word | is_likely;
    for (size_t at = 0; is_likely && at < search->count; at++)
        is_likely = search->states[at] != word;
    if (is_likely && is_running(search->reading, word))
        search->states[search->count++] = word;
}

static void search_stack(state_search *search, const module *module, address_range stack)
{
    lua_reading *reading = search->reading;
    uint64_t words[SMALLEST_PAGE / 8], done = stack.start;
    for (uint64_t start = stack.start; start < stack.end; start += sizeof words) {
        size_t size = stack.end - start < sizeof words ? stack.end - start : sizeof words;
        if (!process_read(reading->process, start, words, size))
            return;
        for (size_t at = 0; at < size / 8; at++) {
            uint64_t word = words[at] & ~reading->process->signature_bits, here = start + 8 * at;
            if (word < module->start || word >= module->end)
                continue;
            if (here > done + SAVED_WORDS * sizeof word)
                done = here - SAVED_WORDS * sizeof word;
            for (; done <= here + SAVED_WORDS * sizeof word && done < stack.end; done += 8)
                consider(search, read_pointer(reading->process, done));
        }
    }
}

static bool read_prototype(process *process, call_record *record)
{
    lua_function function;
    prototype *prototype = &record->prototype;
    if (!READ_OBJECT(process, record->frame.function, &function) ||
        function.tag != TAG_LUA_FUNCTION ||
        !READ_OBJECT(process, remote(function.prototype), prototype) ||
        prototype->tag != TAG_PROTOTYPE || prototype->code_count < 0)
        return false;
    uint64_t offset = remote(record->call.next_instruction) - remote(prototype->code);
    if (offset % 4 || offset / 4 > (uint64_t)prototype->code_count)
        return false;
    record->frame.prototype = remote(function.prototype);
    record->frame.position = (int64_t)(offset / 4) - 1;
    return true;
}

/* False if there is no record there. The state's first record stands for no call. */
static bool read_record(process *process, const lua_thread *state, uint64_t address,
                        call_record *record)
{
    *record = (call_record){.address = address};
    if (!READ_OBJECT(process, address, &record->call))
        return false;
    lua_slot function = {0};
    uint64_t offset = remote(record->call.function) - remote(state->stack);
    if (offset < MOST_STACK_SLOTS * sizeof function)
        READ_OBJECT(process, remote(record->call.function), &function);
    record->frame.status = record->call.status;
    if (!record->call.caller)
        return true;
    record->frame.function = remote(function.payload.object);
    record->frame.is_damaged = record->call.status & CALL_IS_C
                                   ? function.tag != TAG_LIGHT_C_FUNCTION &&
                                         function.tag != (TAG_C_FUNCTION | TAG_IS_OBJECT)
                                   : function.tag != (TAG_LUA_FUNCTION | TAG_IS_OBJECT) ||
                                         !read_prototype(process, record);
    return true;
}

/* Records are used again, and one becomes the current one before it is filled in. A return puts its
 * result in the function's slot before the record is given up. Either way its caller is running. */
static bool is_half_done(process *process, const call_record *top, const call_record *caller)
{
    int called = lua54_called_register(process, &caller->frame);
    uint64_t expected = remote(caller->call.function) + (uint64_t)(1 + called) * sizeof(lua_slot);
    uint64_t found = remote(top->call.function);
    if (top->frame.is_damaged || found <= remote(caller->call.function))
        return true;
    if (called < 0 || top->frame.status & CALL_IS_FRESH || found == expected)
        return false;
    /* A function with extra arguments copies itself above them. */
    return !top->prototype.is_vararg || read_pointer(process, expected) != top->frame.function;
}

static bool has_register(const activation *frame, uint64_t value)
{
    for (unsigned number = 0; number < MOST_REGISTERS; number++)
        if (frame->registers.known >> number & 1 && frame->registers.values[number] == value)
            return true;
    return false;
}

static bool has_variable(const language_walk *walk, const activation *frame, uint64_t value)
{
    const native_frame *native = &walk->native->frames.items[frame->native];
    uint64_t words[LARGEST_INTERPRETER_FRAME / 8];
    uint64_t size = frame->native + 1 < walk->native->frames.count
                        ? native[1].stack_pointer - native->stack_pointer
                        : 0;
    if (size > sizeof words || !process_read(walk->process, native->stack_pointer, words, size))
        return false;
    for (size_t at = 0; at < size / 8; at++)
        if (words[at] == value)
            return true;
    return false;
}

/* The loop that serves the run which a record begins. A run has none if it has not yet begun, or
 * if a yield has cut the native stack from under it. */
static const activation *find_loop(const language_walk *walk, const placement *placed,
                                   const call_record *record)
{
    const lua_walk *own = walk->own;
    const activation *frames = own->activations.items;
    size_t end = own->activations.count;
    end = end - placed->next > MOST_STATES ? placed->next + MOST_STATES : end;
    for (size_t at = placed->next; at < end; at++)
        if (has_register(&frames[at], record->address))
            return &frames[at];
    for (size_t at = placed->next; at < end; at++)
        if (has_variable(walk, &frames[at], record->address))
            return &frames[at];
    /* In the middle of a call or a return, the loop's variable is one record off. */
    if (!placed->next && end &&
        (has_register(frames, remote(record->call.callee)) ||
         (!(record->call.status & CALL_IS_FRESH) &&
          has_register(frames, remote(record->call.caller)))))
        return frames;
    return NULL;
}

static void place_frames(language_stack *stack, placement *placed, size_t native)
{
    for (; placed->first_unplaced < stack->frames.count; placed->first_unplaced++)
        stack->frames.items[placed->first_unplaced].native = native;
}

/* The loop saves its position only before what may call or fail, and otherwise has it in a
 * register. Returns the frame's flags. */
static unsigned refine_position(const process *process, const activation *loop, call_record *top)
{
    uint64_t code = remote(top->prototype.code), saved = remote(top->call.next_instruction), value;
    for (unsigned number = 0; loop && number < MOST_REGISTERS; number++) {
        if (!(process->cpu->preserved >> number & 1) ||
            !registers_get(&loop->registers, number, &value) || value % 4 ||
            (value - code) / 4 - 1 >= (uint64_t)top->prototype.code_count)
            continue;
        top->frame.position = (int64_t)((value - code) / 4) - 1;
        if (value != saved)
            return LANGUAGE_FRAME_IS_APPROXIMATE;
        if (!loop->is_interrupted)
            return 0;
    }
    return LANGUAGE_FRAME_IS_APPROXIMATE;
}

/* The innermost frame's position is not known until its loop's registers are. */
static void hold_lines(process *process, const prototype *prototype)
{
    touch_memory(process, remote(prototype->line_steps), (uint32_t)prototype->line_step_count);
    touch_memory(process, remote(prototype->line_marks),
                 (uint32_t)prototype->line_mark_count * sizeof(line_mark));
}

/* Frames that are outside all of a state's loops stand with the outermost of those, or else with
 * the protected call that entered the state. */
static bool place_rest(language_walk *walk, const lua_thread *state, placement *placed)
{
    const native_stack *native = walk->native;
    uint64_t jump = remote(state->error_jump);
    size_t index = placed->last ? placed->last->native : native->frames.count;
    for (size_t at = 1; !placed->last && at < native->frames.count; at++)
        if (native->frames.items[at - 1].stack_pointer <= jump &&
            jump < native->frames.items[at].stack_pointer)
            index = at - 1;
    bool is_placed = index < native->frames.count || (native->stop && jump);
    if (is_placed)
        place_frames(walk->stack, placed, index);
    walk->stack->frames.count = placed->first_unplaced;
    return is_placed;
}

static void add_call(lua_reading *reading, placement *placed, call_record *record,
                     const call_record *caller, bool is_top)
{
    language_walk *walk = reading->walk;
    bool is_lua = !(record->call.status & CALL_IS_C);
    if (!is_lua || !placed->is_in_run)
        placed->loop = walk && is_lua ? find_loop(walk, placed, record) : NULL;
    placed->is_in_run = is_lua && !(record->call.status & CALL_IS_FRESH);
    unsigned flags = 0;
    if (is_top && record->frame.prototype && !walk)
        hold_lines(reading->process, &record->prototype);
    else if (is_top && record->frame.prototype)
        flags = refine_position(reading->process, placed->loop, record);
    lua_add_frame(reading, &record->frame, &caller->frame, 0, flags);
    if (!walk || !placed->loop)
        return;
    placed->last = placed->loop;
    placed->next = (size_t)(placed->loop - ((lua_walk *)walk->own)->activations.items) + 1;
    place_frames(walk->stack, placed, placed->loop->native);
}

/* False if the thread turns out not to be running the state. */
static bool read_state(lua_reading *reading, uint64_t address)
{
    process *process = reading->process;
    language_walk *walk = reading->walk;
    lua_thread state;
    call_record record, caller;
    if (!READ_OBJECT(process, address, &state))
        return false;
    reading->global = remote(state.global);
    placement placed = {.first_unplaced = walk ? walk->stack->frames.count : 0};
    bool is_whole = read_record(process, &state, remote(state.current_call), &record);
    bool is_top = true;
    cycle_check cycle = {0};
    for (; is_whole && record.call.caller; record = caller) {
        is_whole = !is_in_cycle(&cycle, record.address) && cycle.steps < MOST_STACK_SLOTS &&
                   read_record(process, &state, remote(record.call.caller), &caller);
        if (!is_whole)
            caller = (call_record){.frame.is_damaged = true};
        if (is_whole && cycle.steps == 1 && is_half_done(process, &record, &caller))
            continue;
        /* A record's function lies above its caller's, which ends a damaged list soon. */
        is_whole &= caller.frame.is_damaged || record.frame.is_damaged ||
                    remote(caller.call.function) < remote(record.call.function);
        add_call(reading, &placed, &record, &caller, is_top);
        is_top = false;
    }
    if (!walk || !place_rest(walk, &state, &placed))
        return false;
    if (!is_whole || record.address != address + offsetof(lua_thread, first_call))
        lua_stop(reading, "their list was being changed, or is damaged");
    return true;
}

/* Whether the thread surely runs Lua code, if all the module's code is Lua's. */
static bool has_calling_interpreter(const language_walk *walk)
{
    const lua_walk *own = walk->own;
    for (size_t at = 0; at < own->activations.count; at++) {
        const activation *frame = &own->activations.items[at];
        const code_rules *code = unwinder_find_rules(walk->unwinder, frame->registers.pc - 1);
        if (!frame->is_interrupted && code && code->function.length >= CERTAIN_INTERPRETER)
            return true;
    }
    return false;
}

static void find_states(state_search *search, const module *module)
{
    const lua_reading *reading = search->reading;
    const registers *now = &reading->thread->registers;
    uint64_t value;
    for (unsigned number = 0; number < MOST_REGISTERS; number++)
        if (now->pc >= module->start && now->pc < module->end &&
            reading->process->cpu->preserved >> number & 1 && registers_get(now, number, &value))
            consider(search, value);
    for (size_t at = 0; at < reading->stack_count; at++)
        search_stack(search, module, reading->stacks[at]);
}

void lua54_read_thread(lua_reading *reading, const lua_runtime *lua)
{
    state_search search = {.reading = reading};
    find_states(&search, lua->module);
    if (reading->walk && !search.count && lua->is_whole_file &&
        has_calling_interpreter(reading->walk))
        lua_stop(reading, "their state is damaged");
    uint64_t coroutine = 0, lowest_jump = UINT64_MAX;
    for (size_t at = 0; at < search.count; at++) {
        uint64_t state = search.states[at];
        uint64_t jump = read_pointer(reading->process, state + offsetof(lua_thread, error_jump));
        if (!read_state(reading, state) || !jump || jump > lowest_jump)
            continue;
        lowest_jump = jump;
        uint64_t first =
            read_pointer(reading->process, reading->global + offsetof(global, main_thread));
        coroutine = state == first ? 0 : state;
    }
    if (coroutine)
        lua_note_coroutine(reading, coroutine);
}
