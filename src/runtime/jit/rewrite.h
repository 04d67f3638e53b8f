/* Prepares a change to the list: new objects for the live functions of some old ones. Nothing that
 * a debugger can see changes until it is committed, so it can fail, or be dropped, at no cost. */
#ifndef JITLAMP_JIT_REWRITE_H
#define JITLAMP_JIT_REWRITE_H

#include "runtime/jit/object.h"

/* No merge makes an object of twice as many. That bounds the host's pause, and what a debugger
 * reads again when one address is reused. */
enum {
    LARGE_OBJECT_FUNCTIONS = 4096
};

typedef struct change {
    jit_object *leaving; /* both chains go through next_in_change */
    jit_object *coming;
    const code_function *added; /* in the code map, and in no object yet; or NULL */
    bool announces;             /* a stock debugger is told of the new objects */
    bool reloads;               /* and had loaded an old one */
    bool overlaps;              /* and hears of the new ones first */
    bool keeps_spares;          /* the new objects are likely to be cut */
    bool keeps_gaps;            /* code is likely to land in them, and each time force a reload */
} change;

void change_replace(change *change, jit_object *object) INTERNAL(change_replace);
jitlamp_status change_prepare(change *change) INTERNAL(change_prepare);
void change_discard(change *change) INTERNAL(change_discard);

/* Can an object of this one function be written? */
jitlamp_status rewrite_try(const code_function *function) INTERNAL(rewrite_try);

/* Frees the buffers that are kept between changes. */
void rewrite_release(void) INTERNAL(rewrite_release);

#endif
