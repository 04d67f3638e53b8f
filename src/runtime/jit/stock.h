/* Telling a stock debugger of objects, and knowing when it is safe to take one away again.
 * Callers hold the registry's lock. */
#ifndef JITLAMP_JIT_STOCK_H
#define JITLAMP_JIT_STOCK_H

#include "runtime/jit/object.h"

#include <signal.h>

/* Finds a debugger whose breakpoint is not in memory, by calling the hook. That takes a system
 * call. Once true it stays so until a notification goes unanswered, since to ask each time would
 * cost the debugger more stops. */
bool stock_is_stopping_at_hook(void) INTERNAL(stock_is_stopping_at_hook);

/* The rest is for a debugger that has been seen. */

/* It has just come, and has loaded what is listed. */
void stock_arrive(void) INTERNAL(stock_arrive);

void stock_load(jit_object *object) INTERNAL(stock_load);
void stock_unload(jit_object *object) INTERNAL(stock_unload);

/* For an entry that is no object, and is never unloaded. */
void stock_load_entry(jit_code_entry *entry) INTERNAL(stock_load_entry);

/* gdb leaves its breakpoints in the code of an unloaded object until it next loads one. By then the
 * host may have other code there, over which gdb would write the bytes that it saved. This has it
 * take them out now. */
void stock_reset_breakpoints(void) INTERNAL(stock_reset_breakpoints);

/* Gives the debugger another version of an object, and has it set its breakpoints again. */
void stock_exchange(jit_code_entry *leaving, jit_code_entry *coming) INTERNAL(stock_exchange);

/* Between these two, neither a signal handler nor the user's Ctrl-C can find a function unloaded.
 */
void stock_hold_signals(sigset_t *saved) INTERNAL(stock_hold_signals);
void stock_release_signals(const sigset_t *saved) INTERNAL(stock_release_signals);

/* What the host and its debugger are doing at one moment. */
typedef struct stock_situation {
    bool is_gdb;
    bool is_alone;       /* the process has never had another thread */
    bool is_in_command;  /* gdb holds pointers to the function in which the command began */
    bool is_stack_known; /* that is the only stack in sight, and `is_on_stack` is up to date */
} stock_situation;

stock_situation stock_survey(void) INTERNAL(stock_survey);

/* Can nobody tell if this object is exchanged for another with the same functions? */
bool stock_can_merge(const stock_situation *now, const jit_object *object)
    INTERNAL(stock_can_merge);

/* Might the command in progress crash the debugger if this object were unloaded? */
bool stock_is_using(const stock_situation *now, const jit_object *object) INTERNAL(stock_is_using);

#endif
