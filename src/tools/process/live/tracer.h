/* Where the ptrace calls are made. A tracer gets a SIGCHLD for each stop, can take a tracee's exit
 * status, and leaves its tracees stopped when it is stopped itself. If it dies in the middle of a
 * repair, the repair is left half done. So the tracer is a process of its own, in a session of its
 * own: a fork that sends its parent no signal, and that outlives its parent if it has to.
 *
 * Under Yama's scope 1 a process may trace its children, but its fork may not trace them. There,
 * and where a fork fails, the tracer is a thread of the caller's, which then gets those SIGCHLDs.
 */
#ifndef JITLAMP_TOOLS_PROCESS_LIVE_TRACER_H
#define JITLAMP_TOOLS_PROCESS_LIVE_TRACER_H

#include "tools/process/live/task.h"

/* As ps shows it. It lacks the command's name, so that `pkill jitlamp` spares it. */
#define TRACER_NAME "stack-tracer"

typedef struct tracer {
    bool is_process;
    int caller; /* a descriptor that the caller is waiting on */
} tracer;

/* It must not allocate or take a lock. Whatever it still traces when it returns is released. */
typedef void tracer_work(tracer *tracer, void *context);

/* Each returns 0 or an errno, when the work is done or has dismissed its caller. A process has a
 * copy of the caller's memory, and of the descriptors only `kept`. */
int tracer_run_in_process(tracer_work *work, void *context, int kept);
int tracer_run_in_thread(tracer_work *work, void *context);

/* Makes a fork into a tracer, for work that goes on for long. It has blocked its signals, and of
 * its descriptors only `kept` stays open. */
tracer tracer_become(int kept);

/* A pipe or a socket of the caller's must close when the caller closes it. */
void close_all_but(int kept);

/* For the work of a process. */
void tracer_dismiss_caller(tracer *tracer);

/* Calls tracee_reap_if_ended for each thread of one process, in a signal handler. */
typedef void thread_reaper(const void *context);

/* tracee_interrupt, for a tracer that may hold other threads of the same process. */
int tracer_interrupt(const tracer *tracer, task task, thread_reaper *reap, const void *context);

/* Returns early if a tracee stops. */
void tracer_wait(const tracer *tracer, int64_t nanoseconds);

#endif
