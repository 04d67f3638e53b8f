/* `jitlamp same-code`. */
#include "tools/audit/same_code.h"

#include "cli/commands.h"
#include "cli/directories.h"
#include "cli/escaped.h"
#include "cli/json.h"
#include "cli/messages.h"
#include "cli/sizes.h"
#include "cli/syntax.h"
#include "cli/terminal.h"

#include <stdio.h>

static const command_option options[] = {
    JSON_OPTION("one JSON object"),
    DIRECTORY_OPTION,
    HELP_OPTION,
    {0},
};

static command_function run_command;

const command command_same_code = {
    .name = "same-code",
    .summary = "check that two builds have the same code",
    .forms = STRINGS("A B [OPTIONS]"),
    .description = "Compares the code and data of two x86-64 objects, executables or shared "
                   "objects, function by function, and sees through addresses that merely moved. "
                   "It also compares their unwind and exception tables, and what they tell the "
                   "loader. It shows the first instructions that differ in each function, with - "
                   "for A and + for B. The exit status is 1 if anything differs.",
    .examples = STRINGS("cc -O2 -c a.c -o plain.o && cc -O2 -g -c a.c -o debug.o",
                        "jitlamp same-code plain.o debug.o"),
    .options = options,
    .operands = {.wanted = "two files", .fewest = 2, .most = 2},
    .run = run_command,
};

static const struct {
    const char *in_json;
    const char *in_text;
} kinds[] = {
    [DIFFERENCE_FUNCTION] = {"function", "function"},
    [DIFFERENCE_DATA] = {"data", "data"},
    [DIFFERENCE_SYMBOL] = {"symbol", "symbol"},
    [DIFFERENCE_UNWIND_TABLE] = {"unwind_table", "the unwind table of"},
    [DIFFERENCE_EXCEPTION_TABLE] = {"exception_table", "the exception table of"},
    [DIFFERENCE_PROPERTY] = {"property", "property"},
};

static const char *path_of(const same_code_report *report, int side)
{
    return report->images[side].file.elf->path;
}

static void print_difference(const same_code_report *report, const difference *difference)
{
    const difference_side *sides = difference->sides;
    printf("%s ", kinds[difference->kind].in_text);
    print_escaped("", difference->name, "");
    if (!sides[0].is_present || !sides[1].is_present) {
        print_escaped(" is only in ", path_of(report, sides[1].is_present), "\n");
        return;
    }
    fputs(difference->is_in_doubt ? " may differ, or its addresses may only have moved"
                                  : " differs",
          stdout);
    if (sides[0].size != sides[1].size)
        printf(" (%" PRIu64 " bytes against %" PRIu64 ")", sides[0].size, sides[1].size);
    putchar('\n');
    for (int side = 0; side < 2; side++) {
        for (size_t at = 0; at < sides[side].line_count; at++) {
            printf("  %c", "-+"[side]);
            if (difference->kind != DIFFERENCE_PROPERTY)
                printf(" 0x%04" PRIx64, sides[side].lines[at].offset);
            print_escaped("  ", sides[side].lines[at].text, "\n");
        }
        if (sides[side].data)
            print_escaped(
                side ? "  +         leads to: " : "  -         leads to: ", sides[side].data, "\n");
    }
}

static void print_report(const same_code_report *report)
{
    size_t count = report->differences.count, doubtful = 0;
    for (size_t at = 0; at < count && !ferror(stdout); at++) {
        print_difference(report, &report->differences.items[at]);
        doubtful += report->differences.items[at].is_in_doubt;
    }
    if (doubtful)
        print_in(palette_of(stdout)->bad, "\n%zu difference%s, and %zu in doubt.", count - doubtful,
                 count - doubtful == 1 ? "" : "s", doubtful);
    else if (count)
        print_in(palette_of(stdout)->bad, "\n%zu difference%s.", count, count == 1 ? "" : "s");
    else
        print_in(palette_of(stdout)->good, "The code is the same.");
    printf(" Compared %zu function%s (%s) and %zu data object%s.\n", report->function_count,
           report->function_count == 1 ? "" : "s", readable_size_of(report->code_bytes).text,
           report->data_count, report->data_count == 1 ? "" : "s");
    for (int side = 0; side < 2; side++)
        if (!report->has_symbols[side])
            print_escaped("", path_of(report, side), " has no symbol table.\n");
    if (!report->has_symbols[0] || !report->has_symbols[1])
        puts("All code was compared: cut into functions by the unwind tables and the dynamic "
             "symbols,\nand matched by its contents where it has no name.");
}

static json_t *json_of_side(const difference_side *side)
{
    if (!side->is_present)
        return json_null();
    json_t *lines = json_array();
    for (size_t at = 0; at < side->line_count; at++)
        json_push(lines, json_pack("{sI so}", "offset", (json_int_t)side->lines[at].offset, "text",
                                   json_of_text(side->lines[at].text)));
    return json_pack("{so sI so so}", "address", json_of_address(side->address), "size",
                     (json_int_t)side->size, "lines", lines, "leads_to", json_of_text(side->data));
}

static void print_object(const same_code_report *report)
{
    json_t *differences = json_array();
    for (size_t at = 0; at < report->differences.count; at++) {
        const difference *each = &report->differences.items[at];
        json_push(differences,
                  json_pack("{ss so sb so so}", "kind", kinds[each->kind].in_json, "name",
                            json_of_text(each->name), "in_doubt", each->is_in_doubt, "a",
                            json_of_side(&each->sides[0]), "b", json_of_side(&each->sides[1])));
    }
    json_print_line(json_pack("{sb sb sb sI sI sI so}", "same", !report->differences.count,
                              "by_symbols", report->has_symbols[0] && report->has_symbols[1],
                              "skipped_exception_tables", false, "functions",
                              (json_int_t)report->function_count, "code_bytes",
                              (json_int_t)report->code_bytes, "data_objects",
                              (json_int_t)report->data_count, "differences", differences));
}

static int run_command(const command *self, int argc, char **argv)
{
    void (*print)(const same_code_report *) = print_report;
    while (syntax_next_option(self, argc, argv) == OPTION_JSON)
        print = print_object;
    same_code_report report;
    jitlamp_error error;
    const char *const paths[] = {argv[optind], argv[optind + 1]};
    jitlamp_status status = same_code_compare(&report, paths, directories_options(), &error);
    if (!status)
        print(&report);
    bool differs = report.differences.count;
    same_code_release(&report);
    return status ? complain("%s", error.message) : differs ? EXIT_FINDING : EXIT_SUCCESS;
}
