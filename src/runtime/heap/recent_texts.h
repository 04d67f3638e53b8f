/* The contents of the last few strings, so that a million copies of one text are written once, or
 * nearly. Its memory is fixed: keeping every text would double a heap that is mostly strings. */
#ifndef JITLAMP_HEAP_RECENT_TEXTS_H
#define JITLAMP_HEAP_RECENT_TEXTS_H

#include "runtime/heap/text.h"

enum {
    RECENT_TEXTS = 2048,
    RECENT_BYTES = 128 << 10
};

typedef struct recent_text {
    uint64_t start; /* counted through all laps of the ring */
    uint32_t number;
    uint16_t length; /* one past the limit for any text that is cut */
    uint16_t check;  /* more bits of the hash, so that few other texts are read to compare them */
} recent_text;

/* All zeros has seen nothing. */
typedef struct recent_texts {
    uint32_t count; /* of the numbers given out */
    uint64_t end;
    recent_text by_hash[RECENT_TEXTS];
    char ring[RECENT_BYTES + JITLAMP_HEAP_MAX_TEXT_BYTES]; /* a text never wraps */
} recent_texts;

/* The number of an equal text, or else the next number. The text must not be empty. */
uint32_t recent_texts_number(recent_texts *texts, const char *bytes, size_t length)
    INTERNAL(recent_texts_number);

#endif
