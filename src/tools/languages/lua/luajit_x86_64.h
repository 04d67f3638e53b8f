/* LuaJIT's machine code and C frames on x86-64. */
#ifndef JITLAMP_TOOLS_LANGUAGES_LUA_LUAJIT_X86_64_H
#define JITLAMP_TOOLS_LANGUAGES_LUA_LUAJIT_X86_64_H

#include "tools/languages/lua/runtime.h"

enum {
    /* The interpreter's registers. It saves the base in the third while it calls some helpers. */
    BASE_REGISTER = 1, /* rdx */
    BYTECODE_REGISTER = JITLAMP_X86_64_RBX,
    SAVED_BASE_REGISTER = JITLAMP_X86_64_RBP,
    MOST_TRACE_STACK_BYTES = 2048 /* below the C frame: a trace's spills, and an exit's registers */
};

/* Finds the interpreter in a file, and checks our layout against its instructions. */
bool luajit_vm_find(luajit_vm *vm, process *process, const module *module);

/* Whether the interpreter at `pc` has yet to move its register past the bytecode that it runs. */
bool luajit_is_fetching(const luajit_vm *vm, uint64_t pc);

/* The first C frame in a range that belongs to a state, or 0. With a `depth` of 1, only a state's
 * innermost is found. `*state` becomes its state. */
uint64_t luajit_find_c_frame(lua_reading *reading, address_range range, unsigned depth,
                             uint64_t *state);

/* Whether a frame that has called out is that of a trace. */
bool luajit_is_trace_frame(language_walk *walk, const registers *frame);

/* Unwinds the frames for which LuaJIT's own table is wrong or missing. True if the frame runs Lua
 * code, and then it completes `found`. */
bool luajit_visit_frame(language_walk *walk, const guided_frame *frame, activation *found,
                        frame_step *step, guide_verdict *verdict);

#endif
