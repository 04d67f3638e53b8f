#include "cli/heap/suspect_report.h"

#include "cli/heap/path_report.h"
#include "cli/sizes.h"
#include "tools/snapshot/query/authors.h"
#include "tools/snapshot/query/conventions.h"
#include "tools/snapshot/query/holders.h"

enum {
    MOST_PATHS = 3
};

static phrase phrase_of_object(const snapshot *snapshot, uint32_t node)
{
    return phrase_of("%s @%" PRIu64, phrase_of_node(snapshot, node).text,
                     wide_get(&snapshot->graph.ids, node));
}

static phrase phrase_of_field(const graph *graph, uint32_t edge)
{
    return phrase_of("the %s `%s`",
                     edge_kind_of(graph, edge) == EDGE_CONTEXT ? "variable" : "field",
                     phrase_of_name(edge_name(graph, edge)).text);
}

/* The field is the holder's own, or one that leads to the holder. */
static void print_holder(FILE *out, const snapshot *snapshot, const holder *holder)
{
    const graph *graph = &snapshot->graph;
    if (node_is_listed(snapshot, holder->object, conventions_of(snapshot)->stacks)) {
        fputs("a call that is running, until it returns", out);
        return;
    }
    if (holder->object == graph->root && holder->kind == CUT_ROOTS) {
        fputs("the runtime, for which each is a root", out);
        return;
    }
    if (node_is_listed(snapshot, holder->object, (name_list){conventions_of(snapshot)->garbage})) {
        fputs("cycles of references alone, until the collector runs", out);
        return;
    }
    if (holder->kind == CUT_ROOTS) {
        fprintf(out, "the roots in %s", phrase_of_object(snapshot, holder->object).text);
        return;
    }
    bool is_root = node_kind_of(graph, holder->object) == NODE_SYNTHETIC;
    if (is_root)
        fputs("a root", out);
    else
        fprintf(out, "the %s", phrase_of_object(snapshot, holder->object).text);
    if (holder->field == NO_EDGE)
        return;
    const char *link = is_root                                                   ? ""
                       : graph_source_of(graph, holder->field) == holder->object ? "through "
                       : graph->targets[holder->field] == holder->object         ? "in "
                                                                                 : "under ";
    fprintf(out, ", %s%s", link, phrase_of_field(graph, holder->field).text);
}

static void print_holders(FILE *out, const snapshot *snapshot, const suspect *suspect)
{
    const cut *cut = &suspect->cut;
    bool is_many = suspect->shape == SUSPECT_COLLECTION || suspect->shape == SUSPECT_OWNERS;
    if (suspect->shape == SUSPECT_OWNERS && cut->count == 1 && cut->holders->kind == CUT_ROOTS) {
        fputs("Each is a root, and keeps its part alive until it ends.\n", out);
        return;
    }
    for (uint32_t at = 0; at < cut->count; at++) {
        fprintf(out, "%s %skept alive by ", is_many ? "They are" : "It is", at ? "also " : "");
        print_holder(out, snapshot, &cut->holders[at]);
        fputs(".\n", out);
    }
    if (!cut_suffices(cut, suspect->retained_size))
        fprintf(out, "There are more holders: letting go of these frees only %s.\n",
                readable_size_of(cut->freed_size).text);
    else if (cut->count > 1)
        fprintf(out, "Letting go of %s frees %s.\n", cut->count == 2 ? "both" : "all of these",
                readable_size_of(cut->freed_size).text);
}

/* The variable of a frame that has most of what the frame retains, or NO_EDGE. */
static uint32_t largest_variable(const snapshot *snapshot, uint32_t frame)
{
    const graph *graph = &snapshot->graph;
    const tree *tree = &snapshot->tree;
    FOR_EACH_EDGE (edge, graph, frame) {
        uint32_t preorder = tree->preorders[graph->targets[edge]];
        if (edge_kind_of(graph, edge) == EDGE_CONTEXT &&
            tree->above[preorder] == tree->preorders[frame] &&
            tree_retained(tree, preorder) > snapshot_retained(snapshot, frame) / 2)
            return edge;
    }
    return NO_EDGE;
}

static void print_source(FILE *out, const snapshot *snapshot, uint32_t example)
{
    uint32_t node = authors_source_of(snapshot, example);
    if (node == NO_NODE || !*phrase_of_source(snapshot, node).text)
        return;
    phrase name = phrase_of_node(snapshot, node), source = phrase_of_source(snapshot, node);
    if (node == example)
        fprintf(out, "The source of %s is at %s", name.text, source.text);
    else
        fprintf(out, "One of them has %s, from %s", name.text, source.text);
    uint32_t variable = largest_variable(snapshot, node);
    if (variable != NO_EDGE)
        fprintf(out, ", with most of its size in %s",
                phrase_of_field(&snapshot->graph, variable).text);
    fputs(".\n", out);
}

static path_group other_path_of(const suspect *suspect)
{
    return (path_group){.count = 1,
                        .example = suspect->commonest.example,
                        .edge = suspect->other_edge,
                        .other_edge = NO_EDGE};
}

static void print_path(FILE *out, const routes *routes, const path *path, const holder *holder)
{
    if (path->count)
        path_print_steps(out, routes, path, authors_runtime_steps(routes->snapshot, path, holder));
}

static void print_paths(FILE *out, const routes *routes, const suspect *suspect)
{
    const snapshot *snapshot = routes->snapshot;
    if (suspect->commonest.count == suspect->count)
        fputs("The path from the roots:\n", out);
    else
        fprintf(out, "The path from the roots to %s of them:\n",
                phrase_of_count(suspect->commonest.count).text);
    print_path(out, routes, &suspect->path, suspect->cut.holders);
    uint32_t contents = holder_contents(snapshot, suspect->commonest.example);
    if (contents != NO_NODE && suspect->shape == SUSPECT_COLLECTION)
        fprintf(out, "That one holds the %s.\n", phrase_of_object(snapshot, contents).text);
    for (uint32_t at = 1; at < suspect->cut.count && at < MOST_PATHS; at++) {
        fputs("Something else holds it too:\n", out);
        print_path(out, routes, &suspect->cut.holders[at].path, &suspect->cut.holders[at]);
    }
}

static void print_amount(FILE *out, const routes *routes, const suspect *suspect)
{
    const snapshot *snapshot = routes->snapshot;
    phrase members = phrase_of_members(snapshot, suspect->commonest.example, suspect->count,
                                       suspect->shares_name);
    phrase count = phrase_of_count(suspect->count);
    if (suspect->shape == SUSPECT_SINGLE)
        fprintf(out, "One %s by itself takes", members.text);
    else if (suspect->shape == SUSPECT_OWNERS)
        fprintf(out, "%s %s hold", count.text, conventions_of(snapshot)->owners_noun);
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
}

static json_t *json_of_holder(const routes *routes, const holder *holder)
{
    static const char *const kinds[] = {
        [CUT_CONTENTS] = "contents", [CUT_FIELD] = "field", [CUT_ROOTS] = "roots"};
    const snapshot *snapshot = routes->snapshot;
    const graph *graph = &snapshot->graph;
    bool has_field = holder->field != NO_EDGE;
    return json_pack("{ss so so* so* so}", "clear", kinds[holder->kind], "object",
                     json_of_node(snapshot, holder->object), "field",
                     has_field ? json_of_text(edge_name(graph, holder->field)) : NULL, "field_of",
                     has_field ? json_of_node(snapshot, graph_source_of(graph, holder->field))
                               : NULL,
                     "path", json_of_steps(routes, &holder->path));
}

static json_t *json_of_sentences(const routes *routes, const suspect *suspect)
{
    char *words;
    size_t length;
    FILE *out = open_memstream(&words, &length);
    require_memory(out);
    print_amount(out, routes, suspect);
    print_holders(out, routes->snapshot, suspect);
    print_source(out, routes->snapshot, suspect->commonest.example);
    print_paths(out, routes, suspect);
    require_memory(!fclose(out));
    json_t *value = json_string(words);
    free(words);
    return value;
}

json_t *json_of_suspect(const routes *routes, const suspect *suspect)
{
    static const char *const shapes[] = {[SUSPECT_COLLECTION] = "collection",
                                         [SUSPECT_CHAIN] = "chain",
                                         [SUSPECT_SINGLE] = "single",
                                         [SUSPECT_OWNERS] = "owners"};
    const snapshot *snapshot = routes->snapshot;
    json_t *holders = json_array();
    for (uint32_t at = 0; at < suspect->cut.count; at++)
        json_push(holders, json_of_holder(routes, &suspect->cut.holders[at]));
    path_group other = other_path_of(suspect);
    uint32_t source = authors_source_of(snapshot, suspect->commonest.example);
    return json_pack(
        "{ss so so so so so so so so* so so* so}", "shape", shapes[suspect->shape], "class",
        json_of_text(snapshot_class_name(snapshot, suspect->commonest.example)), "class_count",
        json_of_count(suspect->class_count), "count", json_of_count(suspect->count),
        "retained_size", json_of_count(suspect->retained_size), "holder",
        suspect->holder == NO_NODE ? json_null() : json_of_node(snapshot, suspect->holder),
        "holders", holders, "freed_size", json_of_count(suspect->cut.freed_size), "source",
        source == NO_NODE ? NULL : json_of_source(snapshot, source), "path",
        json_of_steps(routes, &suspect->path), "other_path",
        other.edge == NO_EDGE ? NULL : json_of_path(routes, &other), "text",
        json_of_sentences(routes, suspect));
}
