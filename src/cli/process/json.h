/* A report on a process, for programs. */
#ifndef JITLAMP_CLI_PROCESS_JSON_H
#define JITLAMP_CLI_PROCESS_JSON_H

#include "cli/process/printer.h"

/* The string lasts as long as the report. */
const char *json_of_trace_event(printer *printer, const merged_event *merged);

void print_json_report(printer *printer);

#endif
