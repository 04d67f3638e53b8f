#include "tools/snapshot/query/piles.h"

#include "tools/snapshot/query/siblings.h"

#include <string.h>

enum {
    LONGEST_LINK = 8, /* in levels, between two members of a deep pile */
    /* A chain does not start at an object that has less than one part in so many of it, such as the
     * prototype of its class. */
    LEAST_START = 64,
    DEEPEST_OUTSIDER = 8,
    OUTSIDER_SHARE = 16, /* one part in so many of its pile */
    OUTSIDER_TIMES = 8   /* the mean size of a member */
};

static uint32_t class_at(const snapshot *snapshot, uint32_t preorder)
{
    return class_of(&snapshot->classes, tree_node(&snapshot->tree, preorder));
}

/* For the time in which `member_at` still has members' numbers. */
static const pile *pile_of_member(const piles *piles, uint32_t preorder)
{
    uint32_t member = piles->member_at.low[preorder];
    return member ? &piles->list.items[piles->members.items[member - 1].pile] : NULL;
}

/* All of the runtime's hidden objects are of one class, so their names have to tell. */
static bool may_link(const snapshot *snapshot, uint32_t preorder, uint32_t other)
{
    uint32_t node = tree_node(&snapshot->tree, preorder);
    return node_kind_of(&snapshot->graph, node) != NODE_HIDDEN ||
           nodes_share_name(&snapshot->graph, node, tree_node(&snapshot->tree, other));
}

/* The member of a deep pile that `preorder` lies under, plus one; or 0. What lies inside a wide
 * pile's members belongs to them. */
static uint32_t member_above(const piles *piles, uint32_t preorder)
{
    const tree *tree = &piles->snapshot->tree;
    uint32_t class_id = class_at(piles->snapshot, preorder);
    uint32_t above = preorder;
    for (int level = 0; level < LONGEST_LINK && (above = tree_above(tree, above)); level++) {
        const pile *pile = pile_of_member(piles, above);
        if (pile && pile->is_wide)
            break;
        if (pile && pile->class_id == class_id && may_link(piles->snapshot, preorder, above))
            return piles->member_at.low[above];
    }
    return 0;
}

static bool add_member(piles *piles, uint32_t number, uint32_t depth, uint32_t preorder)
{
    uint64_t size = tree_retained(&piles->snapshot->tree, preorder);
    pile *pile = &piles->list.items[number];
    pile->count++;
    pile->retained_size += depth == 1 ? size : 0;
    pile->depth = depth > pile->depth ? depth : pile->depth;
    piles->member_at.low[preorder] = (uint32_t)piles->members.count + 1;
    return VECTOR_PUSH(&piles->members, (pile_member){number, depth, size});
}

/* `member` is the number of the record that the pile's members share, plus one. */
static void add_wide_member(piles *piles, uint32_t member, uint32_t preorder)
{
    uint64_t size = tree_retained(&piles->snapshot->tree, preorder);
    pile *pile = &piles->list.items[piles->members.items[member - 1].pile];
    pile->count++;
    pile->retained_size += size;
    pile->spread += (double)size * (double)size;
    piles->member_at.low[preorder] = member;
}

/* A group's mark is the number of its pile, or for a wide pile of the shared record, plus one. */
static bool add_outermost(piles *piles, sibling_group *group, uint32_t preorder)
{
    bool is_wide = group->count >= FEWEST_IN_PILE;
    if (!group->mark) {
        pile started = {class_at(piles->snapshot, preorder), group->parent, .is_wide = is_wide,
                        .depth = 1};
        pile_member shared = {.pile = (uint32_t)piles->list.count};
        if (!VECTOR_PUSH(&piles->list, started) ||
            (is_wide && !VECTOR_PUSH(&piles->members, shared)))
            return false;
        group->mark = (uint32_t)(is_wide ? piles->members.count : piles->list.count);
    }
    if (!is_wide)
        return add_member(piles, group->mark - 1, 1, preorder);
    add_wide_member(piles, group->mark, preorder);
    return true;
}

/* Starts a pile for each class of children that is large enough, and that continues no chain. */
static bool start_piles(piles *piles, siblings *children, uint32_t preorder, uint64_t least)
{
    const snapshot *snapshot = piles->snapshot;
    FOR_EACH_CHILD (child, &snapshot->tree, preorder)
        if (!bits_have(piles->outsiders, child))
            siblings_add(children, preorder, child);
    FOR_EACH_CHILD (child, &snapshot->tree, preorder) {
        if (bits_have(piles->outsiders, child))
            continue;
        sibling_group *group = siblings_of(children, child);
        bool is_wide = group->count >= FEWEST_IN_PILE;
        bool is_slight = tree_retained(&snapshot->tree, child) < group->retained_size / LEAST_START;
        if (group->retained_size < least || (!is_wide && (is_slight || member_above(piles, child))))
            continue;
        if (!add_outermost(piles, group, child))
            return false;
    }
    return true;
}

static void measure_spread(piles *piles)
{
    for (size_t at = 0; at < piles->members.count; at++) {
        double size = (double)piles->members.items[at].own_size;
        piles->list.items[piles->members.items[at].pile].spread += size * size;
    }
    for (size_t at = 0; at < piles->list.count; at++) {
        pile *pile = &piles->list.items[at];
        double size = (double)pile->retained_size;
        pile->spread = pile->spread > 0 ? size * size / pile->spread : 0;
    }
}

static bool gather(piles *piles, uint64_t least)
{
    const tree *tree = &piles->snapshot->tree;
    siblings children;
    piles->list.count = piles->members.count = 0;
    wide_release(&piles->member_at, tree->count);
    bool has_memory = siblings_create(&children, piles->snapshot) &&
                      wide_create(&piles->member_at, tree->count, false);
    for (uint32_t preorder = 0; preorder < tree->reached && has_memory; preorder++) {
        bool is_settled = piles->member_at.low[preorder] || bits_have(piles->outsiders, preorder);
        uint32_t above = is_settled ? 0 : member_above(piles, preorder);
        if (above) {
            pile_member *outer = &piles->members.items[above - 1];
            outer->own_size -= tree_retained(tree, preorder);
            has_memory = add_member(piles, outer->pile, outer->depth + 1, preorder);
        }
        if (has_memory && tree_retained(tree, preorder) >= least)
            has_memory = start_piles(piles, &children, preorder, least);
    }
    siblings_release(&children);
    return has_memory;
}

/* Where one class serves for everything, as Lua's tables do, a chain's owner and its other fields
 * look like links. They show by being near the start, and far larger than the rest. */
static bool find_outsiders(piles *piles)
{
    const tree *tree = &piles->snapshot->tree;
    bool has_any = false;
    for (uint32_t preorder = 1; preorder < tree->reached; preorder++) {
        const pile *pile = pile_of_member(piles, preorder);
        if (!pile || pile->is_wide)
            continue;
        const pile_member *member = &piles->members.items[piles->member_at.low[preorder] - 1];
        if (member->depth > DEEPEST_OUTSIDER ||
            member->own_size <= pile->retained_size / OUTSIDER_SHARE ||
            member->own_size <= pile->retained_size / pile->count * OUTSIDER_TIMES)
            continue;
        has_any = true;
        for (uint32_t above = preorder; above != pile->dominator; above = tree_above(tree, above))
            if (pile_of_member(piles, above) == pile)
                bits_add(piles->outsiders, above);
    }
    return has_any;
}

/* The members' records are as large as the rest of the search, which needs only their piles. */
static void drop_members(piles *piles)
{
    for (uint32_t preorder = 0; preorder < piles->snapshot->tree.count; preorder++)
        if (piles->member_at.low[preorder])
            piles->member_at.low[preorder] =
                piles->members.items[piles->member_at.low[preorder] - 1].pile + 1;
    free(piles->members.items);
    memset(&piles->members, 0, sizeof piles->members);
}

bool piles_find(piles *piles, const snapshot *snapshot, uint64_t least)
{
    *piles = (struct piles){.snapshot = snapshot};
    bool has_memory = COLUMN_CREATE(piles->outsiders, bits_rows(snapshot->tree.count)) &&
                      VECTOR_RESERVE(&piles->list, 1) && VECTOR_RESERVE(&piles->members, 1) &&
                      gather(piles, least) && (!find_outsiders(piles) || gather(piles, least));
    if (!has_memory)
        return false;
    measure_spread(piles);
    drop_members(piles);
    return wide_pack(&piles->member_at, snapshot->tree.count) &&
           COLUMN_CREATE(piles->mixed, bits_rows(snapshot->tree.count));
}

bool piles_add_mixed(piles *piles, const uint32_t *preorders, size_t count)
{
    const snapshot *snapshot = piles->snapshot;
    pile mixed = {class_at(snapshot, *preorders),
                  tree_above(&snapshot->tree, *preorders),
                  .is_wide = true,
                  .is_mixed = true,
                  .count = (uint32_t)count,
                  .depth = 1};
    for (size_t at = 0; at < count; at++) {
        mixed.retained_size += tree_retained(&snapshot->tree, preorders[at]);
        bits_add(piles->mixed, preorders[at]);
    }
    return VECTOR_PUSH(&piles->list, mixed);
}

void piles_release(piles *piles)
{
    free(piles->list.items);
    free(piles->members.items);
    COLUMN_RELEASE(piles->mixed, bits_rows(piles->snapshot->tree.count));
    COLUMN_RELEASE(piles->outsiders, bits_rows(piles->snapshot->tree.count));
    wide_release(&piles->member_at, piles->snapshot->tree.count);
}
