/* The suspects, for `heap report` too. */
#ifndef JITLAMP_CLI_HEAP_SUSPECTS_H
#define JITLAMP_CLI_HEAP_SUSPECTS_H

#include "cli/heap/request.h"

/* "least_size" and "suspects". Each has its "text", as the terminal shows it. */
json_t *json_of_suspects(const snapshot *snapshot);

#endif
