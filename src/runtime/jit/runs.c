/* libgcc searches only the registration that starts nearest below an address, so two must never
 * interleave. A run covers pages that all have our code, which leaves no room for another JIT's.
 * It is split when a page in it empties, and merged with its neighbour when the gap is filled.
 *
 * Registering a run anew at each change would race with threads that are throwing, since they read
 * the registration after libgcc has unlocked it. So a run keeps its entry in libgcc's list, and
 * only its index and its start are exchanged. */
#include "runtime/jit/runs.h"

#include "base/memory.h"
#include "base/range_map.h"
#include "runtime/jit/libgcc_list.h"

enum {
    PAGE_BITS = 12,
    FIRST_RUN_CAPACITY = 4,
    MOST_MEMBERS = 1024, /* a change copies the index */
    MOST_MERGED = MOST_MEMBERS / 2
};

/* One block holds this and then the run's node in the map. */
typedef struct registration_run {
    libgcc_list_entry entry;
    struct run_set *set;
    struct registration_run *above;
    uint32_t count;
    uint32_t capacity;
    run_member **members; /* by address. Two indexes follow in the same block. */
} registration_run;

/* The runs of one copy of libgcc. A new run gets its entry from the run below it. So that there
 * always is one, the lowest is the floor, which has no members. */
typedef struct run_set {
    libgcc_list list;
    range_map map; /* by the complement of each start, since a search goes upward */
    registration_run *floor;
} run_set;

static run_set sets[LIBGCC_MOST_COPIES];

static range_node *node_of(registration_run *run)
{
    return (range_node *)(run + 1);
}

/* The run that starts nearest below the address, or at it. */
static registration_run *run_at(run_set *set, uint64_t address)
{
    return (registration_run *)range_map_from(&set->map, ~address - 1) - 1;
}

static registration_run *run_below(registration_run *upper)
{
    return (registration_run *)range_next(node_of(upper)) - 1;
}

static run_member *last_member(const registration_run *run)
{
    return run->members[run->count - 1];
}

static uint32_t count_members_below(const registration_run *run, uint64_t address)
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
static void publish_index(registration_run *run, uint32_t head, uint32_t tail)
{
    const libgcc_index *old = run->entry.object->index;
    libgcc_index *index = (libgcc_index *)(run->members + run->capacity);
    if (index == old)
        index = (libgcc_index *)((char *)index + index_size(run->capacity));
    index->frames = NULL;
    index->count = run->count;
    memory_copy((void *)index->records, (const void *)old->records, head * sizeof(void *));
    for (uint32_t at = head; at < run->count - tail; at++)
        index->records[at] = run->members[at]->record;
    memory_copy((void *)(index->records + run->count - tail),
                (const void *)(old->records + old->count - tail), tail * sizeof(void *));
    libgcc_list_set_index(&run->set->list, &run->entry, index);
}

static void publish_start(registration_run *run)
{
    node_of(run)->start = ~run->members[0]->start;
    libgcc_list_set_start(&run->set->list, &run->entry, run->members[0]->start);
}

/* The run is not yet in the map or in libgcc's list. */
static registration_run *allocate_run(run_set *set, uint32_t capacity)
{
    unsigned height = range_map_draw_height(&set->map);
    registration_run *created = memory_allocate(sizeof *created + range_node_size(height));
    run_member **members = created ? allocate_members(capacity) : NULL;
    if (!members) {
        memory_release(created);
        return NULL;
    }
    *created = (registration_run){.set = set, .capacity = capacity, .members = members};
    *node_of(created) = (range_node){.start = UINT64_MAX, .height = height};
    return created;
}

static void release_run(registration_run *run)
{
    if (run)
        memory_release((void *)run->members);
    memory_release(run);
}

static libgcc_list_entry *entry_above(registration_run *run)
{
    return run->above ? &run->above->entry : NULL;
}

static void destroy_run(registration_run *run)
{
    libgcc_list_remove(&run->set->list, &run->entry, entry_above(run));
    if (run != run->set->floor)
        run_below(run)->above = run->above;
    range_map_remove(&run->set->map, node_of(run));
    release_run(run);
}

static bool create_floor(run_set *set)
{
    registration_run *floor = allocate_run(set, 0);
    /* libgcc ignores an FDE at address 0. */
    if (!floor || !libgcc_list_insert(&set->list, &floor->entry, 1)) {
        release_run(floor);
        return false;
    }
    range_map_insert(&set->map, node_of(floor));
    set->floor = floor;
    return true;
}

static void release_if_empty(run_set *set)
{
    if (set->floor && set->floor->above)
        return;
    if (set->floor)
        destroy_run(set->floor);
    set->floor = NULL;
    libgcc_list_release(&set->list);
}

/* Completes a new run that has its entry. The start is raised first, so that the entry is no
 * longer searched for the members below by the time that it loses them from its index. */
static void link_run(registration_run *created, registration_run *below, run_member *const *members,
                     uint32_t count)
{
    for (; created->count < count; created->count++)
        (created->members[created->count] = members[created->count])->run = created;
    publish_start(created);
    publish_index(created, 0, 0);
    created->above = below->above;
    below->above = created;
    range_map_insert(&created->set->map, node_of(created));
}

/* An entry that is made from the one below is in order only if no other JIT's entry precedes it.
 * That is certain only once its start is in place. The highest run needs no such short cut. */
static bool create_entry(registration_run *below, libgcc_list_entry *entry, uint64_t start)
{
    libgcc_list *list = &below->set->list;
    libgcc_list_entry *above = entry_above(below);
    if (above) {
        if (!libgcc_list_duplicate(list, &below->entry, entry))
            return false;
        libgcc_list_set_start(list, entry, start);
        if (libgcc_list_is_adjacent(above, entry))
            return true;
        libgcc_list_remove(list, entry, above);
    }
    return libgcc_list_insert(list, entry, start);
}

static bool create_run(registration_run *below, run_member *member)
{
    registration_run *created = allocate_run(below->set, FIRST_RUN_CAPACITY);
    if (!created || !create_entry(below, &created->entry, member->start)) {
        release_run(created);
        return false;
    }
    link_run(created, below, &member, 1);
    return true;
}

/* Moves the members from `at` on to a new run. */
static bool split(registration_run *lower, uint32_t at)
{
    registration_run *upper = allocate_run(lower->set, lower->count - at);
    if (!upper || !libgcc_list_duplicate(&lower->set->list, &lower->entry, &upper->entry)) {
        release_run(upper);
        return false;
    }
    link_run(upper, lower, lower->members + at, lower->count - at);
    lower->count = at;
    publish_index(lower, at, 0);
    return true;
}

/* Puts `count` members into the run at `at`, and publishes the index but not the start. */
static bool insert_members(registration_run *run, uint32_t at, run_member *const *members,
                           uint32_t count)
{
    run_member **old = NULL;
    uint32_t total = run->count + count, tail = run->count - at;
    if (total > run->capacity) {
        uint32_t capacity = 2 * total < MOST_MEMBERS ? 2 * total : MOST_MEMBERS;
        run_member **room = allocate_members(capacity);
        if (!room)
            return false;
        old = run->members;
        run->members = (run_member **)memcpy((void *)room, (void *)old, run->count * sizeof *old);
        run->capacity = capacity;
    }
    memmove((void *)(run->members + at + count), (void *)(run->members + at), tail * sizeof *old);
    for (uint32_t index = 0; index < count; index++)
        (run->members[at + index] = members[index])->run = run;
    run->count = total;
    publish_index(run, at, tail);
    memory_release((void *)old);
    return true;
}

/* Each run lengthens the walk of every throw. With no memory to merge, both stay as they are. */
static void merge_if_touching(registration_run *lower, registration_run *upper)
{
    if (!upper || !lower->count || lower->count + upper->count > MOST_MERGED ||
        !touches(last_member(lower), upper->members[0]) ||
        !libgcc_list_is_adjacent(&upper->entry, &lower->entry) ||
        !insert_members(upper, 0, lower->members, lower->count))
        return;
    /* The entry takes the lower start at once, but the map cannot have that start twice. */
    libgcc_list_set_start(&upper->set->list, &upper->entry, upper->members[0]->start);
    destroy_run(lower);
    publish_start(upper);
}

static bool insert(registration_run *run, run_member *member)
{
    if (!insert_members(run, count_members_below(run, member->start), &member, 1))
        return false;
    publish_start(run);
    if (member == run->members[0])
        merge_if_touching(run_below(run), run);
    else if (member == last_member(run))
        merge_if_touching(run, run->above);
    return true;
}

/* While a function is being moved, two members can have one start. They stay in one run. */
static bool split_in_half(registration_run *full)
{
    uint32_t at = full->count / 2;
    return split(full, at + (full->members[at - 1]->start == full->members[at]->start));
}

static bool add_member(run_set *set, run_member *member)
{
    registration_run *lower = run_at(set, member->start), *upper = lower->above;
    const run_member *last = lower->count ? last_member(lower) : NULL;
    if (last && member->start <= last->start) {
        if (lower->count < MOST_MEMBERS)
            return insert(lower, member);
        return split_in_half(lower) && insert(run_at(set, member->start), member);
    }
    if (last && touches(last, member) && lower->count < MOST_MEMBERS)
        return insert(lower, member);
    if (upper && touches(member, upper->members[0]) && upper->count < MOST_MEMBERS)
        return insert(upper, member);
    return create_run(lower, member);
}

bool runs_add(const libgcc_calls *calls, run_member *member)
{
    run_set *set = &sets[calls->number];
    set->list.calls = calls;
    bool is_added = (set->floor || create_floor(set)) && add_member(set, member);
    release_if_empty(set);
    return is_added;
}

void runs_remove(run_member *member)
{
    registration_run *run = member->run;
    uint32_t at = count_members_below(run, member->start);
    while (run->members[at] != member)
        at++;
    run->count--;
    memmove((void *)(run->members + at), (void *)(run->members + at + 1),
            (run->count - at) * sizeof *run->members);
    if (!run->count) {
        run_set *set = run->set;
        destroy_run(run);
        release_if_empty(set);
        return;
    }
    publish_index(run, at, run->count - at);
    publish_start(run);
    /* The host may unmap an empty page. With no memory to split, the run stays right for us. */
    if (at && at < run->count && !touches(run->members[at - 1], run->members[at]))
        split(run, at);
}
