/* `jitlamp gdb`. */
#include "cli/command.h"
#include "cli/debuggers/launch.h"

static const char help[] =
    "Usage: jitlamp gdb [GDB ARGS...]\n"
    "\n"
    "Runs gdb with jitlamp's extension, and passes every argument on. Generated code has names,\n"
    "lines and breakpoints, at a cost that grows only with its size. It serves hosts that embed\n"
    "jitlamp, and unmodified runtimes that use the GDB JIT interface, such as LLVM and Julia.\n"
    "\n"
    "JITLAMP_GDB names the gdb to run; it needs Python. Inside, see `help jitlamp`.\n"
    "\n"
    "Example:\n"
    "  jitlamp gdb -ex 'break fib' -ex run -ex bt --args lli-19 --jit-kind=orc-lazy fib.bc\n";

int command_gdb(int argc, char **argv)
{
    const debugger gdb = {
        .help = help,
        .variable = "JITLAMP_GDB",
        .names = (const char *const[]){"gdb", NULL},
        .python_check =
            (const char *const[]){"-nx", "-batch", "-ex", ("python " PYTHON_CHECK), NULL},
        .packages = "gdb",
        .extension = "jitlamp_gdb.py",
        .load_option = "-ix", /* before the program or a core is read */
        .load_argument = strdup,
    };
    return launch_debugger(&gdb, argc, argv);
}
