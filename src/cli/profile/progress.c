/* A command shares the terminal, and may have left half a line there, such as a prompt. So the
 * cursor is always put back, and beside a command the progress keeps to the right margin. */
#include "cli/profile/progress.h"

#include "cli/terminal.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define ERASE_TO_END "\033[K"
#define TO_LAST_COLUMN "\033[999C"

/* A job in the background would draw over the shell's prompt. */
static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static void draw(void *context, const call_tree *tree, uint64_t elapsed)
{
    const sampler_request *request = context;
    if (is_in_background())
        return;
    char line[64];
    int length = snprintf(line, sizeof line, "profiling: %" PRIu64 " s, %" PRIu64 " samples",
                          elapsed / 1000000000, tree->total.samples);
    if (request->command)
        fprintf(stderr, SAVE_CURSOR TO_LAST_COLUMN "\033[%dD%s" RESTORE_CURSOR, length, line);
    else
        fprintf(stderr, SAVE_CURSOR "%s; Ctrl-C gives the report" RESTORE_CURSOR, line);
}

void profile_progress_start(sampler_request *request)
{
    request->progress = terminal_takes_escapes(stderr) ? draw : NULL;
    request->context = request;
}

/* The new line ends what the command, or the echo of Ctrl-C, has begun. */
void profile_progress_erase(const sampler_request *request)
{
    if (request->progress && !is_in_background())
        fputs(ERASE_TO_END "\n", stderr);
}
