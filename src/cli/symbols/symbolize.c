/* `jitlamp symbolize`, and the drop-in for GNU addr2line. */
#include "cli/commands.h"
#include "cli/directories.h"
#include "cli/messages.h"
#include "cli/symbols/answers.h"
#include "cli/symbols/requests.h"
#include "cli/syntax.h"
#include "tools/symbolize/symbol_names.h"

#include <ctype.h>
#include <stdio.h>

static const command_option options[] = {
    {.letter = 'e',
     .name = "exe",
     .value = "FILE",
     .help = "the program, library or object (default: a.out)"},
    {.letter = 'a', .name = "addresses", .help = "print each address before its answer"},
    {.letter = 'f', .name = "functions", .help = "print function names"},
    {.letter = 'i', .name = "inlines", .help = "also print the callers of inlined code"},
    {.letter = 'C',
     .name = "demangle",
     .choices = STRINGS("auto", "gnu-v3", "rust", "none"),
     .rule = VALUE_AFTER_EQUALS,
     .help = "demangle C++ and Rust names"},
    {.letter = 'p', .name = "pretty-print", .help = "one line for each frame"},
    {.letter = 's', .name = "basenames", .help = "leave out directories"},
    {.letter = 'j',
     .name = "section",
     .value = "NAME",
     .help = "addresses are offsets in this section"},
    JSON_OPTION("one JSON object on a line for each address"),
    DIRECTORY_OPTION,
    /* GNU addr2line has these too. */
    {.letter = 'b', .name = "target", .value = "NAME"},
    {.letter = 'R', .name = "recurse-limit"},
    {.letter = 'r', .name = "no-recurse-limit"},
    {.letter = 'V', .name = "version"},
    {.letter = 'v', .key = 'V'},
    {.letter = 'H', .key = 'h'},
    HELP_OPTION,
    {0},
};

static command_function run_command;

const command command_symbolize = {
    .name = "symbolize",
    .summary = "turn addresses into functions and lines",
    .forms = STRINGS("-e FILE [OPTIONS] [ADDRESS...]"),
    .description =
        "Prints the source line of each address, from the arguments or from standard input. An "
        "address is hexadecimal, or SYMBOL+OFFSET. The layout is GNU addr2line's.",
    .examples = STRINGS("jitlamp symbolize -e ./server -fipC 0x401136"),
    .options = options,
    .operands = {.most = SIZE_MAX, .first = ARGUMENT_TEXT, .others = ARGUMENT_TEXT},
    .run = run_command,
};

static const char usual_path[] = "a.out";

typedef struct addr2line_session {
    jitlamp_symbolizer *symbolizer;
    const elf_section *section;
    answer_style style;
    bool is_drop_in; /* which, like GNU's, answers any line and complains of none */
    map names;       /* for symbol_names_find */
    int status;
} addr2line_session;

static const loaded_symbol *symbol_named(addr2line_session *session, const char *name,
                                         size_t length)
{
    jitlamp_error fault = {0};
    const symbol_table *table = symbolizer_symbols(session->symbolizer, &fault);
    require_memory(table && symbol_names_build(&session->names, table));
    return symbol_names_find(&session->names, table, name, length);
}

static bool read_symbol(addr2line_session *session, const char *line, question *question)
{
    uint64_t offset = 0;
    size_t length = strcspn(line, "+ \t");
    const char *rest = line + length + strspn(line + length, " \t");
    if (*rest && (*rest != '+' || !request_number(rest + 1 + strspn(rest + 1, " \t"), 0, &offset)))
        return false;
    const loaded_symbol *symbol = strcmp(line, ",") ? symbol_named(session, line, length) : NULL;
    if (!symbol)
        return false;
    question->layout_address = symbol->address + offset;
    question->shown = elf_own_address(session->symbolizer->program.elf, question->layout_address);
    return true;
}

/* GNU ignores what follows a number. */
static void cut_after_number(char *line)
{
    char *end;
    if (!isdigit((unsigned char)*line))
        return;
    (void)strtoull(line, &end, 16);
    *end = 0;
}

static bool read_question(addr2line_session *session, char *line, question *question)
{
    uint64_t number = 0;
    const elf_section *section = session->section;
    line += *line == '+' && isdigit((unsigned char)line[1]); /* as in glibc's "program(+0x1139)" */
    if (session->is_drop_in)
        cut_after_number(line);
    if (!request_number(line, 16, &number))
        return read_symbol(session, line, question);
    question->shown = number;
    question->layout_address = !section ? symbolizer_layout_address(session->symbolizer, number)
                               : number < section->size ? section->address + number
                                                        : UINT64_MAX;
    return true;
}

static void handle(void *context, char **lines, size_t count)
{
    addr2line_session *session = context;
    questions questions = {0};
    for (size_t at = 0; at < count; at++) {
        question question = {0, UINT64_MAX};
        if (!*lines[at] && !session->is_drop_in)
            continue;
        /* perf ends each request with a line that holds a comma. */
        if (!read_question(session, lines[at], &question) && !session->is_drop_in &&
            strcmp(lines[at], ",") != 0)
            session->status = complain(
                "\"%.200s\" is not a hexadecimal address, or a symbol of the file", lines[at]);
        require_memory(VECTOR_PUSH(&questions, question));
    }
    answers_print(session->symbolizer, &questions, &session->style);
    free(questions.items);
}

static int serve(addr2line_session *session, const char *path, const char *section,
                 char **arguments, size_t count)
{
    jitlamp_program_options program =
        session->is_drop_in ? directories_quiet_options() : *directories_options();
    jitlamp_error error;
    if (jitlamp_symbolizer_open(path, &program, &session->symbolizer, &error))
        return complain("%s%s", error.message, path == usual_path ? "; name the file with -e" : "");
    const elf_file *elf = session->symbolizer->program.elf;
    for (uint32_t at = 1; section && !session->section && at < elf->section_count; at++)
        if (!strcmp(elf->sections[at].name, section) && elf->sections[at].flags & SHF_ALLOC)
            session->section = &elf->sections[at];
    if (section && !session->section)
        session->status = complain("%s has no loaded section %s", path, section);
    else
        requests_serve(arguments, count, handle, session);
    map_release(&session->names);
    jitlamp_symbolizer_close(session->symbolizer);
    return session->status;
}

static int run_command(const command *self, int argc, char **argv)
{
    addr2line_session session = {.style.flags = JITLAMP_SYMBOLIZE_INNERMOST,
                                 .is_drop_in = self->is_drop_in};
    answer_style *style = &session.style;
    const char *path = usual_path, *section = NULL;
    for (int option; (option = syntax_next_option(self, argc, argv)) >= 0;) {
        path = option == 'e' ? optarg : path;
        section = option == 'j' ? optarg : section;
        style->shows_addresses |= option == 'a';
        style->shows_functions |= option == 'f';
        style->is_pretty |= option == 'p';
        style->paths = option == 's' ? PATH_BASE_NAME : style->paths;
        style->layout = option == OPTION_JSON ? LAYOUT_JSON : style->layout;
        if (option == 'i')
            style->flags &= ~(unsigned)JITLAMP_SYMBOLIZE_INNERMOST;
        else if (option == 'C' && (!optarg || strcmp(optarg, "none") != 0))
            style->flags |= JITLAMP_SYMBOLIZE_DEMANGLE;
        else if (option == 'V')
            return puts("jitlamp " JITLAMP_VERSION ", compatible with GNU addr2line") < 0;
    }
    if (!style->shows_functions && style->layout != LAYOUT_JSON)
        style->flags &= ~(unsigned)JITLAMP_SYMBOLIZE_DEMANGLE;
    return serve(&session, path, section, argv + optind, (size_t)(argc - optind));
}

int addr2line_main(int argc, char **argv)
{
    argv = requests_expand_files(&argc, argv);
    command drop_in = command_symbolize;
    drop_in.is_drop_in = true;
    return run_command(&drop_in, argc, argv);
}
