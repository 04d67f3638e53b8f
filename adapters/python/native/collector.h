/* Works out what the garbage collector would, without running it: which objects are held from C,
 * and which are garbage, in cycles that nothing reaches. Both become roots. */
#ifndef JITLAMP_PYTHON_COLLECTOR_H
#define JITLAMP_PYTHON_COLLECTOR_H

#include "walk.h"

/* Fills `walk->held` and `walk->garbage`. The latter has just enough to reach all garbage. */
void collector_find_roots(walk *walk);

#endif
