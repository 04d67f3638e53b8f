/* Follows a trace through its bytecode. A stretch is the code between two of its snapshots. */
#ifndef JITLAMP_LUA_LUAJIT_STRETCHES_H
#define JITLAMP_LUA_LUAJIT_STRETCHES_H

#include "luajit/sources.h"

enum {
    MAX_CALL_DEPTH = 32
};

typedef struct place {
    source *source;
    const bytecode *position;
} place;

/* Begins with a depth of 0. */
typedef struct stretch {
    size_t depth;
    place calls[MAX_CALL_DEPTH]; /* the outermost first; the last is the stretch's own place */
    const bytecode *next;        /* the earliest that the last can have reached by now */
} stretch;

/* Moves on to the stretch of snapshot `number`. Its depth is 0 if its place is not known. */
void stretch_advance(stretch *stretch, sources *sources, const trace *trace, uint32_t number);

#endif
