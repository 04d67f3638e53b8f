#include "runtime/jit/watcher.h"

#include "runtime/jit/extension.h"
#include "runtime/jit/groups.h"
#include "runtime/jit/list.h"
#include "runtime/jit/placeholder.h"
#include "runtime/jit/platform.h"
#include "runtime/jit/probe.h"
#include "runtime/jit/stock.h"

static watcher seen;
static bool assumes_stock;
static jit_object *replaced; /* unlisted but still loaded; chained by next_in_change */

void watcher_assume_stock(bool assume)
{
    assumes_stock = assume;
}

/* An extension that was killed leaves its marks behind, but never loads the probe. */
static watcher present(void)
{
    if (host_platform == PLATFORM_RR)
        return WATCHER_STOCK;
    bool is_watched = list_is_watched();
    if (!(is_watched && probe_sees_gdb()) && extension_is_present(is_watched))
        return WATCHER_EXTENSION;
    if (assumes_stock || is_watched)
        return WATCHER_STOCK;
    return host_platform == PLATFORM_EMULATOR && stock_is_stopping_at_hook() ? WATCHER_STOCK
                                                                             : WATCHER_NONE;
}

/* True if a debugger has come or gone. One that came has loaded the whole list. */
static bool notice_change(void)
{
    watcher now = present();
    if (now == seen)
        return false;
    if (seen == WATCHER_EXTENSION)
        extension_forget();
    seen = now;
    placeholder_forget();
    for (jit_object *object; (object = replaced); object_destroy(object))
        replaced = object->next_in_change;
    for (unsigned index = 0; index < GROUP_COUNT; index++)
        FOR_EACH_OBJECT (object, index) {
            object->is_loaded = now == WATCHER_STOCK;
            object->names_freed = false;
        }
    if (now == WATCHER_STOCK)
        stock_arrive();
    return true;
}

watcher watcher_look(void)
{
    notice_change();
    return seen;
}

/* No symbol may outlast its section, and a function's ranges can lie in several. */
static void vacate_sections(change *change)
{
    FOR_EACH_VACATED (section, change)
        section_erase(*section);
    FOR_EACH_VACATED (section, change) {
        section_remove(*section);
        if (!section_object(*section)->live)
            change_replace(change, section_object(*section));
    }
    buffer_release(&change->vacated);
}

/* The new objects are listed before the old ones go, so that a core never lacks a function. */
static void swap_objects(change *change, const code_function *removed)
{
    if (removed)
        object_erase(object_of(removed), removed);
    for (jit_object *object = change->coming; object; object = object->next_in_change)
        list_insert(&object->listed.entry);
    if (change->vacated.size)
        vacate_sections(change);
    for (jit_object *object = change->leaving; object; object = object->next_in_change) {
        list_remove(&object->listed.entry);
        if (change->cuts) /* or its sections would be cut */
            object_leave_map(object);
        groups_remove(object);
    }
    if (change->cuts)
        FOR_EACH_RANGE (range, change->added)
            sections_cut(range);
    for (jit_object *object = change->coming; object; object = object->next_in_change) {
        object_enter_map(object);
        groups_add(object);
    }
    for (jit_object *object = change->leaving; object; object = object->next_in_change)
        object_leave_map(object);
}

/* A debugger attached in the middle of a swap, and has some mix of before and after. Taking back
 * what it never had costs a line of complaint from gdb, and nothing else. */
static void reload_revised(uint64_t since, void (*tell)(jit_object *))
{
    for (unsigned index = 0; index < GROUP_COUNT; index++)
        FOR_EACH_OBJECT (object, index)
            if (object->listed.revision > since)
                tell(object);
}

static void recover_from_attach(const change *change, uint64_t since)
{
    for (jit_object *object = change->leaving, *next; object; object = next) {
        next = object->next_in_change;
        stock_unload(object);
        object_destroy(object);
    }
    reload_revised(since, stock_unload);
    reload_revised(since, stock_load);
}

/* True if the debugger unloaded any. */
static bool release_leaving(const change *change)
{
    bool unloaded = false;
    for (jit_object *object = change->leaving, *next; object; object = next) {
        next = object->next_in_change;
        if (object->is_loaded && object->is_in_use) {
            object->next_in_change = replaced;
            replaced = object;
            continue;
        }
        if (object->is_loaded)
            stock_unload(object);
        unloaded |= object->is_loaded;
        object_destroy(object);
    }
    return unloaded;
}

static void load_coming(const change *change)
{
    for (jit_object *object = change->coming; object; object = object->next_in_change)
        stock_load(object);
}

/* The old objects go first, or lldb loses the symbols that both have. gdb can hold both for a
 * moment, which keeps the names there for other threads. */
static void tell_stock(const change *change)
{
    sigset_t signals;
    if (change->reloads)
        stock_hold_signals(&signals);
    if (change->overlaps)
        load_coming(change);
    bool unloaded = release_leaving(change);
    bool loads_last = change->announces && change->coming && !change->overlaps;
    if (loads_last)
        load_coming(change);
    else if (unloaded)
        stock_reset_breakpoints();
    if (change->reloads)
        stock_release_signals(&signals);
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
    if (seen == WATCHER_STOCK)
        tell_stock(change);
    else if (notice_change() && seen == WATCHER_STOCK)
        recover_from_attach(change, since);
    else
        release_leaving(change);
    return true;
}

void watcher_unload_replaced(bool is_forced)
{
    if (!replaced || (!is_forced && probe_sees_command()))
        return;
    for (jit_object *object; (object = replaced); object_destroy(object)) {
        replaced = object->next_in_change;
        stock_unload(object);
    }
    stock_reset_breakpoints();
}
