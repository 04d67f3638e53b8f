/* The Semi-NCA algorithm, with two changes.
 *
 * It stores only the edges that lead to a lower number. Any other edge comes from an ancestor in
 * the search, and its part in the semidominator is known at once.
 *
 * Its last step climbs the tree from each node's parent, which is quadratic on a linked list whose
 * items are also in an array. Skew-binary jump pointers make each climb logarithmic.
 *
 * Memory is what limits the size of a heap, so each column serves again when its job is done. */
#include "tools/snapshot/dominators.h"

enum {
    ROOT = 1,
    FEW_EDGES = 8,
    BATCH = 64,
    HOPS_FETCHED = 5 /* of a path that is about to be compressed */
};

/* Edges to nodes that already have numbers. The search does not wait for those numbers: it sets
 * the edges aside, and they are counted together. */
typedef struct other_edges {
    size_t count;
    uint32_t sources[BATCH]; /* numbers */
    uint32_t targets[BATCH]; /* nodes */
} other_edges;

static void count_back_edges(dominators *found, other_edges *edges)
{
    for (size_t at = 0; at < edges->count; at++)
        prefetch(&found->labels[found->numbers[edges->targets[at]]], 0);
    for (size_t at = 0; at < edges->count; at++) {
        uint32_t target = found->numbers[edges->targets[at]];
        found->labels[target] += target < edges->sources[at];
    }
    edges->count = 0;
}

static inline void set_aside(dominators *found, other_edges *edges, uint32_t number,
                             uint32_t target)
{
    prefetch(&found->numbers[target], 0);
    edges->sources[edges->count] = number;
    edges->targets[edges->count++] = target;
    if (edges->count == BATCH)
        count_back_edges(found, edges);
}

/* On its way back up a deep path, the search resumes the numbers just below `number`, whose rows
 * have long left the cache. */
static inline void prefetch_resumptions(const dominators *found, const graph *graph,
                                        uint32_t number)
{
    if (number <= 2 * LOOK_AHEAD)
        return;
    uint32_t later = number - 2 * LOOK_AHEAD,
             soon = graph->targets[found->semi[number - LOOK_AHEAD]];
    prefetch(&graph->first_edge[found->links[later]], 0);
    prefetch(&graph->targets[found->semi[later]], 0);
    prefetch(&graph->edge_traits[found->semi[later]], 0);
    prefetch(&graph->first_edge[soon], 0);
}

/* Numbers all that `node` reaches. Until the search is over, `links` has each number's node, `semi`
 * its next edge, and `labels` how many edges lead back to it. */
static void search_from(dominators *found, const graph *graph, const rules *rules, uint32_t node)
{
    uint32_t *numbers = found->numbers, *parents = found->parents;
    other_edges others;
    others.count = 0;
    uint32_t last = found->reached, start = ++last, number = start;
    uint32_t edge = graph->first_edge[node], end = graph->first_edge[node + 1];
    numbers[node] = number;
    bits_add(found->numbered, node);
    parents[number] = ROOT;
    for (;;) {
        if (edge == end) {
            if (number == start)
                break;
            number = parents[number];
            prefetch_resumptions(found, graph, number);
            node = found->links[number];
            edge = found->semi[number];
            end = graph->first_edge[node + 1];
            continue;
        }
        uint32_t target = graph->targets[edge];
        if (!rules_retain(rules, graph, node, edge++))
            continue;
        if (bits_have(found->numbered, target)) {
            set_aside(found, &others, number, target);
            bits_add(found->has_other_edges, node);
            continue;
        }
        found->links[number] = node;
        found->semi[number] = edge;
        parents[++last] = number;
        numbers[target] = number = last;
        bits_add(found->numbered, node = target);
        edge = graph->first_edge[node];
        end = graph->first_edge[node + 1];
        prefetch(&graph->edge_traits[edge], 0);
        for (uint32_t ahead = edge; ahead < end && ahead - edge < FEW_EDGES; ahead++)
            __builtin_prefetch(&graph->first_edge[graph->targets[ahead]]);
    }
    count_back_edges(found, &others);
    found->reached = last;
}

/* So that garbage has no bearing on what live objects retain. */
static void make_page_of_reached(const dominators *found, rules *rules)
{
    for (uint32_t node = 0; node < found->count; node++)
        if (found->numbers[node] > ROOT)
            bits_add(rules->page, node);
    rules->has_page = true;
}

static bool search_from_orphans(dominators *found, const graph *graph, const rules *rules)
{
    uint64_t *retained;
    if (!COLUMN_CREATE(retained, bits_rows(found->count)))
        return false;
    for (uint32_t node = 0; node < found->count; node++) {
        if (found->numbers[node])
            continue;
        FOR_EACH_EDGE (edge, graph, node)
            if (graph->targets[edge] != node && rules_retain(rules, graph, node, edge))
                bits_add(retained, graph->targets[edge]);
    }
    for (uint32_t node = 0; node < found->count; node++)
        if (!found->numbers[node] && !bits_have(retained, node))
            search_from(found, graph, rules, node);
    COLUMN_RELEASE(retained, bits_rows(found->count));
    return true;
}

/* Leaves in `labels` where each number's sources begin. They end where the next number's begin. */
static bool gather_sources(dominators *found, const graph *graph, const rules *rules)
{
    uint32_t *numbers = found->numbers, *labels = found->labels, *semi = found->semi, total = 0;
    for (uint32_t number = ROOT; number <= found->reached; number++) {
        labels[number] = total += labels[number];
        semi[number] = found->parents[number];
    }
    found->source_count = total;
    if (!COLUMN_CREATE(found->sources, total))
        return false;
    for (uint32_t node = 0, garbage = found->reached; node < found->count; node++) {
        uint32_t number = numbers[node];
        if (!number) {
            numbers[node] = ++garbage;
            found->parents[garbage] = ROOT;
            continue;
        }
        if (!bits_have(found->has_other_edges, node))
            continue;
        FOR_EACH_EDGE (edge, graph, node) {
            if (edge + 2 * LOOK_AHEAD < graph->edge_count) {
                __builtin_prefetch(&numbers[graph->targets[edge + 2 * LOOK_AHEAD]]);
                uint32_t soon = numbers[graph->targets[edge + LOOK_AHEAD]];
                __builtin_prefetch(soon < number ? &labels[soon] : &semi[soon]);
            }
            if (!rules_retain(rules, graph, node, edge))
                continue;
            uint32_t target = numbers[graph->targets[edge]];
            if (target < number)
                found->sources[--labels[target]] = number;
            else if (number < semi[target])
                semi[target] = number;
        }
    }
    return true;
}

bool dominators_search(dominators *found, const graph *graph, rules *rules)
{
    uint32_t count = found->count = graph->node_count;
    if (!COLUMN_CREATE(found->numbers, count) || !COLUMN_CREATE(found->parents, count) ||
        !COLUMN_CREATE(found->semi, count) || !COLUMN_CREATE(found->links, count) ||
        !COLUMN_CREATE(found->labels, count) || !COLUMN_CREATE(found->numbered, bits_rows(count)) ||
        !COLUMN_CREATE(found->has_other_edges, bits_rows(count)))
        return false;
    search_from(found, graph, rules, graph->root);
    if (!rules->has_page)
        make_page_of_reached(found, rules);
    if (found->reached < count && !search_from_orphans(found, graph, rules))
        return false;
    COLUMN_RELEASE(found->links, count);
    return gather_sources(found, graph, rules);
}

/* The least semidominator on the path from `number` up to, but not including, the first number
 * that is at most `floor`. The path is then linked straight to that one. On the way up its links
 * are reversed, so that the way down needs no stack. */
static uint32_t least_above(uint32_t *links, uint32_t *labels, uint32_t number, uint32_t floor)
{
    uint32_t below = 0;
    while (links[number] > floor) {
        uint32_t above = links[number];
        prefetch(&labels[above], 0);
        links[number] = below;
        below = number;
        number = above;
    }
    uint32_t top = links[number], least = labels[number];
    while (below) {
        number = below;
        below = links[number];
        links[number] = top;
        labels[number] = least = labels[number] < least ? labels[number] : least;
    }
    return least;
}

/* Each hop up a path needs the one before, so the paths of the next sources are fetched in stages:
 * the nearer its turn, the further up a path is. Sources are taken in falling order. */
static inline void prefetch_paths(const dominators *found, uint32_t at)
{
    const uint32_t step = LOOK_AHEAD / 2;
    if (at < HOPS_FETCHED * step)
        return;
#pragma GCC unroll 5
    for (uint32_t hops = 0; hops < HOPS_FETCHED; hops++) {
        uint32_t number = found->sources[at - (HOPS_FETCHED - hops) * step];
        for (uint32_t hop = 0; hop < hops; hop++)
            number = found->links[number];
        prefetch(&found->links[number], 0);
        prefetch(&found->labels[number], 0);
    }
}

static void find_semidominators(dominators *found)
{
    uint32_t *links = found->links, *labels = found->labels, end = found->source_count;
    for (uint32_t number = found->reached; number > ROOT; number--) {
        uint32_t first = labels[number], least = found->semi[number];
        for (uint32_t at = end; at-- > first && least > ROOT;) {
            prefetch_paths(found, at);
            uint32_t candidate = least_above(links, labels, found->sources[at], number);
            least = candidate < least ? candidate : least;
        }
        end = first;
        labels[number] = found->semi[number] = least;
        links[number] = found->parents[number];
    }
}

/* A node's dominator is its parent's nearest dominator, or the parent itself, whose number is at
 * most the node's semidominator. */
static void climb_to_dominators(dominators *found)
{
    uint32_t *above = found->parents, *jumps = found->links, *depths = found->labels;
    jumps[ROOT] = ROOT;
    depths[ROOT] = 0;
    for (uint32_t number = ROOT + 1; number <= found->reached; number++) {
        uint32_t dominator = above[number], semi = found->semi[number];
        while (dominator > semi)
            dominator = jumps[dominator] >= semi ? jumps[dominator] : above[dominator];
        uint32_t jump = jumps[dominator];
        bool are_even = depths[dominator] - depths[jump] == depths[jump] - depths[jumps[jump]];
        above[number] = dominator;
        jumps[number] = are_even ? jumps[jump] : dominator;
        depths[number] = depths[dominator] + 1;
    }
}

bool dominators_solve(dominators *found)
{
    if (!COLUMN_CREATE(found->links, found->count))
        return false;
    find_semidominators(found);
    COLUMN_RELEASE(found->sources, found->source_count);
    climb_to_dominators(found);
    return true;
}

void dominators_release(dominators *found)
{
    COLUMN_RELEASE(found->numbers, found->count);
    COLUMN_RELEASE(found->numbered, bits_rows(found->count));
    COLUMN_RELEASE(found->has_other_edges, bits_rows(found->count));
    COLUMN_RELEASE(found->parents, found->count);
    COLUMN_RELEASE(found->semi, found->count);
    COLUMN_RELEASE(found->links, found->count);
    COLUMN_RELEASE(found->labels, found->count);
    COLUMN_RELEASE(found->sources, found->source_count);
}
