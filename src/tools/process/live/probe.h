/* Taking one thread: choosing whether and when to stop it, copying it, and letting it go. Nothing
 * here waits, so a thread that is slow to stop keeps no other thread waiting. */
#ifndef JITLAMP_TOOLS_PROCESS_LIVE_PROBE_H
#define JITLAMP_TOOLS_PROCESS_LIVE_PROBE_H

#include "tools/process/live/repair.h"
#include "tools/process/live/stack_copy.h"

#include <time.h>

/* Whether a stray signal could disturb another thread of the process. */
typedef enum sibling_risk {
    SIBLINGS_UNKNOWN,
    SIBLINGS_SAFE,
    SIBLINGS_AT_RISK
} sibling_risk;

/* What is done with a thread that is not running. */
typedef enum sleeper_policy {
    SLEEPERS_STOPPED, /* where that changes nothing, and otherwise read without a stop */
    SLEEPERS_READ,    /* without a stop */
    SLEEPERS_SKIPPED
} sleeper_policy;

/* Begin with `task` set, and the rest zero. */
typedef struct probe {
    task task;
    sibling_risk siblings;   /* for the caller to set, once it has examined every thread */
    sleeper_policy sleepers; /* likewise */
    bool may_leave_queue;    /* likewise, if its stack cannot be had without a stop */
    bool was_running;        /* likewise, if it has just seen the thread on a CPU */
    bool is_at_risk;         /* as a sibling */
    thread thread; /* the result; its stack is in the stack_copy of the call that finished it */

    unsigned failed_copies;
    task_status status;     /* the latest */
    task_position position; /* likewise */
    uint64_t descriptor;    /* for stack_copy_take */
    bool is_on_cpu;
    bool has_been_running;
    struct {
        int64_t time;
        uint64_t sleeps;
        uint64_t switches;
        uint64_t nanoseconds;
    } first_running;           /* its counts when it was first seen running */
    struct timespec time_left; /* what a sleep's buffer held before the stop */
    bool has_time_left;
    repair repair;
} probe;

typedef enum probe_verdict {
    PROBE_TAKEN,     /* with no stop */
    PROBE_INTERRUPT, /* it, at once, and pass its stop to probe_take_stopped */
    PROBE_LATER,
    PROBE_ASLEEP, /* only with SLEEPERS_SKIPPED */
    PROBE_GONE,
    PROBE_REFUSED /* errno says why */
} probe_verdict;

/* The reason of a thread that was not stopped only because it lacked `may_leave_queue`. */
extern const char probe_keeps_its_turn[];

/* If there is a reason `not_to_stop`, the verdict is never PROBE_INTERRUPT. */
probe_verdict probe_examine(probe *probe, stack_copy *copy, const char *not_to_stop, int64_t now);

/* The same for a thread that is taken again and again. The caller has just read its identity and
 * its schedule, and opened its `status`. */
probe_verdict probe_examine_again(probe *probe, stack_copy *copy, const task_identity *identity,
                                  task_schedule schedule, int status_file, int64_t now);

/* False if the thread has been killed. Otherwise it has been released, unless `is_in_repair`. */
bool probe_take_stopped(probe *probe, stack_copy *copy, const tracee_stop *stop,
                        bool *is_in_repair);

/* The same for a stop at which nothing is to be copied. Returns whether it is in a repair. */
bool probe_pass_stopped(probe *probe, const tracee_stop *stop);

/* Whether a thread that was traced has ended. No stop need tell of that, and a thread that calls
 * exec may have taken over its id. */
bool probe_is_lost(const probe *probe);

#endif
