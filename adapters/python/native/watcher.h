/* The thread that takes a snapshot on a signal, or when resident memory reaches a size.
 *
 * Python runs its own signal handlers only in the main thread, between two instructions, and that
 * thread may stay in C for hours. So our handler wakes a thread that needs only the GIL. It runs no
 * Python code, and the `threading` module does not know of it. Every call here needs the GIL. */
#ifndef JITLAMP_PYTHON_WATCHER_H
#define JITLAMP_PYTHON_WATCHER_H

#include "layout.h"

/* Once, after series_begin. `threshold` is in bytes, or 0 for none. Returns 0 or an errno value. */
int watcher_begin(uint64_t threshold);

/* Makes the signal ask for a snapshot. False with errno set. */
bool watcher_catch(int signal_number);

/* Finishes a snapshot that has been asked for, and ends the thread for good. */
void watcher_end(void);

/* For os.register_at_fork. */
void watcher_before_fork(void);
void watcher_after_fork_in_parent(void);
void watcher_after_fork_in_child(void);

#endif
