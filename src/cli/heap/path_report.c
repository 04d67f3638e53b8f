#include "cli/heap/path_report.h"

enum {
    STEPS_AT_EACH_END = 20, /* that a table shows of a long path */
    WIDEST_FIELD = 32
};

static bool is_shown(const path *path, size_t at)
{
    return at < STEPS_AT_EACH_END || path->count - at <= STEPS_AT_EACH_END;
}

/* The numbers of the root's edges mean nothing. */
static phrase field_of(const routes *routes, hop hop)
{
    const graph *graph = &routes->snapshot->graph;
    bool is_any = routes_is_any_field(routes, hop.edge);
    if (is_any && graph_source_of(graph, hop.edge) == graph->root)
        return phrase_of("(root)");
    return phrase_of_edge(routes->snapshot, hop.edge, is_any && hop.may_differ);
}

/* A function's name is often empty, or not its alone. Lua's has the source in it already. */
static phrase source_of(const snapshot *snapshot, uint32_t node)
{
    phrase source = phrase_of_source(snapshot, node);
    bool is_wanted = *source.text && node_kind_of(&snapshot->graph, node) == NODE_CLOSURE &&
                     !strstr(node_name(&snapshot->graph, node), basename(source.text));
    return is_wanted ? phrase_of(" (%s)", source.text) : phrase_of("%s", "");
}

void path_print_steps(FILE *out, const routes *routes, const path *whole, size_t folded)
{
    const snapshot *snapshot = routes->snapshot;
    if (folded) {
        uint32_t node = snapshot->graph.targets[whole->items[folded - 1].edge];
        fprintf(out, "    (%zu steps in the runtime) -> %s @%" PRIu64 "\n", folded,
                phrase_of_node(snapshot, node).text, wide_get(&snapshot->graph.ids, node));
    }
    const path path = {.items = whole->items + folded, .count = whole->count - folded};
    size_t width = 0;
    for (size_t at = 0; at < path.count; at++) {
        size_t length = is_shown(&path, at) ? strlen(field_of(routes, path.items[at]).text) : 0;
        width = length > width && length <= WIDEST_FIELD ? length : width;
    }
    for (size_t at = 0; at < path.count; at++) {
        hop hop = path.items[at];
        uint32_t node = snapshot->graph.targets[hop.edge];
        if (!is_shown(&path, at)) {
            if (at == STEPS_AT_EACH_END)
                fputs("    ... (--json has every step)\n", out);
            continue;
        }
        fprintf(out, "    %-*s -> %s @%" PRIu64 "%s\n", (int)width, field_of(routes, hop).text,
                phrase_of_node(snapshot, node).text, wide_get(&snapshot->graph.ids, node),
                source_of(snapshot, node).text);
        if (hop.period)
            fprintf(out, "    %*s    (%s, %s times)\n", (int)width, "",
                    hop.period == 1 ? "that step"
                                    : phrase_of("those %" PRIu32 " steps", hop.period).text,
                    phrase_of_count(hop.times).text);
    }
}

void path_print(FILE *out, const routes *routes, const path_group *group)
{
    path path = {0};
    require_memory(path_of_group(&path, routes, group));
    if (path.count)
        path_print_steps(out, routes, &path, 0);
    else
        fprintf(out, "    %s\n",
                group->example == routes->snapshot->graph.root ? "(root)"
                                                               : "no strong path from the roots");
    free(path.items);
}

json_t *json_of_steps(const routes *routes, const path *path)
{
    const graph *graph = &routes->snapshot->graph;
    json_t *steps = json_array();
    for (size_t at = 0; at < path->count; at++) {
        hop hop = path->items[at];
        const char *name = edge_name(graph, hop.edge);
        edge_kind kind = edge_kind_of(graph, hop.edge);
        json_t *step = json_merged(
            json_pack("{ss so}", "edge_type", kind == EDGE_OTHER ? "other" : edge_kind_names[kind],
                      "edge",
                      name ? json_of_text(name) : json_of_count(edge_label(graph, hop.edge))),
            json_of_node(routes->snapshot, graph->targets[hop.edge]));
        if (hop.period)
            json_merged(step, json_pack("{s{so so}}", "repeat", "steps", json_of_count(hop.period),
                                        "times", json_of_count(hop.times)));
        json_push(steps, step);
    }
    return steps;
}

json_t *json_of_path(const routes *routes, const path_group *group)
{
    path path = {0};
    require_memory(path_of_group(&path, routes, group));
    json_t *steps = json_of_steps(routes, &path);
    free(path.items);
    return steps;
}

json_t *json_of_group(const routes *routes, const path_group *group)
{
    return json_pack("{so so so so so}", "class",
                     json_of_text(snapshot_class_name(routes->snapshot, group->example)), "count",
                     json_of_count(group->count), "shallow_size",
                     json_of_count(group->shallow_size), "retained_size",
                     json_of_count(group->retained_size), "path", json_of_path(routes, group));
}
