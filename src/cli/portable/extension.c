/* In place of cli/debuggers/extension.c. The portable command carries the extensions as a zip file,
 * from which Python can import. The debugger inherits a copy of that in memory. Nothing is
 * unpacked, so there is no directory to find, to clean up, or to guard from other users and other
 * runs. */
#include "cli/debuggers/extension.h"

#include "cli/embed.h"
#include "cli/messages.h"
#include "tools/system/output.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

EMBED_FILE(extensions_zip, EXTENSIONS_ZIP);

enum {
    /* The debugger may be a shell script, which is free to use the numbers below this. */
    LOWEST_DESCRIPTOR = 10
};

/* The debugged program must not inherit the file in its turn. The path has the debugger's process
 * id in place of "self", because the gdb extension passes it to a second gdb. */
#define ADD_TO_SEARCH_PATH                                                                         \
    "import os, sys; os.set_inheritable(%d, False); "                                              \
    "sys.path.insert(0, os.path.realpath('/proc/self') + '/fd/%d')"

/* Returns a descriptor that stays open across exec, or complains and returns -1. */
static int copy_to_memory(void)
{
    output file;
    jitlamp_error error;
    int descriptor = -1;
    if (!output_create_in_memory(&file, &error)) {
        if (!output_write(&file, 0, extensions_zip, EMBEDDED_SIZE(extensions_zip), &error) &&
            (descriptor = fcntl(file.descriptor, F_DUPFD, LOWEST_DESCRIPTOR)) < 0)
            snprintf(error.message, sizeof error.message, "%m");
        output_close(&file);
    }
    if (descriptor < 0)
        complain("cannot pass the extension to the debugger: %s", error.message);
    return descriptor;
}

size_t extension_arguments(const extension *extension, const char *arguments[MAX_LOAD_ARGUMENTS])
{
    if (access("/proc/self/fd", F_OK)) {
        complain("cannot pass the extension to the debugger: /proc/self/fd: %m; mount /proc");
        return 0;
    }
    int descriptor = copy_to_memory();
    if (descriptor < 0)
        return 0;
    char *add;
    require_memory(asprintf(&add, "%s " ADD_TO_SEARCH_PATH, extension->python_command, descriptor,
                            descriptor) >= 0);
    arguments[0] = arguments[2] = extension->command_option;
    arguments[1] = add;
    arguments[3] = extension->import_command;
    return 4;
}
