/* A recursive function is on a stack many times, and must get that stack's time once. So one walk
 * of the tree counts how often each spot is open, and only the outermost call adds to its total. */
#include "tools/profile/hot_spots.h"

typedef struct node_sums {
    profile_weight total;
    uint32_t owner;       /* the nearest node that is counted, from this one outwards, or 0 */
    uint32_t first_child; /* these two are 0 for none */
    uint32_t next_sibling;
} node_sums;

typedef struct tally {
    const call_tree *tree;
    counted_frames counted;
    hot_spots *spots;
    uint32_t *spot_of_frame;
    uint32_t *open_calls; /* for each spot */
    node_sums *nodes;
    uint32_t depth; /* of the walk */
} tally;

static bool assign_spots(tally *tally, bool is_by_line)
{
    map numbers = {0};
    bool has_memory = true;
    for (size_t at = 0; has_memory && at < tally->tree->frames.count; at++) {
        const profile_frame *frame = &tally->tree->frames.items[at];
        hot_spot spot = {.function = frame->function, .line = is_by_line ? frame->line : 0};
        uint64_t key = (uint64_t)spot.function << 32 | spot.line;
        if (!map_get(&numbers, key))
            has_memory =
                VECTOR_PUSH(tally->spots, spot) && map_put(&numbers, key, tally->spots->count);
        tally->spot_of_frame[at] = (uint32_t)map_get(&numbers, key) - 1;
    }
    map_release(&numbers);
    return has_memory;
}

static uint32_t spot_of(const tally *tally, uint32_t node)
{
    return tally->spot_of_frame[tally->tree->nodes.items[node].frame];
}

static bool is_counted(const tally *tally, uint32_t function)
{
    return tally->counted == COUNT_ALL_FRAMES ||
           profile_function_is_of_language(&tally->tree->functions.items[function]);
}

static void sum_nodes(tally *tally)
{
    const call_tree *tree = tally->tree;
    for (uint32_t at = 1; at < tree->nodes.count; at++) {
        const call_node *node = &tree->nodes.items[at];
        tally->nodes[at].owner = is_counted(tally, tree->frames.items[node->frame].function)
                                     ? at
                                     : tally->nodes[node->parent].owner;
    }
    for (size_t at = 0; at < tree->stacks.count; at++) {
        const profile_stack *stack = &tree->stacks.items[at];
        profile_weight_add(&tally->nodes[stack->node].total, stack->weight);
        uint32_t owner = tally->nodes[stack->node].owner;
        if (owner)
            profile_weight_add(&tally->spots->items[spot_of(tally, owner)].own, stack->weight);
    }
    for (size_t node = tree->nodes.count; node-- > 1;) {
        node_sums *parent = &tally->nodes[tree->nodes.items[node].parent];
        profile_weight_add(&parent->total, tally->nodes[node].total);
        tally->nodes[node].next_sibling = parent->first_child;
        parent->first_child = (uint32_t)node;
    }
}

static void enter(tally *tally, uint32_t node)
{
    const call_tree *tree = tally->tree;
    uint32_t number = spot_of(tally, node);
    hot_spot *spot = &tally->spots->items[number];
    tally->depth++;
    spot->depth = spot->kinds && spot->depth < tally->depth ? spot->depth : tally->depth;
    spot->kinds |= 1U << tree->frames.items[tree->nodes.items[node].frame].kind;
    if (!tally->open_calls[number]++)
        profile_weight_add(&spot->total, tally->nodes[node].total);
}

/* Closes a node and the ancestors that end with it. Returns the next node, or 0 after the last. */
static uint32_t leave(tally *tally, uint32_t node)
{
    for (; node; node = tally->tree->nodes.items[node].parent) {
        tally->open_calls[spot_of(tally, node)]--;
        tally->depth--;
        if (tally->nodes[node].next_sibling)
            return tally->nodes[node].next_sibling;
    }
    return 0;
}

static void sum_spots(tally *tally, bool is_by_line)
{
    sum_nodes(tally);
    for (uint32_t node = tally->nodes[0].first_child; node;) {
        enter(tally, node);
        node = tally->nodes[node].first_child ? tally->nodes[node].first_child : leave(tally, node);
    }
    hot_spots *spots = tally->spots;
    size_t kept = 0;
    for (size_t at = 0; at < spots->count; at++)
        if (spots->items[at].kinds && (spots->items[at].line || !is_by_line) &&
            is_counted(tally, spots->items[at].function))
            spots->items[kept++] = spots->items[at];
    spots->count = kept;
    hot_spots_sort(spots, false);
}

static bool find(hot_spots *spots, const call_tree *tree, counted_frames counted, bool is_by_line)
{
    if (!tree->stacks.count)
        return true;
    tally tally = {tree,
                   counted,
                   spots,
                   calloc(tree->frames.count, sizeof *tally.spot_of_frame),
                   calloc(tree->frames.count, sizeof *tally.open_calls),
                   calloc(tree->nodes.count, sizeof *tally.nodes),
                   0};
    bool has_memory =
        tally.spot_of_frame && tally.open_calls && tally.nodes && assign_spots(&tally, is_by_line);
    if (has_memory)
        sum_spots(&tally, is_by_line);
    free(tally.spot_of_frame);
    free(tally.open_calls);
    free(tally.nodes);
    return has_memory;
}

bool hot_spots_of_functions(hot_spots *spots, const call_tree *tree, counted_frames counted)
{
    return find(spots, tree, counted, false);
}

bool hot_spots_of_lines(hot_spots *spots, const call_tree *tree, counted_frames counted)
{
    return find(spots, tree, counted, true);
}

static int compare_spots(const void *left, const void *right, void *is_by_total)
{
    const hot_spot *one = left, *other = right;
    const uint64_t keys[][2] = {
        {other->total.nanoseconds, one->total.nanoseconds},
        {one->kinds == 1U << FRAME_UNKNOWN, other->kinds == 1U << FRAME_UNKNOWN},
        {other->own.nanoseconds, one->own.nanoseconds},
        {other->total.nanoseconds, one->total.nanoseconds},
        {other->depth, one->depth},
        {one->function, other->function},
        {one->line, other->line},
    };
    for (size_t at = *(bool *)is_by_total ? 0 : 2; at < sizeof keys / sizeof *keys; at++)
        if (keys[at][0] != keys[at][1])
            return keys[at][0] < keys[at][1] ? -1 : 1;
    return 0;
}

void hot_spots_sort(hot_spots *spots, bool is_by_total)
{
    if (spots->count)
        qsort_r(spots->items, spots->count, sizeof *spots->items, compare_spots, &is_by_total);
}
