/* Optimised code must be able to go back to the interpreter at any call that may run JavaScript. So
 * each such call is a deoptimisation point, with a translation that lists the interpreted frames
 * which it stands for. Error.stack is made from those. Nothing here allocates. */
#ifndef JITLAMP_TOOLS_LANGUAGES_V8_TRANSLATIONS_H
#define JITLAMP_TOOLS_LANGUAGES_V8_TRANSLATIONS_H

#include "tools/languages/v8/code.h"

enum {
    V8_MOST_CALLS = 64
};

typedef struct v8_translated_frame {
    uint64_t shared;
    v8_object closure; /* all zeros unless it is a constant */
    int32_t bytecode_offset;
} v8_translated_frame;

typedef struct v8_translation {
    v8_translated_frame frames[V8_MOST_CALLS]; /* outermost first */
    size_t count;
} v8_translation;

/* Each gives the index of a deoptimisation point, or -1. The second is for Maglev's code. */
int64_t v8_point_at(const v8_heap *heap, const v8_site *site);
int64_t v8_point_near(const v8_heap *heap, const v8_site *site);

/* False if there is no such point, or its translation is damaged. */
bool v8_translate(const v8_heap *heap, const v8_code *code, int64_t point,
                  v8_translation *translation);

#endif
