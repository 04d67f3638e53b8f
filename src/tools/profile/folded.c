/* The format knows no lines and no threads, so stacks that differ only in those are merged first.
 */
#include "tools/profile/folded.h"

#include "tools/profile/writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Like a call_node, but for all the lines of a function. */
typedef struct merged_node {
    uint32_t parent;
    uint32_t function;
    uint64_t nanoseconds;
} merged_node;

typedef struct folder {
    const call_tree *tree;
    writer writer;
    VECTOR(merged_node) nodes;
    uint32_t *function_of_name; /* plus one, or CALL_TREE_NONE if several have that name */
    VECTOR(uint32_t) path;
} folder;

static void note_name(folder *folder, uint32_t function)
{
    uint32_t *known = &folder->function_of_name[folder->tree->functions.items[function].name];
    *known = !*known || *known == function + 1 ? function + 1 : CALL_TREE_NONE;
}

static bool merge_nodes(folder *folder)
{
    const call_tree *tree = folder->tree;
    uint32_t *merged = calloc(tree->nodes.count + 1, sizeof *merged);
    map children = {0};
    bool has_memory = merged && VECTOR_PUSH(&folder->nodes, (merged_node){0});
    for (size_t at = 1; has_memory && at < tree->nodes.count; at++) {
        const call_node *given = &tree->nodes.items[at];
        merged_node node = {merged[given->parent], tree->frames.items[given->frame].function, 0};
        uint64_t key = (uint64_t)node.parent << 32 | node.function;
        if (!map_get(&children, key))
            has_memory =
                map_put(&children, key, folder->nodes.count) && VECTOR_PUSH(&folder->nodes, node);
        merged[at] = (uint32_t)map_get(&children, key);
        note_name(folder, node.function);
    }
    for (size_t at = 0; has_memory && at < tree->stacks.count; at++) {
        const profile_stack *stack = &tree->stacks.items[at];
        folder->nodes.items[merged[stack->node]].nanoseconds += stack->weight.nanoseconds;
    }
    map_release(&children);
    free(merged);
    return has_memory;
}

/* flamegraph.pl would take a number at the end of a line's last name for a second count. */
static const char *space_before_number(const char *name)
{
    const char *space = strrchr(name, ' ');
    return space && !space[1 + strspn(space + 1, "0123456789.")] ? space : NULL;
}

static void put_name(writer *writer, const char *name)
{
    const char *space = space_before_number(name);
    while (*name) {
        const char *end = strchrnul(name, ';');
        end = space && space >= name && space < end ? space : end;
        writer_put(writer, name, (size_t)(end - name));
        if (*end)
            writer_put(writer, *end == ';' ? "\\x3b" : "\\x20", strlen("\\xNN"));
        name = *end ? end + 1 : end;
    }
}

/* Readers take equal names for one function, so functions that share a name get their file too. */
static void put_function(folder *folder, const profile_function *function)
{
    uint32_t holder = function->file ? function->file : function->module;
    put_name(&folder->writer, call_tree_text(folder->tree, function->name));
    if (holder && folder->function_of_name[function->name] == CALL_TREE_NONE) {
        writer_put(&folder->writer, " (", 2);
        put_name(&folder->writer, call_tree_text(folder->tree, holder));
        writer_put(&folder->writer, ")", 1);
    }
}

static void put_stack(folder *folder, uint32_t innermost)
{
    const merged_node *nodes = folder->nodes.items;
    folder->path.count = 0;
    for (uint32_t node = innermost; node; node = nodes[node].parent)
        writer_check(&folder->writer, VECTOR_PUSH(&folder->path, nodes[node].function));
    for (size_t at = folder->path.count; at--;) {
        put_function(folder, &folder->tree->functions.items[folder->path.items[at]]);
        writer_put(&folder->writer, at ? ";" : " ", 1);
    }
    char count[24];
    int length =
        snprintf(count, sizeof count, "%" PRIu64 "\n", (nodes[innermost].nanoseconds + 999) / 1000);
    writer_put(&folder->writer, count, (size_t)length);
}

jitlamp_status folded_save(const char *path, const call_tree *tree, jitlamp_error *error)
{
    folder folder = {.tree = tree};
    jitlamp_status status = writer_start(&folder.writer, path, false, error);
    if (status)
        return status;
    folder.function_of_name = calloc(call_tree_name_count(tree), sizeof *folder.function_of_name);
    writer_check(&folder.writer, folder.function_of_name && merge_nodes(&folder));
    for (uint32_t node = 1; node < folder.nodes.count && !folder.writer.status; node++)
        if (folder.nodes.items[node].nanoseconds)
            put_stack(&folder, node);
    free(folder.nodes.items);
    free(folder.function_of_name);
    free(folder.path.items);
    return writer_finish(&folder.writer);
}
