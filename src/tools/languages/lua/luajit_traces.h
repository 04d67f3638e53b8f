/* What a thread is doing in one of LuaJIT's traces. */
#ifndef JITLAMP_TOOLS_LANGUAGES_LUA_LUAJIT_TRACES_H
#define JITLAMP_TOOLS_LANGUAGES_LUA_LUAJIT_TRACES_H

#include "tools/languages/lua/runtime.h"

enum {
    MOST_TRACE_FRAMES = 128 /* a trace has at most 250 slots, and a frame takes two */
};

/* The calls in progress at one of a trace's snapshots. */
typedef struct trace_frames {
    /* The innermost first. The last is the frame that the trace runs in, and the rest are inlined.
     */
    lua_frame frames[MOST_TRACE_FRAMES];
    size_t count;
    uint64_t innermost_base; /* in bytes above the last one's */
    bool has_own_function;   /* after a tail call, the last is not the one that the stack has */
} trace_frames;

/* The trace whose code or exit stub a native frame is in, or 0. It needs the frame's `c_frame`. */
uint64_t luajit_find_trace(lua_reading *reading, const luajit_vm *vm, const activation *frame);

/* False if the frame is in no trace, or the trace cannot be read. */
bool luajit_read_trace(lua_reading *reading, const luajit_vm *vm, const activation *frame,
                       trace_frames *found);

#endif
