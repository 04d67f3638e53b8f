/* The one file that knows both the registry and the tracer, so that each links without the other.
 */
#include <jitlamp/jit.h>

#include "runtime/jit/registry.h"
#include "runtime/trace/addresses.h"

#include <pthread.h>

enum {
    ADDED,
    MOVED,
    REMOVED,
    SITE_COUNT
};

static struct {
    const char *name;
    const char *format;
    jitlamp_site *_Atomic site;
    uint8_t is_on;
} sites[SITE_COUNT] = {
    [ADDED] = {"code_added", "%s at %p, %zu bytes", NULL, 0},
    [MOVED] = {"code_moved", "%s to %p, from %p", NULL, 0},
    [REMOVED] = {"code_removed", "%s at %p, %zu bytes", NULL, 0},
};

static void trace_change(const code_function *added, const code_function *removed)
{
    size_t kind = !removed ? ADDED : added ? MOVED : REMOVED, length;
    const code_function *function = added ? added : removed;
    if (!function || !__atomic_load_n(&sites[kind].is_on, __ATOMIC_RELAXED))
        return;
    uint64_t arguments[] = {(uintptr_t)function_name(function, &length), function->start, 0};
    FOR_EACH_RANGE (range, function)
        arguments[2] += range->length;
    if (added && removed)
        arguments[2] = removed->start;
    /* A thread that was cancelled in the host's callback would keep the registry's lock. */
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    jitlamp_trace_emit(sites[kind].site, arguments, NULL);
    pthread_setcancelstate(cancel_state, NULL);
}

/* The tracer's lock and the registry's are never held together, since a fork takes both. */
jitlamp_status jitlamp_jit_connect_trace(jitlamp_error *error)
{
    static const code_lookups lookups = {jitlamp_jit_lookup, jitlamp_jit_get_inlined_call};
    static const outlet outlet = {.commit = trace_change};
    for (size_t kind = 0; kind < SITE_COUNT; kind++) {
        jitlamp_site *site;
        jitlamp_site_info info = {.size = sizeof info,
                                  .component = "jitlamp",
                                  .name = sites[kind].name,
                                  .format = sites[kind].format,
                                  .level = 5};
        if (sites[kind].site)
            continue;
        jitlamp_status status =
            jitlamp_trace_add_site(&info, &sites[kind].is_on, JITLAMP_SWITCH_FLAG, &site, error);
        if (status)
            return status;
        sites[kind].site = site;
    }
    addresses_connect(&lookups, jitlamp_jit_backtrace);
    registry_lock();
    outlets[OUTLET_TRACE] = &outlet;
    registry_unlock();
    return JITLAMP_OK;
}
