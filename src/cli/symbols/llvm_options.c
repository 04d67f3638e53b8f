#include "cli/symbols/llvm_options.h"

#include "cli/directories.h"
#include "cli/messages.h"
#include "cli/symbols/requests.h"
#include "cli/syntax.h"

#include <libiberty/libiberty.h>
#include <stdio.h>

static const char help[] =
    "Usage: llvm-symbolizer [OPTIONS] [REQUEST...]\n\n"
    "jitlamp's drop-in for LLVM's tool. A request, from the arguments or from standard\n"
    "input, is [CODE|DATA|FRAME] [FILE|BUILDID:ID] ADDRESS. Options also come from\n"
    "LLVM_SYMBOLIZER_OPTS and from @FILE.\n\n"
    "  -e, --obj FILE        the file for requests that name none\n"
    "      --build-id ID     the same, found by its build id\n"
    "  -a, --addresses       print each address before its answer\n"
    "      --functions=none|short|linkage\n"
    "      --no-inlines, --no-demangle\n"
    "  -p, --pretty-print    one line for each frame, or indented JSON\n"
    "      --verbose         also print where each function starts\n"
    "  -s, --basenames       leave out directories\n"
    "      --relativenames   leave out the directory in which the compiler ran\n"
    "      --output-style=LLVM|GNU|JSON\n"
    "      --adjust-vma N    subtract N from each address\n"
    "      --no-debuginfod   ignore DEBUGINFOD_URLS\n" DIRECTORY_HELP
    "      --fallback-debug-path DIR\n"
    "                        look here last\n"
    "\nExample:\n  ASAN_SYMBOLIZER_PATH=PREFIX/libexec/jitlamp/llvm-symbolizer ./tests\n";

static const struct option known_options[] = {
    {"obj", required_argument, NULL, 'e'},
    {"exe", required_argument, NULL, 'e'},
    {"e", required_argument, NULL, 'e'},
    {"build-id", required_argument, NULL, 'B'},
    {"addresses", no_argument, NULL, 'a'},
    {"print-address", no_argument, NULL, 'a'},
    {"functions", optional_argument, NULL, 'f'},
    {"f", optional_argument, NULL, 'f'},
    {"inlines", optional_argument, NULL, 'i'},
    {"inlining", optional_argument, NULL, 'i'},
    {"no-inlines", no_argument, NULL, 'I'},
    {"demangle", optional_argument, NULL, 'C'},
    {"no-demangle", no_argument, NULL, 'M'},
    {"pretty-print", no_argument, NULL, 'p'},
    {"verbose", no_argument, NULL, 'V'},
    {"basenames", no_argument, NULL, 's'},
    {"relativenames", no_argument, NULL, 'r'},
    {"output-style", required_argument, NULL, 'O'},
    {"adjust-vma", required_argument, NULL, 'A'},
    {"debuginfod", no_argument, NULL, 'd'},
    {"no-debuginfod", no_argument, NULL, 'D'},
    {"fallback-debug-path", required_argument, NULL, 'F'},
    /* These mean nothing for ELF, or without --filter-markup, or state what is done anyway. */
    {"default-arch", required_argument, NULL, 0},
    {"dsym-hint", required_argument, NULL, 0},
    {"dia", no_argument, NULL, 0},
    {"relative-address", no_argument, NULL, 0},
    {"color", optional_argument, NULL, 0},
    {"cache-size", required_argument, NULL, 0},
    {"use-symbol-table", optional_argument, NULL, 0},
    {"no-untag-addresses", no_argument, NULL, 0},
    HELP_OPTION,
    {"version", no_argument, NULL, 'v'},
    DIRECTORY_OPTION,
    {0},
};

static const syntax usage = {.name = "llvm-symbolizer",
                             .help = help,
                             .letters = ":e:afiCpshv",
                             .options = known_options,
                             .most_operands = SIZE_MAX,
                             .is_drop_in = true,
                             .is_llvms = true};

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

static bool take_layout(answer_style *style, const char *value)
{
    style->layout = !strcmp(value, "GNU")    ? LAYOUT_LLVM_AS_GNU
                    : !strcmp(value, "JSON") ? LAYOUT_LLVM_JSON
                                             : LAYOUT_LLVM;
    return style->layout != LAYOUT_LLVM || !strcmp(value, "LLVM");
}

/* False for a value that it does not know. */
static bool take_option(llvm_options *options, int option, const char *value)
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
    return option == 'O'   ? take_layout(style, value)
           : option == 'A' ? request_number(value, 0, &options->adjustment)
                           : true;
}

llvm_options llvm_options_read(int argc, char **argv)
{
    llvm_options options = {
        .style = {LAYOUT_LLVM, JITLAMP_SYMBOLIZE_DEMANGLE, .shows_functions = true}};
    const char *fallback = NULL;
    bool shuns_servers = false;
    gather_words(argc, argv);
    for (int option; (option = syntax_next_option(&usage, (int)words.count, words.items)) >= 0;) {
        if (option == 'v') {
            puts("jitlamp " JITLAMP_VERSION ", compatible with llvm-symbolizer");
            flush_output();
            exit(EXIT_SUCCESS);
        }
        fallback = option == 'F' ? optarg : fallback;
        shuns_servers = option == 'D' || (shuns_servers && option != 'd');
        if (!take_option(&options, option, optarg ? optarg : ""))
            exit(complain("\"%s\" is not a value that `llvm-symbolizer --help` lists", optarg));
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
