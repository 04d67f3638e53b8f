/* It reads the finished words as syntax.c would, but passes over mistakes. */
#include "cli/completion/query.h"

#include "cli/completion/processes.h"
#include "cli/escaped.h"

#include <stdio.h>

/* What the words so far have settled. */
typedef struct reading {
    const command *command;
    const command_option *pending; /* the next word may be its value */
    size_t operand_count;
    bool has_options_ended;
    bool is_for_help; /* the words name a command, but do not run it */
} reading;

static bool starts_with(const char *word, const char *start)
{
    return !strncmp(word, start, strlen(start));
}

static bool is_value(const reading *reading, const char *word)
{
    return reading->pending && (reading->pending->rule == VALUE_REQUIRED || *word != '-');
}

static bool is_option(const reading *reading, const char *word)
{
    return *word == '-' && !reading->has_options_ended && !reading->is_for_help;
}

static bool takes_next_word(const command_option *option)
{
    return option && option_takes_value(option) && option->rule != VALUE_AFTER_EQUALS;
}

/* The option in `word` whose value is not in that word, as in --top or -fe; or NULL. */
static const command_option *pending_option(const command *command, const char *word)
{
    if (word[1] == '-') {
        const command_option *option = command_option_named(command, word + 2);
        return takes_next_word(option) && !strchr(word, '=') ? option : NULL;
    }
    for (const char *letter = word + 1; *letter; letter++) {
        const command_option *option = command_option_of_letter(command, *letter);
        if (!option || takes_next_word(option))
            return letter[1] ? NULL : option;
    }
    return NULL;
}

/* False if the word is the name of no command. */
static bool read_command(reading *reading, const char *word)
{
    bool is_help = !strcmp(word, "help") && !reading->is_for_help;
    reading->is_for_help |= is_help;
    if (!is_help)
        reading->command = command_in_menu(reading->command, word);
    return reading->command;
}

static void read_argument(reading *reading, const char *word)
{
    bool was_value = is_value(reading, word);
    reading->pending = NULL;
    if (was_value)
        return;
    if (!is_option(reading, word) || !word[1])
        reading->operand_count++;
    else if (!strcmp(word, "--"))
        reading->has_options_ended = true;
    else
        reading->pending = pending_option(reading->command, word);
}

/* `before` is the word before `word`. */
static bool is_program(const reading *reading, const char *before, const char *word)
{
    const command *command = reading->command;
    if (reading->is_for_help || is_value(reading, word) || is_option(reading, word))
        return false;
    return command->operands.first == ARGUMENT_PROGRAM ||
           (command->program_follows && !strcmp(before, command->program_follows));
}

static void offer(const char *typed, const char *dashes, const char *word, const char *description)
{
    size_t length = strnlen(typed, strlen(dashes));
    if (!strncmp(typed, dashes, length) && starts_with(word, typed + length))
        printf("%s%s:%s\n", dashes, word, description);
}

static void offer_options(const command *command, const char *typed)
{
    FOR_EACH_OPTION (option, command) {
        if (option->help)
            offer(typed, "--", option->name, option->help);
        if (option->help && option->letter && strlen(typed) == strlen("-o"))
            offer(typed, "-", (char[]){option->letter, 0}, option->help);
    }
}

static void offer_process(const void *typed, const char *id, const char *command_line)
{
    if (starts_with(id, typed)) {
        fputs(id, stdout);
        print_escaped(":", command_line, "\n");
    }
}

static void answer_kind(argument_kind kind, const char *const *choices, const char *typed)
{
    puts(kind == ARGUMENT_FILE ? "files" : kind == ARGUMENT_DIRECTORY ? "directories" : "words");
    if (kind == ARGUMENT_PID)
        processes_visit(offer_process, typed);
    for (; kind == ARGUMENT_CHOICE && *choices; choices++)
        offer(typed, "", *choices, "");
}

static argument_kind kind_of_value(const command_option *option)
{
    static const struct {
        const char *value;
        argument_kind kind;
    } kinds[] = {{"FILE", ARGUMENT_FILE},
                 {"OUT", ARGUMENT_FILE},
                 {"DIR", ARGUMENT_DIRECTORY},
                 {"PID", ARGUMENT_PID}};
    for (size_t at = 0; option->value && at < sizeof kinds / sizeof *kinds; at++)
        if (!strcmp(option->value, kinds[at].value))
            return kinds[at].kind;
    return option->choices ? ARGUMENT_CHOICE : ARGUMENT_TEXT;
}

static void answer_value(const command_option *option, const char *typed)
{
    answer_kind(option ? kind_of_value(option) : ARGUMENT_TEXT, option ? option->choices : NULL,
                typed);
}

static void answer_command(const reading *reading, bool is_root, const char *typed)
{
    puts("words");
    FOR_EACH_ITEM (item, reading->command)
        offer(typed, "", command_word(item->command), item->command->summary);
    if (is_option(reading, typed))
        offer(typed, "--", "help", "print the help");
    if (is_option(reading, typed) && is_root)
        offer(typed, "--", "version", "print the version");
}

static void answer_argument(const reading *reading, const char *typed)
{
    const command *command = reading->command;
    const command_operands *operands = &command->operands;
    const char *equals = starts_with(typed, "--") ? strchr(typed, '=') : NULL;
    if (is_value(reading, typed)) {
        answer_value(reading->pending, typed);
    } else if (is_option(reading, typed) && equals) {
        answer_value(command_option_named(command, typed + 2), equals + 1);
    } else if (is_option(reading, typed) || reading->operand_count >= operands->most) {
        puts("words");
        if (!reading->has_options_ended)
            offer_options(command, typed);
    } else {
        answer_kind(reading->operand_count ? operands->others : operands->first, operands->choices,
                    typed);
    }
}

void query_answer(const command *root, char *const *words, size_t count)
{
    reading reading = {.command = root};
    for (size_t at = 0; at < count; at++) {
        bool names_command = reading.command->menu || reading.is_for_help;
        if (!names_command && is_program(&reading, words[at - 1], words[at])) {
            printf("program %zu\n", at + 1);
            return;
        }
        if (at == count - 1 && names_command) {
            answer_command(&reading, reading.command == root, words[at]);
        } else if (at == count - 1) {
            answer_argument(&reading, words[at]);
        } else if (!names_command) {
            read_argument(&reading, words[at]);
        } else if (!read_command(&reading, words[at])) {
            puts("words");
            return;
        }
    }
}
