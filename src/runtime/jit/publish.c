/* The list is exact after every call: a new function is an object of its own at once, and a freed
 * one is erased in place. A stock debugger hears of both at once. Everything else here is upkeep,
 * which keeps the objects few, and which waits for another day if memory runs out. */
#include "runtime/jit/publish.h"

#include "runtime/jit/deferred.h"
#include "runtime/jit/extension.h"
#include "runtime/jit/groups.h"
#include "runtime/jit/stock.h"
#include "runtime/jit/watcher.h"

enum {
    /* A stock debugger is quick enough with this many objects, so nothing that it has is merged. */
    FEW_FUNCTIONS = 128,
    /* Fewer sections than this cost a debugger too little to be worth a repack. */
    HARMLESS_SECTIONS = 1024
};

static bool keeps_loaded;     /* JITLAMP_JIT_ANNOUNCE_EACH */
static bool frees_code;       /* this host has removed or moved a function */
static bool reuses_addresses; /* it has put code where an object's section was */
static bool fills_gaps;       /* and where no function had been freed */
static bool any_names_freed;  /* if not, no object has `names_freed` */
static size_t sections_after_repack;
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
    jit_object *staying = thinned && !thinned->is_leaving ? thinned : NULL;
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
            reuses_addresses = true;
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
            change change = {.overlaps = now.is_gdb && !now.is_alone};
            change_replace(&change, object);
            jitlamp_status status = carry_out(&change, NULL);
            if (status) {
                any_names_freed = true;
                return status;
            }
        }
    return JITLAMP_OK;
}

/* A half-erased object is rewritten only once the host has turned to another, since a host that
 * frees its code in order is about to empty it. `source` may be NULL. */
static void turn_to(jit_object *source)
{
    if (thinned && thinned != source && !thinned->is_loaded && thinned->erased > thinned->live)
        rewrite_one(thinned);
    thinned = source;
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

/* Merging goes by age, so code that is freed and replaced at random ends up interleaved, with a
 * section for every function. Rewriting all of it in address order heals that. */
static void repack_if_fragmented(void)
{
    size_t sections = sections_in_use();
    if (sections < sections_after_repack)
        sections_after_repack = sections;
    if (sections <= HARMLESS_SECTIONS + 2 * sections_after_repack ||
        sections <= groups_count_functions() / 4)
        return;
    watcher watcher = watcher_look();
    if (watcher == WATCHER_STOCK)
        return;
    change change = {0};
    for (unsigned index = 0; index < GROUP_COUNT; index++)
        FOR_EACH_OBJECT (object, index)
            if (can_merge(object, watcher, NULL))
                change_replace(&change, object);
    carry_out(&change, NULL);
    sections_after_repack = sections_in_use();
}

static void tidy_after_add(void)
{
    for (unsigned index = 0; index < GROUP_LARGE; index++)
        if (groups[index].objects >= MERGE_FAN_OUT)
            merge_group(index);
    repack_if_fragmented();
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
    do
        status = change_list(added, removed, &source);
    while (status == JITLAMP_ERROR_BUSY);
    if (status)
        return status;

    frees_code |= removed != NULL;
    if (source && source->is_loaded)
        any_names_freed = source->names_freed = true;
    turn_to(source);
    if (added && added->tag & RANGE_TAG_PENDING)
        added = complete_if_watched(added);
    watcher watcher = watcher_look();
    if (watcher == WATCHER_STOCK)
        reload_without_freed(false);
    if (watcher == WATCHER_EXTENSION)
        extension_report(added, removed);
    if (added)
        tidy_after_add();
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
    if (watcher_look() == WATCHER_EXTENSION)
        extension_report_all();
    frees_code = reuses_addresses = fills_gaps = any_names_freed = false;
    sections_after_repack = 0;
    rewrite_release();
}
