#include "tools/snapshot/query/piles.h"

#include "tools/snapshot/query/siblings.h"

enum {
    LONGEST_LINK = 8 /* in levels, between two members of a deep pile */
};

static uint32_t class_at(const snapshot *snapshot, uint32_t place)
{
    return snapshot->classes.of_nodes[snapshot->tree.nodes[place]];
}

/* The member of a deep pile that `place` lies under, plus one; or 0. What lies inside a wide pile's
 * members belongs to them. */
static uint32_t member_above(const piles *piles, uint32_t place)
{
    const tree *tree = &piles->snapshot->tree;
    uint32_t class_id = class_at(piles->snapshot, place);
    for (int level = 0; level < LONGEST_LINK && (place = tree->above[place]); level++) {
        const pile *pile = pile_at(piles, place);
        if (pile && pile->is_wide)
            break;
        if (pile && pile->class_id == class_id)
            return piles->member_at[place];
    }
    return 0;
}

static bool add_member(piles *piles, uint32_t number, uint32_t depth, uint32_t place)
{
    uint64_t size = tree_retained(&piles->snapshot->tree, place);
    pile *pile = &piles->list.items[number];
    pile->count++;
    pile->depth = depth > pile->depth ? depth : pile->depth;
    piles->member_at[place] = (uint32_t)piles->members.count + 1;
    return VECTOR_PUSH(&piles->members, (pile_member){number, depth, size});
}

/* Starts a pile for each class of children that is large enough, and that continues no chain. */
static bool start_piles(piles *piles, siblings *children, uint32_t place, uint64_t least)
{
    const snapshot *snapshot = piles->snapshot;
    FOR_EACH_CHILD (child, &snapshot->tree, place)
        siblings_add(children, place, child);
    FOR_EACH_CHILD (child, &snapshot->tree, place) {
        sibling_group *group = siblings_of(children, child);
        bool is_wide = group->count >= FEWEST_IN_PILE;
        if (group->retained_size < least || (!is_wide && member_above(piles, child)))
            continue;
        if (!group->mark) {
            if (!VECTOR_PUSH(&piles->list,
                             (pile){class_at(snapshot, child), place, .is_wide = is_wide,
                                    .retained_size = group->retained_size}))
                return false;
            group->mark = (uint32_t)piles->list.count;
        }
        if (!add_member(piles, group->mark - 1, 1, child))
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

bool piles_find(piles *piles, const snapshot *snapshot, uint64_t least)
{
    const tree *tree = &snapshot->tree;
    *piles = (struct piles){.snapshot = snapshot};
    siblings children;
    bool has_memory = siblings_create(&children, snapshot) &&
                      COLUMN_CREATE(piles->member_at, tree->count) &&
                      VECTOR_RESERVE(&piles->list, 1) && VECTOR_RESERVE(&piles->members, 1);
    for (uint32_t place = 0; place < tree->reached && has_memory; place++) {
        uint32_t above = piles->member_at[place] ? 0 : member_above(piles, place);
        if (above) {
            pile_member *outer = &piles->members.items[above - 1];
            outer->own_size -= tree_retained(tree, place);
            has_memory = add_member(piles, outer->pile, outer->depth + 1, place);
        }
        if (has_memory && tree_retained(tree, place) >= least)
            has_memory = start_piles(piles, &children, place, least);
    }
    siblings_release(&children);
    if (has_memory)
        measure_spread(piles);
    return has_memory;
}

void piles_release(piles *piles)
{
    free(piles->list.items);
    free(piles->members.items);
    COLUMN_RELEASE(piles->member_at, piles->snapshot->tree.count);
}
