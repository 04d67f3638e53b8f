/* `jitlamp trace print --summary`. */
#ifndef JITLAMP_CLI_TRACE_SUMMARY_H
#define JITLAMP_CLI_TRACE_SUMMARY_H

#include "cli/trace/input.h"

void trace_print_summary(trace_input *input, bool is_json);

#endif
