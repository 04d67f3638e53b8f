/* What the files of the tracer share, and its two locks.
 *
 * The control lock guards sites, selections and options. Its holder may allocate.
 * The output lock guards files, the catalog and the lists of rings. A site can need it inside a
 * signal handler, so its holder blocks signals, and gets memory only from mmap. */
#ifndef JITLAMP_RUNTIME_TRACE_TRACER_H
#define JITLAMP_RUNTIME_TRACE_TRACER_H

#include "base/internal.h"

#include <jitlamp/trace.h>

#include <limits.h>
#include <signal.h>
#include <stdatomic.h>

/* In glibc, no other model is safe in a signal handler, or leaves the vector registers alone.
 * musl's dlopen refuses this one, and its usual model does both. */
#ifdef __GLIBC__
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#else
#define THREAD_LOCAL _Thread_local
#endif

/* Absolute, with %p still in it. Empty for none. */
typedef struct path_pattern {
    char text[PATH_MAX];
    bool has_process_id;
    bool is_default; /* TRACE_DEFAULT_FILE */
} path_pattern;

#ifdef __x86_64__
#define LARGEST_PAGE_BYTES 4096
#else
#define LARGEST_PAGE_BYTES 65536
#endif

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): see `generation` */
typedef struct tracer_state {
    /* Changes when tracing starts or stops, in a child, and when the rings are lost. A lane of an
     * older one starts afresh. It is odd while tracing has started. Written under the output lock.
     * A start or a stop, other than at exit, holds the control lock too.
     *
     * It has a page to itself, which the kernel clears in a child. So a child that runs no fork
     * handler, as after _Fork or clone, does not write into its parent's rings. */
    _Alignas(LARGEST_PAGE_BYTES) _Atomic uint64_t generation;
    _Alignas(LARGEST_PAGE_BYTES) uint64_t first_generation; /* since the start or the fork */
    /* Any of these keeps every event off the fast path. */
    _Atomic uint32_t obstacles;
    _Atomic int print_descriptor;
    _Atomic bool print_flat;
    _Atomic bool was_started;    /* set after the first generation has begun */
    _Atomic bool is_for_request; /* a command has started it, and the host has not */
    _Atomic uint64_t lost;
    jitlamp_trace_options options; /* its paths are below */
    uint64_t process;
    _Atomic uint64_t first_ticks; /* a span that began earlier belongs to another generation */
    _Atomic uint64_t coroutine_generation; /* the last in which a coroutine's hit was recorded */
    uint32_t process_id;
    uint32_t ring_count;
    path_pattern rings_path;
    path_pattern stream_path;
    path_pattern snap_path;
    void (*_Atomic at_end)(void); /* called before the files are finished */
} tracer_state;

enum {
    OBSTACLE_SUSPENDED = 1,
    OBSTACLE_SLOW_CLOCK = 2,
    OBSTACLE_RINGS_LOST = 4,   /* their file was truncated, or has been replaced */
    OBSTACLE_REQUEST = 1 << 24 /* the mailbox's doorbell, which has a byte to itself */
};

extern tracer_state tracer INTERNAL(tracer) __attribute__((visibility("hidden")));

static inline bool tracer_has_started(void)
{
    return tracer.generation & 1;
}

/* Such a child may have locks that nobody will release, so it leaves the tracer alone. */
static inline bool tracer_missed_fork(void)
{
    return tracer.was_started && !tracer.generation;
}

/* Fails if this thread is already inside a call: in a signal handler, say. */
jitlamp_status control_lock(jitlamp_error *error) INTERNAL(control_lock);
void control_unlock(void) INTERNAL(control_unlock);

/* For a site, which cannot wait. It is false too while this thread is kept from the output lock. */
bool control_try_lock(void) INTERNAL(control_try_lock);

/* Blocks this thread's signals, and returns those that were blocked. The kernel has 64. */
uint64_t signals_block(void) INTERNAL(signals_block);
void signals_restore(uint64_t before) INTERNAL(signals_restore);

/* False if this thread holds it: a traced replacement for a function of libc has called back. */
bool output_lock(void) INTERNAL(output_lock);
void output_unlock(void) INTERNAL(output_unlock);

/* The same as output_lock, but it blocks no signal and so makes no system call, unless tracing has
 * started. */
bool output_lock_lightly(void) INTERNAL(output_lock_lightly);

/* Keeps this thread from the lock while it forks, and blocks its signals if tracing has started. To
 * hold the lock then would deadlock with a site that is hit under one of the locks that fork takes.
 */
void output_forbid(void) INTERNAL(output_forbid);
void output_allow(void) INTERNAL(output_allow);

/* In the child: takes the lock, and says whether a thread that is gone had it. */
bool output_seize(void) INTERNAL(output_seize);

#endif
