/* The heading of a stack: the threads that have it. */
#ifndef JITLAMP_CLI_PROCESS_THREAD_LIST_H
#define JITLAMP_CLI_PROCESS_THREAD_LIST_H

#include "tools/stacks/groups.h"

/* As in `Thread 7 "main"` or `4 threads: 8-9, 12 "worker"; 14 "timer"`, with no line end. Every id
 * is given, since the user may come with one from `top`. */
void print_thread_list(const process *process, const thread_group *group);

#endif
