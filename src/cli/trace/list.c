/* `jitlamp trace list`. */
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/messages.h"
#include "cli/syntax.h"
#include "cli/terminal.h"
#include "cli/trace/input.h"
#include "format/trace_selection.h"
#include "format/trace_site.h"
#include "tools/events/json.h"
#include "tools/tracer/host_sites.h"

#include <stdio.h>

static const command_option options[] = {
    PID_OPTION("those of a running process, with its libraries and generated code"),
    EVENTS_OPTION("only these sites; may be repeated"),
    JSON_OPTION("one JSON object on a line for each site"),
    HELP_OPTION,
    {0},
};

static command_function run_command;

const command command_trace_list = {
    .name = "trace list",
    .summary = "the sites in a program, or in a running process",
    .forms = STRINGS("PROGRAM... [OPTIONS]", "-p PID [OPTIONS]"),
    .description =
        "Lists the sites that are compiled into executables and libraries, stripped or not, "
        "without running them. Name each library too. The exit status is 1 if there are no sites.",
    .examples = STRINGS("jitlamp trace list ./my-vm -e '*{level3}'"),
    .options = options,
    .operands = {.most = SIZE_MAX},
    .run = run_command,
};

enum {
    COLUMNS = 6,
    WIDEST = 80
};

static json_t *json_of_site(const program_site *site)
{
    const jitlamp_site_info *info = &site->info;
    return json_pack("{so ss si so so so so si sb}", "site", json_of_site_name(info), "kind",
                     site_kind_name(info->kind), "level", info->level, "groups",
                     json_of_text(info->groups), "file", json_of_text(info->file), "line",
                     json_of_line(info->line), "format", json_of_text(info->format), "copies",
                     site->copies, "flag", site->is_flag);
}

static json_t *cells_of(const jitlamp_site_info *info)
{
    json_t *file = json_of_text(info->file);
    require_memory(file);
    json_t *cells = json_pack(
        "[o s o o o o]", json_of_site_name(info), site_kind_name(info->kind),
        json_sprintf("%u", info->level), json_of_text(*info->groups ? info->groups : "-"),
        json_sprintf("%s:%u", json_string_value(file), info->line), json_of_text(info->format));
    json_decref(file);
    return cells;
}

static void print_table(const json_t *rows)
{
    int widths[COLUMNS] = {0};
    for (int is_printing = 0; is_printing < 2; is_printing++) {
        for (size_t at = 0; at < json_array_size(rows) * COLUMNS; at++) {
            size_t column = at % COLUMNS;
            const json_t *cell = json_array_get(json_array_get(rows, at / COLUMNS), column);
            int length = (int)json_string_length(cell);
            const char *colour = at < COLUMNS ? palette_of(stdout)->heading : "";
            if (is_printing && column == COLUMNS - 1)
                print_in(colour, "%s\n", json_string_value(cell));
            else if (is_printing)
                print_in(colour, "%-*s  ", widths[column], json_string_value(cell));
            else if (length > widths[column] && length <= WIDEST)
                widths[column] = length;
        }
    }
}

static int print_sites(const program_sites *list, const char *text, bool is_json)
{
    jitlamp_error error;
    if (program_sites_require_matches(list, text, &error)) {
        complain("%s", list->sites.count ? error.message : "there are no sites");
        return EXIT_FINDING;
    }
    json_t *rows = json_pack("[[ssssss]]", "site", "kind", "level", "groups", "source", "format");
    for (const program_site *site = list->sites.items; site < list->sites.items + list->sites.count;
         site++) {
        if (!selection_matches(selection_of(text), &site->info))
            continue;
        if (is_json)
            json_print_line(json_of_site(site));
        else
            json_push(rows, cells_of(&site->info));
    }
    if (!is_json)
        print_table(rows);
    json_decref(rows);
    return EXIT_SUCCESS;
}

static jitlamp_status read_process(program_sites *list, uint32_t id, jitlamp_error *error)
{
    host host;
    jitlamp_status status = host_open(&host, id, print_warning, error);
    status = status ? status : host_sites_list(&host, list, error);
    host_close(&host);
    return status;
}

static int run_command(const command *self, int argc, char **argv)
{
    static text selection;
    bool is_json = false;
    uint32_t process_id = 0;
    for (int option; (option = syntax_next_option(self, argc, argv)) >= 0;) {
        if (option == 'e')
            trace_add_selection(&selection, optarg);
        else if (option == 'p')
            process_id = process_id_from(optarg);
        else if (option == OPTION_JSON)
            is_json = true;
    }
    if ((optind < argc) == (process_id != 0))
        syntax_refuse(self, "trace list takes one or more programs, or -p");
    program_sites list = {0};
    jitlamp_error error;
    jitlamp_status status = process_id ? read_process(&list, process_id, &error) : JITLAMP_OK;
    while (!status && optind < argc)
        status = program_sites_read(&list, argv[optind++], &error);
    int result = status ? complain("%s", error.message)
                        : print_sites(&list, selection.count ? selection.items : "*", is_json);
    program_sites_release(&list);
    return result;
}
