#include "cli/meter.h"

#include "cli/sizes.h"
#include "cli/terminal.h"

#include <stdio.h>

static void draw(void *context, uint64_t done, uint64_t total)
{
    if (done >= total)
        fputs("\r\033[K", stderr);
    else
        fprintf(stderr, "\r\033[K%s: %u%% of %s", context ? (const char *)context : "indexing",
                (unsigned)(done * 100 / total), readable_size_of(total).text);
}

meter_function *meter_if_terminal(void)
{
    return terminal_takes_escapes(stderr) ? draw : NULL;
}
