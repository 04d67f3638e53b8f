/* Switches listeners on and off. One that starts late is given the functions that are there. */
#include <jitlamp/jit.h>

#include "base/status.h"
#include "runtime/jit/deferred.h"
#include "runtime/jit/libgcc.h"
#include "runtime/jit/perf.h"
#include "runtime/jit/publish.h"
#include "runtime/jit/unwinder.h"

enum {
    NEED_FRAMES = JITLAMP_JIT_UNWINDER | JITLAMP_JIT_PERF_DUMP,
    KNOWN_FLAGS =
        JITLAMP_JIT_ANNOUNCE_EACH | JITLAMP_JIT_ASSUME_DEBUGGER | JITLAMP_JIT_PERF_MAP | NEED_FRAMES
};

static const struct {
    uint64_t flag;
    const listener *listener;
    jitlamp_status (*start)(const jitlamp_jit_options *options, jitlamp_error *error);
    void (*stop)(void);
} listener_choices[] = {
    [LISTENER_UNWINDER] = {JITLAMP_JIT_UNWINDER, &unwinder_listener, unwinder_start, unwinder_stop},
    [LISTENER_PERF_MAP] = {JITLAMP_JIT_PERF_MAP, &perf_map_listener, perf_map_start, perf_map_stop},
    [LISTENER_PERF_DUMP] = {JITLAMP_JIT_PERF_DUMP, &perf_dump_listener, perf_dump_start,
                            perf_dump_stop},
};

enum {
    CHOICE_COUNT = sizeof listener_choices / sizeof *listener_choices
};

static uint64_t flags_in_force;

static void stop_all_but(uint64_t flags)
{
    for (size_t kind = 0; kind < CHOICE_COUNT; kind++)
        if (listeners[kind] && !(flags & listener_choices[kind].flag)) {
            listener_choices[kind].stop();
            listeners[kind] = NULL;
        }
}

static jitlamp_status apply_options(const jitlamp_jit_options *options, jitlamp_error *error)
{
    uint64_t starting = options->flags & ~flags_in_force;
    jitlamp_status status = JITLAMP_OK;
    if (starting & NEED_FRAMES && deferred_run_all(registry_pending_error()) &&
        deferred_is_waiting())
        status = FAIL_NO_MEMORY(error);
    for (size_t kind = 0; !status && kind < CHOICE_COUNT; kind++)
        if (starting & listener_choices[kind].flag &&
            !(status = listener_choices[kind].start(options, error)))
            listeners[kind] = listener_choices[kind].listener;
    if (!status) {
        flags_in_force = options->flags | (flags_in_force & options->kept_flags);
        publish_configure(flags_in_force);
    }
    stop_all_but(flags_in_force);
    return status;
}

jitlamp_status jitlamp_jit_configure(const jitlamp_jit_options *options, jitlamp_error *error)
{
    jitlamp_jit_options copy;
    jitlamp_status status =
        status_copy_sized(&copy, sizeof copy, SIZE_THROUGH(jitlamp_jit_options, flags), options,
                          "jitlamp_jit_options", error);
    if (status || (status = status_check_flags(copy.flags, KNOWN_FLAGS, error)))
        return status;
    /* Not under our lock: a library's constructor may add code while it holds the loader's. */
    if (copy.flags & JITLAMP_JIT_UNWINDER && (status = libgcc_load(error)))
        return status;
    registry_lock();
    status = apply_options(&copy, error);
    registry_unlock();
    return status;
}
