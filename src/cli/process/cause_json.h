/* The cause of a crash or a hang, as JSON. Each prints members of an open object, with a comma
 * before them. */
#ifndef JITLAMP_CLI_PROCESS_CAUSE_JSON_H
#define JITLAMP_CLI_PROCESS_CAUSE_JSON_H

#include "tools/stacks/report.h"

void print_json_cause(const report *report);
void print_json_thread_cause(const report *report, size_t thread);

#endif
