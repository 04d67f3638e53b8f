/* What a user may have meant by a word that is mistyped. */
#ifndef JITLAMP_CLI_SPELLING_H
#define JITLAMP_CLI_SPELLING_H

#include <stddef.h>

enum {
    MOST_SLIPS = 2
};

/* The edit distance, with case ignored, and with a swap of two neighbours as one edit. It is exact
 * only up to MOST_SLIPS. */
size_t slips_between(const char *one, const char *other);

/* The nearest of the words that were offered. Set `typed`, and leave the rest zero. */
typedef struct suggestion {
    const char *typed;
    size_t rank;
    char text[160]; /* as in "--top or --stop"; empty if none is near */
} suggestion;

/* Offers one word. If it is suggested, `prefix` goes before it. */
void suggestion_offer(suggestion *suggestion, const char *prefix, const char *word);

#endif
