/* Asking the kernel about the threads of a live process, after they have been let go. */
#ifndef JITLAMP_TOOLS_PROCESS_LIVE_SLEEPING_H
#define JITLAMP_TOOLS_PROCESS_LIVE_SLEEPING_H

#include "tools/process/process.h"

typedef enum sleep_state {
    SLEEP_ON_FUTEX,
    SLEEP_RUNNING,  /* or ready to run, as it is for a while after a stop */
    SLEEP_ELSEWHERE /* or it has ended */
} sleep_state;

/* Whether a thread sleeps on that futex now, with no timeout. */
sleep_state sleeping_state(const process *process, const thread *thread, uint64_t futex);

/* How often a thread has left a CPU. 0 if it has ended. */
uint64_t sleeping_count_switches(const process *process, const thread *thread);

/* Memory as it is now. process_read gives the bytes that it first saw at an address. */
bool sleeping_read(const process *process, const thread *thread, uint64_t address, void *bytes,
                   size_t count);

/* For an id as the user's `ps` shows it. */
bool sleeping_has_ended(const process *process, uint32_t id);

/* Whether the process has no thread now that it did not have when it was read. */
bool sleeping_has_no_new_threads(const process *process);

#endif
