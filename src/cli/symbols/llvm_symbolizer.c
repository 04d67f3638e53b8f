/* The drop-in for llvm-symbolizer, which the sanitizers talk to. */
#include "cli/command.h"
#include "cli/directories.h"
#include "cli/escaped.h"
#include "cli/messages.h"
#include "cli/symbols/answers.h"
#include "cli/symbols/requests.h"
#include "cli/syntax.h"
#include "tools/symbolize/variables.h"

#include <stdio.h>
#include <xxhash.h>

static const char help[] =
    "Usage: llvm-symbolizer [OPTIONS] [REQUEST...]\n\n"
    "jitlamp's drop-in for LLVM's tool. A request, from the arguments or from standard\n"
    "input, is [CODE|DATA|FRAME] [FILE] ADDRESS.\n\n"
    "  -e, --obj FILE        the file for requests that name none\n"
    "  -a, --addresses       print each address before its answer\n"
    "      --functions=none|short|linkage\n"
    "      --no-inlines, --no-demangle\n"
    "  -p, --pretty-print    one line for each frame\n"
    "  -s, --basenames       leave out directories\n"
    "      --output-style=LLVM|GNU\n"
    "      --adjust-vma N    subtract N from each address\n" DIRECTORY_HELP
    "\nExample:\n  ASAN_SYMBOLIZER_PATH=PREFIX/libexec/jitlamp/llvm-symbolizer ./tests\n";

static const struct option options[] = {
    {"obj", required_argument, NULL, 'e'},
    {"exe", required_argument, NULL, 'e'},
    {"addresses", no_argument, NULL, 'a'},
    {"print-address", no_argument, NULL, 'a'},
    {"functions", optional_argument, NULL, 'f'},
    {"inlines", optional_argument, NULL, 'i'},
    {"inlining", optional_argument, NULL, 'i'},
    {"no-inlines", no_argument, NULL, 'I'},
    {"demangle", optional_argument, NULL, 'C'},
    {"no-demangle", no_argument, NULL, 'M'},
    {"pretty-print", no_argument, NULL, 'p'},
    {"basenames", no_argument, NULL, 's'},
    {"output-style", required_argument, NULL, 'O'},
    {"adjust-vma", required_argument, NULL, 'A'},
    /* These mean nothing for ELF, or state what is done anyway. */
    {"default-arch", required_argument, NULL, 0},
    {"cache-size", required_argument, NULL, 0},
    {"relative-address", no_argument, NULL, 0},
    {"use-symbol-table", optional_argument, NULL, 0},
    {"debuginfod", no_argument, NULL, 0},
    HELP_OPTION,
    {"version", no_argument, NULL, 'v'},
    DIRECTORY_OPTION,
    {0},
};

static const syntax usage = {.name = "llvm-symbolizer",
                             .help = help,
                             .letters = ":e:afiCpshv",
                             .options = options,
                             .most_operands = SIZE_MAX,
                             .is_drop_in = true,
                             .is_llvms = true};

typedef struct opened_module {
    jitlamp_symbolizer *symbolizer; /* NULL if the file could not be opened */
    variables variables;
} opened_module;

typedef struct llvm_session {
    answer_style style;
    const char *path;
    uint64_t adjustment;
    map modules; /* from the hash of a path */
    opened_module *current;
    questions questions; /* about the current module's code */
} llvm_session;

static opened_module *module_at(llvm_session *session, const char *path)
{
    uint64_t key = XXH3_64bits(path, strlen(path));
    opened_module *module = (struct opened_module *)(uintptr_t)map_get(&session->modules, key);
    if (module)
        return module;
    module = calloc(1, sizeof *module);
    require_memory(module && map_put(&session->modules, key, (uintptr_t)module));
    jitlamp_program_options program = directories_quiet_options();
    jitlamp_error error;
    if (jitlamp_symbolizer_open(path, &program, &module->symbolizer, &error))
        complain("%s", error.message);
    return module;
}

static void print_text(const char *string, const char *after)
{
    print_escaped("", string ? string : "??", after);
}

static void print_data(opened_module *module, uint64_t address, const answer_style *style)
{
    variable found = {0};
    jitlamp_error fault = {0};
    if (module->symbolizer)
        variables_find_global(&module->variables, module->symbolizer, address, &found, &fault);
    if (found.name && style->flags & JITLAMP_SYMBOLIZE_DEMANGLE)
        found.name = demangle(&module->symbolizer->demangler, found.name);
    require_memory(!fault.status);
    print_text(found.name, "\n");
    printf("%" PRIu64 " %" PRIu64 "\n", found.address, found.size);
    print_text(found.file, ":");
    if (found.file)
        printf("%" PRIu32 "\n", found.line);
    else
        puts("?");
}

static void print_local(void *context, const variable *local)
{
    ++*(size_t *)context;
    print_text(local->function, "\n");
    print_text(local->name, "\n");
    print_text(local->file, ":");
    printf("%" PRIu32 "\n", local->line);
    printf(local->has_address ? "%" PRId64 " " : "?? ", (int64_t)local->address);
    printf(local->has_size ? "%" PRIu64 " " : "?? ", local->size);
    printf(local->has_tag ? "%" PRIu64 "\n" : "??\n", local->tag);
}

static void print_frame(opened_module *module, uint64_t address)
{
    size_t count = 0;
    jitlamp_error fault = {0};
    if (module->symbolizer)
        variables_visit_locals(&module->variables, module->symbolizer,
                               symbolizer_layout_address(module->symbolizer, address), print_local,
                               &count, &fault);
    require_memory(!fault.status);
    if (!count)
        puts("??");
}

static void answer_waiting(llvm_session *session)
{
    if (session->current && session->questions.count)
        answers_print(session->current->symbolizer, &session->questions, &session->style);
}

/* Cuts the next word, which may be in quotes, from a line. */
static char *take_word(char **line)
{
    char *start = *line + strspn(*line, " \t");
    char quote[2] = {(char)(*start == '"' || *start == '\'' ? *start : 0)};
    start += *quote != 0;
    char *end = start + strcspn(start, *quote ? quote : " \t");
    *line = end + (*end != 0);
    *end = 0;
    return start;
}

static bool handle_line(llvm_session *session, char *line)
{
    char *word = take_word(&line), kind = 'C';
    if (!strcmp(word, "CODE") || !strcmp(word, "DATA") || !strcmp(word, "FRAME")) {
        kind = *word;
        word = take_word(&line);
    }
    const char *path = session->path;
    if (!path) {
        path = word + (strncmp(word, "FILE:", 5) ? 0 : 5);
        word = take_word(&line);
    }
    uint64_t shown;
    if (!request_number(word, 0, &shown))
        return false;
    opened_module *module = module_at(session, path);
    if (module != session->current || kind != 'C')
        answer_waiting(session);
    session->current = module;
    uint64_t address = shown - session->adjustment;
    if (kind == 'C') {
        question question = {shown, module->symbolizer
                                        ? symbolizer_layout_address(module->symbolizer, address)
                                        : UINT64_MAX};
        require_memory(VECTOR_PUSH(&session->questions, question));
        return true;
    }
    if (session->style.shows_addresses)
        printf("0x%" PRIx64 "%s", shown, session->style.is_pretty ? ": " : "\n");
    if (kind == 'D')
        print_data(module, address, &session->style);
    else
        print_frame(module, address);
    if (session->style.layout == LAYOUT_LLVM)
        putchar('\n');
    return true;
}

static void handle(void *context, char **lines, size_t count)
{
    llvm_session *session = context;
    for (size_t at = 0; at < count; at++) {
        char *words = strdup(lines[at]);
        require_memory(words);
        if (!handle_line(session, words)) {
            answer_waiting(session);
            questions unknown = {&(question){0, UINT64_MAX}, 1, 1};
            answers_print(NULL, &unknown, &session->style);
        }
        free(words);
    }
    answer_waiting(session);
}

static void set_flag(answer_style *style, unsigned flag, bool is_set)
{
    style->flags = is_set ? style->flags | flag : style->flags & ~flag;
}

/* False for a value that it does not know. */
static bool take_option(llvm_session *session, int option, const char *value)
{
    answer_style *style = &session->style;
    bool is_off = !strcmp(value, "false") || !strcmp(value, "0");
    session->path = option == 'e' ? value : session->path;
    style->shows_addresses |= option == 'a';
    style->is_pretty |= option == 'p';
    style->shows_base_names |= option == 's';
    if (option == 'i' || option == 'I')
        set_flag(style, JITLAMP_SYMBOLIZE_INNERMOST, option == 'I' || is_off);
    if (option == 'C' || option == 'M')
        set_flag(style, JITLAMP_SYMBOLIZE_DEMANGLE, option == 'C' && !is_off);
    if (option == 'f') {
        style->shows_functions = strcmp(value, "none") != 0;
        set_flag(style, JITLAMP_SYMBOLIZE_SHORT_NAMES, !strcmp(value, "short"));
    }
    if (option == 'O')
        style->layout = strcmp(value, "GNU") ? LAYOUT_LLVM : LAYOUT_LLVM_AS_GNU;
    return option == 'O'   ? !strcmp(value, "GNU") || !strcmp(value, "LLVM")
           : option == 'A' ? request_number(value, 0, &session->adjustment)
                           : true;
}

int command_llvm_symbolizer(int argc, char **argv)
{
    llvm_session session = {
        .style = {LAYOUT_LLVM, JITLAMP_SYMBOLIZE_DEMANGLE, .shows_functions = true}};
    for (int option; (option = syntax_next_option(&usage, argc, argv)) >= 0;) {
        if (option == 'v')
            return puts("jitlamp " JITLAMP_VERSION ", compatible with llvm-symbolizer") < 0;
        if (!take_option(&session, option, optarg ? optarg : ""))
            return complain("\"%s\" is not a value that `llvm-symbolizer --help` lists", optarg);
    }
    requests_serve(argv + optind, (size_t)(argc - optind), handle, &session);
    for (size_t at = 0; at < session.modules.capacity; at++) {
        opened_module *module = (struct opened_module *)(uintptr_t)session.modules.slots[at].value;
        if (module) {
            variables_release(&module->variables);
            jitlamp_symbolizer_close(module->symbolizer);
        }
        free(module);
    }
    map_release(&session.modules);
    free(session.questions.items);
    return EXIT_SUCCESS;
}
