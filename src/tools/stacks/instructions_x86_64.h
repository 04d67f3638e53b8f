/* What x86-64 code in a process would do, given its registers. */
#ifndef JITLAMP_TOOLS_STACKS_INSTRUCTIONS_X86_64_H
#define JITLAMP_TOOLS_STACKS_INSTRUCTIONS_X86_64_H

#include "tools/process/modules.h"

enum {
    LONGEST_INSTRUCTION = 15,
    MOST_ACCESSES = 4
};

typedef struct memory_access {
    uint64_t address;
    uint32_t size;
    bool is_write;
} memory_access;

/* All zeros if the instruction cannot be read. */
typedef struct instruction_effects {
    memory_access accesses[MOST_ACCESSES];
    size_t count;
    bool is_division;
    bool is_floating_point; /* of the x87, or with a vector register */
    bool is_indirect_branch;
    bool is_repeated; /* by a rep prefix */
} instruction_effects;

/* Of the instruction at the registers' pc. */
instruction_effects x86_64_effects(modules *modules, const registers *registers,
                                   uint64_t thread_pointer);

/* What a function of one argument returns, if it only moves and adds words, and calls others that
 * do. False for any other, such as one with a branch. */
bool x86_64_evaluate_getter(modules *modules, uint64_t function, uint64_t argument,
                            uint64_t *result);

#endif
