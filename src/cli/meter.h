/* A progress line on standard error. */
#ifndef JITLAMP_CLI_METER_H
#define JITLAMP_CLI_METER_H

#include <stdint.h>

typedef void meter_function(void *context, uint64_t done, uint64_t total);

/* NULL unless standard error is a terminal. The line is erased when `done` reaches `total`.
 * The context is the word for the work, or NULL for "indexing". */
meter_function *meter_if_terminal(void);

#endif
