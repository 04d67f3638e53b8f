#include "cli/directories.h"

#include "cli/messages.h"
#include "containers/vector.h"

static VECTOR(const char *) directories;
static jitlamp_program_options options = {.size = sizeof options, .warn = print_warning};

void directories_add(const char *directory)
{
    require_memory(VECTOR_RESERVE(&directories, 2));
    directories.items[directories.count++] = directory;
    directories.items[directories.count] = NULL;
    options.debug_directories = directories.items;
}

const jitlamp_program_options *directories_options(void)
{
    return &options;
}

jitlamp_program_options directories_quiet_options(void)
{
    jitlamp_program_options quiet = options;
    if (!getenv("JITLAMP_WARNINGS"))
        quiet.warn = NULL;
    return quiet;
}
