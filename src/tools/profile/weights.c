#include "tools/profile/weights.h"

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

profile_weight weight_take_cpu_time(thread_weight *weight, uint64_t sleeps, uint64_t period)
{
    uint64_t time = weight_take_wall_time(weight).nanoseconds;
    uint64_t ran = growth(weight->copied.nanoseconds, weight->paid.nanoseconds);
    uint64_t waited = growth(weight->copied.waited, weight->paid.waited);
    bool has_slept = !weight->paid_sleeps || sleeps != weight->paid_sleeps;
    weight->paid = weight->copied;
    weight->paid_sleeps = sleeps + 1;
    if (!ran) /* the kernel does not count */
        return (profile_weight){time, 1};
    if (!has_slept)
        return (profile_weight){ran, 1};
    /* After a long gap between ticks, the thread may have only just begun to run. */
    uint64_t share = (uint64_t)((double)time * (double)ran / (double)(ran + waited));
    return (profile_weight){share < ran + 2 * period ? share : ran + 2 * period, 1};
}
