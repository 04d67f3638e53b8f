/* What the command does to a trace before and after a host writes it. */
#ifndef JITLAMP_TOOLS_EVENTS_RECORDING_H
#define JITLAMP_TOOLS_EVENTS_RECORDING_H

#include <jitlamp/base.h>

#include <stdbool.h>

/* Leaves an empty file at `path`, so that none of an earlier trace is read as part of the new one.
 * That one moves to PATH.1; but with `rotates`, those names are the new trace's, and it removes
 * them. It touches nothing but traces and empty files, and fails if anything else is at `path`. */
jitlamp_status recording_prepare(const char *path, bool rotates, jitlamp_error *error);

/* Makes the one file whole, if hosts that have gone left its companion. */
void recording_finish(const char *path);

#endif
