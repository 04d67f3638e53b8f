/* `jitlamp heap report`. The page is heap_report.html, with the findings in it as JSON. */
#include "cli/heap/summary.h"
#include "cli/heap/suspects.h"
#include "cli/heap/words.h"
#include "tools/snapshot/query/cells.h"
#include "tools/system/output.h"

static const char help[] =
    "Usage: jitlamp heap report FILE [OPTIONS]\n\n"
    "Writes one HTML page that needs no network: the suspects, a treemap of the dominators, and a\n"
    "table of the classes that can be sorted and filtered.\n\n"
    "  -o, --output OUT      where to write (default: FILE, ending in .html)\n"
    "      --json            say what was written in one JSON object\n" THREADS_HELP
    "\nExample:\n  jitlamp heap report server.heapsnapshot -o server.html\n";

static const struct option options[] = {
    OUTPUT_OPTION, JSON_OPTION, HELP_OPTION, THREADS_OPTION, {0},
};

static const syntax usage = {.name = "heap report",
                             .help = help,
                             .letters = ":o:h",
                             .options = options,
                             .operands = "one file",
                             .fewest_operands = 1,
                             .most_operands = 1};

__asm__(".pushsection .rodata\n"
        "report_page: .incbin \"" REPORT_PAGE "\"\n"
        ".byte 0\n"
        ".popsection");
extern const char report_page[] __attribute__((visibility("hidden")));

static const char gap[] = "FINDINGS";

static json_t *json_of_cells(const snapshot *snapshot)
{
    cell_list cells = {0};
    require_memory(cells_find(&cells, snapshot));
    json_t *rows = json_array();
    for (size_t at = 0; at < cells.count; at++) {
        const cell *cell = &cells.items[at];
        bool is_alone = cell->count == 1;
        phrase name = is_alone ? phrase_of_node(snapshot, cell->node)
                               : phrase_of_name(snapshot_class_name(snapshot, cell->node));
        json_push(rows, json_pack("{so ss so so so}", "parent", json_of_count(cell->parent), "name",
                                  name.text, "id",
                                  is_alone ? json_of_id(snapshot, cell->node) : json_null(),
                                  "count", json_of_count(cell->count), "size",
                                  json_of_count(cell->retained_size)));
    }
    free(cells.items);
    return rows;
}

/* With no "<" in it, the JSON cannot end its element or open a comment. */
static void fill_page(text *page, json_t *findings)
{
    char *json = json_dumps(findings, JSON_COMPACT);
    const char *preorder = strstr(report_page, gap);
    require_memory(json && text_append(page, report_page, (size_t)(preorder - report_page)));
    for (const char *at = json; *at;) {
        size_t plain = strcspn(at, "<");
        require_memory(plain ? text_append(page, at, plain)
                             : text_append(page, "\\u003c", strlen("\\u003c")));
        at += plain ? plain : 1;
    }
    require_memory(text_append(page, preorder + strlen(gap), strlen(preorder + strlen(gap))));
    free(json);
    json_decref(findings);
}

int command_heap_report(int argc, char **argv)
{
    heap_request request = heap_request_read(&usage, 0, argc, argv);
    char *path = heap_output_path(&request, ".html");
    snapshot *snapshot = heap_open(&request, 0, NULL);
    json_t *findings = json_merged(json_of_summary(snapshot), json_of_suspects(snapshot));
    json_merged(findings, json_pack("{so so}", "file", json_of_text(basename(request.operands[0])),
                                    "cells", json_of_cells(snapshot)));
    text page = {0};
    fill_page(&page, findings);
    jitlamp_error error;
    jitlamp_status status = output_save_private(path, page.items, page.count, &error);
    if (!status && request.is_json)
        json_print_line(json_pack("{so so}", "output", json_of_text(path), "file_size",
                                  json_of_count(page.count)));
    else if (!status)
        print_written(path, page.count, "");
    free(page.items);
    jitlamp_snapshot_close(snapshot);
    free(path);
    return status ? complain("%s", error.message) : EXIT_SUCCESS;
}
