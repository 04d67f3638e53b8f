/* A trace's line table, and the Lua calls that are inlined in it. */
#ifndef JITLAMP_LUA_LUAJIT_LINES_H
#define JITLAMP_LUA_LUAJIT_LINES_H

#include "luajit/stretches.h"

enum {
    MAX_SNAPSHOTS = 512, /* LuaJIT has no more exits */
    MAX_SCOPES = 2048
};

/* Room for one trace's description. */
typedef struct lines {
    walk walk;
    size_t row_count;
    size_t scope_count;
    size_t open_count;
    struct open_call {
        uint32_t scope;
        const source *callee;
        const bytecode *site;
    } open[MAX_CALL_DEPTH];
    jitlamp_line rows[1 + MAX_SNAPSHOTS];
    jitlamp_scope scopes[MAX_SCOPES];
    jitlamp_stretch stretches[MAX_SCOPES];
} lines;

/* Fills in the lines and scopes of `function`, which last until the next call. */
void lines_describe(lines *lines, sources *sources, const trace *trace, jitlamp_function *function);

#endif
