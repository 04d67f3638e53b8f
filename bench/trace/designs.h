/* One set of tracepoints in each design that is measured. HEAD begins a function that has a span,
 * ENTER is its first statement, and EVENT stands alone. Each takes two integers. */
#ifndef JITLAMP_BENCH_DESIGNS_H
#define JITLAMP_BENCH_DESIGNS_H

#define UNUSED __attribute__((unused))
#define AT_EXIT(function) __attribute__((cleanup(function), unused)) char at_exit = 0

#if defined(DESIGN_FLAG) /* as in OpenJ9 */
extern char flags[3];
void trace(int id, const char *format, ...);
#define EVENT(a, b) (__builtin_expect(flags[0], 0) ? trace(0, "%d %d", a, b) : (void)0)
#define ENTER(a, b)                                                                                \
    __builtin_expect(flags[1], 0) ? trace(1, "%d %d", a, b) : (void)0;                             \
    AT_EXIT(leave)
static inline void leave(UNUSED char *it)
{
    __builtin_expect(flags[2], 0) ? trace(2, "") : (void)0;
}

#elif defined(DESIGN_USDT)
#include <sys/sdt.h>
#define EVENT(a, b) STAP_PROBE2(bench, event, a, b)
#define ENTER(a, b)                                                                                \
    STAP_PROBE2(bench, enter, a, b);                                                               \
    AT_EXIT(leave)
static inline void leave(UNUSED char *it)
{
    STAP_PROBE(bench, leave);
}

#elif defined(DESIGN_LTTNG)
#include "lttng_events.h"
#define EVENT(a, b) lttng_ust_tracepoint(bench, event, a, b)
#define ENTER(a, b)                                                                                \
    lttng_ust_tracepoint(bench, event, a, b);                                                      \
    AT_EXIT(leave)
static inline void leave(UNUSED char *it)
{
    lttng_ust_tracepoint(bench, leave);
}

#elif defined(DESIGN_NONE)
#define EVENT(a, b)

#else
#include <jitlamp/trace.h>
#define START() jitlamp_trace_start_from_env()
#define EVENT(a, b) JITLAMP_EVENT(bench, event, "%d %d", a, b)
#if defined(DESIGN_CLONED)
#define HEAD(type, name, parameters, arguments, a, b)                                              \
    JITLAMP_CLONED_SPAN(bench, name, type, name, parameters, arguments, "%d %d", a, b)
#elif defined(DESIGN_WRAPPED)
#define OUT_OF_LINE /* its body is */
#define HEAD(type, name, parameters, arguments, a, b)                                              \
    JITLAMP_WRAPPED_SPAN(bench, name, type, name, parameters, arguments, "%d %d", a, b)
#else
#define ENTER(a, b) JITLAMP_SPAN(bench, span, "%d %d", a, b)
#endif
#endif

#ifndef OUT_OF_LINE
#define OUT_OF_LINE __attribute__((noinline))
#endif
#ifndef START
#define START() 0
#endif
#ifndef HEAD
#define HEAD(type, name, parameters, arguments, a, b) type name parameters
#endif
#ifndef ENTER
#define ENTER(a, b)
#endif

#endif
