/* The kept objects are closed under dominators. Each gets an edge from its dominator, a made-up one
 * if it has no real one, and the real edges among them then cannot change the tree.
 *
 * The new root's only child is synthetic, so the file has no user roots and no page. DevTools then
 * counts every edge and moves no size, which was all done in the original. */
#include "tools/snapshot/query/shrink.h"

#include "tools/snapshot/query/largest.h"
#include "tools/snapshot/query/siblings.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct shrinker {
    draft *draft;
    const snapshot *snapshot;
    uint32_t *copies; /* by preorder index: its node in the draft, or 0 */
    uint32_t *linked; /* by node of the draft: the last one that had an edge to it */
    size_t kept;
    uint64_t least_group; /* a class of dropped children gets a node of its own from this size */
    siblings dropped;
    map linked_scripts; /* those that have a node */
    bool has_memory;    /* a failure sticks */
} shrinker;

static uint32_t string_for(shrinker *shrinker, const char *string)
{
    uint32_t number = name_set_add(&shrinker->draft->strings, string, strlen(string));
    shrinker->has_memory &= number != NO_NAME;
    return number;
}

static void add_node(shrinker *shrinker, node_kind kind, const char *name, uint64_t size)
{
    draft_node node = {kind, string_for(shrinker, name), .size = (uint32_t)size};
    shrinker->has_memory &= VECTOR_PUSH(&shrinker->draft->nodes, node);
}

static void add_edge(shrinker *shrinker, uint32_t source, draft_edge edge)
{
    shrinker->draft->nodes.items[source].edge_count++;
    shrinker->has_memory &= VECTOR_PUSH(&shrinker->draft->edges, edge);
}

/* A size has 32 bits in DevTools, so it may take several nodes. */
static void add_stand_in(shrinker *shrinker, uint32_t source, const char *what, uint32_t count,
                         uint64_t size)
{
    char label[32], *name;
    snprintf(label, sizeof label, count ? "(%" PRIu32 " more)" : "(the rest of it)", count);
    if (!size || !(shrinker->has_memory &= asprintf(&name, "(more: %s)", what) >= 0))
        return;
    for (uint64_t part; size && shrinker->has_memory; size -= part) {
        part = size < UINT32_MAX ? size : UINT32_MAX;
        add_edge(shrinker, source,
                 (draft_edge){EDGE_INTERNAL, string_for(shrinker, label),
                              (uint32_t)shrinker->draft->nodes.count});
        add_node(shrinker, NODE_OBJECT, name, part);
    }
    free(name);
}

static uint64_t size_that_fits(const tree *tree, uint32_t preorder)
{
    return tree_shallow(tree, preorder) < UINT32_MAX ? tree_shallow(tree, preorder) : UINT32_MAX;
}

/* DevTools would split a class by its objects' locations, and Ruby's are where each was allocated.
 */
static const script_location *location_to_keep(const snapshot *snapshot, uint32_t node)
{
    bool would_split = snapshot->graph.origin.format != FORMAT_V8 &&
                       node_kind_of(&snapshot->graph, node) == NODE_OBJECT;
    return would_split ? NULL : snapshot_location(snapshot, node);
}

/* A node whose class came from its properties, or from a type that V8 lacks, is named by it. */
static void copy_node(shrinker *shrinker, uint32_t preorder)
{
    const snapshot *snapshot = shrinker->snapshot;
    uint32_t node = tree_node(&snapshot->tree, preorder);
    node_kind kind = preorder ? node_kind_of(&snapshot->graph, node) : NODE_SYNTHETIC;
    const char *name = preorder ? node_name(&snapshot->graph, node) : "(Roots)";
    if (kind == NODE_OTHER || (kind == NODE_OBJECT && !strcmp(name, "Object"))) {
        kind = NODE_OBJECT;
        name = snapshot_class_name(snapshot, node);
    }
    uint32_t copy = shrinker->copies[preorder] = (uint32_t)shrinker->draft->nodes.count;
    add_node(shrinker, kind, name, size_that_fits(&snapshot->tree, preorder));
    const script_location *source = location_to_keep(snapshot, node);
    if (source)
        shrinker->has_memory &=
            VECTOR_PUSH(&shrinker->draft->locations,
                        (script_location){copy, source->script, source->line, source->column});
}

/* As in the files of jitlamp's writer, an edge from a node that has a location names its script. */
static void link_script(shrinker *shrinker, uint32_t preorder)
{
    const snapshot *snapshot = shrinker->snapshot;
    const script_location *source =
        location_to_keep(snapshot, tree_node(&snapshot->tree, preorder));
    const char *name = source ? snapshot_script_name(snapshot, source->script) : NULL;
    if (!name || map_get(&shrinker->linked_scripts, source->script))
        return;
    shrinker->has_memory &= map_put(&shrinker->linked_scripts, source->script, true);
    add_edge(shrinker, shrinker->copies[preorder],
             (draft_edge){EDGE_INTERNAL, string_for(shrinker, "script"),
                          (uint32_t)shrinker->draft->nodes.count});
    add_node(shrinker, NODE_CODE, name, 0);
}

/* Only the key's edge to a weak map's value is copied, so its name must not claim a partner. */
static draft_edge copy_of_edge(shrinker *shrinker, uint32_t edge, uint32_t target)
{
    const graph *graph = &shrinker->snapshot->graph;
    edge_kind kind = edge_kind_of(graph, edge);
    const char *name = edge_name(graph, edge);
    if (!name)
        return (draft_edge){kind, edge_label(graph, edge), target};
    if (graph->edge_traits[edge] & EDGE_PAIRED)
        name += strspn(name, "0123456789 /");
    return (draft_edge){kind < EDGE_SHORTCUT ? kind : EDGE_INTERNAL, string_for(shrinker, name),
                        target};
}

static void copy_edges(shrinker *shrinker, uint32_t preorder)
{
    const snapshot *snapshot = shrinker->snapshot;
    const graph *graph = &snapshot->graph;
    uint32_t node = tree_node(&snapshot->tree, preorder), copy = shrinker->copies[preorder];
    if (preorder >= snapshot->tree.reached)
        return;
    FOR_EACH_EDGE (edge, graph, node) {
        uint32_t target = shrinker->copies[snapshot->tree.preorders[graph->targets[edge]]];
        if (!target || !rules_retain(&snapshot->rules, graph, node, edge))
            continue;
        add_edge(shrinker, copy, copy_of_edge(shrinker, edge, target));
        if (!(graph->edge_traits[edge] & EDGE_NOT_FOLLOWED))
            shrinker->linked[target] = copy;
    }
}

static void link_children(shrinker *shrinker, uint32_t preorder)
{
    const snapshot *snapshot = shrinker->snapshot;
    const tree *tree = &snapshot->tree;
    uint32_t copy = shrinker->copies[preorder], others = 0;
    FOR_EACH_CHILD (child, tree, preorder) {
        uint32_t target = shrinker->copies[child];
        bool is_alive =
            snapshot_distance(snapshot, tree_node(tree, child)) != JITLAMP_DISTANCE_NONE;
        if (!target)
            siblings_add(&shrinker->dropped, preorder, child);
        else if (shrinker->linked[target] != copy)
            add_edge(shrinker, copy,
                     (draft_edge){EDGE_INTERNAL,
                                  string_for(shrinker, is_alive ? "(indirectly)" : "(unreachable)"),
                                  target});
    }
    uint64_t others_size = 0;
    FOR_EACH_CHILD (child, tree, preorder) {
        sibling_group *group = siblings_of(&shrinker->dropped, child);
        if (shrinker->copies[child] || group->mark++)
            continue;
        if (group->retained_size >= shrinker->least_group) {
            add_stand_in(shrinker, copy, snapshot_class_name(snapshot, tree_node(tree, child)),
                         group->count, group->retained_size);
        } else {
            others += group->count;
            others_size += group->retained_size;
        }
    }
    add_stand_in(shrinker, copy, "small objects", others, others_size);
    add_stand_in(shrinker, copy, snapshot_class_name(snapshot, tree_node(tree, preorder)), 0,
                 tree_shallow(tree, preorder) - size_that_fits(tree, preorder));
}

/* The kept objects keep their ids if those, and new ones above them, fit in 32 bits. */
static void give_ids(const shrinker *shrinker)
{
    const snapshot *snapshot = shrinker->snapshot;
    draft *draft = shrinker->draft;
    uint64_t highest = 0;
    for (uint32_t node = 0; node < snapshot->graph.node_count; node++) {
        uint64_t id = wide_get(&snapshot->graph.ids, node);
        highest = id > highest ? id : highest;
    }
    bool do_fit = highest <= UINT32_MAX && highest + 2 * draft->nodes.count < UINT32_MAX;
    for (size_t at = 0; at < draft->nodes.count; at++)
        draft->nodes.items[at].id = (uint32_t)(do_fit ? (highest | 1) + 2 * (at + 1) : 2 * at + 1);
    for (uint32_t preorder = 0; preorder < snapshot->tree.count && do_fit; preorder++)
        if (shrinker->copies[preorder])
            draft->nodes.items[shrinker->copies[preorder]].id =
                (uint32_t)wide_get(&snapshot->graph.ids, tree_node(&snapshot->tree, preorder));
}

/* Objects that tie are kept or dropped together, so a dominator is never dropped alone. */
static uint64_t find_cut(shrinker *shrinker, size_t most)
{
    const tree *tree = &shrinker->snapshot->tree;
    largest largest = {.wanted = most + 1};
    for (uint32_t preorder = 1; preorder < tree->count && shrinker->has_memory;
         preorder = largest_next(&largest, tree, preorder + 1))
        shrinker->has_memory = largest_offer(&largest, tree, preorder);
    shrinker->has_memory &= largest_finish(&largest);
    free(largest.list.items);
    return largest.least;
}

static void fill(shrinker *shrinker, size_t most)
{
    const tree *tree = &shrinker->snapshot->tree;
    uint64_t cut = find_cut(shrinker, most);
    add_node(shrinker, NODE_SYNTHETIC, "", 0);
    for (uint32_t preorder = 0; preorder < tree->count; preorder++)
        if (!preorder || tree_retained(tree, preorder) > cut)
            copy_node(shrinker, preorder);
    if (!shrinker->has_memory)
        return;
    shrinker->kept = shrinker->draft->nodes.count - 2;
    add_edge(shrinker, 0, (draft_edge){EDGE_ELEMENT, 1, 1});
    for (uint32_t preorder = 0; preorder < tree->count && shrinker->has_memory; preorder++) {
        if (shrinker->copies[preorder]) {
            link_script(shrinker, preorder);
            copy_edges(shrinker, preorder);
            link_children(shrinker, preorder);
        }
    }
    if (shrinker->has_memory)
        give_ids(shrinker);
}

bool shrink_into(draft *draft, const snapshot *snapshot, size_t most, size_t *kept)
{
    size_t count = snapshot->tree.count;
    most = most < count ? most : count;
    shrinker shrinker = {draft, snapshot, .least_group = snapshot->graph.size / (most + 1)};
    shrinker.has_memory = siblings_create(&shrinker.dropped, snapshot) &&
                          COLUMN_CREATE(shrinker.copies, count) &&
                          COLUMN_CREATE(shrinker.linked, most + 1);
    if (shrinker.has_memory)
        fill(&shrinker, most);
    draft->original = &snapshot->graph.origin;
    *kept = shrinker.kept;
    siblings_release(&shrinker.dropped);
    map_release(&shrinker.linked_scripts);
    COLUMN_RELEASE(shrinker.copies, count);
    COLUMN_RELEASE(shrinker.linked, most + 1);
    return shrinker.has_memory;
}
