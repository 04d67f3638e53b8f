/* The processes that a user could name to `stack` or to -p. */
#ifndef JITLAMP_CLI_COMPLETION_PROCESSES_H
#define JITLAMP_CLI_COMPLETION_PROCESSES_H

typedef void process_visitor(const void *context, const char *id, const char *command_line);

/* Visits the user's own, or all for root. It gives only the start of a long command line. */
void processes_visit(process_visitor *visit, const void *context);

#endif
