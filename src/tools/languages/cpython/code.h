/* The function, the file and the line of one of CPython's frames. */
#ifndef JITLAMP_TOOLS_LANGUAGES_CPYTHON_CODE_H
#define JITLAMP_TOOLS_LANGUAGES_CPYTHON_CODE_H

#include "tools/languages/cpython/threads.h"
#include "tools/languages/reader.h"

/* A frame's code object, and the index of the instruction that it is at: -1 before the first. */
typedef struct code_position {
    uint64_t code;
    int64_t instruction;
} code_position;

code_position python_position_of(const python_runtime *python, process *process, uint64_t frame);

/* Has all that python_describe reads kept, since a module's code is freed once it has run. */
void python_hold_code(const python_runtime *python, process *process, uint64_t code);

/* What cannot be checked is unknown. False for the interpreter's own stub after an __init__. */
bool python_describe(python_runtime *python, process *process, code_position position,
                     language_call *call);

#endif
