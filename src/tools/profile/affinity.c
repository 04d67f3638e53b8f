#include "tools/profile/affinity.h"

enum {
    TICKS_PER_CHOICE = 32,
    STOPS_PER_CALL = 32, /* or more, for calls to count as few */
    REMEMBERED_STOPS = 1024
};

affinity affinity_begin(void)
{
    affinity made = {0};
    sched_getaffinity(0, sizeof made.allowed, &made.allowed);
    return made;
}

void affinity_note_busy_cpu(affinity *affinity, uint32_t cpu)
{
    if (CPU_ISSET(cpu, &affinity->allowed))
        CPU_SET(cpu, &affinity->busy);
    affinity->has_shared |= (int)cpu == sched_getcpu();
}

void affinity_note_remote_stop(affinity *affinity, bool is_in_call)
{
    affinity->stops_in_calls += is_in_call;
    if (++affinity->remote_stops == REMEMBERED_STOPS) {
        affinity->remote_stops /= 2;
        affinity->stops_in_calls /= 2;
    }
}

/* If that would leave no CPU, it avoids none. */
static void avoid(affinity *affinity, cpu_set_t cpus)
{
    if (CPU_EQUAL(&cpus, &affinity->allowed))
        CPU_ZERO(&cpus);
    cpu_set_t rest;
    CPU_XOR(&rest, &affinity->allowed, &cpus);
    if (!sched_setaffinity(0, sizeof rest, &rest))
        affinity->avoided = cpus;
}

/* The scheduler would leave it where it is, so it first returns to where it was. */
static void stop_avoiding(affinity *affinity)
{
    sched_setaffinity(0, sizeof affinity->avoided, &affinity->avoided);
    avoid(affinity, (cpu_set_t){0});
}

void affinity_end_tick(affinity *affinity)
{
    bool is_avoiding = CPU_COUNT(&affinity->avoided);
    bool are_calls_few = affinity->stops_in_calls <= 1 + affinity->remote_stops / STOPS_PER_CALL;
    if (is_avoiding && !are_calls_few)
        stop_avoiding(affinity);
    if (++affinity->ticks < TICKS_PER_CHOICE)
        return;
    if (are_calls_few && (is_avoiding || affinity->has_shared))
        avoid(affinity, affinity->busy);
    CPU_ZERO(&affinity->busy);
    affinity->has_shared = false;
    affinity->ticks = 0;
}
