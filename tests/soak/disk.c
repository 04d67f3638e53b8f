/* A disk that fills and empties: by a limit of up to SOAK_FILE_BYTES on each file, or by a file of
 * up to SOAK_BALLAST_BYTES that takes what room is left. */
#include "soak.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

bool disk_allowed(jitlamp_status status, const jitlamp_error *error)
{
    bool is_full = status == JITLAMP_ERROR_SYSTEM &&
                   ((setting("FILE_BYTES") && strstr(error->message, "File too large")) ||
                    (setting("BALLAST_BYTES") && strstr(error->message, "No space left")));
    if (is_full)
        progress->refusals++;
    else
        must(status, error);
    return !is_full;
}

static void add_ballast(off_t most)
{
    int descriptor = open("ballast", O_WRONLY | O_CREAT, 0600);
    REQUIRE(descriptor >= 0);
    for (off_t size = 0, more = most / 2; more >= 4096; more /= 2)
        size += fallocate(descriptor, 0, size, more) ? 0 : more;
    close(descriptor);
}

void disk_fill_or_free(worker *worker)
{
    bool fills = pick(worker, 2);
    if (setting("FILE_BYTES")) {
        struct rlimit limit;
        getrlimit(RLIMIT_FSIZE, &limit);
        limit.rlim_cur =
            fills
                ? 512 * (rlim_t)pick(worker, 1 + (setting("FILE_BYTES") / 512 >> pick(worker, 10)))
                : limit.rlim_max;
        REQUIRE(!setrlimit(RLIMIT_FSIZE, &limit));
    } else if (setting("BALLAST_BYTES") && fills) {
        add_ballast((off_t)setting("BALLAST_BYTES"));
    } else {
        unlink("ballast");
    }
}
