#include "tools/profile/weights.h"

#include "tools/profile/clock.h"

enum {
    LARGEST_ERROR = 2,             /* of a thread's total, in periods */
    SHORT_LIFE = 4,                /* on a CPU, likewise */
    LONGEST_LAG = 10 * MILLISECOND /* of the kernel's count */
};

profile_weight weight_take_wall_time(thread_weight *weight)
{
    profile_weight owed = weight->owed;
    weight->owed = (profile_weight){0};
    return owed;
}

/* The counts begin again if another thread calls exec, and takes over this one's id. */
static uint64_t growth(uint64_t now, uint64_t before)
{
    return now > before ? now - before : 0;
}

/* The other thread's time has been counted under its old id. */
void weight_offer_tick(thread_weight *weight, uint64_t interval, task_schedule now,
                       bool may_be_another)
{
    if (may_be_another && (now.nanoseconds < weight->ticked ||
                           now.nanoseconds - weight->ticked > interval + LONGEST_LAG))
        weight->paid = now;
    weight->ticked = now.nanoseconds;
    weight->offered = interval;
}

/* Returns the CPU time since the last sample. */
static uint64_t count_run(thread_weight *weight)
{
    uint64_t ran = weight_unseen_time(weight, weight->copied);
    weight->paid = weight->copied;
    weight->ran += ran;
    return ran;
}

/* A kernel that does not count sets no bounds. */
static profile_weight give(thread_weight *weight, uint64_t time, uint64_t period)
{
    uint64_t least = growth(weight->ran, weight->given + LARGEST_ERROR * period);
    uint64_t most = growth(weight->ran + LARGEST_ERROR * period, weight->given);
    if (weight->copied.arrivals)
        time = time < least ? least : time > most ? most : time;
    weight->given += time;
    return (profile_weight){time, 1};
}

profile_weight weight_take_cpu_time(thread_weight *weight, uint64_t sleeps, uint64_t period)
{
    uint64_t owed = weight_take_wall_time(weight).nanoseconds, ran = count_run(weight);
    bool has_slept = !weight->paid_sleeps || sleeps != weight->paid_sleeps;
    weight->paid_sleeps = sleeps + 1;
    return give(weight, ran && !has_slept ? ran : owed, period);
}

/* The ticks that find a short-lived thread stand for its like too, which no tick has found. To make
 * up each one's total as well would count those twice. */
profile_weight weight_take_last_cpu_time(thread_weight *weight, uint64_t period)
{
    uint64_t owed = weight_take_wall_time(weight).nanoseconds;
    count_run(weight);
    bool is_short_lived = weight->ran < SHORT_LIFE * period;
    return give(weight, is_short_lived ? owed : growth(weight->ran, weight->given), period);
}

uint64_t weight_unseen_time(const thread_weight *weight, task_schedule now)
{
    return growth(now.nanoseconds, weight->paid.nanoseconds);
}
