/* The description of a command. Its parser (syntax.c), its help (help.c) and its completion
 * (completion/) all read this one table, so they cannot disagree. */
#ifndef JITLAMP_CLI_COMMAND_H
#define JITLAMP_CLI_COMMAND_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    EXIT_FINDING = 1,
    EXIT_BAD_INPUT = 2
};

/* A list of strings that NULL ends. */
#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef enum value_rule {
    VALUE_REQUIRED,
    VALUE_OPTIONAL,    /* the next word is the value, unless it starts with a dash */
    VALUE_AFTER_EQUALS /* optional, and only as in --demangle=rust */
} value_rule;

/* An option takes a value if it has `value` or `choices`. */
typedef struct command_option {
    const char *name; /* without its dashes */
    char letter;      /* its short form, if it has one */
    int key;          /* what the parser returns for it; by default, the letter */
    /* What the help calls the value. FILE and OUT complete to files, DIR to directories, and PID to
     * processes. */
    const char *value;
    const char *const *choices; /* the parser refuses any other value */
    value_rule rule;
    const char *help; /* without it, the option is accepted but neither listed nor completed */
} command_option;

typedef enum argument_kind {
    ARGUMENT_FILE,
    ARGUMENT_DIRECTORY,
    ARGUMENT_PID,
    ARGUMENT_TEXT,   /* nothing can be offered for it */
    ARGUMENT_CHOICE, /* one of a fixed set */
    ARGUMENT_PROGRAM /* a program to run; all that follows it is that program's */
} argument_kind;

typedef struct command_operands {
    const char *wanted; /* for a complaint, as in "one file" */
    size_t fewest;
    size_t most;
    argument_kind first;
    argument_kind others;
    const char *const *choices;
} command_operands;

typedef struct command command;

/* It gets its own name as argv[0], and returns the exit status. Standard output is flushed and
 * checked afterwards. */
typedef int command_function(const command *self, int argc, char **argv);

typedef struct menu_item {
    const command *command;
    const char *problem; /* the user's, as in "It hangs"; the items after it share it */
} menu_item;

/* The help wraps the description and the options' texts. A line of the description that starts with
 * a space stays as it is. */
struct command {
    const char *name;         /* what follows `jitlamp`, as in "heap top" */
    const char *summary;      /* for its line in a menu */
    const char *const *forms; /* what follows the name in each line of the usage */
    const char *description;
    const char *const *examples;
    const command_option *options; /* a row of zeros ends them */
    command_operands operands;
    command_function *run;
    const menu_item *menu; /* in place of the last three; a row of zeros ends it */
    /* For a debugger, which gets every argument unread: the word before the program to debug. */
    const char *program_follows;
    bool is_drop_in; /* its long options may be abbreviated, as the original's may */
    bool is_llvms;   /* it is run by its own name, and one dash will do for a long option */
};

#define FOR_EACH_OPTION(option, command)                                                           \
    for (const command_option *(option) = (command)->options;                                      \
         (option) && ((option)->name || (option)->letter); (option)++)

#define FOR_EACH_ITEM(item, parent)                                                                \
    for (const menu_item *(item) = (parent)->menu; (item) && (item)->command; (item)++)

static inline int option_key(const command_option *option)
{
    return option->key ? option->key : option->letter;
}

static inline bool option_takes_value(const command_option *option)
{
    return option->value || option->choices;
}

/* The last word of its name, by which its menu knows it. */
static inline const char *command_word(const command *command)
{
    const char *space = strrchr(command->name, ' ');
    return space ? space + 1 : command->name;
}

/* What is typed before its name. */
static inline const char *command_prefix(const command *command)
{
    return command->is_llvms ? "" : *command->name ? "jitlamp " : "jitlamp";
}

/* These give NULL if there is none. `name` may go on with "=" and a value. */
const command *command_in_menu(const command *parent, const char *word);
const command_option *command_option_named(const command *command, const char *name);
const command_option *command_option_of_letter(const command *command, char letter);

#endif
