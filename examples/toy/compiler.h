/* Source text to machine code. */
#ifndef TOY_COMPILER_H
#define TOY_COMPILER_H

#include "program.h"

/* Adds a file's functions to the program. `source` must last as long as the program does. */
void compile_source(program *program, const source *source);

#endif
