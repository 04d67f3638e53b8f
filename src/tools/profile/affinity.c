#include "tools/profile/affinity.h"

enum {
    TICKS_PER_CHOICE = 8
};

affinity affinity_begin(void)
{
    affinity made = {0};
    sched_getaffinity(0, sizeof made.allowed, &made.allowed);
    made.chosen = made.allowed;
    return made;
}

void affinity_avoid(affinity *affinity, uint32_t cpu)
{
    if (CPU_ISSET(cpu, &affinity->allowed))
        CPU_SET(cpu, &affinity->busy);
}

void affinity_end_tick(affinity *affinity)
{
    if (++affinity->ticks < TICKS_PER_CHOICE)
        return;
    cpu_set_t wanted;
    CPU_XOR(&wanted, &affinity->allowed, &affinity->busy);
    if (!CPU_COUNT(&wanted))
        wanted = affinity->allowed;
    if (!CPU_EQUAL(&wanted, &affinity->chosen) && !sched_setaffinity(0, sizeof wanted, &wanted))
        affinity->chosen = wanted;
    CPU_ZERO(&affinity->busy);
    affinity->ticks = 0;
}
