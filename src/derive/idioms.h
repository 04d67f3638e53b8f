/* Instructions whose meaning depends on the code around them:
 *
 * - A tracepoint's switch is `test eax, OFFSET` while it is off, and `jmp OFFSET` while it is on.
 *   It may change after the analysis, so either form is a branch.
 * - A jump is a call if the address after it has been pushed.
 * - `sub rsp, rax` is a move by a known amount if rax holds a constant. Constants are followed only
 *   in a function that has such an instruction, since that would slow all the others. */
#ifndef JITLAMP_DERIVE_IDIOMS_H
#define JITLAMP_DERIVE_IDIOMS_H

#include "derive/code_bytes.h"
#include "derive/x86_64.h"

enum {
    SWITCH_OFF = 0xa9,
    SWITCH_ON = 0xe9,
    SWITCH_LENGTH = 5
};

typedef struct idiom_source {
    const jitlamp_machine_code *code;
    const code_bytes *bytes;
    const ZydisDecoder *decoder;
} idiom_source;

/* Makes a branch of a switch that is listed or, if `may_search`, that has a plain cold path. */
void idiom_lower_switch(const idiom_source *source, op *op, bool may_search);

/* The offset whose address is on top of the stack at a jump out of the function, or NO_OFFSET. The
 * ops from `first` up to `jump` run in a straight line. */
uint32_t idiom_pushed_return(const idiom_source *source, const op *jump, const op *first);

/* Is there a pushed word on top of the stack at such a jump, other than a constant that is no
 * address in the function? */
bool idiom_may_push_return(const idiom_source *source, const op *jump, const op *first);

/* These make an OP_MOVE_STACK and an OP_CONSTANT of an op that is one. */
bool idiom_lower_stack_move(const idiom_source *source, op *op);
void idiom_lower_constant(const idiom_source *source, op *op);

#endif
