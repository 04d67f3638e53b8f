#include "runtime/jit/watcher.h"

#include "base/memory.h"
#include "runtime/jit/extension.h"
#include "runtime/jit/groups.h"
#include "runtime/jit/list.h"
#include "runtime/jit/tripwire.h"

static watcher seen;
static bool assumes_stock;

void watcher_assume_stock(bool assume)
{
    assumes_stock = assume;
}

static watcher present(void)
{
    if (extension_is_present())
        return WATCHER_EXTENSION;
    return assumes_stock || list_is_watched() ? WATCHER_STOCK : WATCHER_NONE;
}

/* True if a debugger has come or gone. One that came has loaded the whole list. */
static bool notice_change(void)
{
    watcher now = present();
    if (now == seen && !(now == WATCHER_STOCK && tripwire_was_crossed()))
        return false;
    if (seen == WATCHER_EXTENSION)
        extension_forget();
    seen = now;
    groups_set_all(now == WATCHER_STOCK);
    if (now == WATCHER_STOCK)
        tripwire_set();
    return true;
}

watcher watcher_look(void)
{
    notice_change();
    return seen;
}

void watcher_announce(jit_object *object)
{
    groups_remove(object);
    groups_add(object, true);
    list_notify(JIT_REGISTER, &object->listed.entry);
}

/* The new objects are listed before the old ones go, so that a core never lacks a function. */
static void swap_objects(const change *change, const code_function *removed)
{
    if (removed)
        object_erase(object_of(removed), removed);
    for (jit_object *object = change->coming; object; object = object->next_in_change)
        list_insert(&object->listed.entry);
    for (jit_object *object = change->leaving; object; object = object->next_in_change) {
        list_remove(&object->listed.entry);
        object_leave_map(object);
        groups_remove(object);
    }
    if (change->added)
        FOR_EACH_RANGE (range, change->added)
            sections_cut(range);
    for (jit_object *object = change->coming; object; object = object->next_in_change) {
        object_enter_map(object);
        groups_add(object, false);
    }
}

/* A debugger attached in the middle of a swap, and has some mix of before and after. Taking back
 * what it never had costs a line of complaint from gdb, and nothing else. */
static void reload_revised(uint64_t since)
{
    FOR_EACH_OBJECT (object, GROUP_ANNOUNCED)
        if (object->listed.revision > since)
            list_notify(JIT_UNREGISTER, &object->listed.entry);
    FOR_EACH_OBJECT (object, GROUP_ANNOUNCED)
        if (object->listed.revision > since)
            list_notify(JIT_REGISTER, &object->listed.entry);
}

bool watcher_commit(change *change, const code_function *removed)
{
    if (notice_change()) {
        change_discard(change);
        return false;
    }
    uint64_t since = objects_revision();
    for (const jit_object *object = change->coming; object; object = object->next_in_change)
        if (object->listed.revision <= since)
            since = object->listed.revision - 1;
    swap_objects(change, removed);
    bool attached = seen != WATCHER_STOCK && notice_change() && seen == WATCHER_STOCK;

    /* Old before new, or lldb loses the symbols that both have. */
    for (jit_object *object = change->leaving, *next; object; object = next) {
        next = object->next_in_change;
        if (attached || object->group == GROUP_ANNOUNCED)
            list_notify(JIT_UNREGISTER, &object->listed.entry);
        memory_release(object);
    }
    if (attached)
        reload_revised(since);
    else if (change->announces)
        for (jit_object *object = change->coming; object; object = object->next_in_change)
            watcher_announce(object);
    return true;
}

void watcher_release(void)
{
    tripwire_remove();
    seen = WATCHER_NONE;
}
