/* LuaJIT's stacks. Every slot that the collector marks is reported, by its variable's name if it
 * has one. */
#include "format/luajit_bytecode.h"
#include "luajit/x86_64.h"

#include <string.h>

static uint32_t read_number(const uint8_t **cursor)
{
    uint32_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*cursor)++;
        number |= (uint32_t)(byte & 0x7f) << (shift & 31);
        if (byte < 0x80)
            return number;
    }
}

static const void *function_in(lua_slot slot)
{
    const void *object = slot_object(slot);
    return object && tag_of(object) == TAG_FUNCTION ? object : NULL;
}

/* It is the first thing on the stack, whether or not it has begun. */
const void *thread_body(const void *object)
{
    const lua_thread *thread = object;
    return thread->stack && thread->top > thread->stack + FRAME_SLOTS
               ? function_in(thread->stack[FRAME_SLOTS])
               : NULL;
}

/* The locals that are in scope fill the slots from `base` on, in the order of their declarations.
 * Returns the slot after them. */
static const lua_slot *report_locals(const lua_slot *base, const lua_slot *end,
                                     const bytecode *resume, visitor *visitor)
{
    const void *function = function_in(base[-FRAME_SLOTS]);
    const prototype *prototype = function ? function_prototype(function) : NULL;
    if (!prototype || !prototype->locals || !resume || !prototype_has(prototype, resume - 1))
        return base;
    uint32_t position = (uint32_t)(resume - 1 - prototype->code), start = 0;
    for (const uint8_t *cursor = prototype->locals; *cursor && base < end;) {
        bool is_hidden = *cursor <= LAST_HIDDEN_NAME;
        const char *name = is_hidden ? "(for state)" : (const char *)cursor;
        cursor += is_hidden ? 1 : strlen(name) + 1;
        start += read_number(&cursor);
        if (start > position)
            break;
        if (position < start + read_number(&cursor))
            visit_variable(visitor, prototype, name, slot_object(*base++));
    }
    return base;
}

/* Where the caller goes on, if it is Lua code and the stack says. */
static const bytecode *return_address(const lua_slot *base)
{
    lua_slot link = base[-1];
    if ((link & LINK_KIND) == LINK_CONTINUATION)
        return (const bytecode *)(uintptr_t)base[-FRAME_SLOTS - 1];
    return link & LINK_NOT_LUA ? NULL : (const bytecode *)(uintptr_t)link;
}

/* As a hook, a finalizer, an error handler and an FFI callback are. */
static bool is_called_from_c(const lua_slot *base)
{
    lua_slot link = base[-1];
    return (link & LINK_NOT_LUA) == LINK_FROM_C ||
           ((link & LINK_KIND) == LINK_CONTINUATION &&
            base[-FRAME_SLOTS - 2] == CONTINUATION_OF_CALLBACK);
}

static const lua_slot *caller_base(const lua_slot *base)
{
    lua_slot link = base[-1];
    if (link & LINK_NOT_LUA)
        return base - link / sizeof(lua_slot);
    return base - FRAME_SLOTS - bytecode_first_operand(return_address(base)[-1]);
}

static void report_temporaries(const lua_slot *next, const lua_slot *end, visitor *visitor)
{
    for (; next < end; next++)
        visit_internal(visitor, "temporary", slot_object(*next));
}

void thread_references(const lua_thread *thread, visitor *visitor)
{
    if (!thread->stack)
        return;
    visit_internal(visitor, "environment", thread->environment);
    const lua_slot *bottom = thread->stack + FRAME_SLOTS, *end = thread->top;
    const bytecode *resume = NULL;
    uintptr_t c_frame = thread->c_frame;
    for (const lua_slot *base = thread->base; base > bottom; base = caller_base(base)) {
        report_temporaries(report_locals(base, end, resume, visitor), end, visitor);
        if (base - FRAME_SLOTS < end) {
            end = base - FRAME_SLOTS;
            visit_internal(visitor, "function", slot_object(*end));
        }
        resume = is_called_from_c(base) ? x86_64_leave_call(&c_frame) : return_address(base);
    }
    report_temporaries(bottom, end, visitor);
}
