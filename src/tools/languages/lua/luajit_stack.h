/* The frames on one of LuaJIT's stacks. */
#ifndef JITLAMP_TOOLS_LANGUAGES_LUA_LUAJIT_STACK_H
#define JITLAMP_TOOLS_LANGUAGES_LUA_LUAJIT_STACK_H

#include "tools/languages/lua/runtime.h"

enum {
    STACK_FRAME_IS_DUMMY = 1 /* a lua_frame's status, for one that a traceback leaves out */
};

/* A walk down a stack. Below each frame's base lie its function and a link to its caller. */
typedef struct stack_walk {
    process *process;
    uint64_t bottom; /* the base below all frames */
    uint64_t end;
    uint64_t base;
    lua_frame frame;
    bool has_left_c; /* the last step was out of a call that C had made */
} stack_walk;

/* Moves to the frame at a base, at an unknown position. False if it has no function. */
bool stack_walk_enter(stack_walk *walk, uint64_t base);

/* Sets the frame's position from the address after its bytecode, if the function has that. */
bool stack_walk_set_position(stack_walk *walk, uint64_t next);

/* Moves to the caller, which at the bottom is all zeros. False if the link is damaged. */
bool stack_walk_step(stack_walk *walk);

/* Moves to the innermost frame of a state that is in the interpreter, or in a function that it has
 * called. `saved_base` is the state's own record. False if the registers lead to no frame. */
bool stack_walk_find_top(stack_walk *walk, const luajit_vm *vm, const activation *frame,
                         uint64_t saved_base);

#endif
