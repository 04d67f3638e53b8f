#include "cli/menu.h"

#include "cli/commands.h"
#include "cli/help.h"
#include "cli/messages.h"
#include "cli/spelling.h"
#include "cli/syntax.h"

static command_function run_help;

const command command_help = {.name = "help",
                              .summary = "describe a command, with an example",
                              .forms = STRINGS("[COMMAND [SUBCOMMAND]]"),
                              .description = "Prints what `jitlamp COMMAND --help` does.",
                              .examples = STRINGS("jitlamp help heap diff"),
                              .options = (const command_option[]){HELP_OPTION, {0}},
                              .operands = {.most = SIZE_MAX},
                              .run = run_help};

/* It looks one menu further down too, since `jitlamp suspects` is an easy mistake to make. */
static void offer_commands(suggestion *meant, const command *parent)
{
    char prefix[64];
    FOR_EACH_ITEM (item, parent) {
        suggestion_offer(meant, "", command_word(item->command));
        snprintf(prefix, sizeof prefix, "%s ", command_word(item->command));
        FOR_EACH_ITEM (below, item->command)
            suggestion_offer(meant, prefix, command_word(below->command));
    }
}

static _Noreturn void refuse_word(const command *parent, const char *word)
{
    suggestion meant = {.typed = word + strspn(word, "-")};
    if (parent == &command_jitlamp) {
        suggestion_offer(&meant, "--", "version");
        suggestion_offer(&meant, "--", "licences");
    }
    if (*word == '-')
        suggestion_offer(&meant, "--", "help");
    else
        offer_commands(&meant, parent);
    syntax_refuse_near(parent, &meant, "there is no command \"%s\"%s", word,
                       *word == '-' && !*meant.text ? ", and options go after the command" : "");
}

static const command *choose(const command *parent, const char *word)
{
    if (!parent->menu)
        syntax_refuse(parent, "%s has no subcommands", parent->name);
    const command *chosen = command_in_menu(parent, word);
    if (!chosen)
        refuse_word(parent, word);
    return chosen;
}

/* NULL ends `words`. */
static int describe(const command *command, char **words)
{
    for (; *words; words++)
        command = choose(command, *words);
    help_print(stdout, command);
    return EXIT_SUCCESS;
}

static int run_help(const command *self, int argc, char **argv)
{
    syntax_next_option(self, argc, argv);
    return describe(&command_jitlamp, argv + optind);
}

static bool is_help(const char *argument)
{
    return !strcmp(argument, "--help") || !strcmp(argument, "-h");
}

int menu_run(const command *root, int argc, char **argv)
{
    const command *command = root;
    for (; command->menu && argc > 1 && !is_help(argv[1]); argc--, argv++) {
        if (command != root && !strcmp(argv[1], command_help.name))
            return describe(command, argv + 2);
        command = choose(command, argv[1]);
    }
    if (command->menu) {
        help_print(argc > 1 ? stdout : stderr, command);
        return argc > 1 ? EXIT_SUCCESS : EXIT_BAD_INPUT;
    }
    /* With any other argument beside it, --help is the debugger's. */
    if (command->program_follows && argc == 2 && is_help(argv[1]))
        return describe(command, argv + 2);
    return command->run(command, argc, argv);
}
