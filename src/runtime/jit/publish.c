/* The list is exact after every call: a new function is an object of its own at once, and a freed
 * one is erased in place. A stock debugger hears of both at once. Everything else here is upkeep,
 * which keeps the objects few, and which waits for another day if memory runs out. */
#include "runtime/jit/publish.h"

#include "base/memory.h"
#include "runtime/jit/deferred.h"
#include "runtime/jit/extension.h"
#include "runtime/jit/groups.h"
#include "runtime/jit/placeholder.h"
#include "runtime/jit/repack.h"
#include "runtime/jit/stock.h"
#include "runtime/jit/watcher.h"

enum {
    /* A stock debugger is quick enough with this many objects, so nothing that it has is merged. */
    FEW_FUNCTIONS = 128,
    /* After this many removes in a row, a host is taken to be freeing much of its code. */
    RUN_OF_REMOVES = 32,
    /* An object this small is quick to load again, and this many make every load slow. */
    SMALL_OBJECT_FUNCTIONS = 64,
    MANY_OBJECTS = 128,
    /* A call that has written this many functions leaves the rest of the upkeep to later calls. */
    ENOUGH_FOR_ONE_CALL = 512
};

static bool keeps_loaded;     /* JITLAMP_JIT_ANNOUNCE_EACH */
static bool frees_code;       /* this host has removed or moved a function */
static bool reuses_addresses; /* it has put code where an object's section was */
static bool fills_gaps;       /* and where no function had been freed */
static bool any_names_freed;  /* if not, no object has `names_freed` */
static bool any_half_erased;  /* if not, no object but `thinned` waits to be rewritten for that */
static size_t removes_in_a_row;
static size_t live_functions;
static size_t written_in_call; /* functions */
static jit_object *thinned; /* what the last change erased a function from, if it is still listed */

void publish_configure(uint64_t flags)
{
    keeps_loaded = flags & JITLAMP_JIT_ANNOUNCE_EACH;
    watcher_assume_stock(flags & JITLAMP_JIT_ASSUME_DEBUGGER);
    watcher_look(); /* or turning it off and on again would go unseen */
}

/* JITLAMP_ERROR_BUSY means that a debugger came or went, and the change has to be planned again. */
static jitlamp_status commit_change(change *change, const code_function *removed)
{
    /* An object that loses a section may turn out to be empty, and go. */
    any_half_erased |= change->vacated.size != 0;
    jit_object *staying = thinned && !thinned->is_leaving && !change->vacated.size ? thinned : NULL;
    if (!watcher_commit(change, removed))
        return JITLAMP_ERROR_BUSY;
    thinned = staying;
    return JITLAMP_OK;
}

static jitlamp_status carry_out(change *change, const code_function *removed)
{
    for (const jit_object *object = change->leaving; object; object = object->next_in_change)
        change->reloads |= object->is_loaded;
    change->announces |= change->reloads;
    change->keeps_spares = reuses_addresses && !change->announces;
    change->keeps_gaps = fills_gaps && change->announces;
    jitlamp_status status = change_prepare(change);
    for (const jit_object *object = change->coming; object; object = object->next_in_change)
        written_in_call += object->live;
    return status ? status : commit_change(change, removed);
}

static jitlamp_status rewrite_one(jit_object *object)
{
    change change = {0};
    change_replace(&change, object);
    return carry_out(&change, NULL);
}

/* Sections where a new function goes are cut back, in place, if all of them can be. If not, their
 * objects are rewritten with the function in them, and a debugger that had one reloads it. */
static void make_room(change *change)
{
    bool can_cut = true;
    FOR_EACH_RANGE (range, change->added)
        for (const range_node *section = section_first(range->start, range_end(range)); section;
             section = section_next(section, range_end(range))) {
            jit_object *object = section_object(section);
            can_cut &=
                !object->is_loaded && (!section_encloses(section, range) ||
                                       object->spare_count >= function_range_count(change->added));
            change->cuts = reuses_addresses = true;
            fills_gaps |= !object->erased;
            change_replace(change, object);
        }
    if (can_cut)
        change_discard(change);
}

/* Marks the leaving objects that must stay loaded. One with no live code can always go. */
static void spare_objects_in_use(change *change, const jit_object *emptied)
{
    if (!change->leaving)
        return;
    stock_situation now = stock_survey();
    for (jit_object *object = change->leaving; object; object = object->next_in_change)
        object->is_in_use = object != emptied && stock_is_using(&now, object);
}

/* `source` becomes the object that `removed` was erased from, if it is still there. */
static jitlamp_status change_list(const code_function *added, const code_function *removed,
                                  jit_object **source)
{
    bool is_stock = watcher_look() == WATCHER_STOCK;
    /* A function with deferred work is announced once that is done. */
    change change = {.added = added,
                     .announces = is_stock && added && !(added->tag & RANGE_TAG_PENDING)};
    if (added)
        make_room(&change);
    *source = removed ? object_of(removed) : NULL;
    jit_object *emptied = removed && (*source)->live == 1 ? *source : NULL;
    if (emptied)
        change_replace(&change, emptied);
    if (removed && (*source)->is_leaving)
        *source = NULL;
    if (!added)
        return commit_change(&change, removed);
    if (is_stock)
        spare_objects_in_use(&change, emptied);
    return carry_out(&change, removed);
}

/* A host that frees its code function by function would have a large object loaded for each. */
static bool is_worth_splitting(const jit_object *object)
{
    size_t objects = 0;
    for (unsigned index = 0; index < GROUP_COUNT; index++)
        objects += groups[index].objects;
    return removes_in_a_row >= RUN_OF_REMOVES && object->live > SMALL_OBJECT_FUNCTIONS &&
           objects < MANY_OBJECTS;
}

/* A debugger forgets a freed function only if it loads its object again. That has to wait while a
 * command uses the object, unless the host vouches that none does. */
static jitlamp_status reload_without_freed(bool is_vouched_for)
{
    watcher_unload_replaced(is_vouched_for);
    if (!any_names_freed)
        return JITLAMP_OK;
    any_names_freed = false;
    stock_situation now = stock_survey();
    for (unsigned index = 0; index < GROUP_COUNT; index++)
        FOR_EACH_OBJECT (object, index) {
            if (!object->names_freed)
                continue;
            if (!is_vouched_for && stock_is_using(&now, object)) {
                any_names_freed = true;
                continue;
            }
            change change = {.splits = now.is_gdb && is_worth_splitting(object)};
            change.overlaps = change.splits || (now.is_gdb && !now.is_alone);
            change_replace(&change, object);
            jitlamp_status status = carry_out(&change, NULL);
            if (status) {
                any_names_freed = true;
                return status;
            }
        }
    return JITLAMP_OK;
}

/* Under a stock debugger, each object that waits makes every notification slower. */
static bool has_time_for_upkeep(void)
{
    return written_in_call < ENOUGH_FOR_ONE_CALL || watcher_look() == WATCHER_STOCK;
}

static bool is_half_erased(const jit_object *object)
{
    return !object->is_loaded && object->erased > object->live;
}

/* A half-erased object is rewritten only once the host has turned to another, since a host that
 * frees its code in order is about to empty it. `source` may be NULL. */
static void turn_to(jit_object *source)
{
    if (thinned && thinned != source && is_half_erased(thinned)) {
        if (has_time_for_upkeep())
            rewrite_one(thinned);
        else
            any_half_erased = true;
    }
    thinned = source;
}

static void rewrite_one_half_erased(void)
{
    watcher_look();
    for (unsigned index = 0; index < GROUP_COUNT; index++)
        FOR_EACH_OBJECT (object, index)
            if (object != thinned && is_half_erased(object)) {
                rewrite_one(object);
                return;
            }
    any_half_erased = false;
}

/* A freed function makes a debugger load its neighbours again, which ends a display or a watchpoint
 * on their variables. So in a host that frees code, those that may have variables stay apart. */
static bool can_merge(const jit_object *object, watcher watcher, const stock_situation *now)
{
    if (watcher == WATCHER_STOCK)
        return stock_can_merge(now, object) && !(object->has_scopes && frees_code);
    return watcher != WATCHER_EXTENSION || !object->listed.held;
}

/* A debugger that leaves can leave any number of objects, so each merge takes only so many. */
static void merge_group(unsigned index)
{
    watcher watcher = watcher_look();
    stock_situation now = {0};
    if (watcher == WATCHER_STOCK) {
        if (keeps_loaded || groups_count_functions() <= FEW_FUNCTIONS)
            return;
        now = stock_survey();
        if (!now.is_alone) /* none can be merged, and the group only grows */
            return;
    }
    change change = {0};
    size_t count = 0;
    size_t functions = 0;
    FOR_EACH_OBJECT (object, index)
        if (can_merge(object, watcher, &now)) {
            change_replace(&change, object);
            count++;
            if ((functions += object->live) >= LARGE_OBJECT_FUNCTIONS)
                break;
        }
    if (count >= MERGE_FAN_OUT || functions >= LARGE_OBJECT_FUNCTIONS)
        carry_out(&change, NULL);
    else
        change_discard(&change);
}

static void repack_step(void)
{
    watcher watcher = watcher_look();
    if (watcher == WATCHER_STOCK)
        return;
    change change = {0};
    if (repack_choose(&change, watcher == WATCHER_EXTENSION))
        carry_out(&change, NULL);
    repack_finish_step();
}

static void tidy_after_add(void)
{
    for (unsigned index = 0; index < GROUP_LARGE; index++)
        if (groups[index].objects >= MERGE_FAN_OUT && has_time_for_upkeep())
            merge_group(index);
    if (repack_is_due(live_functions) && has_time_for_upkeep())
        repack_step();
}

/* A debugger that is watching gets all of a function: a stock one cannot be given more
 * later, and either kind may put traps in the code that the work reads. If the object was announced
 * already, that was within this call, so loading it again upsets nothing more. What fails here is
 * left to the next flush. Returns the function's block. */
static const code_function *complete_if_watched(const code_function *added)
{
    if (watcher_look() == WATCHER_NONE)
        return added;
    added = deferred_try(added);
    while (object_of(added)->is_stale && rewrite_one(object_of(added)) == JITLAMP_ERROR_BUSY)
        continue;
    if (watcher_look() == WATCHER_STOCK && !object_of(added)->is_loaded)
        stock_load(object_of(added));
    return added;
}

jitlamp_status publish_change(const code_function *added, const code_function *removed)
{
    jit_object *source;
    jitlamp_status status;
    written_in_call = 0;
    if (!added && watcher_look() == WATCHER_STOCK)
        placeholder_add(removed);
    if (removed) {
        sections_forget(removed);
        memory_coalesce_at_times();
    }
    do
        status = change_list(added, removed, &source);
    while (status == JITLAMP_ERROR_BUSY);
    if (status)
        return status;

    live_functions += (size_t)(added != NULL) - (removed != NULL);
    removes_in_a_row = added ? 0 : removes_in_a_row + 1;
    frees_code |= removed != NULL;
    if (source && source->is_loaded)
        any_names_freed = source->names_freed = true;
    turn_to(source);
    if (added && added->tag & RANGE_TAG_PENDING)
        added = complete_if_watched(added);
    watcher watcher = watcher_look();
    if (watcher == WATCHER_STOCK)
        reload_without_freed(false);
    if (watcher == WATCHER_STOCK && added)
        placeholder_remove(added);
    if (watcher == WATCHER_EXTENSION)
        extension_report(added, removed);
    if (added)
        tidy_after_add();
    if (any_half_erased && has_time_for_upkeep())
        rewrite_one_half_erased();
    return JITLAMP_OK;
}

static jitlamp_status rewrite_stale(bool even_loaded)
{
    for (unsigned index = 0; index < GROUP_COUNT; index++)
        FOR_EACH_OBJECT (object, index) {
            bool is_due = object->is_stale && (even_loaded || !object->is_loaded);
            jitlamp_status status = is_due ? rewrite_one(object) : JITLAMP_OK;
            if (status)
                return status;
        }
    return JITLAMP_OK;
}

jitlamp_status publish_flush(jitlamp_flush_kind kind)
{
    bool is_safe = kind == JITLAMP_FLUSH_SAFE;
    jitlamp_status status;
    do {
        status = watcher_look() == WATCHER_STOCK ? reload_without_freed(is_safe) : JITLAMP_OK;
        if (!status && deferred_was_used())
            status = rewrite_stale(is_safe);
    } while (status == JITLAMP_ERROR_BUSY);
    return status;
}

void publish_clear(void)
{
    change change;
    do {
        watcher_look();
        change = (struct change){0};
        for (unsigned index = 0; index < GROUP_COUNT; index++)
            FOR_EACH_OBJECT (object, index)
                change_replace(&change, object);
    } while (commit_change(&change, NULL));
    watcher_unload_replaced(true);
    placeholder_release();
    if (watcher_look() == WATCHER_EXTENSION)
        extension_report_all();
    frees_code = reuses_addresses = fills_gaps = any_names_freed = any_half_erased = false;
    live_functions = removes_in_a_row = 0;
    repack_forget();
    rewrite_release();
}
