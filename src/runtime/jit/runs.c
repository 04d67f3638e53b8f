/* libgcc searches only the registration that starts nearest below an address, so two must never
 * interleave. A run covers pages that all have our code, which leaves no room for another JIT's.
 *
 * Registering a run anew at each change would race with threads that are throwing, since they read
 * the registration after libgcc has unlocked it. So a run is registered once, and only its index is
 * exchanged. That is read under libgcc's lock: once we have had the lock, the old one is unused. */
#include "runtime/jit/runs.h"

#include "base/buffer.h"
#include "base/memory.h"

enum {
    PAGE_BITS = 12,
    FIRST_RUN_CAPACITY = 4,
    MOST_MEMBERS = 1024 /* a change copies the index */
};

typedef struct run {
    libgcc_object object;
    const libgcc_calls *calls;
    libgcc_index *own_index; /* libgcc's, which it frees */
    uint32_t key;            /* what libgcc knows the run by; it must not be 0 */
    uint32_t count;
    uint32_t capacity;
    run_member **members; /* by address. Two indexes follow in the same block. */
    /* A thread that found a member before a split may still read the run that it was in. So that
     * is kept while any run that was split from it is. */
    struct run *parent;
    size_t children;
} run;

static buffer lists[LIBGCC_MOST_COPIES]; /* of runs, by address */

static run **all_runs(const buffer *runs)
{
    return BUFFER_ITEMS(runs, run *);
}

static size_t count_runs_up_to(const buffer *runs, uint64_t address)
{
    size_t low = 0;
    for (size_t high = BUFFER_COUNT(runs, run *); low < high;) {
        size_t middle = (low + high) / 2;
        if (all_runs(runs)[middle]->object.start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint32_t count_members_below(const run *run, uint64_t address)
{
    uint32_t low = 0;
    for (uint32_t high = run->count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (run->members[middle]->start < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool touches(const run_member *lower, const run_member *upper)
{
    return upper->start >> PAGE_BITS <= ((lower->end - 1) >> PAGE_BITS) + 1;
}

static size_t index_size(uint32_t capacity)
{
    return sizeof(libgcc_index) + capacity * sizeof(void *);
}

static run_member **allocate_members(uint32_t capacity)
{
    return memory_allocate(capacity * sizeof(void *) + 2 * index_size(capacity));
}

/* Shows libgcc the members as they now are. The first `head` and the last `tail` are as before. */
static void publish_index(run *run, uint32_t head, uint32_t tail)
{
    const libgcc_index *old = run->object.index;
    libgcc_index *index = (libgcc_index *)(run->members + run->capacity);
    if (index == old)
        index = (libgcc_index *)((char *)index + index_size(run->capacity));
    index->frames = &run->key;
    index->count = run->count;
    memory_copy((void *)index->records, (const void *)old->records, head * sizeof(void *));
    for (uint32_t at = head; at < run->count - tail; at++)
        index->records[at] = run->members[at]->record;
    memory_copy((void *)(index->records + run->count - tail),
                (const void *)(old->records + old->count - tail), tail * sizeof(void *));
    run->object.index = index;
    run->object.start = run->members[0]->start;
    libgcc_synchronize(run->calls);
}

/* Until it is published, the run has just its last member, and so hides none of the others. */
static run *create_run(const libgcc_calls *calls, run_member *const *members, uint32_t count,
                       uint32_t capacity)
{
    buffer *runs = &lists[calls->number];
    run *created = buffer_reserve(runs, sizeof(run *)) ? memory_allocate(sizeof *created) : NULL;
    run_member **room = created ? allocate_members(capacity) : NULL;
    runs->failed = false;
    if (created)
        *created =
            (run){.calls = calls, .key = 1, .count = count, .capacity = capacity, .members = room};
    if (!room || !libgcc_add_indexed(calls, members[count - 1]->frames, &created->object)) {
        memory_release((void *)room);
        memory_release(created);
        if (!runs->size)
            buffer_release(runs);
        return NULL;
    }
    created->own_index = created->object.index;
    for (uint32_t at = 0; at < count; at++)
        (room[at] = members[at])->run = created;
    publish_index(created, 0, 0);
    run **place = all_runs(runs) + count_runs_up_to(runs, created->object.start);
    memmove((void *)(place + 1), (void *)place,
            (size_t)(runs->data + runs->size - (uint8_t *)place));
    runs->size += sizeof(run *);
    *place = created;
    return created;
}

static void destroy_run(run *emptied)
{
    buffer *runs = &lists[emptied->calls->number];
    run **place = all_runs(runs) + count_runs_up_to(runs, emptied->object.start);
    while (*--place != emptied)
        continue;
    runs->size -= sizeof(run *);
    memmove((void *)place, (void *)(place + 1),
            (size_t)(runs->data + runs->size - (uint8_t *)place));
    if (!runs->size)
        buffer_release(runs);
    *emptied->own_index = (libgcc_index){&emptied->key, 0};
    emptied->object.index = emptied->own_index;
    emptied->calls->remove(&emptied->key);
    memory_release((void *)emptied->members);
    for (run *parent; emptied && !emptied->count && !emptied->children; emptied = parent) {
        if ((parent = emptied->parent))
            parent->children--;
        memory_release(emptied);
    }
}

/* Moves the members from `at` on to a new run. */
static bool split(run *lower, uint32_t at)
{
    run *upper =
        create_run(lower->calls, lower->members + at, lower->count - at, lower->count - at);
    if (!upper)
        return false;
    upper->parent = lower;
    lower->children++;
    lower->count = at;
    publish_index(lower, at, 0);
    return true;
}

static bool insert(run *run, run_member *member)
{
    run_member **old = NULL;
    if (run->count == run->capacity) {
        uint32_t capacity = 2 * run->count < MOST_MEMBERS ? 2 * run->count : MOST_MEMBERS;
        run_member **room = allocate_members(capacity);
        if (!room)
            return false;
        old = run->members;
        run->members = (run_member **)memcpy((void *)room, (void *)old, run->count * sizeof *old);
        run->capacity = capacity;
    }
    uint32_t at = count_members_below(run, member->start), tail = run->count++ - at;
    memmove((void *)(run->members + at + 1), (void *)(run->members + at), tail * sizeof(void *));
    (run->members[at] = member)->run = run;
    publish_index(run, at, tail);
    memory_release((void *)old);
    return true;
}

bool runs_add(const libgcc_calls *calls, run_member *member)
{
    const buffer *runs = &lists[calls->number];
    size_t count = count_runs_up_to(runs, member->start);
    run *lower = count ? all_runs(runs)[count - 1] : NULL;
    run *upper = count < BUFFER_COUNT(runs, run *) ? all_runs(runs)[count] : NULL;
    const run_member *last = lower ? lower->members[lower->count - 1] : NULL;
    if (last && member->start <= last->start) {
        if (lower->count == MOST_MEMBERS && !split(lower, MOST_MEMBERS / 2))
            return false;
        return insert(all_runs(runs)[count_runs_up_to(runs, member->start) - 1], member);
    }
    if (last && touches(last, member) && lower->count < MOST_MEMBERS)
        return insert(lower, member);
    /* If a run that was split off grew back down, it could be split again without end. */
    if (upper && touches(member, upper->members[0]) && upper->count < MOST_MEMBERS &&
        !upper->parent)
        return insert(upper, member);
    return create_run(calls, &member, 1, FIRST_RUN_CAPACITY);
}

void runs_remove(run_member *member)
{
    run *run = member->run;
    uint32_t at = count_members_below(run, member->start);
    while (run->members[at] != member)
        at++;
    run->count--;
    memmove((void *)(run->members + at), (void *)(run->members + at + 1),
            (run->count - at) * sizeof *run->members);
    if (!run->count) {
        destroy_run(run);
        return;
    }
    publish_index(run, at, run->count - at);
    /* The host may unmap an empty page. With no memory to split, the run stays right for us. */
    if (at && at < run->count && !touches(run->members[at - 1], run->members[at]))
        split(run, at);
}
