/* Tracepoints that cost one instruction while they are off.
 *
 *     static void collect(heap *heap)
 *     {
 *         JITLAMP_SPAN(gc, collect, "%zu bytes live", heap->live);
 *         JITLAMP_EVENT(gc, marked, "%d roots of %s", count_roots(heap), heap->name);
 *     }
 *
 * Call jitlamp_trace_start_from_env() in main, and run the program under `jitlamp trace record`.
 * Sites are safe in any thread and in signal handlers, and leave errno alone. The functions are
 * thread-safe, and signal-safe only where they say so. They act for the whole process, also for
 * plug-ins that have their own copy of jitlamp.
 *
 * Define any of these before this header, or with -D. For the first three, 0 means no.
 *   JITLAMP_TRACE_FLAG_BUILD          sites test a flag, and no code is patched
 *   JITLAMP_TRACE_OMIT                compiles out every site
 *   JITLAMP_TRACE_OMIT_<component>=1  compiles out that component's
 *   JITLAMP_TRACE_MAX_LEVEL=N         compiles out those above level N */
#ifndef JITLAMP_TRACE_H
#define JITLAMP_TRACE_H

#include <jitlamp/base.h>

/* `component` and `name` are identifiers. What follows is a literal printf format and up to ten
 * arguments, which are evaluated only while the site is on. %pS shows a pointer as the code that
 * was there, and %pB does so for a return address. `level` is a constant from 0, the most
 * important, to 9; the short forms have level 5. `groups` is a literal such as "memory,slow". */
#define JITLAMP_EVENT(component, name, ...)                                                        \
    JITLAMP__EVENT((#component, #name, JITLAMP_TRACE_OMIT_##component, 5, "", JITLAMP_SITE_EVENT), \
                   true, __VA_ARGS__)
#define JITLAMP_EVENT_AT(component, name, level, groups, ...)                                      \
    JITLAMP__EVENT(                                                                                \
        (#component, #name, JITLAMP_TRACE_OMIT_##component, level, groups, JITLAMP_SITE_EVENT),    \
        true, __VA_ARGS__)

/* While it is on, tests the condition and traces a failure. Its level is 0. A trigger can abort. */
#define JITLAMP_ASSERT(component, name, condition, ...)                                            \
    JITLAMP__EVENT(                                                                                \
        (#component, #name, JITLAMP_TRACE_OMIT_##component, 0, "", JITLAMP_SITE_ASSERT),           \
        !(condition), __VA_ARGS__)

/* A declaration that traces its entry here, and its exit wherever its scope ends. */
#define JITLAMP_SPAN(component, name, ...)                                                         \
    JITLAMP__SPAN(jitlamp__span_##name,                                                            \
                  (#component, #name, JITLAMP_TRACE_OMIT_##component, 5, "", JITLAMP_SITE_SPAN),   \
                  __VA_ARGS__)
#define JITLAMP_SPAN_AT(component, name, level, groups, ...)                                       \
    JITLAMP__SPAN(                                                                                 \
        jitlamp__span_##name,                                                                      \
        (#component, #name, JITLAMP_TRACE_OMIT_##component, level, groups, JITLAMP_SITE_SPAN),     \
        __VA_ARGS__)

/* Evaluates to `value`, a number or a pointer, and makes it the exit value of the span `name`:
 *     return JITLAMP_RESULT(collect, freed); */
#define JITLAMP_RESULT(name, value) JITLAMP__RESULT(jitlamp__span_##name, value)

/* Spans for the hottest functions, with no latch to keep. Each stands for the head of a function
 * that is neither variadic nor a member, and its switch jumps to a cold, traced twin:
 *     static JITLAMP_CLONED_SPAN(vm, check, bool, is_a, (object *o, type *t), (o, t), "%p", o)
 *     {
 *         ...
 *     }
 * A cloned body is compiled into both, so it may use neither setjmp nor a computed goto. A wrapped
 * body is never inlined: its code is as without a site, and the cost is the switch and a jump. */
#define JITLAMP_CLONED_SPAN(component, name, type, function, parameters, arguments, ...)           \
    JITLAMP__TWINS(JITLAMP__INLINE,                                                                \
                   (#component, #name, JITLAMP_TRACE_OMIT_##component, 5, "", JITLAMP_SITE_SPAN),  \
                   type, function, parameters, arguments, __VA_ARGS__)
#define JITLAMP_CLONED_SPAN_AT(component, name, level, groups, ...)                                \
    JITLAMP__TWINS(                                                                                \
        JITLAMP__INLINE,                                                                           \
        (#component, #name, JITLAMP_TRACE_OMIT_##component, level, groups, JITLAMP_SITE_SPAN),     \
        __VA_ARGS__)
#define JITLAMP_WRAPPED_SPAN(component, name, type, function, parameters, arguments, ...)          \
    JITLAMP__TWINS(static __attribute__((noinline)),                                               \
                   (#component, #name, JITLAMP_TRACE_OMIT_##component, 5, "", JITLAMP_SITE_SPAN),  \
                   type, function, parameters, arguments, __VA_ARGS__)
#define JITLAMP_WRAPPED_SPAN_AT(component, name, level, groups, ...)                               \
    JITLAMP__TWINS(                                                                                \
        static __attribute__((noinline)),                                                          \
        (#component, #name, JITLAMP_TRACE_OMIT_##component, level, groups, JITLAMP_SITE_SPAN),     \
        __VA_ARGS__)

#ifdef __cplusplus
extern "C" {
#endif

enum {
    JITLAMP_TRACE_MAX_ARGUMENTS = 10,
    JITLAMP_TRACE_MAX_STRING_BYTES = 255, /* bytes that are kept of a string argument */
    JITLAMP_TRACE_MAX_FRAMES = 64,        /* of an event's stack */
    JITLAMP_TRACE_MAX_DEPTH = 65536 /* of a thread's open spans; a deeper one counts as lost */
};

typedef enum jitlamp_site_kind {
    JITLAMP_SITE_EVENT,
    JITLAMP_SITE_SPAN,
    JITLAMP_SITE_ASSERT
} jitlamp_site_kind;

typedef enum jitlamp_result_kind {
    JITLAMP_RESULT_NONE,
    JITLAMP_RESULT_SIGNED,
    JITLAMP_RESULT_UNSIGNED,
    JITLAMP_RESULT_POINTER,
    JITLAMP_RESULT_DOUBLE, /* its bits */
    JITLAMP_RESULT_UNWOUND /* the scope was left without running its exit, as by longjmp */
} jitlamp_result_kind;

/* What a site is. Its strings together may have 4,000 bytes. */
typedef struct jitlamp_site_info {
    size_t size; /* sizeof(jitlamp_site_info) */
    const char *component;
    const char *name;
    const char *groups; /* from here on, NULL means empty */
    const char *format;
    const char *file;
    uint32_t line;
    uint32_t level;
    jitlamp_site_kind kind;
} jitlamp_site_info;

/* What the callback gets. `site` lasts for ever, and the rest for the call. */
typedef struct jitlamp_trace_event {
    size_t size;
    const jitlamp_site_info *site;
    const char *text;          /* the filled-in format, or the exit value, as it is printed */
    const uint64_t *arguments; /* as jitlamp_trace_emit takes them; or the exit value, if any */
    uint32_t argument_count;
    uint32_t depth;    /* spans that the callback has seen open around this one */
    uint64_t time;     /* CLOCK_MONOTONIC, in nanoseconds */
    uint64_t duration; /* of the span, at its exit */
    bool is_exit;
    jitlamp_result_kind result_kind;
    uint64_t coroutine; /* the number of the one that `depth` counts in; 0 for the thread itself */
} jitlamp_trace_event;

/* For the options. They are apart from the destinations' flags, so that a mix-up is refused. */
enum {
    JITLAMP_TRACE_APPEND = 1 << 16,     /* adds to the files that exist */
    JITLAMP_TRACE_PRINT_FLAT = 1 << 17, /* or else indented */
    JITLAMP_TRACE_START_SUSPENDED = 1 << 18,
    /* Writes code through /proc/self/mem, which works where mprotect is refused. */
    JITLAMP_TRACE_PATCH_THROUGH_FILE = 1 << 19
};

/* All zeros keeps the rings in memory, for snaps. In a path, %p is the process id, and %% is %.
 * An earlier trace moves to PATH.1, unless some process still has it in use: then it is shared. */
typedef struct jitlamp_trace_options {
    size_t size; /* sizeof(jitlamp_trace_options) */
    uint64_t flags;
    const char *rings_path;  /* backs the rings, so that they outlive a kill */
    size_t ring_bytes;       /* a thread's ring grows to this, from 16 KiB up; 0 means 16 MiB */
    const char *stream_path; /* gets every recorded event, 8 KiB at a time */
    uint64_t stream_bytes;   /* at this size, PATH becomes PATH.1, and so on; 0 means never */
    const char *snap_path;   /* a trigger's snaps are PATH.1, PATH.2...; NULL: "jitlamp-%p.snap" */
    /* Runs on the thread of the event. Like a signal handler, it may find the interrupted code's
     * stores unfinished. It must return, and may call only jitlamp's signal-safe functions. It is
     * not told of events that happen while it runs. */
    void (*callback)(void *context, const jitlamp_trace_event *event);
    void *context;
    uint32_t stream_files; /* files to keep of each PATH, up to 1,000; 0 means 4 */
    int print_descriptor;  /* 0 means standard error */
} jitlamp_trace_options;

/* Sets up the destinations; NULL means all zeros. Nothing is selected yet. The options are copied.
 * Fails with JITLAMP_ERROR_BUSY if tracing has started. */
JITLAMP_API jitlamp_status jitlamp_trace_start(const jitlamp_trace_options *options,
                                               jitlamp_error *error);

/* Starts, selects and sets triggers as the JITLAMP_TRACE variables say. It starts nothing if none
 * is set, or in a set-user-id program. It reports a fault on standard error too. Either way it lets
 * `jitlamp trace record -p` trace the process later. */
JITLAMP_API jitlamp_status jitlamp_trace_start_from_env(void);

/* Switches every site off, finishes the files, and waits for running callbacks. Tracing can then
 * start again. The files are also finished at a normal exit. */
JITLAMP_API void jitlamp_trace_stop(void);

enum {
    JITLAMP_TRACE_RECORD = 1 << 0, /* the rings, and the stream */
    JITLAMP_TRACE_COUNT = 1 << 1,
    JITLAMP_TRACE_PRINT = 1 << 2,
    JITLAMP_TRACE_CALLBACK = 1 << 3,
    JITLAMP_TRACE_STACKS = 1 << 4, /* adds a stack where these sites are recorded or printed */
    /* Accepts a term that matches no site yet. */
    JITLAMP_TRACE_ALLOW_UNMATCHED = 1 << 8
};

/* Replaces the selection of each destination in `flags`, also for sites that arrive later. "" is
 * nothing, "*" is everything, and "gc,jit:compile*{level3},!*{kind=span}" has most of the rest.
 * A term that matches no site is JITLAMP_ERROR_NOT_FOUND, with near names. */
JITLAMP_API jitlamp_status jitlamp_trace_select(const char *selection, uint64_t flags,
                                                jitlamp_error *error);

/* Replaces the triggers, of which there may be 16: "snap,delay=9,count=1@gc:full;abort@vm:bad".
 * The actions are snap, suspend, resume and abort. `flags` may be JITLAMP_TRACE_ALLOW_UNMATCHED. */
JITLAMP_API jitlamp_status jitlamp_trace_set_triggers(const char *triggers, uint64_t flags,
                                                      jitlamp_error *error);

/* Stores the calling thread's return addresses, innermost first, and returns their number. */
typedef size_t jitlamp_stack_callback(uintptr_t *addresses, size_t capacity);

/* Says how stacks are taken; NULL for not at all. It is called at sites, so it must be as safe as
 * they are. jitlamp_jit_connect_trace sets one, unless there is one already. */
JITLAMP_API void jitlamp_trace_set_stack_callback(jitlamp_stack_callback *take_stack);

/* While suspended, only triggers run, and the exits of spans that are open. Signal-safe. */
JITLAMP_API void jitlamp_trace_suspend(bool is_suspended);

/* Copies the rings to a trace file. Signal-safe if `error` is NULL, so a crash handler can. */
JITLAMP_API jitlamp_status jitlamp_trace_snap(const char *path, jitlamp_error *error);

typedef void jitlamp_count_visitor(void *context, const jitlamp_site_info *site, uint64_t count);

/* Visits each site that the process has had, with its hits under JITLAMP_TRACE_COUNT since tracing
 * last started. `visit` may call only jitlamp's signal-safe functions. */
JITLAMP_API jitlamp_status jitlamp_trace_counts(jitlamp_count_visitor *visit, void *context,
                                                jitlamp_error *error);

/* How many events have failed to reach a destination since tracing last started. Signal-safe. */
JITLAMP_API uint64_t jitlamp_trace_lost(void);

/* Spans that a longjmp skips end at the thread's next event. To end them on time, take a mark
 * before setjmp, and unwind to it where the jump lands. Both are signal-safe. */
JITLAMP_API uint64_t jitlamp_trace_mark(void);
JITLAMP_API void jitlamp_trace_unwind(uint64_t mark);

/* Sites in generated code. Each has one byte that switches it. */
typedef struct jitlamp_site jitlamp_site;

typedef enum jitlamp_switch_kind {
    JITLAMP_SWITCH_FLAG,         /* a writable byte, which is 1 while the site is on, or else 0 */
    JITLAMP_SWITCH_CODE,         /* x86-64: A9 and a jump's 32-bit offset, in read-execute pages */
    JITLAMP_SWITCH_WRITABLE_CODE /* the same, at an address that can be written */
} jitlamp_switch_kind;

/* Sets the byte as the selections say, now and until the site is removed. `info` is copied, and
 * one copy of each different one is kept for ever. */
JITLAMP_API jitlamp_status jitlamp_trace_add_site(const jitlamp_site_info *info, void *byte,
                                                  jitlamp_switch_kind kind, jitlamp_site **site,
                                                  jitlamp_error *error);

/* Call it once no thread can run the site's code, and before that code is freed. Takes NULL. */
JITLAMP_API void jitlamp_trace_remove_site(jitlamp_site *site);

/* What a site's code calls while it is on. Each argument is one word: an integer, a pointer, or a
 * double's bits. For a span, `frame` is where the code's return address lies, or NULL. Signal-safe.
 */
JITLAMP_API void jitlamp_trace_emit(const jitlamp_site *site, const uint64_t *arguments,
                                    const void *frame);

/* Ends a span. Call it exactly if jitlamp_trace_emit was called, even if the site is now off.
 * Signal-safe. */
JITLAMP_API void jitlamp_trace_exit(const jitlamp_site *site, jitlamp_result_kind kind,
                                    uint64_t value);

/* The same two for a span, with a token that the code keeps between them and that is never 0. The
 * pair above tells coroutines apart by their stacks, so those that share one need this pair. */
JITLAMP_API uint64_t jitlamp_trace_enter(const jitlamp_site *site, const uint64_t *arguments,
                                         const void *frame);
JITLAMP_API void jitlamp_trace_leave(const jitlamp_site *site, uint64_t token,
                                     jitlamp_result_kind kind, uint64_t value);

#ifdef __cplusplus
}
#endif

#include <jitlamp/trace_sites.h>

#endif
