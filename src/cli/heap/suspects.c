/* `jitlamp heap suspects`. */
#include "cli/heap/suspects.h"

#include "cli/heap/caveats.h"
#include "cli/heap/suspect_report.h"
#include "cli/terminal.h"

static const command_option options[] = {
    JSON_OPTION("one JSON object, with exact numbers"),
    THREADS_OPTION,
    HELP_OPTION,
    {0},
};

static command_function run_command;

const command command_heap_suspects = {
    .name = "heap suspects",
    .summary = "what piles up, and the path that holds it",
    .forms = STRINGS("FILE [OPTIONS]"),
    .description = "Says what piles up in a heap, how much it holds, and the path that keeps it "
                   "alive. It finds collections, chains and single objects of at least a twentieth "
                   "of the heap. One snapshot cannot tell a leak from a cache that is meant: "
                   "`jitlamp heap diff` shows what goes on growing.",
    .examples = STRINGS("jitlamp heap suspects server.heapsnapshot"),
    .options = options,
    .operands = {.wanted = "one file", .fewest = 1, .most = 1},
    .run = run_command,
};

json_t *json_of_suspects(const snapshot *snapshot)
{
    routes routes;
    suspect_list suspects = {0};
    require_memory(routes_find(&routes, snapshot) && suspects_find(&suspects, &routes));
    json_t *rows = json_array();
    for (size_t at = 0; at < suspects.list.count; at++)
        json_push(rows, json_of_suspect(&routes, &suspects.list.items[at]));
    json_t *set_aside = json_array();
    for (size_t at = 0; at < suspects.set_aside.count; at++)
        json_push(set_aside, json_of_set_aside(&routes, &suspects.set_aside.items[at]));
    json_t *found = json_merged(json_pack("{so so so}", "least_size",
                                          json_of_count(suspects_threshold(snapshot)), "suspects",
                                          rows, "set_aside", set_aside),
                                json_of_caveats(snapshot, &suspects));
    suspects_release(&suspects);
    routes_release(&routes);
    return found;
}

static void print_all(json_t *found)
{
    require_memory(found);
    const json_t *rows = json_object_get(found, "suspects");
    const char *headline = json_string_value(json_object_get(found, "headline"));
    if (headline)
        puts(headline);
    for (size_t at = 0; at < json_array_size(rows); at++) {
        print_in(palette_of(stdout)->bad, "%sSuspect %zu:", at || headline ? "\n" : "", at + 1);
        printf(" %s", json_string_value(json_object_get(json_array_get(rows, at), "text")));
    }
    const json_t *caveats = json_object_get(found, "caveats");
    for (size_t at = 0; at < json_array_size(caveats); at++)
        printf("%s%s\n", at ? "" : "\n", json_string_value(json_array_get(caveats, at)));
    json_decref(found);
}

static int run_command(const command *self, int argc, char **argv)
{
    heap_request request = heap_request_read(self, 0, argc, argv);
    snapshot *snapshot = heap_open(&request, 0, NULL);
    if (request.is_json)
        json_print_line(json_of_suspects(snapshot));
    else
        print_all(json_of_suspects(snapshot));
    jitlamp_snapshot_close(snapshot);
    return EXIT_SUCCESS;
}
