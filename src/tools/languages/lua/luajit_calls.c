/* Each call from C into Lua has a C frame, and the state keeps a list of those. On the Lua stack,
 * the link of such a call is marked. So the two can be laid side by side, which gives each Lua
 * frame its native frame. A coroutine is a state of its own, with its own list. */
#include "tools/languages/lua/luajit_calls.h"

#include "format/luajit.h"
#include "tools/languages/lua/luajit_stack.h"
#include "tools/languages/lua/luajit_traces.h"
#include "tools/languages/lua/luajit_x86_64.h"

enum {
    MOST_STACK_SLOTS = 1 << 17, /* twice what LuaJIT allows */
    STATE_IS_INTERPRETING = -1,
    STATE_IS_IN_C = -2
};

typedef struct state_reading {
    lua_reading *reading;
    const luajit_vm *vm;
    lua_thread state;
    stack_walk stack;
    uint64_t c_frame; /* the one that runs the current Lua frame, or 0 */
    size_t next;      /* the first activation that has not been passed */
    size_t native;
} state_reading;

/* The first C frame from one on that runs Lua code, or 0. */
static uint64_t skip_protections(process *process, uint64_t address)
{
    c_frame frame;
    cycle_check cycle = {0};
    for (; (address &= ~(uint64_t)C_FRAME_FLAGS); address = frame.previous) {
        if (is_in_cycle(&cycle, address) || !READ_OBJECT(process, address, &frame))
            return 0;
        if (frame.result_count >= 0)
            break;
    }
    return address;
}

static uint64_t outer_c_frame(process *process, uint64_t address)
{
    return skip_protections(process, read_pointer(process, address + offsetof(c_frame, previous)));
}

/* Returns its activation, or NULL if the native stack does not have it. */
static const activation *enter_c_frame(state_reading *own, uint64_t address)
{
    language_walk *walk = own->reading->walk;
    own->c_frame = address;
    if (!walk || !address)
        return NULL;
    const lua_walk *all = walk->own;
    for (size_t at = own->next; at < all->activations.count; at++)
        if (all->activations.items[at].c_frame == address) {
            own->next = at + 1;
            own->native = all->activations.items[at].native;
            return &all->activations.items[at];
        }
    own->next = all->activations.count;
    if (walk->native->stop)
        own->native = walk->native->frames.count;
    return NULL;
}

/* A C frame is set up before its first Lua frame, and outlasts it. */
static bool has_spare_c_frame(const state_reading *own)
{
    uint64_t address = own->c_frame;
    for (stack_walk rest = own->stack; rest.base > rest.bottom && address;) {
        if (!stack_walk_step(&rest))
            return false;
        if (rest.has_left_c)
            address = outer_c_frame(rest.process, address);
    }
    return address;
}

/* Under a hook, a finalizer or an error, a Lua function's position is in its C frame. */
static bool take_saved_position(stack_walk *stack, uint64_t address)
{
    return stack->frame.position == UNKNOWN_POSITION &&
           stack_walk_set_position(
               stack, read_pointer(stack->process, address + offsetof(c_frame, position)));
}

/* Adds the current frame, and moves to its caller. */
static bool add_frame(state_reading *own, unsigned flags)
{
    stack_walk *stack = &own->stack;
    lua_frame frame = stack->frame;
    size_t native = own->native;
    bool is_linked = stack_walk_step(stack);
    if (is_linked && stack->has_left_c && own->c_frame) {
        enter_c_frame(own, outer_c_frame(stack->process, own->c_frame));
        take_saved_position(stack, own->c_frame);
    }
    if (frame.status != STACK_FRAME_IS_DUMMY)
        lua_add_frame(own->reading, &frame, is_linked ? &stack->frame : &(lua_frame){0}, native,
                      flags);
    return is_linked;
}

static void add_frames(state_reading *own, unsigned flags)
{
    for (; own->stack.base > own->stack.bottom; flags = 0)
        if (!add_frame(own, flags)) {
            lua_stop(own->reading, "their stack was being moved, or is damaged");
            return;
        }
}

static bool enter_function(stack_walk *stack, uint64_t base, const lua_frame *frame)
{
    return base != stack->bottom && stack_walk_enter(stack, base) &&
           stack->frame.prototype == frame->prototype;
}

/* By the end of a trace or of an exit, the base has moved up to the innermost frame. */
static bool enter_trace_frame(stack_walk *stack, uint64_t base, const trace_frames *found)
{
    const lua_frame *outermost = &found->frames[found->count - 1];
    bool is_entered =
        enter_function(stack, base, outermost) ||
        (enter_function(stack, base, found->frames) &&
         enter_function(stack, base - found->innermost_base, outermost)) ||
        (found->has_own_function && base != stack->bottom && stack_walk_enter(stack, base));
    stack->frame = *outermost;
    return is_entered;
}

static unsigned flags_in_trace(const activation *frame)
{
    return LANGUAGE_FRAME_IS_APPROXIMATE |
           (frame->kind == IN_TRACE ? LANGUAGE_FRAME_IS_NATIVE : 0U);
}

static bool add_trace_frames(state_reading *own, const activation *frame, uint64_t base)
{
    trace_frames found;
    if (!luajit_read_trace(own->reading, own->vm, frame, &found) ||
        !enter_trace_frame(&own->stack, base, &found))
        return false;
    for (size_t at = 0; at + 1 < found.count; at++)
        lua_add_frame(own->reading, &found.frames[at], &found.frames[at + 1], own->native,
                      flags_in_trace(frame));
    add_frames(own, flags_in_trace(frame));
    return true;
}

/* With no snapshot, there is only the frame that the trace runs in, with no line. */
static bool add_frames_of_unknown_trace(state_reading *own, const activation *frame, uint64_t base)
{
    if (!stack_walk_enter(&own->stack, base))
        return false;
    add_frames(own, flags_in_trace(frame));
    return true;
}

static bool add_interpreted_frames(state_reading *own, const activation *frame)
{
    if (!stack_walk_find_top(&own->stack, own->vm, frame, remote(own->state.base)))
        return false;
    if (has_spare_c_frame(own))
        enter_c_frame(own, outer_c_frame(own->stack.process, own->c_frame));
    bool is_saved = take_saved_position(&own->stack, own->c_frame);
    add_frames(own, is_saved ? LANGUAGE_FRAME_IS_APPROXIMATE : 0);
    return true;
}

/* The base of the running trace, if that is this state's; or 0. */
static uint64_t trace_base(const state_reading *own)
{
    uint64_t base = read_pointer(own->stack.process, own->reading->global + own->vm->trace_base);
    return base >= own->stack.bottom && base <= own->stack.end ? base : 0;
}

static int32_t vm_state_of(const state_reading *own)
{
    return (int32_t)read_number(own->stack.process, own->reading->global + own->vm->vm_state, 4);
}

/* Where the native stack does not reach, only what the state has saved is known. That is out of
 * date while the state is in the interpreter. */
static bool report_state(state_reading *own, const activation *frame, bool is_innermost)
{
    uint64_t base = trace_base(own);
    if (!frame && base)
        return add_frames_of_unknown_trace(own, &(activation){0}, base);
    if (!frame)
        return !(is_innermost && vm_state_of(own) == STATE_IS_INTERPRETING) &&
               add_interpreted_frames(own, &(activation){0});
    if (frame->kind == IN_INTERPRETER)
        return add_interpreted_frames(own, frame);
    base = base ? base : remote(own->state.base);
    return add_trace_frames(own, frame, base) || add_frames_of_unknown_trace(own, frame, base);
}

/* The regions do not tell, since LuaJIT maps code and changes its protection all the time. */
static bool may_return_to_trace(process *process, uint64_t address)
{
    uint8_t code[LONGEST_CALL];
    return address >= SMALLEST_PAGE && !(address >> ADDRESS_BITS) &&
           !process_mapping_at(process, address) &&
           READ_OBJECT(process, address - sizeof code, &code) && process->cpu->ends_with_call(code);
}

/* The thread is in a trace, or its return address lies below the C frame and the trace's spills. */
static void hold_trace(state_reading *own, activation frame, uint64_t base)
{
    process *process = own->stack.process;
    frame.kind = IN_TRACE;
    if (!process_mapping_at(process, frame.registers.pc) && add_trace_frames(own, &frame, base))
        return;
    frame.is_interrupted = false;
    for (uint64_t bottom = frame.c_frame - (TRACE_FRAME - INTERPRETER_FRAME);
         frame.c_frame - bottom < MOST_TRACE_STACK_BYTES &&
         lua_is_on_stack(own->reading, bottom - 8);
         bottom -= 16) {
        frame.registers.pc = read_pointer(process, bottom - 8);
        registers_set(&frame.registers, JITLAMP_X86_64_RSP, bottom);
        if (may_return_to_trace(process, frame.registers.pc) && add_trace_frames(own, &frame, base))
            return;
    }
    add_frames_of_unknown_trace(own, &frame, base);
}

/* Follows a stack from what may be a base, down to a frame that has been held already. */
static void hold_from(state_reading *own, uint64_t base, uint8_t *held)
{
    stack_walk *stack = &own->stack;
    if (base <= stack->bottom || base > stack->end)
        return;
    stack_walk_enter(stack, base); /* its function may have given way to a result */
    for (bool is_linked = true; is_linked && stack->base > stack->bottom;) {
        uint64_t index = (stack->base - stack->bottom) / sizeof(lua_slot);
        bool was_held = held[index / 8] >> index % 8 & 1;
        held[index / 8] |= (uint8_t)(1 << index % 8);
        is_linked = add_frame(own, 0) && !was_held;
    }
}

/* Nothing can be unwound now. But if the interpreter has kept its base in a register while it calls
 * a helper, the base is still there, or has been saved on the C stack below. */
static void hold_state(state_reading *own, bool is_innermost)
{
    process *process = own->stack.process;
    const registers *now = &own->reading->thread->registers;
    const luajit_vm *vm = own->vm;
    activation frame = {own->c_frame, .is_interrupted = true, .registers = *now};
    uint64_t base = trace_base(own), pointer, spare;
    if (is_innermost && is_within(vm->code, now->pc))
        add_interpreted_frames(own, &frame);
    own->c_frame = frame.c_frame;
    int32_t vm_state = vm_state_of(own);
    /* An exit may go on to collect garbage, or to compile. */
    if (is_innermost && vm_state < STATE_IS_IN_C)
        add_trace_frames(
            own, &(activation){.kind = IN_EXIT_HANDLER, .registers.pc = vm->exit_handler.end},
            base ? base : remote(own->state.base));
    if (base) {
        hold_trace(own, frame, base);
        return;
    }
    uint8_t held[MOST_STACK_SLOTS / 8 + 1] = {0};
    hold_from(own, remote(own->state.base), held);
    if (!is_innermost || vm_state != STATE_IS_INTERPRETING)
        return;
    registers_get(now, SAVED_BASE_REGISTER, &spare);
    hold_from(own, spare, held);
    registers_get(now, process->cpu->stack_pointer, &pointer);
    for (; pointer < frame.c_frame && lua_is_on_stack(own->reading, pointer);
         pointer += sizeof pointer)
        hold_from(own, read_pointer(process, pointer), held);
}

static bool open_state(state_reading *own, uint64_t address)
{
    process *process = own->reading->process;
    if (!READ_OBJECT(process, address, &own->state) || own->state.stack_slots > MOST_STACK_SLOTS ||
        own->state.stack_slots < FRAME_SLOTS)
        return false;
    uint64_t start = remote(own->state.stack);
    own->reading->global = remote(own->state.global);
    own->stack = (stack_walk){process, start + FRAME_SLOTS * sizeof(lua_slot),
                              .end = start + own->state.stack_slots * sizeof(lua_slot)};
    return own->stack.end >= own->stack.bottom && own->stack.bottom > start;
}

/* False if the state runs no Lua code in this thread. */
static bool read_state(lua_reading *reading, const luajit_vm *vm, uint64_t address,
                       uint64_t innermost_c_frame, bool is_innermost)
{
    state_reading own = {reading, vm, .native = SIZE_MAX};
    const activation *frame =
        enter_c_frame(&own, skip_protections(reading->process, innermost_c_frame));
    if (!own.c_frame || (reading->walk && own.native == SIZE_MAX))
        return false;
    bool is_open = open_state(&own, address);
    if (is_open && !reading->walk)
        hold_state(&own, is_innermost);
    else if (!is_open || !report_state(&own, frame, is_innermost))
        lua_stop(reading, frame ? "a call or a return was half done, or their stack is damaged"
                                : "the native stack does not reach their interpreter");
    return true;
}

/* A frame that is still setting itself up may have no state yet, but only at the top. */
static bool has_lost_state(const language_walk *walk, bool has_read_none)
{
    const lua_walk *own = walk->own;
    for (size_t at = 1; at < own->activations.count; at++) {
        uint64_t state = read_pointer(walk->process, own->activations.items[at].c_frame +
                                                         offsetof(c_frame, thread));
        if (read_number(walk->process, state + offsetof(lua_thread, tag), 1) != TAG_THREAD)
            return true;
    }
    return has_read_none && own->activations.count > 1;
}

void luajit_read_thread(lua_reading *reading, const luajit_vm *vm)
{
    bool is_innermost = true;
    for (size_t at = 0; at < reading->stack_count; at++) {
        address_range rest = reading->stacks[at];
        for (uint64_t found, state; (found = luajit_find_c_frame(reading, rest, 1, &state));
             rest.start = found + INTERPRETER_FRAME) {
            if (!read_state(reading, vm, state, found, is_innermost))
                continue;
            if (is_innermost && reading->walk &&
                read_pointer(reading->process, reading->global + offsetof(global, main_thread)) !=
                    state)
                lua_note_coroutine(reading, state);
            is_innermost = false;
        }
    }
    if (reading->walk && has_lost_state(reading->walk, is_innermost))
        lua_stop(reading, "their state is damaged");
}
