/* `jitlamp heap suspects`. */
#include "cli/heap/suspects.h"

#include "cli/heap/path_report.h"
#include "cli/sizes.h"
#include "tools/snapshot/query/holders.h"
#include "tools/snapshot/query/suspects.h"

enum {
    NEAR_STEPS = 3
};

static const char help[] =
    "Usage: jitlamp heap suspects FILE [OPTIONS]\n\n"
    "Says what piles up in a heap, how much it holds, and the path that keeps it alive. It finds\n"
    "collections, chains and single objects of at least a twentieth of the heap. One snapshot\n"
    "cannot tell a leak from a cache that is meant: `jitlamp heap diff` shows what goes on "
    "growing.\n\n"
    "      --json            one JSON object, with exact numbers\n" THREADS_HELP
    "\nExample:\n  jitlamp heap suspects server.heapsnapshot\n";

static const struct option options[] = {
    JSON_OPTION,
    HELP_OPTION,
    THREADS_OPTION,
    {0},
};

static const syntax usage = {.name = "heap suspects",
                             .help = help,
                             .letters = ":h",
                             .options = options,
                             .operands = "one file",
                             .fewest_operands = 1,
                             .most_operands = 1};

/* "the variable `x`" or "the field `x`", if the program chose the edge's name; or else "". */
static phrase phrase_of_field(const routes *routes, uint32_t edge)
{
    const graph *graph = &routes->snapshot->graph;
    edge_kind kind = edge_kind_of(graph, edge);
    if ((kind != EDGE_PROPERTY && kind != EDGE_CONTEXT && kind != EDGE_OTHER) ||
        routes_is_nameless(routes, edge))
        return phrase_of("%s", "");
    return phrase_of("the %s `%s`", kind == EDGE_CONTEXT ? "variable" : "field",
                     phrase_of_name(edge_name(graph, edge)).text);
}

static void print_root(FILE *out, const routes *routes, const suspect *suspect)
{
    const graph *graph = &routes->snapshot->graph;
    bool is_many = suspect->shape == SUSPECT_COLLECTION;
    uint32_t edge = routes->last_edges[suspect->first];
    if (is_many || routes->of_nodes[suspect->first] <= ROUTE_ROOT ||
        node_kind_of(graph, graph_source_of(graph, edge)) != NODE_SYNTHETIC) {
        fprintf(out, "No one object keeps %s alive.\n", is_many ? "them" : "it");
        return;
    }
    phrase field = phrase_of_field(routes, edge);
    fprintf(out, "It is kept alive by a root%s%s.\n", *field.text ? ", " : "", field.text);
}

/* Names the nearest field: the holder's own, or one that leads to the holder. */
static void print_holder(FILE *out, const routes *routes, const suspect *suspect)
{
    const snapshot *snapshot = routes->snapshot;
    bool is_many = suspect->shape == SUSPECT_COLLECTION;
    if (suspect->holder == NO_NODE) {
        print_root(out, routes, suspect);
        return;
    }
    phrase field = phrase_of("%s", "");
    uint32_t node = is_many ? suspect->holder : suspect->first, reached = node;
    for (int step = 0; step < NEAR_STEPS && !*field.text && routes->of_nodes[node] > ROUTE_ROOT;
         step++) {
        field = phrase_of_field(routes, routes->last_edges[node]);
        reached = node;
        node = graph_source_of(&snapshot->graph, routes->last_edges[node]);
    }
    const char *link = node == suspect->holder      ? "through"
                       : reached == suspect->holder ? "in"
                                                    : "under";
    fprintf(out, "%s kept alive by the %s @%" PRIu64 "%s.\n", is_many ? "They are" : "It is",
            phrase_of_node(snapshot, suspect->holder).text,
            wide_get(&snapshot->graph.ids, suspect->holder),
            *field.text ? phrase_of(", %s %s", link, field.text).text : "");
}

static path_group other_path_of(const suspect *suspect)
{
    return (path_group){.count = 1,
                        .example = suspect->commonest.example,
                        .edge = suspect->other_edge,
                        .other_edge = NO_EDGE};
}

static void print_paths(FILE *out, const routes *routes, const suspect *suspect)
{
    const snapshot *snapshot = routes->snapshot;
    if (suspect->commonest.count == suspect->count)
        fputs("The path from the roots:\n", out);
    else
        fprintf(out, "The path from the roots to %s of them:\n",
                phrase_of_count(suspect->commonest.count).text);
    path_print(out, routes, &suspect->commonest);
    uint32_t contents = holder_contents(snapshot, suspect->commonest.example);
    if (contents != NO_NODE && suspect->shape == SUSPECT_COLLECTION)
        fprintf(out, "That one holds the %s @%" PRIu64 ".\n",
                phrase_of_node(snapshot, contents).text, wide_get(&snapshot->graph.ids, contents));
    if (suspect->other_edge == NO_EDGE)
        return;
    fputs("Something else holds it too:\n", out);
    path_group other = other_path_of(suspect);
    path_print(out, routes, &other);
}

static void print_suspect(FILE *out, const routes *routes, const suspect *suspect)
{
    const snapshot *snapshot = routes->snapshot;
    phrase members = phrase_of_members(snapshot, suspect->commonest.example, suspect->count,
                                       suspect->shares_name);
    phrase count = phrase_of_count(suspect->count);
    if (suspect->shape == SUSPECT_SINGLE)
        fprintf(out, "One %s by itself takes", members.text);
    else if (suspect->class_count > 1)
        fprintf(out, "%s objects of %s classes hold", count.text,
                phrase_of_count(suspect->class_count).text);
    else
        fprintf(out, "%s%s %s objects hold%s",
                suspect->shape == SUSPECT_CHAIN ? "A linked structure of " : "", count.text,
                members.text, suspect->shape == SUSPECT_CHAIN ? "s" : "");
    fprintf(out, " %s, %.0f%% of the heap.\n", readable_size_of(suspect->retained_size).text,
            percent_of_heap(snapshot, suspect->retained_size));
    if (suspect->bulk_class != snapshot->classes.of_nodes[suspect->commonest.example])
        fprintf(out, "The largest part, %s, is %s.\n", readable_size_of(suspect->bulk_size).text,
                phrase_of_name(class_name(&snapshot->classes, suspect->bulk_class)).text);
    print_holder(out, routes, suspect);
    print_paths(out, routes, suspect);
}

static json_t *json_of_suspect(const routes *routes, const suspect *suspect)
{
    static const char *const shapes[] = {[SUSPECT_COLLECTION] = "collection",
                                         [SUSPECT_CHAIN] = "chain",
                                         [SUSPECT_SINGLE] = "single"};
    const snapshot *snapshot = routes->snapshot;
    char *words;
    size_t length;
    FILE *out = open_memstream(&words, &length);
    require_memory(out);
    print_suspect(out, routes, suspect);
    require_memory(!fclose(out));
    path_group other = other_path_of(suspect);
    json_t *value = json_pack(
        "{ss so so so so so so so* ss}", "shape", shapes[suspect->shape], "class",
        json_of_text(snapshot_class_name(snapshot, suspect->commonest.example)), "class_count",
        json_of_count(suspect->class_count), "count", json_of_count(suspect->count),
        "retained_size", json_of_count(suspect->retained_size), "holder",
        suspect->holder == NO_NODE ? json_null() : json_of_node(snapshot, suspect->holder), "path",
        json_of_path(routes, &suspect->commonest), "other_path",
        other.edge == NO_EDGE ? NULL : json_of_path(routes, &other), "text", words);
    free(words);
    return value;
}

json_t *json_of_suspects(const snapshot *snapshot)
{
    routes routes;
    suspect_list suspects = {0};
    require_memory(routes_find(&routes, snapshot) && suspects_find(&suspects, &routes));
    json_t *rows = json_array();
    for (size_t at = 0; at < suspects.count; at++)
        json_push(rows, json_of_suspect(&routes, &suspects.items[at]));
    free(suspects.items);
    routes_release(&routes);
    return json_pack("{so so}", "least_size", json_of_count(suspects_threshold(snapshot)),
                     "suspects", rows);
}

static void print_all(const snapshot *snapshot, json_t *found)
{
    require_memory(found);
    const json_t *rows = json_object_get(found, "suspects");
    if (!json_array_size(rows))
        printf("Nothing piles up: this heap of %s has no suspect of %s or more.\n"
               "For a slow leak, compare snapshots with `jitlamp heap diff`.\n",
               readable_size_of(snapshot_total_size(snapshot)).text,
               readable_size_of(suspects_threshold(snapshot)).text);
    for (size_t at = 0; at < json_array_size(rows); at++)
        printf("%sSuspect %zu: %s", at ? "\n" : "", at + 1,
               json_string_value(json_object_get(json_array_get(rows, at), "text")));
    json_decref(found);
}

int command_heap_suspects(int argc, char **argv)
{
    heap_request request = heap_request_read(&usage, 0, argc, argv);
    snapshot *snapshot = heap_open(&request, 0, NULL);
    if (request.is_json)
        json_print_line(json_of_suspects(snapshot));
    else
        print_all(snapshot, json_of_suspects(snapshot));
    jitlamp_snapshot_close(snapshot);
    return EXIT_SUCCESS;
}
