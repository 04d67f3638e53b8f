/* `jitlamp lldb`. */
#include "cli/command.h"
#include "cli/launch.h"

#include <errno.h>
#include <stdio.h>

static const char help[] =
    "Usage: jitlamp lldb [LLDB ARGS...]\n"
    "\n"
    "Runs lldb with jitlamp's extension, and passes every argument on. In a host that embeds\n"
    "jitlamp, generated code has names, lines and breakpoints, at a cost that grows only with its\n"
    "size.\n"
    "\n"
    "JITLAMP_LLDB names the lldb to run; it needs Python.\n"
    "\n"
    "Example:\n"
    "  jitlamp lldb -o 'breakpoint set --name fib' -o run -o bt -- ./my-vm fib.src\n";

/* lldb has only a command for this, so the path is quoted for its interpreter. */
static char *import_command(const char *path)
{
    if (strpbrk(path, "\n\r")) {
        errno = EILSEQ;
        return NULL;
    }
    char *command = NULL;
    size_t length;
    FILE *out = open_memstream(&command, &length);
    if (!out)
        return NULL;
    fputs("command script import \"", out);
    for (; *path; path++)
        fprintf(out, "%s%c", strchr("\"\\", *path) ? "\\" : "", *path);
    fputc('"', out);
    fclose(out);
    return command;
}

int command_lldb(int argc, char **argv)
{
    const debugger lldb = {
        .help = help,
        .variable = "JITLAMP_LLDB",
        .names = (const char *const[]){"lldb", "lldb-19", NULL},
        .python_check = (const char *const[]){"-x", "-b", "-o", ("script " PYTHON_CHECK), NULL},
        .packages = "lldb-19 python3-lldb-19",
        .extension = "jitlamp_lldb.py",
        .load_option = "-O", /* before the target is made */
        .load_argument = import_command,
    };
    return launch_debugger(&lldb, argc, argv);
}
