/* What the compiler makes: machine code, and a record of each function in it. */
#ifndef TOY_PROGRAM_H
#define TOY_PROGRAM_H

#include "array.h"
#include "source.h"
#include "symbols.h"
#include "x86_64.h"

#include <jitlamp/code.h>

typedef struct function {
    const symbol *symbol;
    position at;
    size_t parameter_count;
    size_t start, length; /* in the program's code */

    /* All that the compiler keeps for a debugger's sake. Offsets count from `start`. */
    ARRAY(jitlamp_line) lines;
    ARRAY(uint32_t) returns;
} function;

/* A call waits for the link, as its function may come later or in another file. */
typedef struct call {
    const symbol *callee;
    position at;
    size_t argument_count;
    patch target;
} call;

/* Starts as all zeros. */
typedef struct program {
    symbol_table symbols;
    ARRAY(function) functions;
    ARRAY(call) calls;
    machine_code code;
    uint8_t *executable; /* the code's final place, once linked */
} program;

/* Resolves the calls and makes the code executable. Returns the function `main`. */
const function *program_link(program *program);
void program_release(program *program);

#endif
