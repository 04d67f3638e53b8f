/* The one file that knows both the registry and the tracer, so that each links without the other.
 */
#include <jitlamp/jit.h>

#include "base/fork_handlers.h"
#include "runtime/jit/libgcc.h"
#include "runtime/jit/registry.h"
#include "runtime/trace/addresses.h"

#include <pthread.h>
#include <time.h>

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

/* Before version 13, libgcc holds a lock while it unwinds, which a child would find taken for ever.
 * So a fork waits for the stacks that are being taken. A site cannot wait in turn, since it may be
 * under a lock that the fork needs: during a fork it goes without its stack. */
static atomic_uint stacks_under_way, forks_under_way;

static size_t take_stack_between_forks(uintptr_t *addresses, size_t capacity)
{
    if (!libgcc || !libgcc->has_list)
        return jitlamp_jit_backtrace(addresses, capacity);
    if (forks_under_way)
        return STACK_NOT_NOW;
    stacks_under_way++;
    size_t count = forks_under_way ? STACK_NOT_NOW : jitlamp_jit_backtrace(addresses, capacity);
    stacks_under_way--;
    return count;
}

/* The wait has an end, since the fork may be in a handler that has interrupted such a stack. */
static void await_stacks(void)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    forks_under_way++;
    for (int try = 0; try < 10000 && stacks_under_way; try++)
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    pthread_setcancelstate(cancel_state, NULL);
}

static void allow_stacks(void)
{
    forks_under_way--;
}

static void allow_stacks_in_child(void)
{
    forks_under_way = stacks_under_way = 0;
}

static void watch_forks(void)
{
    fork_handlers_add(await_stacks, allow_stacks, allow_stacks_in_child);
}

/* The tracer's lock and the registry's are never held together, since a fork takes both. */
jitlamp_status jitlamp_jit_connect_trace(jitlamp_error *error)
{
    static const code_lookups lookups = {jitlamp_jit_lookup, jitlamp_jit_get_inlined_call};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static const listener listener = {.commit = trace_change};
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
    pthread_once(&once, watch_forks);
    addresses_connect(&lookups, take_stack_between_forks);
    registry_lock();
    listeners[LISTENER_TRACE] = &listener;
    registry_unlock();
    return JITLAMP_OK;
}
