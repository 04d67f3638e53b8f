/* Follows a trace through its bytecode. A stretch is the code between two of its snapshots. */
#ifndef JITLAMP_LUA_LUAJIT_STRETCHES_H
#define JITLAMP_LUA_LUAJIT_STRETCHES_H

#include "luajit/sources.h"

enum {
    MAX_CALL_DEPTH = 32,
    MAX_C_CALLS = 32
};

typedef struct bytecode_location {
    source *source;
    const bytecode *position;
} bytecode_location;

typedef struct stretch {
    size_t depth;
    bytecode_location
        calls[MAX_CALL_DEPTH]; /* the outermost first; the last is the stretch's own location */
    const bytecode *next;      /* the earliest that the last can have reached by now */
} stretch;

typedef struct walk {
    sources *sources;
    const trace *trace;
    uint32_t number; /* of the next snapshot */
    bool is_in_loop;
    size_t c_call_count; /* before the loop */
    size_t c_calls_in_loop;
    stretch current; /* its depth is 0 if its location is not known */
    stretch c_calls[MAX_C_CALLS];
} walk;

void walk_begin(walk *walk, sources *sources, const trace *trace);
/* Moves to the stretch of the next snapshot. */
void walk_advance(walk *walk);

#endif
