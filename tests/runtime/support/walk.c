#include "support/walk.h"

#include "support/model.h"
#include "support/random.h"
#include "support/require.h"

typedef struct walker {
    walk walk;
    uint64_t seed;
    size_t placed;
    placement freed[16];
    size_t freed_count;
} walker;

static size_t below(walker *walker, size_t limit)
{
    return random_below(&walker->seed, limit);
}

static placement some_function(walker *walker)
{
    return model_placement_of(model.live.items[below(walker, model.live.count)].start);
}

/* On or next to other code, live or freed, at no alignment. */
static uintptr_t near_code(walker *walker)
{
    bool near_freed = walker->freed_count && below(walker, 2);
    placement near =
        near_freed ? walker->freed[below(walker, walker->freed_count)] : some_function(walker);
    return near.ranges[below(walker, near.count)].start + below(walker, 160) - 48;
}

static void add_next(walker *walker)
{
    model_add(pattern_placement(walker->walk.pattern, walker->placed++, walker->walk.steps));
}

static void add_anywhere(walker *walker)
{
    placement where = {.count = 1 + below(walker, 2) * below(walker, MAX_PLACED_RANGES)};
    for (size_t index = 0; index < where.count; index++)
        where.ranges[index] =
            (jitlamp_range){near_code(walker), (index ? 1 : SAMPLE_MIN_BYTES) + below(walker, 12)};
    model_add(where);
}

static void remove_one(walker *walker)
{
    placement where = some_function(walker);
    REQUIRE(model_remove(where.ranges[0].start) == JITLAMP_OK);
    if (walker->freed_count == COUNT_OF(walker->freed))
        walker->freed[below(walker, walker->freed_count)] = where;
    else
        walker->freed[walker->freed_count++] = where;
}

static void move_one(walker *walker)
{
    placement old = some_function(walker);
    placement where = old;
    for (size_t index = 0; index < where.count; index++) {
        size_t choice = below(walker, 4);
        if (choice == 0)
            where.ranges[index].start += below(walker, 17) - 8;
        else if (choice == 1)
            where.ranges[index].start = near_code(walker);
        else if (choice == 2)
            where.ranges[index].start = 2 * CODE_BASE + below(walker, 4096) * 32;
    }
    model_move(old.ranges[0].start, where);
}

static void change_company(walker *walker)
{
    if (walker->walk.company != COMPANY_COMES_AND_GOES)
        return;
    bool was_attached = debugger.is_attached;
    debugger_detach();
    debugger.is_lldb = !below(walker, 3);
    debugger.has_threads = !below(walker, 3);
    if (!was_attached || !below(walker, 4))
        debugger_attach(0);
}

static void step(walker *walker)
{
    size_t roll = below(walker, walker->walk.is_calm ? 2000 : 200);
    size_t churn = walker->walk.pattern == PATTERN_CHURN ? 2 : 1;
    if (!model.live.count || roll >= 50 + 60 * churn)
        add_next(walker);
    else if (roll < 2)
        change_company(walker);
    else if (roll < 4)
        model_flush(roll == 2 ? JITLAMP_FLUSH_NEW : JITLAMP_FLUSH_SAFE);
    else if (roll < 8)
        model_remove(near_code(walker));
    else if (roll < 30)
        add_anywhere(walker);
    else if (roll < 50)
        move_one(walker);
    else if (roll % 5 < 2 && walker->freed_count)
        model_add(walker->freed[--walker->freed_count]);
    else
        remove_one(walker);
}

void walk_run(walk walk)
{
    walker walker = {.walk = walk, .seed = walk.seed};
    model.check_every = walk.check_every;
    if (walk.company == COMPANY_ATTACHED || walk.company == COMPANY_ANNOUNCE_EACH)
        debugger_attach(walk.company == COMPANY_ANNOUNCE_EACH ? JITLAMP_JIT_ANNOUNCE_EACH : 0);
    for (size_t index = 0; index < walk.steps; index++) {
        require_context("%s, company %d, seed %llu, step %zu", pattern_names[walk.pattern],
                        (int)walk.company, (unsigned long long)walk.seed, index);
        if (index % (walk.steps / 5) == walk.steps / 10)
            change_company(&walker);
        step(&walker);
    }
    model_flush(JITLAMP_FLUSH_NEW);
    model_check();
    while (model.live.count) {
        remove_one(&walker);
        if (!below(&walker, 500))
            model_flush(JITLAMP_FLUSH_SAFE);
    }
    REQUIRE(listed_count().objects == 0 && debugger_object_count() == 0);
}
