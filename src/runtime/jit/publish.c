/* The list is exact after every call: a new function is an object of its own at once, and a freed
 * one is erased in place. Everything else here is upkeep, which keeps the objects few, and which
 * waits for another day if memory runs out. */
#include "runtime/jit/publish.h"

#include "runtime/jit/deferred.h"
#include "runtime/jit/extension.h"
#include "runtime/jit/freed.h"
#include "runtime/jit/groups.h"
#include "runtime/jit/watcher.h"

enum {
    /* A stock debugger hears of each function at once until it holds this many objects, */
    SINGLE_ANNOUNCEMENTS = 256,
    /* and then of a batch whenever the code has grown by this fraction. */
    GROWTH_DIVISOR = 4,
    /* Fewer sections than this cost a debugger too little to be worth a repack. */
    HARMLESS_SECTIONS = 1024
};

static bool announces_each;
static bool reuses_addresses; /* this host has put code where an object's section was */
static bool fills_gaps;       /* and where no function had been freed */
static size_t sections_after_repack;
static jit_object *thinned; /* what the last change erased a function from, if it is still listed */

void publish_configure(uint64_t flags)
{
    announces_each = flags & JITLAMP_JIT_ANNOUNCE_EACH;
    watcher_assume_stock(flags & JITLAMP_JIT_ASSUME_DEBUGGER);
    watcher_look(); /* or turning it off and on again would go unseen */
}

static bool is_announced(const jit_object *object)
{
    return object->group == GROUP_ANNOUNCED;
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
        change->reloads |= is_announced(object);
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
            can_cut &= !is_announced(object) &&
                       (!section_encloses(section, range) ||
                        object->spare_count >= function_range_count(change->added));
            reuses_addresses = true;
            fills_gaps |= !object->erased;
            change_replace(change, object);
        }
    if (can_cut)
        change_discard(change);
}

/* `source` becomes the object that `removed` was erased from, if it is still there. */
static jitlamp_status change_list(const code_function *added, const code_function *removed,
                                  jit_object **source)
{
    change change = {.added = added};
    if (added)
        make_room(&change);
    *source = removed ? object_of(removed) : NULL;
    /* With no live code in it, even a loaded object can go. */
    if (removed && (*source)->live == 1)
        change_replace(&change, *source);
    if (removed && (*source)->is_leaving)
        *source = NULL;
    return added ? carry_out(&change, removed) : commit_change(&change, removed);
}

/* A half-erased object is rewritten only once the host has turned to another, since a host that
 * frees its code in order is about to empty it. `source` may be NULL. */
static void turn_to(jit_object *source)
{
    if (thinned && thinned != source && !is_announced(thinned) && thinned->erased > thinned->live)
        rewrite_one(thinned);
    thinned = source;
}

static bool can_merge(const jit_object *object, watcher watcher)
{
    return watcher != WATCHER_EXTENSION || !object->listed.held;
}

static void merge_group(unsigned index, watcher watcher)
{
    change change = {0};
    size_t count = 0;
    FOR_EACH_OBJECT (object, index)
        if (can_merge(object, watcher)) {
            change_replace(&change, object);
            count++;
        }
    if (count >= MERGE_FAN_OUT)
        carry_out(&change, NULL);
    else
        change_discard(&change);
}

static void replace_unannounced(change *change, watcher watcher)
{
    for (unsigned index = 0; index < GROUP_ANNOUNCED; index++)
        FOR_EACH_OBJECT (object, index)
            if (can_merge(object, watcher))
                change_replace(change, object);
}

/* Merging goes by age, so code that is freed and replaced at random ends up interleaved, with a
 * section for every function. Rewriting all of it in address order heals that. */
static void repack_if_fragmented(void)
{
    size_t sections = sections_in_use();
    if (sections < sections_after_repack)
        sections_after_repack = sections;
    if (sections <= HARMLESS_SECTIONS + 2 * sections_after_repack ||
        sections <= groups_unannounced().functions / 4)
        return;
    change change = {0};
    replace_unannounced(&change, watcher_look());
    carry_out(&change, NULL);
    sections_after_repack = sections_in_use();
}

static jitlamp_status announce_new(void)
{
    change change = {.announces = true};
    replace_unannounced(&change, WATCHER_STOCK);
    jit_object *only = change.leaving;
    if (!only || only->next_in_change || only->live + only->erased > 1)
        return carry_out(&change, NULL);
    change_discard(&change);
    watcher_announce(only);
    return JITLAMP_OK;
}

/* Erased functions count on both sides. So the memory that loaded batches pin, which nothing can
 * take back while one function in each lives, stays in proportion to the most that ever lived. */
static bool batch_is_due(void)
{
    const group *announced = &groups[GROUP_ANNOUNCED];
    return announces_each || announced->objects < SINGLE_ANNOUNCEMENTS ||
           groups_unannounced().functions >= announced->functions / GROWTH_DIVISOR;
}

static void tidy_after_add(const code_function *added)
{
    if (watcher_look() == WATCHER_STOCK &&
        ((freed_is_reused(added) && !is_announced(object_of(added))) || batch_is_due()))
        announce_new();
    for (unsigned index = 0; index < GROUP_LARGE; index++)
        if (groups[index].objects >= MERGE_FAN_OUT)
            merge_group(index, watcher_look());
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
    return added;
}

jitlamp_status publish_change(const code_function *added, const code_function *removed)
{
    jit_object *source;
    jitlamp_status status;
    bool was_announced;
    do {
        watcher_look();
        was_announced = removed && is_announced(object_of(removed));
        status = change_list(added, removed, &source);
    } while (status == JITLAMP_ERROR_BUSY);
    if (status)
        return status;

    if (was_announced)
        freed_note(removed);
    turn_to(source);
    if (added && added->tag & RANGE_TAG_PENDING)
        added = complete_if_watched(added);
    if (extension_is_present())
        extension_report(added, removed);
    if (added)
        tidy_after_add(added);
    return JITLAMP_OK;
}

static jitlamp_status rewrite_stale(void)
{
    for (unsigned index = 0; index < GROUP_ANNOUNCED; index++)
        FOR_EACH_OBJECT (object, index) {
            jitlamp_status status = object->is_stale ? rewrite_one(object) : JITLAMP_OK;
            if (status)
                return status;
        }
    return JITLAMP_OK;
}

static jitlamp_status flush_once(jitlamp_flush_kind kind)
{
    watcher watcher = watcher_look();
    jitlamp_status status = deferred_was_used() ? rewrite_stale() : JITLAMP_OK;
    if (status || watcher != WATCHER_STOCK)
        return status;
    status = announce_new();
    if (kind == JITLAMP_FLUSH_SAFE)
        FOR_EACH_OBJECT (object, GROUP_ANNOUNCED) {
            if (!status && (object->erased || object->is_stale))
                status = rewrite_one(object);
            if (status)
                break;
        }
    return status;
}

jitlamp_status publish_flush(jitlamp_flush_kind kind)
{
    jitlamp_status status;
    do
        status = flush_once(kind);
    while (status == JITLAMP_ERROR_BUSY);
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
    if (extension_is_present())
        extension_report_all();
    reuses_addresses = fills_gaps = false;
    sections_after_repack = 0;
    freed_forget();
    rewrite_release();
    watcher_release();
}
