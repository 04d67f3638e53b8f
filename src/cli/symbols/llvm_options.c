#include "cli/symbols/llvm_options.h"

#include "cli/directories.h"
#include "cli/messages.h"
#include "cli/symbols/requests.h"
#include "cli/syntax.h"

#include <libiberty/libiberty.h>
#include <stdio.h>

static const command_option known_options[] = {
    {.letter = 'e', .name = "obj", .value = "FILE", .help = "the file for requests that name none"},
    {.name = "build-id", .value = "ID", .key = 'B', .help = "the same, found by its build id"},
    {.letter = 'a', .name = "addresses", .help = "print each address before its answer"},
    {.letter = 'f',
     .name = "functions",
     .value = "none|short|linkage",
     .rule = VALUE_AFTER_EQUALS,
     .help = "which names to print"},
    {.name = "no-inlines", .key = 'I', .help = "leave out the callers of inlined code"},
    {.name = "no-demangle", .key = 'M', .help = "leave names mangled"},
    {.letter = 'p', .name = "pretty-print", .help = "one line for each frame, or indented JSON"},
    {.name = "verbose", .key = 'V', .help = "also print where each function starts"},
    {.letter = 's', .name = "basenames", .help = "leave out directories"},
    {.name = "relativenames",
     .key = 'r',
     .help = "leave out the directory in which the compiler ran"},
    {.name = "output-style",
     .choices = STRINGS("LLVM", "GNU", "JSON"),
     .key = 'O',
     .help = "the layout of the answers"},
    {.name = "adjust-vma", .value = "N", .key = 'A', .help = "subtract N from each address"},
    {.name = "no-debuginfod", .key = 'D', .help = "ignore DEBUGINFOD_URLS"},
    DIRECTORY_OPTION,
    {.name = "fallback-debug-path", .value = "DIR", .key = 'F', .help = "look here last"},
    {.name = "exe", .value = "FILE", .key = 'e'},
    {.name = "e", .value = "FILE", .key = 'e'},
    {.name = "print-address", .key = 'a'},
    {.name = "f", .value = "KIND", .rule = VALUE_AFTER_EQUALS, .key = 'f'},
    {.letter = 'i', .name = "inlines", .value = "BOOL", .rule = VALUE_AFTER_EQUALS},
    {.name = "inlining", .value = "BOOL", .rule = VALUE_AFTER_EQUALS, .key = 'i'},
    {.letter = 'C', .name = "demangle", .value = "BOOL", .rule = VALUE_AFTER_EQUALS},
    {.name = "debuginfod", .key = 'd'},
    {.letter = 'v', .name = "version"},
    /* These mean nothing for ELF, or without --filter-markup, or state what is done anyway. */
    {.name = "default-arch", .value = "NAME"},
    {.name = "dsym-hint", .value = "FILE"},
    {.name = "dia"},
    {.name = "relative-address"},
    {.name = "color", .value = "WHEN", .rule = VALUE_AFTER_EQUALS},
    {.name = "cache-size", .value = "N"},
    {.name = "use-symbol-table", .value = "BOOL", .rule = VALUE_AFTER_EQUALS},
    {.name = "no-untag-addresses"},
    HELP_OPTION,
    {0},
};

static const command llvm_symbolizer = {
    .name = "llvm-symbolizer",
    .forms = STRINGS("[OPTIONS] [REQUEST...]"),
    .description = "jitlamp's drop-in for LLVM's tool. A request, from the arguments or from "
                   "standard input, is [CODE|DATA|FRAME] [FILE|BUILDID:ID] ADDRESS. Options also "
                   "come from LLVM_SYMBOLIZER_OPTS and from @FILE.",
    .examples = STRINGS("ASAN_SYMBOLIZER_PATH=PREFIX/libexec/jitlamp/llvm-symbolizer ./tests"),
    .options = known_options,
    .operands = {.most = SIZE_MAX},
    .is_drop_in = true,
    .is_llvms = true,
};

static VECTOR(char *) words;

static void add_words(char **more)
{
    static char two_flags[] = "-af";
    /* getopt would take -fa for the start of -fallback-debug-path. */
    for (; more && *more; more++)
        require_memory(VECTOR_PUSH(&words, strcmp(*more, "-fa") ? *more : two_flags));
}

static void gather_words(int argc, char **argv)
{
    static char **preset;
    const char *variable = getenv("LLVM_SYMBOLIZER_OPTS");
    preset = variable && variable[strspn(variable, " \t\n")] ? buildargv(variable) : NULL;
    add_words((char *[]){argv[0], NULL});
    add_words(preset);
    add_words(requests_expand_files(&argc, argv) + 1);
    require_memory(VECTOR_RESERVE(&words, 1));
    words.items[words.count] = NULL;
}

static void set_flag(answer_style *style, unsigned flag, bool is_set)
{
    style->flags = is_set ? style->flags | flag : style->flags & ~flag;
}

static void take_layout(answer_style *style, const char *value)
{
    style->layout = !strcmp(value, "GNU")    ? LAYOUT_LLVM_AS_GNU
                    : !strcmp(value, "JSON") ? LAYOUT_LLVM_JSON
                                             : LAYOUT_LLVM;
}

static void take_option(llvm_options *options, int option, const char *value)
{
    answer_style *style = &options->style;
    bool is_off = !strcmp(value, "false") || !strcmp(value, "0");
    style->shows_addresses |= option == 'a';
    style->is_pretty |= option == 'p';
    style->is_verbose |= option == 'V';
    if (option == 'e' || option == 'B') {
        options->module = value;
        options->is_build_id = option == 'B';
    }
    if (option == 's' || option == 'r')
        style->paths = option == 's' ? PATH_BASE_NAME : PATH_RELATIVE;
    if (option == 'i' || option == 'I')
        set_flag(style, JITLAMP_SYMBOLIZE_INNERMOST, option == 'I' || is_off);
    if (option == 'C' || option == 'M')
        set_flag(style, JITLAMP_SYMBOLIZE_DEMANGLE, option == 'C' && !is_off);
    if (option == 'f') {
        style->shows_functions = strcmp(value, "none") != 0;
        set_flag(style, JITLAMP_SYMBOLIZE_SHORT_NAMES, !strcmp(value, "short"));
    }
    if (option == 'O')
        take_layout(style, value);
    if (option == 'A' && !request_number(value, 0, &options->adjustment))
        exit(complain("--adjust-vma takes a number, not \"%s\"", value));
}

llvm_options llvm_options_read(int argc, char **argv)
{
    llvm_options options = {
        .style = {LAYOUT_LLVM, JITLAMP_SYMBOLIZE_DEMANGLE, .shows_functions = true}};
    const char *fallback = NULL;
    bool shuns_servers = false;
    gather_words(argc, argv);
    for (int option;
         (option = syntax_next_option(&llvm_symbolizer, (int)words.count, words.items)) >= 0;) {
        if (option == 'v') {
            puts("jitlamp " JITLAMP_VERSION ", compatible with llvm-symbolizer");
            flush_output();
            exit(EXIT_SUCCESS);
        }
        fallback = option == 'F' ? optarg : fallback;
        shuns_servers = option == 'D' || (shuns_servers && option != 'd');
        take_option(&options, option, optarg ? optarg : "");
    }
    if (shuns_servers)
        unsetenv("DEBUGINFOD_URLS");
    if (fallback && !directories_options()->debug_directories)
        directories_add("/usr/lib/debug");
    if (fallback)
        directories_add(fallback);
    answer_style *style = &options.style;
    set_flag(style, SYMBOLIZE_DETAILS,
             style->is_verbose || style->layout == LAYOUT_LLVM_JSON ||
                 style->paths == PATH_RELATIVE);
    options.requests = words.items + optind;
    options.request_count = words.count - (size_t)optind;
    return options;
}
