/* The code that V8 has compiled, by address. A closure's own pointer to its code will not do, since
 * it changes while older code still runs. But a header comes before the instructions. */
#ifndef JITLAMP_TOOLS_LANGUAGES_V8_CODE_H
#define JITLAMP_TOOLS_LANGUAGES_V8_CODE_H

#include "tools/languages/v8/objects.h"

typedef enum v8_code_kind {
    V8_CODE_NONE,
    V8_CODE_STUB,
    V8_CODE_REGEXP,
    V8_CODE_BASELINE,
    V8_CODE_MAGLEV,
    V8_CODE_TURBOFAN
} v8_code_kind;

typedef struct v8_code {
    v8_code_kind kind;
    uint64_t object;
    uint64_t start;
    uint32_t size;
    /* Baseline code has its bytecode here, and optimised code its deoptimisation data. */
    uint64_t data;
    uint64_t positions; /* the word that points to its table */
} v8_code;

/* An instruction in compiled code. */
typedef struct v8_site {
    const v8_code *code;
    uint64_t pc;
    bool is_return_address;
    bool is_deoptimising; /* it is the deoptimiser that will return there */
} v8_site;

static inline bool v8_is_javascript(const v8_code *code)
{
    return code->kind >= V8_CODE_BASELINE;
}

static inline bool v8_is_optimised(const v8_code *code)
{
    return code->kind >= V8_CODE_MAGLEV;
}

/* Whether an address is in executable memory that no file backs. */
bool v8_may_be_code(const process *process, uint64_t address);

/* All zeros if none holds the address. */
v8_code v8_code_at(const v8_heap *heap, uint64_t address);

/* The word of a constant in the deoptimisation data of optimised code, or 0. */
uint64_t v8_code_literal(const v8_heap *heap, const v8_code *code, int32_t index);

/* The `shared` that such a word points to, or 0. */
uint64_t v8_shared_in(const v8_heap *heap, uint64_t word);

/* The function that optimised code was made from. 0 if the code keeps no record of that. */
uint64_t v8_code_function(const v8_heap *heap, const v8_code *code);

#endif
