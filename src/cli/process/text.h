/* A report on a process, for people. */
#ifndef JITLAMP_CLI_PROCESS_TEXT_H
#define JITLAMP_CLI_PROCESS_TEXT_H

#include "cli/process/printer.h"

/* The string lasts as long as the report. */
const char *text_of_trace_event(printer *printer, const merged_event *merged);

void print_text_report(printer *printer);

#endif
