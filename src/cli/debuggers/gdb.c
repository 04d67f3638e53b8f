/* `jitlamp gdb`. */
#include "cli/commands.h"
#include "cli/debuggers/launch.h"
#include "cli/syntax.h"

static command_function run_command;

const command command_gdb = {
    .name = "gdb",
    .summary = "run gdb, with names and lines for JIT code",
    .forms = STRINGS("[GDB ARGS...]"),
    .description = "Runs gdb with jitlamp's extension, and passes every argument on. Generated "
                   "code has names, lines and breakpoints, at a cost that grows only with its "
                   "size. It serves hosts that embed jitlamp, and unmodified runtimes that use the "
                   "GDB JIT interface, such as LLVM and Julia.\n\n"
                   "JITLAMP_GDB names the gdb to run; it needs Python. Inside, see `help jitlamp`.",
    .examples = STRINGS(
        "jitlamp gdb -ex 'break fib' -ex run -ex bt --args lli-19 --jit-kind=orc-lazy fib.bc"),
    .operands = {.most = SIZE_MAX},
    .options = (const command_option[]){PID_OPTION(NULL), {0}}, /* for completion */
    .program_follows = "--args",
    .run = run_command,
};

static int run_command(const command *self, int argc, char **argv)
{
    (void)self;
    const debugger gdb = {
        .variable = "JITLAMP_GDB",
        .names = (const char *const[]){"gdb", NULL},
        .python_check =
            (const char *const[]){"-nx", "-batch", "-ex", ("python " PYTHON_CHECK), NULL},
        .packages = "gdb",
        /* Both options act before the program or a core is read. */
        .extension = {.file = "jitlamp_gdb.py",
                      .file_option = "-ix",
                      .file_argument = strdup,
                      .command_option = "-iex",
                      .python_command = "python",
                      .import_command = "python import jitlamp_gdb"},
    };
    return launch_debugger(&gdb, argc, argv);
}
