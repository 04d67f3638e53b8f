/* `jitlamp heap top`. */
#include "tools/snapshot/query/top.h"
#include "cli/heap/operand.h"
#include "cli/heap/words.h"
#include "cli/sizes.h"
#include "cli/terminal.h"

enum {
    DEFAULT_TOP = 10
};

static const command_option options[] = {
    TOP_OPTION("list N objects, or N under each in a tree (default: 10)"),
    {.name = "depth", .value = "N", .key = 'd', .help = "go N levels down a tree (default: 3)"},
    JSON_OPTION("one JSON object, with exact numbers"),
    THREADS_OPTION,
    HELP_OPTION,
    {0},
};

static command_function run_command;

const command command_heap_top = {
    .name = "heap top",
    .summary = "the objects that retain most, and the tree under one",
    .forms = STRINGS("FILE [CLASS | NAME | @ID] [OPTIONS]"),
    .description =
        "Lists the objects that retain most, of all, or of one class or name. Given an object, it "
        "prints the dominator tree under it: what would be freed with it, and with each of those. "
        "The exit status is 1 if there is no such class, name or object.",
    .examples = STRINGS("jitlamp heap top server.heapsnapshot @48213 --depth 2"),
    .options = options,
    .operands = {.wanted = "a file, and perhaps a class or an @ID",
                 .fewest = 1,
                 .most = 2,
                 .others = ARGUMENT_TEXT},
    .run = run_command,
};

static const char heading[] = " retained   share    shallow  distance  object";

static void print_line(const snapshot *snapshot, top_row line)
{
    uint32_t node = tree_node(&snapshot->tree, line.preorder);
    uint64_t size = line.others ? line.others_size : snapshot_retained(snapshot, node);
    printf("%9s  %5.1f%%  ", readable_size_of(size).text, percent_of_heap(snapshot, size));
    if (line.others)
        printf("%21s%*s... and %s more\n", "", 2 * (int)line.depth, "",
               phrase_of_count(line.others).text);
    else
        printf("%9s  %8s  %*s%s @%" PRIu64 "\n",
               readable_size_of(snapshot_shallow(snapshot, node)).text,
               phrase_of_distance(snapshot_distance(snapshot, node)).text, 2 * (int)line.depth, "",
               phrase_of_node(snapshot, node).text, wide_get(&snapshot->graph.ids, node));
}

static json_t *json_of_tree_line(const snapshot *snapshot, top_row line)
{
    json_t *depth = json_pack("{so}", "depth", json_of_count(line.depth));
    if (!line.others)
        return json_merged(depth,
                           json_of_node(snapshot, tree_node(&snapshot->tree, line.preorder)));
    return json_merged(depth, json_pack("{so so}", "others", json_of_count(line.others),
                                        "retained_size", json_of_count(line.others_size)));
}

static int run_command(const command *self, int argc, char **argv)
{
    heap_request request = heap_request_read(self, DEFAULT_TOP, argc, argv);
    snapshot *snapshot = heap_open_without_edges(&request);
    uint32_t node = NO_NODE;
    uint64_t *chosen =
        request.operand_count > 1 ? heap_read_operand(snapshot, request.operands[1], &node) : NULL;
    top_rows lines = {0};
    if (node == NO_NODE)
        require_memory(top_objects(&lines, snapshot, chosen, request.top));
    else
        require_memory(top_subtree(&lines, snapshot, node, request.top, request.depth));
    if (request.is_json) {
        json_t *rows = json_array();
        for (size_t at = 0; at < lines.count; at++)
            json_push(rows, node == NO_NODE
                                ? json_of_node(snapshot,
                                               tree_node(&snapshot->tree, lines.items[at].preorder))
                                : json_of_tree_line(snapshot, lines.items[at]));
        json_print_line(json_pack("{so}", node == NO_NODE ? "objects" : "tree", rows));
    } else {
        print_heading_line(heading);
        for (size_t at = 0; at < lines.count; at++)
            print_line(snapshot, lines.items[at]);
    }
    free(lines.items);
    free(chosen);
    jitlamp_snapshot_close(snapshot);
    return EXIT_SUCCESS;
}
