/* What is known of one copy of LuaJIT or of Lua 5.4 in a process. */
#ifndef JITLAMP_TOOLS_LANGUAGES_LUA_RUNTIME_H
#define JITLAMP_TOOLS_LANGUAGES_LUA_RUNTIME_H

#include "tools/languages/lua/frames.h"

/* LuaJIT's interpreter, which is one function written in assembly. */
typedef struct luajit_vm {
    address_range code;
    const uint8_t *bytes;
    address_range exit_handler; /* until it has given the trace's stack back */
    uint64_t
        exit_is_recorded; /* from here in the handler on, `exit_trace` and `exit_number` hold */
    uint64_t exit_to_interpreter;
    address_range helpers;  /* small functions that keep no frame */
    address_range ffi_call; /* the function after the interpreter; empty without the FFI */
                            /* Offsets from the global state, which differ between releases. */
    uint64_t dispatch;
    uint64_t vm_state; /* a trace's number, or negative */
    uint64_t trace_base;
    uint64_t traces;
    uint64_t exit_trace;
    uint64_t exit_number;
} luajit_vm;

/* Where the functions of Lua 5.4's loaded modules were last seen. All zeros to begin. */
typedef struct lua54_exports {
    map nodes;   /* by function, the table entry that holds it */
    map modules; /* by function, its module's entry in package.loaded */
    map uses;    /* by global state, how many names have been asked for */
} lua54_exports;

typedef struct lua_runtime {
    const module *module;
    bool is_whole_file; /* the file is Lua's own, and no host that has it linked in */
    bool is_luajit;
    luajit_vm vm;
    lua54_exports exports;
} lua_runtime;

typedef enum activation_kind {
    IN_INTERPRETER,
    IN_TRACE, /* or in an exit stub */
    IN_EXIT_HANDLER
} activation_kind;

/* A native frame that runs Lua code. */
typedef struct activation {
    uint64_t c_frame; /* LuaJIT's record in it */
    size_t native;
    activation_kind kind;
    bool is_interrupted;
    registers registers;
} activation;

/* The reader's own part of a language_walk. */
typedef struct lua_walk {
    VECTOR(activation) activations; /* innermost first */
    bool has_runtime_frames;
} lua_walk;

#endif
