/* The interface's two symbols have fixed names, so another JIT in the process may end up with the
 * same descriptor, under a lock that we cannot take. That is safe here: we change only the links
 * between our two anchors, and it changes only the links outside them.
 *
 * The symbols are weak so that a static link with LLVM succeeds. References go to whichever
 * definition wins, because that is the one a debugger reads: gdb takes an executable's descriptor
 * for every library's hook. */
#include "runtime/jit/list.h"

#include "base/status.h"
#include "runtime/jit/breakpoint.h"
#include "runtime/jit/platform.h"
#include "runtime/jit/probe.h"

static jit_descriptor own_descriptor = {.version = 1};

extern JITLAMP_API volatile jit_descriptor __jit_debug_descriptor
    __attribute__((weak, alias("own_descriptor")));

JITLAMP_API void __jit_debug_register_code(void);

__attribute__((weak, noinline)) void __jit_debug_register_code(void)
{
    __asm__ volatile("nop" ::: "memory");
}

jit_code_entry list_first_anchor;
jit_code_entry list_last_anchor;

/* A debugger follows only these links, and may do so between any two instructions. */
static void set_next(jit_code_entry *entry, jit_code_entry *next)
{
    __atomic_store_n(&entry->next_entry, next, __ATOMIC_RELEASE);
}

/* At load time, when no other JIT is likely to be at work: only this and list_close touch links
 * that are not ours. */
__attribute__((constructor(101))) void list_open(void)
{
    if (list_first_anchor.next_entry)
        return;
    platform_identify();
    probe_write(&list_first_anchor);
    probe_write_empty(&list_last_anchor);
    list_last_anchor.prev_entry = &list_first_anchor;
    set_next(&list_first_anchor, &list_last_anchor);

    jit_code_entry *others = __jit_debug_descriptor.first_entry;
    set_next(&list_last_anchor, others);
    if (others)
        others->prev_entry = &list_last_anchor;
    __atomic_store_n(&__jit_debug_descriptor.first_entry, &list_first_anchor, __ATOMIC_RELEASE);
}

/* Once we are unloaded, gdb must not write to the probe's words, and another module's list must not
 * lead into ours. */
__attribute__((destructor(101))) static void list_close(void)
{
    if (probe_sees_gdb())
        list_notify(JIT_UNREGISTER, &list_first_anchor);
    const volatile void *volatile descriptor = &__jit_debug_descriptor;
    if (descriptor == &own_descriptor)
        return;
    jit_code_entry *before = list_first_anchor.prev_entry;
    jit_code_entry *after = list_last_anchor.next_entry;
    if (after)
        after->prev_entry = before;
    if (before)
        set_next(before, after);
    else if (__jit_debug_descriptor.first_entry == &list_first_anchor)
        __jit_debug_descriptor.first_entry = after;
}

void list_insert(jit_code_entry *entry)
{
    entry->prev_entry = list_last_anchor.prev_entry;
    entry->next_entry = &list_last_anchor;
    set_next(entry->prev_entry, entry);
    list_last_anchor.prev_entry = entry;
}

void list_remove(jit_code_entry *entry)
{
    set_next(entry->prev_entry, entry->next_entry);
    entry->next_entry->prev_entry = entry->prev_entry;
}

void list_notify(jit_action action, jit_code_entry *entry)
{
    /* Another JIT may have filled these in, and not yet called its hook. */
    uint32_t other_action = __jit_debug_descriptor.action_flag;
    jit_code_entry *other_entry = __jit_debug_descriptor.relevant_entry;
    __jit_debug_descriptor.relevant_entry = entry;
    __jit_debug_descriptor.action_flag = action;
    __jit_debug_register_code();
    if (__jit_debug_descriptor.relevant_entry == entry) {
        __jit_debug_descriptor.action_flag = other_action;
        __jit_debug_descriptor.relevant_entry = other_entry;
    }
}

void list_call_hook(void)
{
    __jit_debug_register_code();
}

bool list_is_watched(void)
{
    return breakpoint_is_at((uintptr_t)__jit_debug_register_code);
}
