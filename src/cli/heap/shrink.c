/* `jitlamp heap shrink`. */
#include "tools/snapshot/query/shrink.h"
#include "cli/heap/words.h"
#include "cli/sizes.h"

enum {
    MOST_BY_DEFAULT = 50000,
    DEFAULT_SHARE = 10, /* one object in so many */
    FEWEST_BY_DEFAULT = 100
};

static const command_option options[] = {
    OUTPUT_OPTION("where to write (default: FILE, ending in .small.heapsnapshot)"),
    {.name = "keep",
     .value = "N",
     .key = 'k',
     .help = "keep at most N objects (default: a tenth, and at most 50,000)"},
    JSON_OPTION("say what was written in one JSON object"),
    THREADS_OPTION,
    HELP_OPTION,
    {0},
};

static command_function run_command;

const command command_heap_shrink = {
    .name = "heap shrink",
    .summary = "a smaller snapshot that DevTools can open",
    .forms = STRINGS("FILE [OPTIONS]"),
    .description = "Writes a snapshot that is small enough for Chrome DevTools. The objects that "
                   "retain most keep their ids, dominators and retained sizes. Nodes named (more: "
                   "CLASS) stand for the rest, so the total size is the same.",
    .examples = STRINGS("jitlamp heap shrink huge.heapsnapshot -o small.heapsnapshot"),
    .options = options,
    .operands = {.wanted = "one file", .fewest = 1, .most = 1},
    .run = run_command,
};

static size_t default_keep(const snapshot *snapshot)
{
    size_t share = snapshot->graph.node_count / DEFAULT_SHARE;
    return share > MOST_BY_DEFAULT     ? MOST_BY_DEFAULT
           : share < FEWEST_BY_DEFAULT ? FEWEST_BY_DEFAULT
                                       : share;
}

static int run_command(const command *self, int argc, char **argv)
{
    heap_request request = heap_request_read(self, 0, argc, argv);
    char *path = heap_output_path(&request, ".small.heapsnapshot");
    snapshot *snapshot = heap_open_for_output(&request, path);
    draft draft = {0};
    size_t kept;
    require_memory(
        shrink_into(&draft, snapshot, request.keep ? request.keep : default_keep(snapshot), &kept));
    uint64_t file_size;
    jitlamp_error error;
    jitlamp_status status = draft_write(&draft, path, &file_size, &error);
    if (!status && request.is_json)
        json_print_line(json_pack("{so so so so so}", "output", json_of_text(path), "file_size",
                                  json_of_count(file_size), "nodes",
                                  json_of_count(draft.nodes.count), "kept", json_of_count(kept),
                                  "total_size", json_of_count(snapshot_total_size(snapshot))));
    else if (!status)
        print_written(path, file_size,
                      phrase_of(" It keeps %s of %s, and the total size of %s.",
                                phrase_of_count(kept).text,
                                phrase_of_objects(snapshot->graph.node_count).text,
                                readable_size_of(snapshot_total_size(snapshot)).text)
                          .text);
    draft_release(&draft);
    jitlamp_snapshot_close(snapshot);
    free(path);
    return status ? complain("%s", error.message) : EXIT_SUCCESS;
}
