/* Objects of one class that have gathered in one part of the dominator tree. A wide pile is many
 * children of one node, as in an array or a table. A deep one is a chain or a tree, in which each
 * member lies a few levels under another. Last come mixed piles: what is left in a collection, of
 * any classes. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_PILES_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_PILES_H

#include "tools/snapshot/snapshot.h"

enum {
    FEWEST_IN_PILE = 8
};

typedef struct pile {
    uint32_t class_id;
    uint32_t dominator; /* the preorder index of the node above its outermost members */
    uint32_t count;
    bool is_wide;
    bool is_mixed;  /* it is wide too, and its class is only its first member's */
    uint32_t depth; /* the most members that lie under one another */
    uint64_t retained_size;
    /* The number of equal members that would share its size as evenly. It is near 1 if one member
     * holds nearly all, and then the cause lies inside that member. */
    double spread;
} pile;

/* The members of a wide pile hold no others, so they share one record, which has no size. */
typedef struct pile_member {
    uint32_t pile;
    uint32_t depth;
    uint64_t own_size; /* what it retains, less what other members under it do */
} pile_member;

typedef struct piles {
    const snapshot *snapshot;
    VECTOR(pile) list;
    VECTOR(pile_member) members; /* only during the search */
    /* By preorder index: 0, or one more than the number of its member, and afterwards of its pile.
     */
    wide_column member_at;
    uint64_t *mixed;     /* a set, by preorder index: the members of mixed piles */
    uint64_t *outsiders; /* a set, by preorder index: nodes that have a deep pile's class, but are
                            no members */
} piles;

/* Finds those that retain at least `least` bytes. False when memory has run out. Call piles_release
 * in any case. */
bool piles_find(piles *piles, const snapshot *snapshot, uint64_t least);
void piles_release(piles *piles);

/* Makes a mixed pile, the last of the list, of some children of one node. The list may move. */
bool piles_add_mixed(piles *piles, const uint32_t *preorders, size_t count);

static inline bool pile_has(const piles *piles, const pile *pile, uint32_t preorder)
{
    if (pile->is_mixed)
        return bits_have(piles->mixed, preorder) &&
               tree_above(&piles->snapshot->tree, preorder) == pile->dominator;
    return narrow_get(&piles->member_at, preorder) == pile - piles->list.items + 1;
}

#endif
