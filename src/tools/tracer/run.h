/* One run of tracing in a process that is already running, in all its copies of libjitlamp.
 *
 * The host opens no path, since it may be another user's, or in a container. It keeps its rings in
 * a memfd, which the command opens through /proc and which so outlives the host. A host that traces
 * on its own keeps the rings that it has, and those are copied out of its memory. */
#ifndef JITLAMP_TOOLS_TRACER_RUN_H
#define JITLAMP_TOOLS_TRACER_RUN_H

#include "tools/tracer/counts.h"
#include "tools/tracer/host_switches.h"
#include "tools/tracer/watchdog.h"

/* A trace file with some of the run's events, and perhaps with older ones and other sites'. The
 * same events may come again in a later one. */
typedef struct run_source {
    int descriptor;
    uint64_t start_ticks; /* of the run */
    bool is_last;         /* there may be no later chance to read these rings */
} run_source;

typedef enum run_state {
    RUN_GOES_ON,
    RUN_HOST_ENDED, /* by an exit or an exec */
    RUN_EXPIRED,    /* the host has found that the time is up */
    RUN_UNLOADED,   /* no copy is left */
    RUN_TAKEN_OVER  /* by a command that sees another /proc, and so another lock */
} run_state;

/* The caller sets the first four, and zeroes the rest. */
typedef struct trace_run {
    host *host;
    jitlamp_status (*read)(void *context, const run_source *source, jitlamp_error *error);
    void *context;
    trace_request request;

    run_state state;
    switch_job job;
    watchdog watchdog;
    VECTOR(struct run_copy) copies; /* one for each of the host's */
    VECTOR(int) rings_files;
    uint64_t start_ticks; /* in a host that traces on its own; 0 until a site has been hit */
    uint64_t deserted_at; /* when the last copy went, in milliseconds */
    uint64_t missed;      /* events that the host passed over; run_end sets it */
    bool has_lost_rings;  /* some went before they could be read */
    bool has_forked;
    bool lacks_stacks;
} trace_run;

/* Switches the sites on, and forks a watchdog to switch them off if this process is killed. Call
 * run_end and run_release whatever the result. */
jitlamp_status run_begin(trace_run *run, jitlamp_error *error);

/* Has the host stop recording a little after this long from now, whatever becomes of the command.
 * It may be called before run_begin too. UINT64_MAX is for ever. */
void run_limit(trace_run *run, uint64_t nanoseconds);

/* Waits for a first hit, which shows whether the host can trace. An idle host is no failure. */
jitlamp_status run_await_start(trace_run *run, uint64_t milliseconds, jitlamp_error *error);

/* Call it every few milliseconds, since a thread of the host may be waiting for it. */
jitlamp_status run_attend(trace_run *run, jitlamp_error *error);

/* Gives every ring to `read`, as it is now. */
jitlamp_status run_read(trace_run *run, bool is_last, jitlamp_error *error);

/* Adds the sites that have been counted so far. */
jitlamp_status run_count(trace_run *run, program_sites *list, jitlamp_error *error);

/* Switches the sites off. It does not call `read`, so it may interrupt the use of what was read. */
jitlamp_status run_switch_off(trace_run *run, jitlamp_error *error);

/* That, and warns of what the run has missed. The rings and the counts can still be read. */
jitlamp_status run_end(trace_run *run, jitlamp_error *error);

/* Gives the rings' memory back to the system, even if the host is too idle to unmap them. */
void run_release(trace_run *run);

#endif
