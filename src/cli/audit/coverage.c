/* `jitlamp coverage`. */
#include "tools/audit/coverage.h"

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
    TOP_OPTION("list N functions (default: 10)"),
    JSON_OPTION("one JSON object, with exact numbers"),
    THREADS_OPTION,
    DIRECTORY_OPTION,
    HELP_OPTION,
    {0},
};

static command_function run_command;

const command command_coverage = {
    .name = "coverage",
    .summary = "measure where a debugger can show variables",
    .forms = STRINGS("FILE [OPTIONS]"),
    .description = "Measures how much of each variable's scope has a location: the bytes of code "
                   "at which a debugger can show it. It prints the totals, which for a linked file "
                   "are those of llvm-dwarfdump --statistics, and the functions with the most "
                   "bytes of scope that lack a location.",
    .examples = STRINGS("jitlamp coverage ./server --top 20"),
    .options = options,
    .operands = {.wanted = "one file", .fewest = 1, .most = 1},
    .run = run_command,
};

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static uint64_t variables_in(const coverage *coverage)
{
    return coverage->fully + coverage->partly + coverage->never;
}

static void print_total(const char *label, const coverage *total)
{
    if (!total->scope_bytes)
        return;
    printf("%-10s  %6.1f%%  %11.1f%%  %9s  %9" PRIu64 "  %9" PRIu64 "  %9" PRIu64 "  %9" PRIu64
           "\n",
           label, percent(total->covered_bytes, total->scope_bytes),
           percent(total->entry_value_bytes, total->scope_bytes),
           readable_size_of(total->scope_bytes).text, variables_in(total), total->fully,
           total->partly, total->never);
}

static void print_function(const covered_function *function)
{
    const coverage *coverage = &function->coverage;
    printf("%9s  %6.1f%%  %9" PRIu64 "  %#10" PRIx64,
           readable_size_of(coverage_missing_bytes(coverage)).text,
           percent(coverage->covered_bytes, coverage->scope_bytes), variables_in(coverage),
           function->address);
    print_escaped("  ", function->name ? function->name : "??", "\n");
}

static void print_tables(const coverage_report *report)
{
    const coverage_totals *totals = &report->totals;
    if (!totals->all.scope_bytes) {
        puts("The debug info describes no parameters or locals.");
        return;
    }
    print_heading_line(
        "            covered  entry values      scope  variables      fully     partly      never");
    print_total("parameters", &totals->parameters);
    print_total("locals", &totals->locals);
    print_total("all", &totals->all);
    if (totals->codeless.scope_bytes)
        printf("\n%s of that scope belongs to functions, calls and blocks that have no code.\n"
               "The rest is %.1f%% covered.\n",
               readable_size_of(totals->codeless.scope_bytes).text,
               percent(totals->all.covered_bytes - totals->codeless.covered_bytes,
                       totals->all.scope_bytes - totals->codeless.scope_bytes));
    if (report->worst.count)
        print_heading_line("\nuncovered  covered  variables     address  function");
    for (size_t at = 0; at < report->worst.count; at++)
        print_function(&report->worst.items[at]);
}

static json_t *json_of_coverage(const coverage *coverage)
{
    return json_pack("{sI sI sI sI sI sI}", "scope_bytes", (json_int_t)coverage->scope_bytes,
                     "covered_bytes", (json_int_t)coverage->covered_bytes, "entry_value_bytes",
                     (json_int_t)coverage->entry_value_bytes, "fully", (json_int_t)coverage->fully,
                     "partly", (json_int_t)coverage->partly, "never", (json_int_t)coverage->never);
}

static void print_object(const coverage_report *report)
{
    const coverage_totals *totals = &report->totals;
    json_t *worst = json_array();
    for (size_t at = 0; at < report->worst.count; at++) {
        const covered_function *function = &report->worst.items[at];
        json_t *row = json_pack("{so so}", "name", json_of_text(function->name), "address",
                                json_of_address(function->address));
        json_push(worst, json_merged(row, json_of_coverage(&function->coverage)));
    }
    json_print_line(json_pack(
        "{so so so so sI sI so}", "parameters", json_of_coverage(&totals->parameters), "locals",
        json_of_coverage(&totals->locals), "all", json_of_coverage(&totals->all), "codeless",
        json_of_coverage(&totals->codeless), "function_bytes", (json_int_t)totals->function_bytes,
        "inlined_bytes", (json_int_t)totals->inlined_bytes, "worst", worst));
}

static int run_command(const command *self, int argc, char **argv)
{
    unsigned threads = 0;
    size_t worst_count = 10;
    void (*print)(const coverage_report *) = print_tables;
    for (int option; (option = syntax_next_option(self, argc, argv)) >= 0;) {
        if (option == OPTION_JSON)
            print = print_object;
        else if (option == OPTION_TOP)
            worst_count = count_from("--top", optarg, 0);
        else if (option == OPTION_THREADS)
            threads = threads_from(optarg);
    }
    coverage_report report;
    jitlamp_error error;
    jitlamp_status status = coverage_measure(&report, argv[optind], directories_options(), threads,
                                             worst_count, &error);
    if (!status)
        print(&report);
    bool is_partial = report.program.search.warnings.count;
    coverage_release(&report);
    return status       ? complain("%s", error.message)
           : is_partial ? complain("the totals leave out the debug info that is damaged or missing")
                        : EXIT_SUCCESS;
}
