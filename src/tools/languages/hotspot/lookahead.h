/* Running x86-64 code forward, on paper, to the next point at which its frame is known.
 *
 * HotSpot describes a frame only at calls, but a thread may stop in a prologue, an epilogue or an
 * adapter. Unlike return_path.h, this has the thread's real registers, which it needs to follow
 * code that aligns the stack or keeps its return address in a register; and it need not reach a
 * return. */
#ifndef JITLAMP_TOOLS_LANGUAGES_HOTSPOT_LOOKAHEAD_H
#define JITLAMP_TOOLS_LANGUAGES_HOTSPOT_LOOKAHEAD_H

#include "tools/process/process.h"

/* DWARF's numbers for the registers that HotSpot gives a role. */
enum {
    METHOD_REGISTER = 3, /* while the interpreter makes a frame */
    FRAME_POINTER = JITLAMP_X86_64_RBP,
    STACK_POINTER = JITLAMP_X86_64_RSP,
    /* In the interpreter it points to the bytecode. During a call, it has the caller's stack
     * pointer. */
    BYTECODE_REGISTER = 13,
    THREAD_REGISTER = 15
};

enum {
    MOST_WRITES = 96,
    MOST_BRANCHES = 128
};

typedef enum lookahead_event {
    EVENT_NONE,
    EVENT_CALL,   /* has returned */
    EVENT_ENTER,  /* the frame pointer has been set to the stack pointer */
    EVENT_LEAVE,  /* the frame that it pointed to has been taken down */
    EVENT_RETURN, /* is next, as is each of these jumps */
    EVENT_JUMP,   /* to other code */
    EVENT_JUMP_INDIRECT,
    EVENT_GIVES_UP
} lookahead_event;

typedef struct written_word {
    uint64_t address;
    uint64_t value;
    bool is_known;
} written_word;

/* Begin with the first four set. */
typedef struct lookahead {
    process *process;
    address_range code;
    unsigned budget; /* of instructions */
    registers registers;
    uint64_t target;       /* of a jump through a register; otherwise 0 */
    uint64_t exception_pc; /* what it last popped into rdx, where a handler expects that; or 0 */
    size_t write_count;
    size_t branch_count;
    written_word writes[MOST_WRITES];
    uint64_t branches[MOST_BRANCHES]; /* that it has passed without taking them */
} lookahead;

/* Runs to the next event. It can go on after one that comes before EVENT_RETURN. */
lookahead_event lookahead_run(lookahead *lookahead);

/* A word of the stack as it would be by now; 0 if that is unknown. */
uint64_t lookahead_read(const lookahead *lookahead, uint64_t address);

/* The event that the instruction at `*pc` is, where any plain jump is an EVENT_JUMP. It moves `*pc`
 * past it. */
lookahead_event lookahead_classify(process *process, uint64_t *pc);

#endif
