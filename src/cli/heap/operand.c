#include "cli/heap/operand.h"

#include "cli/heap/near_names.h"
#include "tools/snapshot/query/ids.h"
#include "tools/snapshot/query/select.h"

#include <string.h>

/* As it is, as JSON has it, or as a table does. */
static bool is_named(const char *name, phrase printed, const char *operand)
{
    json_t *whole = json_of_text(name);
    require_memory(whole);
    bool is_same = !strcmp(name, operand) || !strcmp(json_string_value(whole), operand);
    json_decref(whole);
    return is_same || !strcmp(printed.text, operand);
}

static bool is_class_named(const snapshot *snapshot, uint32_t class_id, const char *operand)
{
    return is_named(class_name(&snapshot->classes, class_id), phrase_of_class(snapshot, class_id),
                    operand);
}

static bool is_node_named(const snapshot *snapshot, uint32_t node, const char *operand)
{
    const char *name = node_name(&snapshot->graph, node);
    bool is_function = node_kind_of(&snapshot->graph, node) == NODE_CLOSURE;
    return is_named(name, is_function ? phrase_of_node(snapshot, node) : phrase_of_name(name),
                    operand);
}

static void complain_of_class(const snapshot *snapshot, const char *operand)
{
    phrase near = phrase_of_near_names(snapshot, operand);
    complain("there is no class \"%s\", nor an object of that name; %s", operand,
             *near.text ? phrase_of("did you mean %s?", near.text).text
                        : "`jitlamp heap summary` lists the classes");
}

uint64_t *heap_read_operand(const snapshot *snapshot, const char *operand, uint32_t *node)
{
    uint64_t id;
    bool is_id = syntax_read_decimal(operand + (*operand == '@'), &id);
    name_matcher matcher = {is_class_named, is_node_named, operand};
    node_selection selection = {0};
    require_memory(select_by_class(&selection, snapshot, &matcher));
    if (!selection.has_match && !is_id)
        require_memory(select_by_name(&selection, snapshot, &matcher));
    *node = NO_NODE;
    if (selection.has_match)
        return selection.nodes;
    free(selection.nodes);
    if (!is_id)
        complain_of_class(snapshot, operand);
    else if ((*node = ids_find(snapshot, id)) == NO_NODE)
        complain("there is no object @%" PRIu64 "; `jitlamp heap top` lists some", id);
    if (*node == NO_NODE)
        exit(EXIT_FINDING);
    return NULL;
}
