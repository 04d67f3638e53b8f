/* `jitlamp lookup`. */
#include "cli/commands.h"
#include "cli/directories.h"
#include "cli/escaped.h"
#include "cli/json.h"
#include "cli/messages.h"
#include "cli/meter.h"
#include "cli/syntax.h"

#include <jitlamp/index.h>

#include <inttypes.h>
#include <stdio.h>

static const command_option options[] = {
    {.name = "glob",
     .key = 'g',
     .help = "NAME is a shell pattern, even if something has that name"},
    {.name = "regex", .key = 'r', .help = "NAME is an extended regular expression"},
    JSON_OPTION("one JSON object on a line for each match"),
    THREADS_OPTION,
    DIRECTORY_OPTION,
    HELP_OPTION,
    {0},
};

static command_function run_command;

const command command_lookup = {
    .name = "lookup",
    .summary = "find functions, variables and types by name",
    .forms = STRINGS("FILE NAME [OPTIONS]"),
    .description =
        "Finds functions, their inlined instances, variables and types, and prints the kind, the "
        "address, the name and the file:line of each. It indexes the file first if it must.\n\n"
        "NAME is a plain, qualified or linkage name. Template arguments and outer scopes may be "
        "left out. If nothing has that name, it is taken as a shell pattern. The exit status is 1 "
        "if nothing is found.",
    .examples = STRINGS("jitlamp lookup ./server Parser::next", "jitlamp lookup ./server 'http_*'"),
    .options = options,
    .operands = {.wanted = "a file and a name", .fewest = 2, .most = 2, .others = ARGUMENT_TEXT},
    .run = run_command,
};

static const char *const kind_names[] = {
    [JITLAMP_SYMBOL_FUNCTION] = "function", [JITLAMP_SYMBOL_INLINED] = "inlined",
    [JITLAMP_SYMBOL_VARIABLE] = "variable", [JITLAMP_SYMBOL_THREAD_LOCAL] = "thread-local",
    [JITLAMP_SYMBOL_TYPE] = "type",
};

static void print_source_location(const char *before, const char *file, uint32_t line)
{
    print_escaped(before, file ? file : "??", "");
    printf(":%" PRIu32, line);
}

static bool print_row(void *count, const jitlamp_symbol *symbol)
{
    char address[sizeof "0x" + 16] = "-";
    if (symbol->has_address)
        snprintf(address, sizeof address, "0x%" PRIx64, symbol->address);
    printf("%-12s  %10s  ", kind_names[symbol->kind], address);
    print_escaped("", symbol->name, "  ");
    if (symbol->file || symbol->line)
        print_source_location("", symbol->file, symbol->line);
    else
        putchar('-');
    if (symbol->call_file || symbol->call_line)
        print_source_location("  called at ", symbol->call_file, symbol->call_line);
    putchar('\n');
    ++*(size_t *)count;
    return !ferror(stdout);
}

static bool print_object(void *count, const jitlamp_symbol *symbol)
{
    json_print_line(json_pack(
        "{ss so so so so so so so}", "kind", kind_names[symbol->kind], "address",
        symbol->has_address ? json_of_address(symbol->address) : json_null(), "name",
        json_of_text(symbol->name), "linkage_name", json_of_text(symbol->linkage_name), "file",
        json_of_text(symbol->file), "line", json_of_line(symbol->line), "call_file",
        json_of_text(symbol->call_file), "call_line", json_of_line(symbol->call_line)));
    ++*(size_t *)count;
    return !ferror(stdout);
}

static int look_up(const char *path, const char *name, const jitlamp_index_options *settings,
                   jitlamp_match_kind match, jitlamp_symbol_visitor *print)
{
    jitlamp_index *index;
    jitlamp_error error;
    if (jitlamp_index_open(path, settings, &index, &error))
        return complain("%s", error.message);
    size_t count = 0;
    jitlamp_status status = jitlamp_index_lookup(index, name, match, print, &count, &error);
    /* `operator*` and `operator[]` are names. */
    if (!status && !count && match == JITLAMP_MATCH_NAME && strpbrk(name, "*?["))
        status = jitlamp_index_lookup(index, name, JITLAMP_MATCH_GLOB, print, &count, &error);
    jitlamp_index_close(index);
    flush_output();
    if (status)
        return complain("%s", error.message);
    if (!count)
        complain("nothing in the debug info of %s matches \"%s\"%s", path, name,
                 match == JITLAMP_MATCH_NAME && strchr(name, '(')
                     ? "; a function's name goes without its parameters"
                     : "");
    return count ? EXIT_SUCCESS : EXIT_FINDING;
}

static int run_command(const command *self, int argc, char **argv)
{
    jitlamp_index_options settings = {
        .size = sizeof settings, .program = directories_options(), .progress = meter_if_terminal()};
    jitlamp_match_kind match = JITLAMP_MATCH_NAME;
    jitlamp_symbol_visitor *print = print_row;
    for (int option; (option = syntax_next_option(self, argc, argv)) >= 0;) {
        if (match == (option == 'g' ? JITLAMP_MATCH_REGEX : JITLAMP_MATCH_GLOB) &&
            (option == 'g' || option == 'r'))
            return complain("give --glob or --regex, and not both");
        match = option == 'g' ? JITLAMP_MATCH_GLOB : option == 'r' ? JITLAMP_MATCH_REGEX : match;
        print = option == OPTION_JSON ? print_object : print;
        if (option == OPTION_THREADS)
            settings.threads = threads_from(optarg);
    }
    return look_up(argv[optind], argv[optind + 1], &settings, match, print);
}
