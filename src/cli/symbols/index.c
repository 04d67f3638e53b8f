/* `jitlamp index`. */
#include "tools/index/index.h"

#include "cli/commands.h"
#include "cli/directories.h"
#include "cli/escaped.h"
#include "cli/json.h"
#include "cli/messages.h"
#include "cli/meter.h"
#include "cli/sizes.h"
#include "cli/syntax.h"
#include "tools/export/export.h"
#include "tools/symbolize/tabulate.h"

#include <stdio.h>

static const command_option options[] = {
    {.name = "addresses",
     .key = 'a',
     .help = "cache a table of addresses, which makes symbolizing quick"},
    {.name = "gdb-index", .key = 'g', .help = "add a .gdb_index section to the copy"},
    {.name = "debug-names",
     .key = 'n',
     .help = "add a .debug_names section, which lldb reads, to the copy"},
    {.name = "gdb-cache", .key = 'G', .help = "fill gdb's index cache, and leave the file alone"},
    {.name = "lldb-cache",
     .key = 'L',
     .help = "fill the index cache of lldb 19 to 21, and leave the file alone; JITLAMP_LLDB names "
             "the lldb, if it is not the one on PATH"},
    OUTPUT_OPTION("where to write the copy"),
    JSON_OPTION("one JSON object on a line for each index"),
    THREADS_OPTION,
    DIRECTORY_OPTION,
    HELP_OPTION,
    {0},
};

static command_function run_command;

const command command_index = {
    .name = "index",
    .summary = "index debug info, for lookup or for a debugger",
    .forms = STRINGS("FILE [OPTIONS]"),
    .description = "Indexes the names in a file's debug info, for `jitlamp lookup`. With any of "
                   "the first five options, it writes other indexes instead.",
    .examples =
        STRINGS("jitlamp index ./server", "jitlamp index ./server --gdb-index -o server.indexed"),
    .options = options,
    .operands = {.wanted = "one file", .fewest = 1, .most = 1},
    .run = run_command,
};

static void print_written(const char *what, const char *path)
{
    printf("wrote %s: ", what);
    print_escaped("", path, "\n");
}

static void print_written_as_json(const char *what, const char *path)
{
    json_print_line(json_pack("{ss so}", "wrote", what, "path", json_of_text(path)));
}

static int print_summary(const char *path, const index_summary *summary, bool is_json)
{
    if (!summary->cache_path)
        return complain("the index of %s could not be cached, so each lookup will build it again; "
                        "the cache needs a writable HOME or XDG_CACHE_HOME",
                        path);
    if (is_json) {
        json_print_line(
            json_pack("{so sb sI sI sI}", "path", json_of_text(summary->cache_path), "cached",
                      !summary->is_new, "symbols", (json_int_t)summary->symbols, "addresses",
                      (json_int_t)summary->addresses, "file_size", (json_int_t)summary->bytes));
    } else {
        printf("%s %" PRIu64 " symbols at %" PRIu64 " addresses, in %s: ",
               summary->is_new ? "indexed" : "already indexed", summary->symbols,
               summary->addresses, readable_size_of(summary->bytes).text);
        print_escaped("", summary->cache_path, "\n");
    }
    return EXIT_SUCCESS;
}

static int index_for_lookup(const export_request *request, bool is_json)
{
    jitlamp_index_options settings = {.size = sizeof settings,
                                      .program = request->program,
                                      .progress = request->progress.function,
                                      .threads = request->threads};
    jitlamp_index *index = NULL;
    jitlamp_error error;
    index_summary summary;
    int status = jitlamp_index_open(request->path, &settings, &index, &error) ||
                         index_summarize(index, &summary, &error)
                     ? complain("%s", error.message)
                     : print_summary(request->path, &summary, is_json);
    jitlamp_index_close(index);
    return status;
}

static int index_addresses(const export_request *request, bool is_json)
{
    table_summary table;
    jitlamp_error error;
    if (tabulate(request->path, request->program, request->threads, &table, &error))
        return complain("%s", error.message);
    if (is_json) {
        json_print_line(json_pack("{so sb sI sI}", "path", json_of_text(table.path), "cached",
                                  !table.is_new, "functions", (json_int_t)table.functions,
                                  "file_size", (json_int_t)table.bytes));
    } else {
        printf("%s the addresses of %" PRIu64 " functions, in %s: ",
               table.is_new ? "indexed" : "already indexed", table.functions,
               readable_size_of(table.bytes).text);
        print_escaped("", table.path, "\n");
    }
    free(table.path);
    return EXIT_SUCCESS;
}

static int run_command(const command *self, int argc, char **argv)
{
    export_request request = {.program = directories_options(),
                              .progress.function = meter_if_terminal()};
    bool is_json = false, wants_addresses = false;
    for (int option; (option = syntax_next_option(self, argc, argv)) >= 0;) {
        wants_addresses |= option == 'a';
        request.wants_gdb_index |= option == 'g';
        request.wants_debug_names |= option == 'n';
        request.wants_gdb_cache |= option == 'G';
        request.wants_lldb_cache |= option == 'L';
        request.output = option == 'o' ? optarg : request.output;
        is_json |= option == OPTION_JSON;
        if (option == OPTION_THREADS)
            request.threads = threads_from(optarg);
    }
    request.path = argv[optind];
    request.wrote = is_json ? print_written_as_json : print_written;
    bool wants_section = request.wants_gdb_index || request.wants_debug_names;
    if (wants_section && !request.output)
        return complain("a section is added to a copy of the file: name the copy with -o");
    if (request.output && !strcmp(request.output, "-"))
        return complain("the copy cannot go to standard output: name a file with -o");
    if (request.output && !wants_section)
        return complain("-o needs --gdb-index or --debug-names");
    bool wants_export = wants_section || request.wants_gdb_cache || request.wants_lldb_cache;
    if (!wants_export && !wants_addresses)
        return index_for_lookup(&request, is_json);
    int status = wants_addresses ? index_addresses(&request, is_json) : EXIT_SUCCESS;
    if (status || !wants_export)
        return status;
    jitlamp_error error;
    return export_indexes(&request, &error) ? complain("%s", error.message) : EXIT_SUCCESS;
}
