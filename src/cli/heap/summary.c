/* `jitlamp heap summary`. */
#include "cli/heap/summary.h"

#include "cli/escaped.h"
#include "cli/heap/words.h"
#include "cli/sizes.h"
#include "cli/terminal.h"

enum {
    DEFAULT_TOP = 20
};

static const command_option options[] = {
    TOP_OPTION("list N classes (default: 20)"),
    JSON_OPTION("one JSON object, with every class and exact numbers"),
    THREADS_OPTION,
    HELP_OPTION,
    {0},
};

static command_function run_command;

const command command_heap_summary = {
    .name = "heap summary",
    .summary = "the classes that retain most",
    .forms = STRINGS("FILE [OPTIONS]"),
    .description = "Lists the classes that retain most. Shallow is the size of their objects, and "
                   "retained is what would be freed with them. Distance is the fewest references "
                   "from the program's roots to one.",
    .examples = STRINGS("jitlamp heap summary server.heapsnapshot --top 40"),
    .options = options,
    .operands = {.wanted = "one file", .fewest = 1, .most = 1},
    .run = run_command,
};

json_t *json_of_summary(const snapshot *snapshot)
{
    const classes *classes = &snapshot->classes;
    json_t *rows = json_array();
    for (size_t at = 0; at < classes->ranking.count; at++) {
        uint32_t class_id = classes->ranking.items[at];
        const class_row *row = &classes->rows.items[class_id];
        json_push(rows, json_merged(json_of_class(snapshot, class_id),
                                    json_pack("{so so so sI}", "count", json_of_count(row->count),
                                              "shallow_size", json_of_count(row->shallow_size),
                                              "retained_size", json_of_count(row->retained_size),
                                              "distance", (json_int_t)row->distance)));
    }
    const char *note = snapshot->graph.origin.note.items;
    return json_pack("{so so so so so*}", "nodes", json_of_count(snapshot->graph.node_count),
                     "edges", json_of_count(snapshot->graph.edge_count), "total_size",
                     json_of_count(snapshot_total_size(snapshot)), "classes", rows, "note",
                     note ? json_of_text(note) : NULL);
}

static void print_table(const snapshot *snapshot, size_t top)
{
    const classes *classes = &snapshot->classes;
    printf("%s in %s, with %s references\n", readable_size_of(snapshot_total_size(snapshot)).text,
           phrase_of_objects(snapshot->graph.node_count).text,
           phrase_of_count(snapshot->graph.edge_count).text);
    if (snapshot->graph.origin.note.items)
        print_escaped("The runtime notes: ", snapshot->graph.origin.note.items, "\n");
    if (top && classes->ranking.count)
        print_heading_line("\n retained   share    shallow        count  distance  class");
    for (size_t at = 0; at < classes->ranking.count && at < top; at++) {
        uint32_t class_id = classes->ranking.items[at];
        const class_row *row = &classes->rows.items[class_id];
        printf("%9s  %5.1f%%  %9s  %11s  %8s  %s\n", readable_size_of(row->retained_size).text,
               percent_of_heap(snapshot, row->retained_size),
               readable_size_of(row->shallow_size).text, phrase_of_count(row->count).text,
               phrase_of_distance(row->distance).text, phrase_of_class(snapshot, class_id).text);
    }
    if (top && classes->ranking.count > top)
        printf("... and %s more (--top N)\n", phrase_of_count(classes->ranking.count - top).text);
}

static int run_command(const command *self, int argc, char **argv)
{
    heap_request request = heap_request_read(self, DEFAULT_TOP, argc, argv);
    snapshot *snapshot = heap_open_summary(&request);
    if (request.is_json)
        json_print_line(json_of_summary(snapshot));
    else
        print_table(snapshot, request.top);
    jitlamp_snapshot_close(snapshot);
    return EXIT_SUCCESS;
}
