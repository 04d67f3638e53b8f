#include "cli/completion/processes.h"

#include "cli/syntax.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LINE_BYTES = 72
};

/* False if it is another user's, or has none, as a kernel's thread and a zombie have none. */
static bool read_command_line(uint64_t id, char line[LINE_BYTES])
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%" PRIu64 "/cmdline", id);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    struct stat status;
    bool is_own = !geteuid() || (!fstat(descriptor, &status) && status.st_uid == geteuid());
    ssize_t length = is_own ? read(descriptor, line, LINE_BYTES - 1) : 0;
    close(descriptor);
    if (length <= 0)
        return false;
    line[length] = 0;
    for (ssize_t at = 0; at < length - 1; at++)
        if (!line[at])
            line[at] = ' ';
    return true;
}

void processes_visit(process_visitor *visit, const void *context)
{
    DIR *all = opendir("/proc");
    if (!all)
        return;
    char line[LINE_BYTES];
    uint64_t id;
    for (const struct dirent *entry; (entry = readdir(all));)
        if (syntax_read_decimal(entry->d_name, &id) && id != (uint64_t)getpid() &&
            read_command_line(id, line))
            visit(context, entry->d_name, line);
    closedir(all);
}
