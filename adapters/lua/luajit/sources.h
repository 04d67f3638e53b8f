/* The Lua functions that one trace passes through, with their files and names. */
#ifndef JITLAMP_LUA_LUAJIT_SOURCES_H
#define JITLAMP_LUA_LUAJIT_SOURCES_H

#include "luajit/layout.h"

#include <jitlamp/code.h>
#include <limits.h>

enum {
    MAX_SOURCES = 128,
    SOURCE_NAME_BYTES = 128,
    MAX_CANDIDATES = 256
};

typedef struct source {
    const prototype *prototype;
    const char *file;
    char name[SOURCE_NAME_BYTES]; /* empty until it is asked for */
} source;

/* How far the constants of a trace, and then of its ancestors, have been read. */
typedef struct constant_reader {
    const trace *trace; /* NULL at the end */
    uint32_t index;     /* 0 before the function that the trace starts in */
} constant_reader;

typedef struct sources {
    const trace *const *by_number;
    const trace *trace;
    size_t count;
    constant_reader unread;
    size_t candidate_count;
    size_t path_bytes;
    size_t directory_length;
    char trace_name[SOURCE_NAME_BYTES];
    const prototype *candidates[MAX_CANDIDATES]; /* the functions that were read before `unread` */
    source all[MAX_SOURCES];
    char directory[PATH_MAX];
    char paths[4 * PATH_MAX];
} sources;

void sources_open(sources *sources, const trace *const *by_number);

/* Forgets the last trace, and gives `function` this one's name, file and line. */
void sources_begin(sources *sources, const trace *trace, jitlamp_function *function);

/* The function that has this bytecode. NULL for one with no lines, such as a built-in. */
source *sources_find(sources *sources, const bytecode *position);

const char *source_name(source *source);

/* 0 for a root trace. */
static inline uint16_t trace_parent(const trace *trace)
{
    return trace->root ? trace->instructions[BASE_INSTRUCTION].operands[0] : 0;
}

#endif
