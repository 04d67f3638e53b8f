/* The jitlamp command: finds the subcommand and runs it. */
#include "cli/commands.h"
#include "cli/guard.h"
#include "cli/licences.h"
#include "cli/menu.h"
#include "cli/messages.h"
#include "tools/elf/debuginfod.h"

#include <jitlamp/base.h>

#include <malloc.h>
#include <stdio.h>
#include <string.h>

/* With its other lines, the help fills a screen of 24. */
static const menu_item menu[] = {
    {.command = &command_stack, .problem = "It hangs"},
    {.command = &command_crash, .problem = "It crashed"},
    {.command = &command_profile, .problem = "It is slow"},
    {.command = &command_trace},
    {.command = &command_heap, .problem = "It leaks"},
    {.command = &command_gdb, .problem = "Debug a JIT"},
    {.command = &command_lldb},
    {.command = &command_symbolize, .problem = "Read debug info"},
    {.command = &command_lookup},
    {.command = &command_index},
    {.command = &command_same_code, .problem = "Check a build"},
    {.command = &command_coverage},
    {.command = &command_check_unwind},
    {.command = &command_help, .problem = "Find your way"},
    {.command = &command_completion},
    {0},
};

const command command_jitlamp = {
    .name = "",
    .forms = STRINGS("COMMAND [ARGUMENTS...]"),
    .examples = STRINGS("jitlamp profile -o flame.html -- python3 script.py"),
    .menu = menu,
};

/* Most reports do not list where they looked for each file, so a missing library would go unseen.
 */
static int run_command(int argc, char **argv)
{
    int status = menu_run(&command_jitlamp, argc, argv);
    if (debuginfod_was_missing())
        print_warning(NULL, "DEBUGINFOD_URLS is set, but no server was asked, since libdebuginfod "
                            "cannot be loaded; on Debian: apt-get install libdebuginfod1");
    return status;
}

static int run(int argc, char **argv)
{
    const char *called = argc ? basename(argv[0]) : "";
    if (strstr(called, "addr2line"))
        return addr2line_main(argc, argv);
    if (strstr(called, "llvm-symbolizer"))
        return llvm_symbolizer_main(argc, argv);
    if (argc > 1 && !strcmp(argv[1], "--licences"))
        return fputs(licences_text, stdout) < 0 ? EXIT_BAD_INPUT : EXIT_SUCCESS;
    if (argc < 2 || strcmp(argv[1], "--version") != 0)
        return run_command(argc, argv);
    puts("jitlamp " JITLAMP_VERSION);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    /* Each time that a heap grows or shrinks, the kernel makes the other threads wait. */
    mallopt(M_TOP_PAD, 16 << 20);
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    guard_start();
    int status = run(argc, argv);
    guard_check();
    flush_output();
    return status;
}
