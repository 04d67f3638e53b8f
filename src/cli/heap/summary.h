/* The summary, for `heap report` too. */
#ifndef JITLAMP_CLI_HEAP_SUMMARY_H
#define JITLAMP_CLI_HEAP_SUMMARY_H

#include "cli/heap/request.h"

json_t *json_of_summary(const snapshot *snapshot);

#endif
