/* The extension as files in the installed tree. */
#include "cli/debuggers/extension.h"

#include "cli/messages.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* Relative to this program, so that an installed tree can move. */
static bool find_extension(const char *name, char path[PATH_MAX])
{
    static const char *const directories[] = {JITLAMP_BIN_TO_DATA,
                                              "share/jitlamp" /* a build tree */};
    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program)) {
        complain("cannot find itself in /proc/self/exe: %m");
        return false;
    }
    const char *directory = dirname(program);
    for (size_t index = 0; index < sizeof directories / sizeof *directories; index++) {
        char candidate[2 * PATH_MAX];
        snprintf(candidate, sizeof candidate, "%s/%s/%s", directory, directories[index], name);
        if (realpath(candidate, path))
            return true;
    }
    complain("%s/%s/%s is missing: install jitlamp again", directory, directories[0], name);
    return false;
}

size_t extension_arguments(const extension *extension, const char *arguments[MAX_LOAD_ARGUMENTS])
{
    char path[PATH_MAX];
    if (!find_extension(extension->file, path))
        return 0;
    arguments[0] = extension->file_option;
    arguments[1] = extension->file_argument(path);
    if (arguments[1])
        return 2;
    complain("cannot load %s: %m", path);
    return 0;
}
