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
    buffer vacated;             /* sections whose functions move, while their objects stay */
    const code_function *added; /* in the code map, and in no object yet; or NULL */
    bool cuts;                  /* it lands where a section is */
    bool announces;             /* a stock debugger is told of the new objects */
    bool reloads;               /* and had loaded an old one */
    bool overlaps;              /* and hears of the new ones first */
    bool splits;                /* into several, which needs `overlaps` */
    bool keeps_spares;          /* the new objects are likely to be cut */
    bool keeps_gaps;            /* code is likely to land in them, and each time force a reload */
} change;

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare */
#define FOR_EACH_VACATED(section, change)                                                          \
    for (range_node **section = BUFFER_ITEMS(&(change)->vacated, range_node *);                    \
         (uintptr_t)(section) < (uintptr_t)(change)->vacated.data + (change)->vacated.size;        \
         (section)++)
/* NOLINTEND(bugprone-macro-parentheses) */

void change_replace(change *change, jit_object *object) INTERNAL(change_replace);
void change_vacate(change *change, range_node *section) INTERNAL(change_vacate);
jitlamp_status change_prepare(change *change) INTERNAL(change_prepare);
void change_discard(change *change) INTERNAL(change_discard);

/* No section bridges such a gap, since it may hold some other JIT's mapping. */
static inline bool gap_has_whole_page(uint64_t start, uint64_t end)
{
    const uint64_t page_bytes = 4096;
    return end - start >= -start % page_bytes + page_bytes;
}

/* Can an object of this one function be written? */
jitlamp_status rewrite_try(const code_function *function) INTERNAL(rewrite_try);

/* An object of a function that is in no map, for a debugger alone. NULL if that fails. */
jit_object *rewrite_unlisted(const code_function *function) INTERNAL(rewrite_unlisted);

/* Frees the buffers that are kept between changes. */
void rewrite_release(void) INTERNAL(rewrite_release);

#endif
