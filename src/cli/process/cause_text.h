/* The cause of a crash or a hang, as text. */
#ifndef JITLAMP_CLI_PROCESS_CAUSE_TEXT_H
#define JITLAMP_CLI_PROCESS_CAUSE_TEXT_H

#include "tools/stacks/report.h"

/* The signal, if there is one, and then all that explains it, and any deadlocks. */
void print_cause(const report *report);

/* The lines that go between a thread's title and its stack. */
void print_thread_cause(const report *report, size_t thread);

#endif
