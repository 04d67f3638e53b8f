/* The variables that jitlamp_trace_start_from_env reads, and that `jitlamp trace record` sets. */
#ifndef JITLAMP_FORMAT_TRACE_ENVIRONMENT_H
#define JITLAMP_FORMAT_TRACE_ENVIRONMENT_H

#include "base/internal.h"

#include <jitlamp/trace.h>

#define VARIABLE_RECORD "JITLAMP_TRACE"
#define VARIABLE_COUNT "JITLAMP_TRACE_COUNT"
#define VARIABLE_PRINT "JITLAMP_TRACE_PRINT"
#define VARIABLE_STACKS "JITLAMP_TRACE_STACKS"
#define VARIABLE_TRIGGERS "JITLAMP_TRACE_TRIGGERS"
#define VARIABLE_FILE "JITLAMP_TRACE_FILE"
#define VARIABLE_STREAM "JITLAMP_TRACE_STREAM"
#define VARIABLE_SNAP "JITLAMP_TRACE_SNAP"
#define VARIABLE_OPTIONS "JITLAMP_TRACE_OPTIONS"

#define TRACE_DEFAULT_FILE "jitlamp-%p.trace"

enum {
    TRACE_KEPT_FILES = 4 /* that are kept of one name */
};

/* Reads "ring=4M,rotate=1G,files=9,append,flat,suspended,patch-through-file", or any part of it. */
jitlamp_status trace_options_read(const char *text, jitlamp_trace_options *options,
                                  jitlamp_error *error) INTERNAL(trace_options_read);

/* Fills in the defaults, and checks the limits. */
jitlamp_status trace_options_complete(jitlamp_trace_options *options, jitlamp_error *error)
    INTERNAL(trace_options_complete);

#endif
