#include "cli/heap/select.h"

#include "cli/heap/words.h"
#include "tools/snapshot/query/ids.h"

#include <string.h>

typedef enum verdict {
    NOT_COMPARED,
    DIFFERS,
    MATCHES
} verdict;

/* As it is, as JSON has it, or as a table does. */
static bool is_named(const char *name, phrase printed, const char *operand)
{
    json_t *whole = json_of_text(name);
    require_memory(whole);
    bool is_same = !strcmp(name, operand) || !strcmp(json_string_value(whole), operand);
    json_decref(whole);
    return is_same || !strcmp(printed.text, operand);
}

/* A name may belong to several classes. As in the summary, objects of no size are left out. */
static bool choose_classes(const snapshot *snapshot, const char *operand, uint64_t *chosen)
{
    const classes *classes = &snapshot->classes;
    bool *is_meant = calloc(classes->rows.count, sizeof *is_meant), has_any = false;
    require_memory(is_meant);
    for (size_t at = 0; at < classes->ranking.count; at++) {
        uint32_t class_id = classes->ranking.items[at];
        has_any |= is_meant[class_id] =
            is_named(class_name(classes, class_id), phrase_of_class(snapshot, class_id), operand);
    }
    for (uint32_t node = 0; has_any && node < snapshot->graph.node_count; node++)
        if (is_meant[classes->of_nodes[node]] && snapshot_shallow(snapshot, node))
            bits_add(chosen, node);
    free(is_meant);
    return has_any;
}

/* A function's name prints differently, so each string has two verdicts. */
static bool choose_names(const snapshot *snapshot, const char *operand, uint64_t *chosen)
{
    const graph *graph = &snapshot->graph;
    uint8_t *verdicts = calloc(graph->strings.starts.count, 2);
    require_memory(verdicts);
    bool has_any = false;
    for (uint32_t node = 0; node < graph->node_count; node++) {
        node_kind kind = node_kind_of(graph, node);
        if (kind == NODE_STRING || (kind != NODE_CLOSURE && !*node_name(graph, node)))
            continue;
        uint8_t *verdict = &verdicts[2 * (size_t)graph->node_names[node] + (kind == NODE_CLOSURE)];
        if (*verdict == NOT_COMPARED) {
            const char *name = node_name(graph, node);
            phrase printed =
                kind == NODE_CLOSURE ? phrase_of_node(snapshot, node) : phrase_of_name(name);
            *verdict = is_named(name, printed, operand) ? MATCHES : DIFFERS;
        }
        if (*verdict == MATCHES) {
            bits_add(chosen, node);
            has_any = true;
        }
    }
    free(verdicts);
    return has_any;
}

uint64_t *heap_select(const snapshot *snapshot, const char *operand, uint32_t *node)
{
    uint64_t *chosen = calloc(bits_rows(snapshot->graph.node_count) + 1, sizeof *chosen), id;
    require_memory(chosen);
    bool is_id = syntax_read_decimal(operand + (*operand == '@'), &id);
    *node = NO_NODE;
    if (choose_classes(snapshot, operand, chosen) ||
        (!is_id && choose_names(snapshot, operand, chosen)))
        return chosen;
    free(chosen);
    if (!is_id)
        complain("there is no class \"%s\", nor an object of that name; `jitlamp heap summary` "
                 "lists the classes",
                 operand);
    else if ((*node = ids_find(snapshot, id)) == NO_NODE)
        complain("there is no object @%" PRIu64 "; `jitlamp heap top` lists some", id);
    if (*node == NO_NODE)
        exit(EXIT_FINDING);
    return NULL;
}
