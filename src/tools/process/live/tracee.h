/* One thread under ptrace: stopping it, reading its registers, and letting it go. It is traced only
 * for as long as that takes, since a traced thread is woken even by signals that it ignores.
 *
 * Stops are looked at but never consumed. The kernel then still has a signal that the thread was
 * about to take, and delivers it even if the tracer dies. */
#ifndef JITLAMP_TOOLS_PROCESS_LIVE_TRACEE_H
#define JITLAMP_TOOLS_PROCESS_LIVE_TRACEE_H

#include "tools/process/live/native.h"

typedef enum stop_kind {
    STOP_INTERRUPT, /* the one that was asked for */
    STOP_SIGNAL,    /* it was about to take a signal */
    STOP_GROUP,     /* its whole process is stopped, as by SIGSTOP */
    STOP_CALL,      /* at the entry or the exit of a system call, after tracee_run_to_call */
    STOP_EXEC,
    STOP_EXIT
} stop_kind;

typedef struct tracee_stop {
    uint32_t thread;
    stop_kind kind;
    int signal; /* for STOP_SIGNAL, and otherwise 0 */
} tracee_stop;

/* Attaches to a thread and asks it to stop. Returns 0 or an errno. */
int tracee_interrupt(task task);
void tracee_interrupt_again(uint32_t thread);

/* Finds a tracee of the calling thread that has stopped or ended. It does not wait. */
bool tracee_find_stop(tracee_stop *stop);

/* Whether one tracee is at a stop, even if a wait has consumed that. */
bool tracee_check_stop(uint32_t thread, tracee_stop *stop);

/* These are false if the thread has been killed. */
bool tracee_get_registers(uint32_t thread, native_registers *saved);
bool tracee_set_registers(uint32_t thread, const native_registers *saved);

saved_thread tracee_describe(task task, const native_registers *saved);

/* Drops the signal, if it stopped for one. */
void tracee_run_to_call(uint32_t thread);

/* It goes on to take its signal, with the signal's details, or returns to its group's stop. */
void tracee_release(const tracee_stop *stop);

/* Reaps a thread only if it is a tracee that has ended. Signal-safe. */
void tracee_reap_if_ended(uint32_t thread);

/* After STOP_EXIT. For a process's last thread, this passes the exit status on to its parent. */
void tracee_reap(uint32_t thread);

#endif
