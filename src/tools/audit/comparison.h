/* Whether two runs of bytes are the same, with references that lead to the same things.
 *
 * A reference to a part must lead to its partner, which is compared in its own turn. A reference to
 * a piece of nameless data leads to a comparison of the pieces, once for each pair. A pair that is
 * still being compared counts as the same, so that data may point to itself. */
#ifndef JITLAMP_TOOLS_AUDIT_COMPARISON_H
#define JITLAMP_TOOLS_AUDIT_COMPARISON_H

#include "tools/audit/image.h"

typedef struct mismatch {
    uint64_t offset; /* of the first byte or reference that differs */
    /* The reference there leads, in the end, to nameless data that differs at these addresses. */
    bool is_in_data;
    uint64_t data[2];
    uint64_t data_offset; /* from the start of that piece */
    bool is_past_number;  /* on the way is a field that has one value, which may be no address */
} mismatch;

/* Fill in `images`, whose parts have their partners, and leave the rest zero. */
typedef struct comparison {
    const image *images;
    VECTOR(struct piece_pair) pairs;
    size_t pairs_compared;
    map pair_numbers;
    map reached[2]; /* the addresses of pieces */
    bool is_out_of_memory;
} comparison;

/* Compares a part of the first image with its partner, from an offset on. True if they differ. */
bool comparison_find(comparison *comparison, const part *first, uint64_t from, mismatch *mismatch);

/* Whether two references that lie in no part lead to the same thing. */
bool comparison_has_same_target(comparison *comparison, const reference *const both[2]);

/* The next piece that no comparison has led to, as a part; or one whose size is 0. `next` is 0 at
 * first. */
part comparison_next_unreached(const comparison *comparison, int side, size_t *next);

void comparison_release(comparison *comparison);

#endif
