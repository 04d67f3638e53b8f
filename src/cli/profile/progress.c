/* A command shares the terminal, and anything drawn while it runs could overwrite its output. So it
 * gets one line before it starts, and only a process that was already running gets a count. */
#include "cli/profile/progress.h"

#include "cli/terminal.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define ERASE_TO_END "\033[K"
#define HINT "Ctrl-C gives the report"

/* A job in the background would draw over the shell's prompt. */
static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static void draw(const call_tree *tree, uint64_t elapsed)
{
    if (!is_in_background())
        fprintf(stderr,
                SAVE_CURSOR "profiling: %" PRIu64 " s, %" PRIu64 " samples; " HINT RESTORE_CURSOR,
                elapsed / 1000000000, tree->total.samples);
}

static bool is_shown(void)
{
    return terminal_takes_escapes(stderr) && !is_in_background();
}

void profile_progress_start(sampler_request *request)
{
    request->progress = !request->command && terminal_takes_escapes(stderr) ? draw : NULL;
    if (request->command && is_shown())
        fputs("profiling; " HINT "\n", stderr);
}

/* The new line ends what the command, or the echo of Ctrl-C, has begun. */
void profile_progress_erase(const sampler_request *request)
{
    if (is_shown())
        fputs(request->progress ? ERASE_TO_END "\n" : "\n", stderr);
}
