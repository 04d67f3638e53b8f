#include "tools/crash/crash.h"

#include "base/status.h"

#include <signal.h>

static void walk_stacks(crash *crash)
{
    const core *core = &crash->core;
    crash->stacks = calloc(core->threads.count + 1, sizeof *crash->stacks);
    /* Nearly every frame has a return address of its own in the core. */
    uint64_t budget = core->input.size / sizeof(uint64_t);
    for (size_t at = 0; gaps_got(&crash->gaps, crash->stacks) && at < core->threads.count; at++)
        stack_walk(&crash->stacks[at], &crash->locations, &core->threads.items[at].registers,
                   &budget);
}

jitlamp_status crash_open(crash *crash, const crash_options *options, jitlamp_error *error)
{
    *crash = (struct crash){
        .process.source = {&crash->core, &crash->gaps, options->sysroot, options->files, 0},
        .locations.process = &crash->process,
        .rings.places = {options->sysroot, options->program, options->files.debug_directories}};
    jitlamp_status status = core_open(&crash->core, options->core, &crash->gaps, error);
    status = status ? status : process_open(&crash->process, options->program, error);
    if (status)
        return status;
    walk_stacks(crash);
    rings_gather(&crash->rings, &crash->process, options->trace);
    return crash->gaps.is_out_of_memory ? FAIL_NO_MEMORY(error) : JITLAMP_OK;
}

void crash_close(crash *crash)
{
    rings_release(&crash->rings);
    for (size_t at = 0; crash->stacks && at < crash->core.threads.count; at++)
        free(crash->stacks[at].frames.items);
    free(crash->stacks);
    locations_release(&crash->locations);
    process_close(&crash->process);
    core_close(&crash->core);
    arena_release(&crash->gaps.memory);
}

bool crash_has_signal(const crash *crash)
{
    return crash->core.signal.number && crash->core.signal.number != SIGSTOP;
}

bool crash_is_whole(const crash *crash)
{
    bool is_whole = !crash->gaps.count;
    for (size_t at = 0; at < crash->core.threads.count; at++)
        is_whole &= !crash->stacks[at].stop;
    return is_whole;
}
