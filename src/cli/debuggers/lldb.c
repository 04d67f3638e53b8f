/* `jitlamp lldb`. */
#include "cli/commands.h"
#include "cli/debuggers/launch.h"
#include "cli/syntax.h"

#include <errno.h>
#include <stdio.h>

enum {
    OLDEST_VERSION = 14,
    VERSION_LIMIT = 100,
    NAME_BYTES = sizeof "lldb-99"
};

static command_function run_command;

const command command_lldb = {
    .name = "lldb",
    .summary = "run lldb, on a JIT that embeds jitlamp",
    .forms = STRINGS("[LLDB ARGS...]"),
    .description = "Runs lldb with jitlamp's extension, and passes every argument on. In a host "
                   "that embeds jitlamp, generated code has names, lines and breakpoints, at a "
                   "cost that grows only with its size.\n\n"
                   "JITLAMP_LLDB names the lldb to run; it needs Python. The default is the first "
                   "on PATH that has Python: lldb, and then lldb-VERSION from the newest down.",
    .examples =
        STRINGS("jitlamp lldb -o 'breakpoint set --name fib' -o run -o bt -- ./my-vm fib.src"),
    .operands = {.most = SIZE_MAX},
    .options = (const command_option[]){PID_OPTION(NULL), {0}}, /* for completion */
    .program_follows = "--",
    .run = run_command,
};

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

/* Debian and Ubuntu install each version as lldb-VERSION, and a plain lldb only with another
 * package. A name that is not on PATH costs one failed spawn, so every version is tried. */
static const char *const *program_names(void)
{
    static char versioned[VERSION_LIMIT][NAME_BYTES];
    static const char *names[VERSION_LIMIT + 2] = {"lldb"};
    size_t count = 1;
    for (unsigned version = VERSION_LIMIT - 1; version >= OLDEST_VERSION; version--) {
        snprintf(versioned[version], NAME_BYTES, "lldb-%u", version);
        names[count++] = versioned[version];
    }
    return names;
}

static int run_command(const command *self, int argc, char **argv)
{
    (void)self;
    const debugger lldb = {
        .variable = "JITLAMP_LLDB",
        .names = program_names(),
        .python_check = (const char *const[]){"-x", "-b", "-o", ("script " PYTHON_CHECK), NULL},
        .packages = "lldb-19 python3-lldb-19",
        /* -O acts before the target is made. */
        .extension = {.file = "jitlamp_lldb.py",
                      .file_option = "-O",
                      .file_argument = import_command,
                      .command_option = "-O",
                      .python_command = "script",
                      .import_command = "command script import jitlamp_lldb"},
    };
    return launch_debugger(&lldb, argc, argv);
}
