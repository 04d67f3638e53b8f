/* A short story with every kind of change in it, for sweeps that disturb it at each point in turn.
 * It goes through the model, and carries on whichever calls fail. */
#ifndef JITLAMP_TESTS_SCENARIO_H
#define JITLAMP_TESTS_SCENARIO_H

#include <stddef.h>

/* At least 20 functions. */
void scenario_run(size_t functions);

#endif
