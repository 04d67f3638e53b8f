/* A tree may have millions of nodes, and Jansson makes an object of each number. So a table of
 * numbers goes in as one string, row after row, with a comma after each. page/tree.js reads them.
 */
#include "cli/profile/flame_graph.h"

#include "cli/messages.h"
#include "cli/page.h"
#include "cli/profile/json.h"
#include "cli/profile/short_name.h"

#include <inttypes.h>

EMBED_PAGE(flame_graph_page);

static void add_number(text *table, uint64_t number)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64 ",", number);
    require_memory(text_append(table, digits, (size_t)length));
}

static json_t *take_table(text *table)
{
    json_t *value = json_stringn_nocheck(table->count ? table->items : "", table->count);
    free(table->items);
    return value;
}

static json_t *json_of_frames(const call_tree *tree)
{
    text table = {0};
    for (size_t at = 0; at < tree->frames.count; at++) {
        add_number(&table, tree->frames.items[at].function);
        add_number(&table, tree->frames.items[at].line);
        add_number(&table, tree->frames.items[at].kind);
    }
    return take_table(&table);
}

/* A parent is given by how far back it is, which is mostly 1. */
static json_t *json_of_nodes(const call_tree *tree)
{
    text table = {0};
    for (size_t at = 1; at < tree->nodes.count; at++) {
        add_number(&table, at - tree->nodes.items[at].parent);
        add_number(&table, tree->nodes.items[at].frame);
    }
    return take_table(&table);
}

static json_t *json_of_stacks(const call_tree *tree)
{
    text table = {0};
    for (size_t at = 0; at < tree->stacks.count; at++) {
        add_number(&table, tree->stacks.items[at].node);
        add_number(&table, tree->stacks.items[at].thread);
        add_number(&table, tree->stacks.items[at].weight.nanoseconds);
    }
    return take_table(&table);
}

jitlamp_status flame_graph_save(const char *path, const profile_summary *summary,
                                jitlamp_error *error)
{
    const call_tree *tree = summary->tree;
    json_t *kinds = json_array(), *functions = json_array(), *threads = json_array();
    for (frame_kind kind = 0; kind < FRAME_KIND_COUNT; kind++)
        json_push(kinds, json_string(frame_kind_name(kind)));
    for (uint32_t at = 0; at < tree->functions.count; at++) {
        const char *name = call_tree_text(tree, tree->functions.items[at].name);
        json_push(functions, json_merged(json_of_profile_function(tree, at),
                                         json_pack("{ss}", "short_name", short_name_of(name))));
    }
    for (size_t at = 0; at < summary->threads.count; at++) {
        const stack_group *thread = &summary->threads.items[at];
        json_push(threads, json_merged(json_of_profile_thread(tree, thread),
                                       json_pack("{so}", "number", json_of_count(thread->number))));
    }
    json_t *findings =
        json_merged(json_of_profile_run(summary),
                    json_pack("{ss? so so so so so so}", "why_empty",
                              profile_summary_why_empty(summary), "kinds", kinds, "functions",
                              functions, "threads", threads, "frames", json_of_frames(tree),
                              "nodes", json_of_nodes(tree), "stacks", json_of_stacks(tree)));
    size_t size;
    return page_save(path, flame_graph_page, findings, &size, error);
}
