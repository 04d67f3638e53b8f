/* DevTools keys a class by the index of its name, and loses a row when two indexes have the same
 * text. Here classes are keyed by the text, so such rows are joined. */
#include "tools/snapshot/classes.h"

#include <string.h>

#define PLAIN_OBJECT "Object"

typedef struct assigner {
    classes *classes;
    const graph *graph;
    /* Classes plus one, so that zero is for one that is not yet known. */
    uint32_t *by_string;
    uint32_t *by_type;
    uint32_t plain; /* the class of PLAIN_OBJECT */
    shapes shapes;
    uint64_t *shaped; /* the nodes that have a shape in place of their class */
    text name;
} assigner;

/* This and the next few return NO_NAME when memory has run out. */
static uint32_t class_for_key(classes *classes, class_key key)
{
    uint32_t class_id =
        key.name == NO_NAME ? NO_NAME : name_set_add(&classes->keys, &key, sizeof key);
    if (class_id == classes->rows.count && !VECTOR_PUSH(&classes->rows, (class_row){.key = key}))
        return NO_NAME;
    return class_id;
}

static uint32_t class_for_name(classes *classes, const char *name)
{
    return class_for_key(classes,
                         (class_key){.name = name_set_add(&classes->names, name, strlen(name))});
}

static uint32_t class_for_parts(assigner *assigner, const char *opening, const char *name,
                                size_t length, const char *closing)
{
    text *whole = &assigner->name;
    whole->count = 0;
    if (!text_append(whole, opening, strlen(opening)) || !text_append(whole, name, length) ||
        !text_append(whole, closing, strlen(closing)))
        return NO_NAME;
    return class_for_name(assigner->classes, whole->items);
}

/* An element's class is its tag, without the attributes. */
static uint32_t class_for_string(assigner *assigner, uint32_t string)
{
    const char *name = string_at(&assigner->graph->strings, string), *tag = name;
    if (!strncmp(tag, DETACHED_PREFIX, strlen(DETACHED_PREFIX)))
        tag += strlen(DETACHED_PREFIX);
    const char *space = *tag == '<' ? strchr(tag, ' ') : NULL;
    return space ? class_for_parts(assigner, "", name, (size_t)(space - name), ">")
                 : class_for_name(assigner->classes, name);
}

static uint32_t class_for_type(assigner *assigner, uint32_t type)
{
    static const char *const names[NODE_OTHER + 1] = {[NODE_HIDDEN] = "(system)",
                                                      [NODE_CODE] = "(compiled code)",
                                                      [NODE_CLOSURE] = "Function",
                                                      [NODE_REGEXP] = "RegExp"};
    const type_list *types = &assigner->graph->types;
    const char *fixed = names[types->kinds.items[type]], *name = string_at(&types->names, type);
    return fixed ? class_for_name(assigner->classes, fixed)
                 : class_for_parts(assigner, "(", name, strlen(name), ")");
}

static bool assign_by_name(assigner *assigner)
{
    const graph *graph = assigner->graph;
    uint32_t *of_nodes = assigner->classes->of_nodes.low;
    for (uint32_t node = 0; node < graph->node_count; node++) {
        node_kind kind = node_kind_of(graph, node);
        bool is_named = kind == NODE_OBJECT || kind == NODE_NATIVE;
        uint32_t key = is_named ? node_string(graph, node) : of_nodes[node];
        uint32_t *known = &(is_named ? assigner->by_string : assigner->by_type)[key];
        if (!*known)
            *known = (is_named ? class_for_string : class_for_type)(assigner, key) + 1;
        uint32_t class_id = *known - 1;
        if (class_id == assigner->plain && kind == NODE_OBJECT) {
            bits_add(assigner->shaped, node);
            class_id = shapes_add(&assigner->shapes, graph, node);
        }
        if (class_id == NO_NAME)
            return false;
        of_nodes[node] = class_id;
    }
    return true;
}

static bool assign_by_shape(assigner *assigner, const interfaces *borrowed)
{
    classes *classes = assigner->classes;
    const graph *graph = assigner->graph;
    const interfaces *interfaces = borrowed ? borrowed : &classes->interfaces;
    size_t count = assigner->shapes.counts.count;
    uint32_t *matches = NULL;
    bool has_memory =
        (borrowed || interfaces_infer(&classes->interfaces, &assigner->shapes, graph)) &&
        COLUMN_CREATE(matches, count) &&
        interfaces_match(interfaces, &assigner->shapes, graph, matches);
    for (size_t shape = 0; shape < count && has_memory; shape++) {
        uint32_t *match = &matches[shape];
        *match = *match == NO_NAME
                     ? assigner->plain
                     : class_for_name(classes, name_set_at(&interfaces->names, *match));
        has_memory = *match != NO_NAME;
    }
    for (size_t word = 0; word <= bits_rows(graph->node_count) && has_memory; word++)
        for (uint64_t bits = assigner->shaped[word]; bits; bits &= bits - 1) {
            uint32_t *class_id = &classes->of_nodes.low[word * 64 + (size_t)__builtin_ctzll(bits)];
            *class_id = matches[*class_id];
        }
    COLUMN_RELEASE(matches, count);
    return has_memory;
}

static bool assign_by_location(classes *classes, const graph *graph)
{
    class_key last = {0};
    uint32_t class_id = NO_NAME;
    for (uint32_t at = 0; at < graph->location_count; at++) {
        script_location source = graph->locations[at];
        if (node_kind_of(graph, source.node) != NODE_OBJECT)
            continue;
        class_key key = {classes->rows.items[classes->of_nodes.low[source.node]].key.name, true,
                         source.script, source.line, source.column};
        if (memcmp(&key, &last, sizeof key) != 0)
            class_id = class_for_key(classes, last = key);
        if (class_id == NO_NAME)
            return false;
        classes->of_nodes.low[source.node] = class_id;
    }
    return true;
}

/* In the other formats, a node's type is its class. */
static bool assign_by_type(classes *classes, const graph *graph)
{
    size_t count = graph->types.kinds.count;
    uint32_t *by_type;
    bool has_memory = COLUMN_CREATE(by_type, count);
    for (size_t type = 0; type < count && has_memory; type++) {
        by_type[type] = class_for_name(classes, string_at(&graph->types.names, type));
        has_memory = by_type[type] != NO_NAME;
    }
    for (uint32_t node = 0; node < graph->node_count && has_memory; node++)
        classes->of_nodes.low[node] = by_type[classes->of_nodes.low[node]];
    COLUMN_RELEASE(by_type, count);
    return has_memory;
}

bool classes_assign(classes *classes, graph *graph, const interfaces *borrowed)
{
    classes->of_nodes.low = graph->node_types;
    graph->node_types = NULL;
    if (graph->origin.format != FORMAT_V8)
        return assign_by_type(classes, graph);
    size_t strings = graph->strings.starts.count, types = graph->types.kinds.count;
    assigner assigner = {classes, graph, .plain = class_for_name(classes, PLAIN_OBJECT)};
    bool has_memory = assigner.plain != NO_NAME && COLUMN_CREATE(assigner.by_string, strings) &&
                      COLUMN_CREATE(assigner.by_type, types) &&
                      COLUMN_CREATE(assigner.shaped, bits_rows(graph->node_count)) &&
                      assign_by_name(&assigner) && assign_by_shape(&assigner, borrowed) &&
                      assign_by_location(classes, graph);
    COLUMN_RELEASE(assigner.by_string, strings);
    COLUMN_RELEASE(assigner.by_type, types);
    COLUMN_RELEASE(assigner.shaped, bits_rows(graph->node_count));
    shapes_release(&assigner.shapes);
    free(assigner.name.items);
    return has_memory;
}

static int compare_rank(const void *left, const void *right, void *context)
{
    const classes *classes = context;
    uint32_t one = *(const uint32_t *)left, other = *(const uint32_t *)right;
    uint64_t size = classes->rows.items[one].retained_size;
    uint64_t other_size = classes->rows.items[other].retained_size;
    if (size != other_size)
        return size > other_size ? -1 : 1;
    int order = strcmp(class_name(classes, one), class_name(classes, other));
    return order ? order : (one > other) - (one < other);
}

static bool find_namesakes(classes *classes)
{
    uint32_t *uses;
    if (!COLUMN_CREATE(uses, name_set_count(&classes->names)))
        return false;
    class_row *first = classes->rows.items, *end = first + classes->rows.count;
    for (const class_row *row = first; row < end; row++)
        uses[row->key.name] += row->count > 0;
    for (class_row *row = first; row < end; row++)
        row->has_namesake = uses[row->key.name] > 1;
    COLUMN_RELEASE(uses, name_set_count(&classes->names));
    return true;
}

/* In DevTools one unreachable object takes its whole class's distance away. A node snapshot has
 * hardly any, but the other runtimes' files have garbage of every common class. */
static bool has_distance(const class_row *row, const graph *graph)
{
    heap_runtime runtime = graph->origin.runtime;
    if (runtime == RUNTIME_JAVA || runtime == RUNTIME_RUBY || runtime == RUNTIME_OWN_WRITER)
        return row->reached;
    return row->reached == row->count;
}

bool classes_measure(classes *classes, const graph *graph, const tree *tree)
{
    for (uint32_t preorder = 0; preorder < tree->count; preorder++) {
        if (!classes->of_nodes.blocks && preorder + 2 * LOOK_AHEAD < tree->count)
            __builtin_prefetch(&classes->of_nodes.low[tree_node(tree, preorder + 2 * LOOK_AHEAD)]);
        uint64_t size = tree_shallow(tree, preorder);
        if (!size)
            continue;
        class_row *row = &classes->rows.items[class_of(classes, tree_node(tree, preorder))];
        row->count++;
        row->shallow_size += size;
        if (preorder >= row->covered_end) {
            row->retained_size += tree_retained(tree, preorder);
            row->covered_end = tree_end(tree, preorder);
        }
    }
    for (uint32_t class_id = 0; class_id < classes->rows.count; class_id++) {
        class_row *row = &classes->rows.items[class_id];
        if (!has_distance(row, graph))
            row->distance = JITLAMP_DISTANCE_NONE;
        if (row->count && !VECTOR_PUSH(&classes->ranking, class_id))
            return false;
    }
    if (classes->ranking.count)
        qsort_r(classes->ranking.items, classes->ranking.count, sizeof(uint32_t), compare_rank,
                classes);
    return find_namesakes(classes);
}

void classes_release(classes *classes, const graph *graph)
{
    wide_release(&classes->of_nodes, graph->node_count);
    free(classes->rows.items);
    free(classes->ranking.items);
    name_set_release(&classes->names);
    name_set_release(&classes->keys);
    interfaces_release(&classes->interfaces);
}
