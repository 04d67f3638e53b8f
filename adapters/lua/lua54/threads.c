/* Lua 5.4's stacks. Every slot that the collector marks is reported, by its variable's name if it
 * has one. */
#include "lua54/layout.h"

size_t thread_size(const lua_thread *thread)
{
    size_t size = LUA_EXTRASPACE + sizeof *thread;
    if (!thread->stack)
        return size;
    for (const call *call = thread->first_call.callee; call; call = call->callee)
        size += sizeof *call;
    return size +
           (size_t)(thread->stack_limit - thread->stack + SPARE_STACK_SLOTS) * sizeof(lua_slot);
}

/* It is the first thing on the stack, whether or not it has begun. */
const void *thread_body(const void *object)
{
    const lua_thread *thread = object;
    const header *first =
        thread->stack && thread->top > thread->stack + 1 ? slot_object(thread->stack + 1) : NULL;
    return first && object_kind_of(first) == OBJECT_FUNCTION ? first : NULL;
}

/* The locals that are in scope fill the slots from `next` on, in the order of their declarations.
 * Returns the slot after them. */
static const lua_slot *report_locals(const call *call, const lua_slot *next, const lua_slot *end,
                                     visitor *visitor)
{
    if (call->status & CALL_IS_C || call->function->tag != (TAG_LUA_FUNCTION | TAG_IS_OBJECT))
        return next;
    const prototype *prototype = function_prototype(slot_object(call->function));
    ptrdiff_t position = call->next_instruction - prototype->code - 1;
    for (int32_t index = 0; index < prototype->local_count && next < end; index++) {
        const local_info *local = &prototype->locals[index];
        if (local->start > position)
            break;
        if (position < local->end)
            visit_variable(visitor, prototype, local->name ? local->name->bytes : "?",
                           slot_object(next++));
    }
    return next;
}

void thread_references(const lua_thread *thread, visitor *visitor)
{
    if (!thread->stack)
        return;
    const lua_slot *end = thread->top;
    for (const call *call = thread->current_call; call; call = call->caller) {
        if (call->function >= end)
            continue;
        visit_internal(visitor, "function", slot_object(call->function));
        for (const lua_slot *rest = report_locals(call, call->function + 1, end, visitor);
             rest < end;)
            visit_internal(visitor, "temporary", slot_object(rest++));
        end = call->function;
    }
}
