/* Whether two references, one in each image, lead to the same thing. */
#ifndef JITLAMP_TOOLS_AUDIT_TARGETS_H
#define JITLAMP_TOOLS_AUDIT_TARGETS_H

#include "tools/audit/image.h"

typedef enum target_verdict {
    TARGETS_DIFFER,
    TARGETS_SAME,
    TARGETS_ARE_PIECES /* the same, if these bytes are */
} target_verdict;

typedef struct target_pieces {
    uint64_t addresses[2];
    uint64_t size;
} target_pieces;

/* The images' parts have their partners. `is_rust` is said of the code that holds the references.
 */
target_verdict targets_compare(const image images[2], const reference *const both[2], bool is_rust,
                               target_pieces *pieces);

/* For two references that lead to different things: whether a mere move would explain that. They
 * may be one number that only looks like an address, an address just outside one array, or the
 * bound of one section. */
bool targets_may_have_moved(const image images[2], const reference *const both[2]);

/* Whether a guess may be a number that only looks like an address. True for NULL. */
bool target_is_plain_number(const image *image, const reference *reference);

#endif
