/* Gathering a process's trace rings into a trace file that exists only in memory.
 *
 * A core does not hold a ring that a file backs, so that is read from the file. The core says how
 * far each ring had got, which keeps out another run's events and, after gcore, later ones. */
#ifndef JITLAMP_TOOLS_TRACER_RINGS_H
#define JITLAMP_TOOLS_TRACER_RINGS_H

#include "tools/events/namer.h"
#include "tools/process/modules.h"

/* A span that the tracer had open, whether or not its entry is still in the ring. */
typedef struct lane_span {
    uint64_t key; /* the thread's id, and in the low byte the lane */
    uint64_t process;
    uint64_t ticks;
    uint32_t site;
} lane_span;

typedef struct rings {
    bool is_traced;
    int descriptor;          /* of the trace, if it is traced */
    VECTOR(lane_span) spans; /* by key, and then outermost first */
    namer_paths paths;       /* of the native code in its events */
} rings;

/* `rings` is all zeros but for its paths. `moved`, unless it is NULL, is where the rings' file is
 * now. */
void rings_gather(rings *rings, const modules *modules, const char *moved);
bool rings_are_empty(const rings *rings);
void rings_release(rings *rings);

#endif
