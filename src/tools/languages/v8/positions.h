/* From an offset in a function's bytecode or machine code to the calls that are under way there. */
#ifndef JITLAMP_TOOLS_LANGUAGES_V8_POSITIONS_H
#define JITLAMP_TOOLS_LANGUAGES_V8_POSITIONS_H

#include "tools/languages/v8/translations.h"

enum {

    V8_ENTRY_OFFSET = -1 /* the bytecode offset of a function's prologue */
};

typedef struct v8_call {
    uint64_t shared;
    uint64_t name;    /* the word of an inlined closure's own name, or 0 */
    int32_t position; /* in its script's source; -1 if it is unknown */
} v8_call;

typedef struct v8_calls {
    v8_call items[V8_MOST_CALLS]; /* innermost first; all but the last are inlined */
    size_t count;
    bool is_approximate;
    bool is_partial; /* there may be inlined calls that are not listed */
} v8_calls;

/* Each of these adds to `calls`, and does not allocate. `shared` is the function of the frame. */
void v8_calls_in_bytecode(const v8_heap *heap, uint64_t shared, uint64_t bytecode, int64_t offset,
                          v8_calls *calls);
void v8_calls_in_code(const v8_heap *heap, uint64_t shared, const v8_site *site, v8_calls *calls);

#endif
