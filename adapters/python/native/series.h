/* The numbered snapshots of `python -m jitlamp`. They are taken in C, so that none of them runs
 * Python code, needs Python's memory, or raises an exception in what the program was doing. */
#ifndef JITLAMP_PYTHON_SERIES_H
#define JITLAMP_PYTHON_SERIES_H

#include "layout.h"

/* Once, before series_take. False if memory ran out. */
bool series_begin(const char *directory, bool omits_strings);

/* Writes the next one, and says on standard error how that went. Needs the GIL. */
void series_take(void);

/* The first DIRECTORY/python-PID-N.heapsnapshot that does not exist, cut if it is too long for
 * the kernel. */
void series_next_path(const char *directory, pid_t process, char path[PATH_MAX + 1]);

#endif
