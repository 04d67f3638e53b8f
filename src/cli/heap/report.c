/* `jitlamp heap report`. This gathers the findings as JSON, and the scripts in page/ draw them. */
#include "cli/heap/path_report.h"
#include "cli/heap/summary.h"
#include "cli/heap/suspects.h"
#include "cli/page.h"
#include "tools/snapshot/query/cells.h"
#include "tools/snapshot/query/class_paths.h"

static const command_option options[] = {
    OUTPUT_OPTION("where to write (default: FILE, ending in .html)"),
    JSON_OPTION("say what was written in one JSON object"),
    THREADS_OPTION,
    HELP_OPTION,
    {0},
};

static command_function run_command;

const command command_heap_report = {
    .name = "heap report",
    .summary = "one HTML page with the suspects, a treemap and the classes",
    .forms = STRINGS("FILE [OPTIONS]"),
    .description =
        "Writes one HTML page that needs no network: the suspects, a treemap of the dominators, "
        "and a table of the classes, with the paths that keep their objects alive.",
    .examples = STRINGS("jitlamp heap report server.heapsnapshot -o server.html"),
    .options = options,
    .operands = {.wanted = "one file", .fewest = 1, .most = 1},
    .run = run_command,
};

EMBED_PAGE(report_page);

static json_t *json_of_cell(const snapshot *snapshot, const cell *cell)
{
    uint32_t class_id = class_of(&snapshot->classes, cell->node);
    phrase class_label = phrase_of_class(snapshot, class_id);
    phrase name = cell->count == 1 ? phrase_of_node(snapshot, cell->node) : class_label;
    return json_pack("{so ss so so so so sb ss so}", "parent", json_of_count(cell->parent), "name",
                     name.text, "id", json_of_id(snapshot, cell->node), "count",
                     json_of_count(cell->count), "nested", json_of_count(cell->nested_count),
                     "size", json_of_count(cell->retained_size), "is_cut", cell->is_cut, "class",
                     class_label.text, "class_count",
                     json_of_count(snapshot->classes.rows.items[class_id].count));
}

static json_t *json_of_cells(const snapshot *snapshot)
{
    cell_list cells = {0};
    require_memory(cells_find(&cells, snapshot));
    json_t *rows = json_array();
    for (size_t at = 0; at < cells.count; at++)
        json_push(rows, json_of_cell(snapshot, &cells.items[at]));
    free(cells.items);
    return rows;
}

static json_t *json_of_printed_path(const routes *routes, const path_group *group)
{
    char *printed;
    size_t length;
    FILE *out = open_memstream(&printed, &length);
    require_memory(out);
    path_print(out, routes, group);
    require_memory(!fclose(out));
    json_t *value = json_pack("{so so ss}", "count", json_of_count(group->count), "retained_size",
                              json_of_count(group->retained_size), "text", printed);
    free(printed);
    return value;
}

/* Gives a "label" and "paths" to each of the summary's rows, which are in the ranking's order. */
static void explain_classes(json_t *rows, const snapshot *snapshot)
{
    routes routes;
    class_paths_list found = {0};
    require_memory(routes_find(&routes, snapshot) && class_paths_find(&found, &routes));
    for (size_t rank = 0; rank < json_array_size(rows); rank++) {
        json_t *paths = json_array();
        for (size_t at = 0; at < found.items[rank].count; at++)
            json_push(paths, json_of_printed_path(&routes, &found.items[rank].groups[at]));
        phrase label = phrase_of_class(snapshot, snapshot->classes.ranking.items[rank]);
        json_merged(json_array_get(rows, rank),
                    json_pack("{ss so}", "label", label.text, "paths", paths));
    }
    free(found.items);
    routes_release(&routes);
}

static json_t *json_of_findings(const snapshot *snapshot, const char *file)
{
    json_t *findings = json_merged(json_of_summary(snapshot), json_of_suspects(snapshot));
    explain_classes(json_object_get(findings, "classes"), snapshot);
    return json_merged(findings, json_pack("{so so si}", "file", json_of_text(file), "cells",
                                           json_of_cells(snapshot), "map_depth", CELLS_DEEPEST));
}

static int run_command(const command *self, int argc, char **argv)
{
    heap_request request = heap_request_read(self, 0, argc, argv);
    char *path = heap_output_path(&request, ".html");
    snapshot *snapshot = heap_open_for_output(&request, path);
    json_t *findings = json_of_findings(snapshot, basename(request.operands[0]));
    size_t size;
    jitlamp_error error;
    jitlamp_status status = page_save(path, report_page, findings, &size, &error);
    if (!status && request.is_json)
        json_print_line(
            json_pack("{so so}", "output", json_of_text(path), "file_size", json_of_count(size)));
    else if (!status)
        print_written(path, size, "");
    jitlamp_snapshot_close(snapshot);
    free(path);
    return status ? complain("%s", error.message) : EXIT_SUCCESS;
}
