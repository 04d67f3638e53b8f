/* `jitlamp heap suspects`. */
#include "cli/heap/suspects.h"

#include "cli/heap/suspect_report.h"
#include "cli/heap/words.h"
#include "cli/sizes.h"

enum {
    MUCH_UNREACHABLE = 10 /* one part in so many of the heap */
};

static const char help[] =
    "Usage: jitlamp heap suspects FILE [OPTIONS]\n\n"
    "Says what piles up in a heap, how much it holds, and the path that keeps it alive. It finds\n"
    "collections, chains and single objects of at least a twentieth of the heap. One snapshot\n"
    "cannot tell a leak from a cache that is meant: `jitlamp heap diff` shows what goes on "
    "growing.\n\n"
    "      --json            one JSON object, with exact numbers\n" THREADS_HELP
    "\nExample:\n  jitlamp heap suspects server.heapsnapshot\n";

static const struct option options[] = {
    JSON_OPTION,
    HELP_OPTION,
    THREADS_OPTION,
    {0},
};

static const syntax usage = {.name = "heap suspects",
                             .help = help,
                             .letters = ":h",
                             .options = options,
                             .operands = "one file",
                             .fewest_operands = 1,
                             .most_operands = 1};

static uint64_t unexplained_size(const snapshot *snapshot)
{
    uint64_t resident = snapshot->graph.origin.resident_size, heap = snapshot_total_size(snapshot);
    return resident > heap ? resident - heap : 0;
}

/* Sentences on what the verdict does not cover. */
static json_t *json_of_caveats(const snapshot *snapshot, const suspect_list *suspects)
{
    const origin *origin = &snapshot->graph.origin;
    json_t *caveats = json_array();
    if (unexplained_size(snapshot))
        json_push(caveats,
                  json_sprintf("The heap does not explain %s of the process's %s of resident "
                               "memory. That is code, native libraries' memory, and freed memory "
                               "that the allocator keeps. A leak there does not show here.",
                               readable_size_of(unexplained_size(snapshot)).text,
                               readable_size_of(origin->resident_size).text));
    if (origin->extra_size >= suspects_threshold(snapshot))
        json_push(caveats, json_sprintf("The file counts %s of native memory that belongs to no "
                                        "object, so it can be in no suspect.",
                                        readable_size_of(origin->extra_size).text));
    if (suspects->unreachable_size > snapshot->graph.size / MUCH_UNREACHABLE)
        json_push(caveats, json_sprintf("%s, %.0f%% of the heap, is unreachable. It waits for the "
                                        "collector, or the file lacks the references that hold it.",
                                        readable_size_of(suspects->unreachable_size).text,
                                        percent_of_heap(snapshot, suspects->unreachable_size)));
    if (suspects->library_size)
        json_push(caveats, json_sprintf("%s in libraries' own tables is taken to date from "
                                        "start-up. `jitlamp heap diff` shows whether it grows.",
                                        readable_size_of(suspects->library_size).text));
    if (suspects->program_size)
        json_push(caveats, json_sprintf("At least %s is loaded modules and their code, which are "
                                        "taken for the program itself.",
                                        readable_size_of(suspects->program_size).text));
    return caveats;
}

json_t *json_of_suspects(const snapshot *snapshot)
{
    routes routes;
    suspect_list suspects = {0};
    require_memory(routes_find(&routes, snapshot) && suspects_find(&suspects, &routes));
    json_t *rows = json_array();
    for (size_t at = 0; at < suspects.list.count; at++)
        json_push(rows, json_of_suspect(&routes, &suspects.list.items[at]));
    uint64_t resident = snapshot->graph.origin.resident_size;
    json_t *found = json_pack("{so so so so so* so* so}", "least_size",
                              json_of_count(suspects_threshold(snapshot)), "suspects", rows,
                              "unreachable_size", json_of_count(suspects.unreachable_size),
                              "library_size", json_of_count(suspects.library_size), "resident_size",
                              resident ? json_of_count(resident) : NULL, "unexplained_size",
                              resident ? json_of_count(unexplained_size(snapshot)) : NULL,
                              "caveats", json_of_caveats(snapshot, &suspects));
    suspects_release(&suspects);
    routes_release(&routes);
    return found;
}

static void print_all(const snapshot *snapshot, json_t *found)
{
    require_memory(found);
    const json_t *rows = json_object_get(found, "suspects");
    if (!json_array_size(rows))
        printf("Nothing piles up: this heap of %s has no suspect of %s or more.\n"
               "For a slow leak, compare snapshots with `jitlamp heap diff`.\n",
               readable_size_of(snapshot_total_size(snapshot)).text,
               readable_size_of(suspects_threshold(snapshot)).text);
    for (size_t at = 0; at < json_array_size(rows); at++)
        printf("%sSuspect %zu: %s", at ? "\n" : "", at + 1,
               json_string_value(json_object_get(json_array_get(rows, at), "text")));
    const json_t *caveats = json_object_get(found, "caveats");
    for (size_t at = 0; at < json_array_size(caveats); at++)
        printf("%s%s\n", at ? "" : "\n", json_string_value(json_array_get(caveats, at)));
    json_decref(found);
}

int command_heap_suspects(int argc, char **argv)
{
    heap_request request = heap_request_read(&usage, 0, argc, argv);
    snapshot *snapshot = heap_open(&request, 0, NULL);
    if (request.is_json)
        json_print_line(json_of_suspects(snapshot));
    else
        print_all(snapshot, json_of_suspects(snapshot));
    jitlamp_snapshot_close(snapshot);
    return EXIT_SUCCESS;
}
