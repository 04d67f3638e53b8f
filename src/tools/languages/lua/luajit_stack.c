/* The interpreter keeps the current frame's base and position in registers, and stores them only
 * before it calls what needs them. Calls and returns change the two at different instructions. So
 * a pair is believed only if the function at that base has that bytecode. */
#include "tools/languages/lua/luajit_stack.h"

#include "format/luajit_bytecode.h"
#include "tools/languages/lua/luajit_x86_64.h"

enum {
    CHECKED_CALLERS = 3
};

static bool is_base(const stack_walk *walk, uint64_t base)
{
    return base >= walk->bottom && base <= walk->end && base % sizeof(lua_slot) == 0;
}

static lua_slot slot_below(const stack_walk *walk, uint64_t count)
{
    return read_pointer(walk->process, walk->base - count * sizeof(lua_slot));
}

/* LuaJIT makes frames that have the state in place of a function, to report errors from. */
bool stack_walk_enter(stack_walk *walk, uint64_t base)
{
    walk->base = base;
    walk->frame = (lua_frame){0};
    if (base == walk->bottom)
        return true;
    lua_slot value = is_base(walk, base) ? slot_below(walk, FRAME_SLOTS) : 0;
    function callee;
    uint32_t tag = slot_tag(value);
    if ((tag != TAG_FUNCTION && tag != TAG_THREAD) ||
        !READ_OBJECT(walk->process, remote(slot_object(value)), &callee) || callee.tag != tag) {
        walk->frame.is_damaged = true;
    } else if (tag == TAG_THREAD) {
        walk->frame.status = STACK_FRAME_IS_DUMMY;
    } else if (!callee.builtin) {
        walk->frame.prototype = remote(callee.code) - sizeof(prototype);
        walk->frame.position = UNKNOWN_POSITION;
        walk->frame.is_damaged =
            read_number(walk->process, walk->frame.prototype + offsetof(prototype, tag), 1) !=
            TAG_PROTOTYPE;
    }
    return !walk->frame.is_damaged;
}

bool stack_walk_set_position(stack_walk *walk, uint64_t next)
{
    uint64_t start = walk->frame.prototype;
    uint64_t position = (next - start - sizeof(prototype)) / sizeof(bytecode) - 1;
    if (!start ||
        position >= read_number(walk->process, start + offsetof(prototype, code_count), 4))
        return false;
    walk->frame.position = (int64_t)position;
    return true;
}

/* How far below its callee's base the frame is that made the call before `next`; or 0. */
static uint64_t distance_of_call(process *process, uint64_t next)
{
    bytecode call = (bytecode)read_number(process, next - sizeof call, sizeof call);
    bool is_call = bytecode_opcode(call) >= BYTECODE_FIRST_CALL &&
                   bytecode_opcode(call) <= BYTECODE_VARARG + 1;
    return is_call ? (FRAME_SLOTS + bytecode_first_operand(call)) * sizeof(lua_slot) : 0;
}

static bool move_down(stack_walk *walk, uint64_t distance)
{
    if (distance < FRAME_SLOTS * sizeof(lua_slot) || distance > walk->base - walk->bottom)
        return false;
    walk->base -= distance;
    return true;
}

bool stack_walk_step(stack_walk *walk)
{
    lua_slot link = slot_below(walk, 1);
    if ((link & LINK_KIND) == LINK_VARARG) {
        if (!move_down(walk, link - LINK_VARARG))
            return false;
        link = slot_below(walk, 1);
    }
    bool is_continuation = (link & LINK_KIND) == LINK_CONTINUATION;
    walk->has_left_c =
        (link & LINK_NOT_LUA) == LINK_FROM_C ||
        (is_continuation && slot_below(walk, FRAME_SLOTS + 2) == CONTINUATION_OF_CALLBACK);
    uint64_t next = is_continuation ? slot_below(walk, FRAME_SLOTS + 1) : link;
    if (!move_down(walk, link & LINK_NOT_LUA ? link & ~(lua_slot)LINK_KIND
                                             : distance_of_call(walk->process, link)))
        return false;
    stack_walk_enter(walk, walk->base);
    if (!(link & LINK_NOT_LUA) || (is_continuation && !walk->has_left_c && walk->frame.prototype))
        walk->frame.is_damaged |= !stack_walk_set_position(walk, next);
    return true;
}

static bool has_sound_callers(stack_walk walk)
{
    for (int count = 0; count < CHECKED_CALLERS && walk.base > walk.bottom; count++)
        if (!stack_walk_step(&walk) || walk.frame.is_damaged)
            return false;
    return true;
}

/* A built-in runs with the register at its header, or already back at its caller. */
static bool runs_at(stack_walk *walk, uint64_t base, uint64_t next)
{
    if (base == walk->bottom || !stack_walk_enter(walk, base))
        return false;
    if (walk->frame.prototype)
        return stack_walk_set_position(walk, next) && has_sound_callers(*walk);
    uint64_t callee = remote(slot_object(slot_below(walk, FRAME_SLOTS)));
    uint64_t header = read_pointer(walk->process, callee + offsetof(function, code));
    return (next == slot_below(walk, 1) || next - header <= sizeof(bytecode)) &&
           has_sound_callers(*walk);
}

/* In a call or a return, the base is the callee's while the position is the caller's. */
static bool is_between_frames(stack_walk *walk, uint64_t base, uint64_t next)
{
    uint64_t distance = is_base(walk, base) && next % sizeof(bytecode) == 0
                            ? distance_of_call(walk->process, next)
                            : 0;
    return distance && stack_walk_enter(walk, base - distance) &&
           stack_walk_set_position(walk, next) && has_sound_callers(*walk);
}

/* On the way to or from a caller that is not Lua code, the register holds the link. The function is
 * then about to begin or has ended, and its slot may be in use for a result. */
static bool is_at_link(stack_walk *walk, uint64_t base, uint64_t link)
{
    walk->base = base;
    if (!is_base(walk, base) || base == walk->bottom || link > walk->end - walk->bottom ||
        (slot_below(walk, 1) ^ link) > LINK_KIND)
        return false;
    return stack_walk_step(walk) && !walk->frame.is_damaged && has_sound_callers(*walk);
}

bool stack_walk_find_top(stack_walk *walk, const luajit_vm *vm, const activation *frame,
                         uint64_t saved_base)
{
    uint64_t base, spare, next;
    registers_get(&frame->registers, BASE_REGISTER, &base);
    registers_get(&frame->registers, SAVED_BASE_REGISTER, &spare);
    registers_get(&frame->registers, BYTECODE_REGISTER, &next);
    if (frame->is_interrupted && luajit_is_fetching(vm, frame->registers.pc) &&
        runs_at(walk, base, next + sizeof(bytecode)))
        return true;
    if (runs_at(walk, base, next))
        return true;
    if (frame->is_interrupted &&
        (is_between_frames(walk, base, next) || is_at_link(walk, base, next) ||
         runs_at(walk, base, next + sizeof(bytecode))))
        return true;
    if (runs_at(walk, spare, next) || runs_at(walk, saved_base, next) ||
        is_between_frames(walk, spare, next))
        return true;
    /* Some code uses the position's register for other things. The state's record is then believed
     * only if no register has another base. */
    if (is_base(walk, base))
        return stack_walk_enter(walk, base) && (!walk->frame.prototype || base == saved_base) &&
               has_sound_callers(*walk);
    if (!is_base(walk, saved_base) || (is_base(walk, spare) && spare != saved_base))
        return false;
    bool is_sound = stack_walk_enter(walk, saved_base);
    return !frame->is_interrupted || (is_sound && has_sound_callers(*walk));
}
