#include "cli/syntax.h"

#include "cli/directories.h"
#include "cli/help.h"
#include "cli/messages.h"
#include "containers/vector.h"
#include "tools/system/workers.h"

#include <errno.h>
#include <stdarg.h>
#include <unistd.h>

static _Noreturn void refuse(const command *command, const char *meant, const char *format,
                             va_list arguments)
{
    char *mistake;
    require_memory(vasprintf(&mistake, format, arguments) >= 0);
    if (*meant)
        complain("%s; did you mean %s?", mistake, meant);
    else
        complain("%s; see `%s%s --help`", mistake, command_prefix(command), command->name);
    free(mistake);
    exit(EXIT_BAD_INPUT);
}

void syntax_refuse(const command *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    refuse(command, "", format, arguments);
}

void syntax_refuse_near(const command *command, const suggestion *meant, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    refuse(command, meant->text, format, arguments);
}

static _Noreturn void refuse_name(const command *command, const char *word)
{
    const char *typed = strndupa(word, strcspn(word, "="));
    suggestion meant = {.typed = typed + strspn(typed, "-")};
    FOR_EACH_OPTION (option, command)
        if (option->help)
            suggestion_offer(&meant, "--", option->name);
    syntax_refuse_near(command, &meant, "%s has no option %s", command->name, typed);
}

/* An abbreviation would stop working on the day that another option began the same way. */
static void require_whole_name(const command *command, const char *word)
{
    if (!command->is_drop_in && !strncmp(word, "--", 2) && !command_option_named(command, word + 2))
        refuse_name(command, word);
}

/* `word` is the argument that getopt could not read. It leaves a letter in optopt for a long option
 * too, if it knows that option. */
static _Noreturn void refuse_option(const command *command, const char *word)
{
    require_whole_name(command, word);
    if (!optopt || command_option_named(command, word + 1)) /* the second is as in -json */
        refuse_name(command, word);
    if (!strncmp(word, "--", 2))
        syntax_refuse(command, "%.*s takes no value", (int)strcspn(word, "="), word);
    syntax_refuse(command, "%s has no option -%c", command->name, optopt);
}

static void append(text *text, const char *string)
{
    require_memory(text_append(text, string, strlen(string)));
}

/* `dashes` and `name` say what takes the value. */
static void require_choice(const command *command, const char *dashes, const char *name,
                           const char *const *choices, const char *value)
{
    for (const char *const *choice = choices; *choice; choice++)
        if (!strcmp(*choice, value))
            return;
    static text list;
    suggestion meant = {.typed = value};
    for (const char *const *choice = choices; *choice; choice++) {
        suggestion_offer(&meant, "", *choice);
        append(&list, choice == choices ? "" : choice[1] ? ", " : " or ");
        append(&list, *choice);
    }
    syntax_refuse_near(command, &meant, "%s%s takes %s, not \"%s\"", dashes, name, list.items,
                       value);
}

/* A command's options as getopt takes them. */
typedef struct getopt_tables {
    text letters;
    VECTOR(struct option) names;
} getopt_tables;

static getopt_tables getopt_tables_of(const command *command)
{
    getopt_tables tables = {0};
    append(&tables.letters, command->operands.first == ARGUMENT_PROGRAM ? "+:" : ":");
    FOR_EACH_OPTION (option, command) {
        int has_value = !option_takes_value(option)      ? no_argument
                        : option->rule == VALUE_REQUIRED ? required_argument
                                                         : optional_argument;
        if (option->letter)
            append(&tables.letters,
                   (char[]){option->letter, has_value == required_argument ? ':' : 0, 0});
        struct option named = {option->name, has_value, NULL, option_key(option)};
        require_memory(!option->name || VECTOR_PUSH(&tables.names, named));
    }
    require_memory(VECTOR_PUSH(&tables.names, (struct option){0}));
    return tables;
}

/* The word that getopt is about to read. It passes over operands, and moves them later. */
static const char *next_option_word(int argc, char **argv)
{
    for (int at = optind; at < argc; at++)
        if (argv[at][0] == '-' && argv[at][1])
            return argv[at];
    return "";
}

/* NULL after the last. */
static const command_option *read_option(const command *command, int argc, char **argv)
{
    const char *word = next_option_word(argc, argv);
    getopt_tables tables = getopt_tables_of(command);
    int index = -1;
    int key = (command->is_llvms ? getopt_long_only : getopt_long)(argc, argv, tables.letters.items,
                                                                   tables.names.items, &index);
    const char *name = index < 0 ? NULL : tables.names.items[index].name;
    free(tables.letters.items);
    free(tables.names.items);
    if (key < 0)
        return NULL;
    if (key == '?')
        refuse_option(command, word);
    require_whole_name(command, word);
    if (key == ':')
        syntax_refuse(command, "%s takes a value", word);
    return name ? command_option_named(command, name)
                : command_option_of_letter(command, (char)key);
}

static void read_value(const command *command, const command_option *option, int argc, char **argv)
{
    /* getopt takes an optional value only after "=". */
    if (option->rule == VALUE_OPTIONAL && !optarg && optind < argc && *argv[optind] != '-')
        optarg = argv[optind++];
    if (option->choices && optarg)
        require_choice(command, "--", option->name, option->choices, optarg);
}

/* `stack` takes the id of a process as its operand, and the others only after -p. */
static bool is_stray_process_id(const command *command, char **words)
{
    uint64_t number;
    return command_option_named(command, "pid") && command->operands.first != ARGUMENT_PID &&
           syntax_read_decimal(*words, &number) && strcmp(words[-1], "--") != 0 &&
           access(*words, F_OK);
}

static void check_operands(const command *command, char **words, size_t count)
{
    const command_operands *operands = &command->operands;
    if (count < operands->fewest || count > operands->most)
        syntax_refuse(command, "%s takes %s", command->name, operands->wanted);
    if (count && is_stray_process_id(command, words))
        exit(complain("there is no file %s; did you mean -p %s?", *words, *words));
    if (operands->choices && count)
        require_choice(command, "", command->name, operands->choices, *words);
}

int syntax_next_option(const command *command, int argc, char **argv)
{
    for (const command_option *option; (option = read_option(command, argc, argv));) {
        int key = option_key(option);
        read_value(command, option, argc, argv);
        if (key == 'h') {
            help_print(stdout, command);
            flush_output();
            exit(EXIT_SUCCESS);
        }
        if (key != OPTION_DIRECTORY)
            return key;
        directories_add(optarg);
    }
    check_operands(command, argv + optind, (size_t)(argc - optind));
    return -1;
}

bool syntax_read_decimal(const char *digits, uint64_t *number)
{
    errno = 0;
    *number = strtoull(digits, NULL, 10);
    return *digits && !digits[strspn(digits, "0123456789")] && !errno;
}

uint32_t number_from(const char *option, const char *value, uint32_t least, uint32_t most)
{
    uint64_t number;
    if (!syntax_read_decimal(value, &number) || number < least || number > most)
        exit(complain("%s takes a number from %u to %u, not \"%s\"", option, least, most, value));
    return (uint32_t)number;
}

uint32_t count_from(const char *option, const char *value, uint32_t least)
{
    uint64_t count;
    if (!syntax_read_decimal(value, &count) || count < least)
        exit(complain("%s takes a number from %u up, not \"%s\"", option, least, value));
    return count < UINT32_MAX ? (uint32_t)count : UINT32_MAX;
}

unsigned threads_from(const char *value)
{
    return number_from("--threads", value, 1, MOST_WORKERS);
}

uint32_t process_id_from(const char *value)
{
    uint64_t id;
    if (!syntax_read_decimal(value, &id) || !id || id > INT32_MAX)
        exit(complain("\"%s\" is not the id of a process, which is one number from 1 up", value));
    return (uint32_t)id;
}

uint64_t nanoseconds_from(const char *option, const char *value, bool may_be_zero)
{
    char *end;
    double seconds = strtod(value, &end);
    if (end == value || *end || !(seconds >= (may_be_zero ? 0 : 1e-9) && seconds < 1e10))
        exit(complain("%s takes a number of seconds%s, not \"%s\"", option,
                      may_be_zero ? "" : " above 0", value));
    return (uint64_t)(seconds * 1e9 + 0.5);
}
