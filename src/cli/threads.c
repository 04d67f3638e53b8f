#include "cli/threads.h"

#include "cli/messages.h"
#include "tools/system/workers.h"

#include <stdlib.h>

unsigned threads_from(const char *argument)
{
    char *end;
    long count = strtol(argument, &end, 10);
    if (*end || count < 1 || count > MOST_WORKERS)
        exit(complain("--threads takes a number from 1 to %d, not \"%s\"", MOST_WORKERS, argument));
    return (unsigned)count;
}
