#include "cli/heap/suspect_report.h"

#include "cli/heap/path_report.h"
#include "cli/sizes.h"
#include "tools/snapshot/query/authors.h"
#include "tools/snapshot/query/holders.h"

enum {
    MOST_PATHS = 3,
    DEEPEST_INSIDE = 4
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

/* The module or class whose variable the holder is, in a runtime whose scopes have names. */
static phrase phrase_of_scope(const snapshot *snapshot, const holder *holder)
{
    const graph *graph = &snapshot->graph;
    const conventions *conventions = conventions_of(snapshot);
    uint32_t scope = holder->field == NO_EDGE ? NO_NODE : graph_source_of(graph, holder->field);
    for (size_t at = 1; at < holder->path.count && scope == NO_NODE; at++)
        if (graph->targets[holder->path.items[at].edge] == holder->object)
            scope = graph->targets[holder->path.items[at - 1].edge];
    static const char globals[] = "globals of ";
    if (scope == NO_NODE || scope == holder->object ||
        !strcmp(node_name(graph, scope), "class Object") ||
        node_is_listed(snapshot, scope, conventions->globals) ||
        !node_is_listed(snapshot, scope, (name_list){"class ", "module ", globals}))
        return phrase_of("%s", "");
    const char *name = node_name(graph, scope);
    name += strncmp(name, globals, strlen(globals)) ? 0 : strlen(globals);
    return phrase_of("%s %s", holder->field == NO_EDGE ? ", in" : " of", phrase_of_name(name).text);
}

/* The field is the holder's own, or one that leads to the holder. */
static phrase phrase_of_position(const snapshot *snapshot, const holder *holder)
{
    const graph *graph = &snapshot->graph;
    if (holder->field == NO_EDGE)
        return phrase_of_scope(snapshot, holder);
    const char *link = node_kind_of(graph, holder->object) == NODE_SYNTHETIC     ? ""
                       : graph_source_of(graph, holder->field) == holder->object ? "through "
                       : graph->targets[holder->field] == holder->object         ? "in "
                                                                                 : "under ";
    return phrase_of(", %s%s%s", link, phrase_of_field(graph, holder->field).text,
                     phrase_of_scope(snapshot, holder).text);
}

phrase phrase_of_holder(const snapshot *snapshot, const holder *holder)
{
    const graph *graph = &snapshot->graph;
    if (node_is_listed(snapshot, holder->object, conventions_of(snapshot)->stacks))
        return phrase_of("a call that is running, until it returns");
    if (holder->object == graph->root && holder->kind == CUT_ROOTS)
        return phrase_of("the runtime, for which each is a root");
    if (node_is_listed(snapshot, holder->object, (name_list){conventions_of(snapshot)->garbage}))
        return phrase_of("cycles of references alone, until the collector runs");
    if (holder->kind == CUT_ROOTS)
        return phrase_of("the roots in %s", phrase_of_object(snapshot, holder->object).text);
    phrase position = phrase_of_position(snapshot, holder);
    if (node_kind_of(graph, holder->object) == NODE_SYNTHETIC)
        return phrase_of("a root%s", position.text);
    return phrase_of("the %s%s", phrase_of_object(snapshot, holder->object).text, position.text);
}

/* Two holders may read alike, or be two ways to one object. */
static void print_holder(FILE *out, const snapshot *snapshot, const suspect *suspect, uint32_t at)
{
    const holder *own = &suspect->cut.holders[at];
    phrase words = phrase_of_holder(snapshot, own);
    bool is_known = false;
    for (const holder *earlier = suspect->cut.holders; earlier < own; earlier++) {
        if (!strcmp(phrase_of_holder(snapshot, earlier).text, words.text))
            return;
        is_known |= earlier->object == own->object && own->field != NO_EDGE &&
                    graph_source_of(&snapshot->graph, own->field) != own->object;
    }
    bool is_many = suspect->shape == SUSPECT_COLLECTION || suspect->shape == SUSPECT_OWNERS;
    if (is_known)
        fprintf(out, "That %s is also held%s.\n", phrase_of_node(snapshot, own->object).text,
                phrase_of_position(snapshot, own).text + strlen(","));
    else
        fprintf(out, "%s %skept alive by %s.\n", is_many ? "They are" : "It is", at ? "also " : "",
                words.text);
}

static void print_holders(FILE *out, const snapshot *snapshot, const suspect *suspect)
{
    const cut *cut = &suspect->cut;
    if (suspect->shape == SUSPECT_OWNERS && cut->count == 1 && cut->holders->kind == CUT_ROOTS) {
        fputs("Each is a root, and keeps its part alive until it ends.\n", out);
        return;
    }
    for (uint32_t at = 0; at < cut->count; at++)
        print_holder(out, snapshot, suspect, at);
    if (!cut_suffices(cut, suspect->retained_size))
        fprintf(out, "There are more holders: letting go of these frees only %s.\n",
                readable_size_of(cut->freed_size).text);
    else if (cut->count > 1)
        fprintf(out, "Letting go of %s frees %s.\n", cut->count == 2 ? "both" : "all of these",
                readable_size_of(cut->freed_size).text);
}

/* The edge to an object that has most of what `node` retains, or NO_EDGE. */
static uint32_t largest_part(const snapshot *snapshot, uint32_t node)
{
    const graph *graph = &snapshot->graph;
    const tree *tree = &snapshot->tree;
    FOR_EACH_EDGE (edge, graph, node) {
        uint32_t preorder = tree->preorders[graph->targets[edge]];
        if (preorder && tree_above(tree, preorder) == tree->preorders[node] &&
            tree_retained(tree, preorder) > snapshot_retained(snapshot, node) / 2)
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
    uint32_t variable = largest_part(snapshot, node);
    if (variable != NO_EDGE && edge_kind_of(&snapshot->graph, variable) == EDGE_CONTEXT)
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

/* The members may be meant, and only something inside each of them may grow. The steps end at the
 * last that has a name of the program's. */
static void print_inside(FILE *out, const routes *routes, uint32_t edge)
{
    const snapshot *snapshot = routes->snapshot;
    hop hops[DEEPEST_INSIDE];
    path inside = {.items = hops};
    for (size_t count = 0; count < DEEPEST_INSIDE && edge != NO_EDGE; count++) {
        hops[count] = (hop){.edge = edge};
        edge = largest_part(snapshot, snapshot->graph.targets[edge]);
        inside.count = routes_is_named(routes, hops[count].edge) ? count + 1 : inside.count;
    }
    if (inside.count) {
        fputs("Most of that one's size is in:\n", out);
        path_print_steps(out, routes, &inside, 0);
    }
}

/* A link of a chain retains the rest of it, so this is the edge to the largest of its other parts;
 * or NO_EDGE. */
static uint32_t item_of_link(const snapshot *snapshot, uint32_t link)
{
    const graph *graph = &snapshot->graph;
    const tree *tree = &snapshot->tree;
    uint32_t item = NO_EDGE;
    uint64_t most = snapshot_shallow(snapshot, link);
    FOR_EACH_EDGE (edge, graph, link) {
        uint32_t target = graph->targets[edge], preorder = tree->preorders[target];
        if (preorder && tree_above(tree, preorder) == tree->preorders[link] &&
            class_of(&snapshot->classes, target) != class_of(&snapshot->classes, link) &&
            tree_retained(tree, preorder) > most) {
            item = edge;
            most = tree_retained(tree, preorder);
        }
    }
    return item;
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
    else if (suspect->shape == SUSPECT_COLLECTION)
        print_inside(out, routes, largest_part(snapshot, suspect->commonest.example));
    else if (suspect->shape == SUSPECT_CHAIN)
        print_inside(out, routes, item_of_link(snapshot, suspect->commonest.example));
    for (uint32_t at = 1; at < suspect->cut.count && at < MOST_PATHS; at++) {
        fputs("Something else holds it too:\n", out);
        print_path(out, routes, &suspect->cut.holders[at].path, &suspect->cut.holders[at]);
    }
}

phrase phrase_of_amount(const snapshot *snapshot, const suspect *suspect)
{
    phrase members = phrase_of_members(snapshot, suspect->commonest.example, suspect->count,
                                       suspect->shares_name);
    phrase count = phrase_of_count(suspect->count), opening;
    if (suspect->shape == SUSPECT_SINGLE)
        opening = phrase_of("One %s by itself takes", members.text);
    else if (suspect->shape == SUSPECT_OWNERS)
        opening = phrase_of("%s %s hold", count.text, conventions_of(snapshot)->owners_noun);
    else if (suspect->class_count > 1)
        opening = phrase_of("%s objects of %s classes hold", count.text,
                            phrase_of_count(suspect->class_count).text);
    else if (suspect->shape == SUSPECT_CHAIN)
        opening = phrase_of("A linked structure of %s %s objects holds", count.text, members.text);
    else
        opening = phrase_of("%s %s objects hold", count.text, members.text);
    return phrase_of("%s %s, %.0f%% of the heap", opening.text,
                     readable_size_of(suspect->retained_size).text,
                     percent_of_heap(snapshot, suspect->retained_size));
}

static void print_amount(FILE *out, const snapshot *snapshot, const suspect *suspect)
{
    fprintf(out, "%s.\n", phrase_of_amount(snapshot, suspect).text);
    if (suspect->detached_frames)
        fprintf(out, "That includes %s detached iframe%s, with all the built-in objects of each.\n",
                phrase_of_count(suspect->detached_frames).text,
                suspect->detached_frames == 1 ? "" : "s");
    else if (suspect->detached_nodes)
        fprintf(out, "That includes %s detached DOM element%s.\n",
                phrase_of_count(suspect->detached_nodes).text,
                suspect->detached_nodes == 1 ? "" : "s");
    if (!suspect->detached_frames &&
        suspect->bulk_class != class_of(&snapshot->classes, suspect->commonest.example))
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

static json_t *json_of_holders(const routes *routes, const cut *cut)
{
    json_t *holders = json_array();
    for (uint32_t at = 0; at < cut->count; at++)
        json_push(holders, json_of_holder(routes, &cut->holders[at]));
    return holders;
}

json_t *json_of_set_aside(const routes *routes, const suspect *pile)
{
    return json_pack(
        "{ss so so so so}", "reason", pile->verdict == VERDICT_LIBRARY ? "library" : "program",
        "class", json_of_text(snapshot_class_name(routes->snapshot, pile->commonest.example)),
        "count", json_of_count(pile->count), "retained_size", json_of_count(pile->retained_size),
        "holders", json_of_holders(routes, &pile->cut));
}

static json_t *json_of_sentences(const routes *routes, const suspect *suspect)
{
    char *words;
    size_t length;
    FILE *out = open_memstream(&words, &length);
    require_memory(out);
    print_amount(out, routes->snapshot, suspect);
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
    path_group other = other_path_of(suspect);
    uint32_t source = authors_source_of(snapshot, suspect->commonest.example);
    return json_pack(
        "{ss so so so so so so so so* so so* so}", "shape", shapes[suspect->shape], "class",
        json_of_text(snapshot_class_name(snapshot, suspect->commonest.example)), "class_count",
        json_of_count(suspect->class_count), "count", json_of_count(suspect->count),
        "retained_size", json_of_count(suspect->retained_size), "holder",
        suspect->holder == NO_NODE ? json_null() : json_of_node(snapshot, suspect->holder),
        "holders", json_of_holders(routes, &suspect->cut), "freed_size",
        json_of_count(suspect->cut.freed_size), "source",
        source == NO_NODE ? NULL : json_of_source(snapshot, source), "path",
        json_of_steps(routes, &suspect->path), "other_path",
        other.edge == NO_EDGE ? NULL : json_of_path(routes, &other), "text",
        json_of_sentences(routes, suspect));
}
