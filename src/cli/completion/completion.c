/* `jitlamp completion`. The scripts know nothing of the commands: at each Tab they ask
 * `jitlamp completion --query`, so a script that was saved once fits every later version. */
#include "cli/commands.h"
#include "cli/completion/query.h"
#include "cli/embed.h"
#include "cli/syntax.h"

#include <stdio.h>

static command_function run_command;

const command command_completion = {
    .name = "completion",
    .summary = "print a script for Tab in bash or zsh",
    .forms = STRINGS("bash|zsh"),
    .description =
        "Prints a script with which the shell completes commands, options, their values, "
        "files and process ids. The package and `make install` put it where the shell "
        "looks. Otherwise, add the example to ~/.bashrc, or its like to ~/.zshrc after "
        "compinit.",
    .examples = STRINGS("source <(jitlamp completion bash)"),
    .options = (const command_option[]){HELP_OPTION, {0}},
    .operands = {.wanted = "bash or zsh",
                 .fewest = 1,
                 .most = 1,
                 .first = ARGUMENT_CHOICE,
                 .choices = STRINGS("bash", "zsh")},
    .run = run_command,
};

EMBED_FILE(bash_script, SCRIPT_DIRECTORY "/jitlamp.bash");
EMBED_FILE(zsh_script, SCRIPT_DIRECTORY "/jitlamp.zsh");

static int run_command(const command *self, int argc, char **argv)
{
    if (argc > 2 && !strcmp(argv[1], "--query")) {
        query_answer(&command_jitlamp, argv + 2, (size_t)argc - 2);
        return EXIT_SUCCESS;
    }
    syntax_next_option(self, argc, argv);
    fputs(strcmp(argv[optind], "bash") ? zsh_script : bash_script, stdout);
    return EXIT_SUCCESS;
}
