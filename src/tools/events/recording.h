/* Clearing the way for a new trace, so that none of an earlier one is read as part of it. */
#ifndef JITLAMP_TOOLS_EVENTS_RECORDING_H
#define JITLAMP_TOOLS_EVENTS_RECORDING_H

#include <jitlamp/base.h>

#include <stdbool.h>

/* Leaves an empty file at `path`, and with `rotates` removes PATH.1, PATH.2 and so on. It removes
 * nothing but traces and empty files, and fails if anything else is at `path`. */
jitlamp_status recording_prepare(const char *path, bool rotates, jitlamp_error *error);

#endif
