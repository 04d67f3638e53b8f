/* `jitlamp heap paths`. */
#include "cli/heap/near_names.h"
#include "cli/heap/operand.h"
#include "cli/heap/path_report.h"
#include "cli/sizes.h"
#include "cli/terminal.h"
#include "tools/snapshot/query/weak_paths.h"

enum {
    DEFAULT_TOP = 5
};

static const command_option options[] = {
    TOP_OPTION("print N paths (default: 5)"),
    JSON_OPTION("one JSON object, with exact numbers"),
    THREADS_OPTION,
    HELP_OPTION,
    {0},
};

static command_function run_command;

const command command_heap_paths = {
    .name = "heap paths",
    .summary = "why an object or a class is alive",
    .forms = STRINGS("FILE CLASS | NAME | @ID [OPTIONS]"),
    .description = "Shows why objects are alive. For a class, or a name such as 'onData()', it "
                   "groups the objects whose shortest paths from the roots are alike, and prints "
                   "an example of each. For one object, it prints a path for each reference to it, "
                   "the shortest first. A star is an index or key that may differ in a group. The "
                   "exit status is 1 if there is no such class, name or object.",
    .examples = STRINGS("jitlamp heap paths server.heapsnapshot Session"),
    .options = options,
    .operands = {.wanted = "a file, and a class or an @ID",
                 .fewest = 2,
                 .most = 2,
                 .others = ARGUMENT_TEXT},
    .run = run_command,
};

static void print_weak_path(const routes *routes, uint32_t node, const char *opening)
{
    weak_paths found;
    path path = {0};
    bool is_soft = false;
    require_memory(weak_paths_find(&found, routes) &&
                   weak_paths_trace(&found, node, &path, &is_soft));
    if (path.count) {
        printf("%s held by a %s:\n", opening,
               is_soft ? "soft reference, until memory runs low" : "weak reference");
        path_print_steps(stdout, routes, &path, 0);
    }
    weak_paths_release(&found);
    free(path.items);
}

static void print_object(const routes *routes, const path_groups *groups, uint32_t node)
{
    const snapshot *snapshot = routes->snapshot;
    printf("%s @%" PRIu64 " retains %s.\n", phrase_of_node(snapshot, node).text,
           wide_get(&snapshot->graph.ids, node),
           readable_size_of(snapshot_retained(snapshot, node)).text);
    if (groups->list.count || node == snapshot->graph.root)
        return;
    puts("No strong path leads to it from the roots, so a collection may free it.");
    print_weak_path(routes, node, "It is");
}

static void print_groups(const routes *routes, const path_groups *groups, uint32_t node, size_t top)
{
    const snapshot *snapshot = routes->snapshot;
    if (node != NO_NODE)
        print_object(routes, groups, node);
    for (size_t at = 0; at < groups->list.count && at < top; at++) {
        const path_group *group = &groups->list.items[at];
        if (node != NO_NODE)
            print_in(palette_of(stdout)->heading, "\n%s reference%s:\n",
                     phrase_of_count(group->count).text, group->count == 1 ? "" : "s, alike");
        else
            print_in(
                palette_of(stdout)->heading, "%s%s of %s, retaining %s:\n", at ? "\n" : "",
                phrase_of_objects(group->count).text,
                phrase_of_members(snapshot, group->example, group->count, group->shares_name).text,
                readable_size_of(group->retained_size).text);
        path_print(stdout, routes, group);
        if (node == NO_NODE && group->route == ROUTE_NONE)
            print_weak_path(routes, group->example, "The largest is");
    }
    if (groups->list.count > top)
        printf("\n... and %s more (--top N)\n", phrase_of_count(groups->list.count - top).text);
}

static json_t *json_of_groups(const routes *routes, const path_groups *groups, uint32_t node,
                              size_t top)
{
    json_t *rows = json_array();
    for (size_t at = 0; at < groups->list.count && at < top; at++) {
        const path_group *group = &groups->list.items[at];
        json_push(rows, node == NO_NODE ? json_of_group(routes, group)
                                        : json_pack("{so so}", "count", json_of_count(group->count),
                                                    "path", json_of_path(routes, group)));
    }
    return json_pack("{so* so so}", "object",
                     node == NO_NODE ? NULL : json_of_node(routes->snapshot, node), "path_count",
                     json_of_count(groups->list.count), "paths", rows);
}

static int run_command(const command *self, int argc, char **argv)
{
    heap_request request = heap_request_read(self, DEFAULT_TOP, argc, argv);
    snapshot *snapshot = heap_open(&request, 0, NULL);
    uint32_t node;
    uint64_t *chosen = heap_read_operand(snapshot, request.operands[1], &node);
    routes routes;
    path_groups groups = {0};
    require_memory(routes_find(&routes, snapshot));
    if (chosen)
        require_memory(path_groups_of_nodes(&groups, &routes, chosen));
    else
        require_memory(path_groups_of_references(&groups, &routes, node));
    if (request.is_json)
        json_print_line(json_of_groups(&routes, &groups, node, request.top));
    else
        print_groups(&routes, &groups, node, request.top);
    phrase others = phrase_of_variants(snapshot, request.operands[1]);
    if (!request.is_json && *others.text)
        printf("\nSee also %s.\n", others.text);
    path_groups_release(&groups);
    routes_release(&routes);
    free(chosen);
    jitlamp_snapshot_close(snapshot);
    return EXIT_SUCCESS;
}
