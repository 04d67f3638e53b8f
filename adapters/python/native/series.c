#include "series.h"

#include "reserve.h"
#include "snapshot.h"

#include <sys/stat.h>
#include <sys/uio.h>

static struct {
    char *directory;
    bool omits_strings;
} series;

bool series_begin(const char *directory, bool omits_strings)
{
    series.directory = strdup(directory);
    series.omits_strings = omits_strings;
    reserve_begin();
    return series.directory;
}

void series_next_path(const char *directory, pid_t process, char path[PATH_MAX + 1])
{
    struct stat found;
    unsigned long number = 1;
    do
        snprintf(path, PATH_MAX + 1, "%s/python-%d-%lu.heapsnapshot", directory, process, number++);
    while (!lstat(path, &found));
}

/* Not through sys.stderr, which the program may have replaced, or be in the middle of. */
static void tell(const char *start, const char *rest)
{
    const struct iovec parts[] = {
        {(void *)start, strlen(start)}, {(void *)rest, strlen(rest)}, {"\n", 1}};
    (void)!writev(STDERR_FILENO, parts, 3);
}

void series_take(void)
{
    char path[PATH_MAX + 1];
    series_next_path(series.directory, getpid(), path);
    jitlamp_error error;
    reserve_open();
    jitlamp_status status = snapshot_write(path, series.omits_strings, &error);
    reserve_close();
    if (status)
        tell("jitlamp: no snapshot: ", error.message);
    else
        tell("jitlamp: wrote ", path);
}
