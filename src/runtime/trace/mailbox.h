/* The host's end of the mailbox that src/format/trace_mailbox.h describes. A command may be killed
 * at any moment, so every wait for one has an end. All of it is signal-safe. */
#ifndef JITLAMP_RUNTIME_TRACE_MAILBOX_H
#define JITLAMP_RUNTIME_TRACE_MAILBOX_H

#include "base/internal.h"
#include "format/trace_mailbox.h"

extern trace_mailbox mailbox INTERNAL(mailbox) __attribute__((visibility("hidden")));

/* Lets a command switch sites on. */
void mailbox_open(void) INTERNAL(mailbox_open);

/* For the holder of the control lock: keeps the command out until mailbox_leave. The first is false
 * if the command is in, and the second waits for it. */
bool mailbox_try_enter(void) INTERNAL(mailbox_try_enter);
void mailbox_enter(void) INTERNAL(mailbox_enter);
void mailbox_leave(void) INTERNAL(mailbox_leave);

/* Waits until a write that a command has already checked can no longer happen. */
void mailbox_outlast_lease(void) INTERNAL(mailbox_outlast_lease);

/* If a run is under way in that copy, waits until its command has looked at the process again. */
void mailbox_call(trace_mailbox *copy) INTERNAL(mailbox_call);

/* Sleeps for a moment, or is false if that many milliseconds have passed since the first time.
 * `*since` is 0 to begin. */
bool mailbox_pause(uint64_t *since, uint64_t milliseconds) INTERNAL(mailbox_pause);

#endif
