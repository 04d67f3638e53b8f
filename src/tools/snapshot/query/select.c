#include "tools/snapshot/query/select.h"

typedef enum name_match {
    NOT_COMPARED,
    DIFFERS,
    MATCHES
} name_match;

static bool reserve_nodes(node_selection *selection, const graph *graph)
{
    if (!selection->nodes)
        selection->nodes = calloc(bits_rows(graph->node_count) + 1, sizeof *selection->nodes);
    return selection->nodes;
}

bool select_by_class(node_selection *selection, const snapshot *snapshot,
                     const name_matcher *matcher)
{
    const classes *classes = &snapshot->classes;
    if (!reserve_nodes(selection, &snapshot->graph))
        return false;
    bool *is_meant = calloc(classes->rows.count, sizeof *is_meant), has_any = false;
    if (!is_meant)
        return false;
    for (size_t at = 0; at < classes->ranking.count; at++) {
        uint32_t class_id = classes->ranking.items[at];
        has_any |= is_meant[class_id] = matcher->matches_class(snapshot, class_id, matcher->wanted);
    }
    for (uint32_t node = 0; has_any && node < snapshot->graph.node_count; node++)
        if (is_meant[class_of(classes, node)] && snapshot_shallow(snapshot, node))
            bits_add(selection->nodes, node);
    selection->has_match |= has_any;
    free(is_meant);
    return true;
}

/* Each string is compared at most twice: as a function's name, and as any other node's. */
bool select_by_name(node_selection *selection, const snapshot *snapshot,
                    const name_matcher *matcher)
{
    const graph *graph = &snapshot->graph;
    uint8_t *matches =
        reserve_nodes(selection, graph) ? calloc(graph->strings.starts.count, 2) : NULL;
    if (!matches)
        return false;
    for (uint32_t node = 0; node < graph->node_count; node++) {
        node_kind kind = node_kind_of(graph, node);
        if (kind == NODE_STRING || (kind != NODE_CLOSURE && !*node_name(graph, node)))
            continue;
        uint8_t *match = &matches[2 * (size_t)node_string(graph, node) + (kind == NODE_CLOSURE)];
        if (*match == NOT_COMPARED)
            *match = matcher->matches_node(snapshot, node, matcher->wanted) ? MATCHES : DIFFERS;
        if (*match == MATCHES) {
            bits_add(selection->nodes, node);
            selection->has_match = true;
        }
    }
    free(matches);
    return true;
}
