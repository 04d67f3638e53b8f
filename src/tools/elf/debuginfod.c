/* libdebuginfod is loaded on demand: it brings curl and TLS with it, whose start-up takes longer
 * than a whole warm lookup. */
#include "tools/elf/debuginfod.h"

#include "base/status.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define FIND(library, function) ((__typeof__(function) *)dlsym(library, #function))

static atomic_bool was_missing;

bool debuginfod_was_missing(void)
{
    return was_missing;
}

const char *debuginfod_servers(void)
{
    const char *servers = getenv(DEBUGINFOD_URLS_ENV_VAR);
    return servers ? servers : "";
}

char *debuginfod_fetch(debuginfod_file kind, const uint8_t *id, size_t size, jitlamp_error *error)
{
    void *library = dlopen(DEBUGINFOD_SONAME, RTLD_LAZY | RTLD_NODELETE);
    if (!library) {
        was_missing = true;
        status_describe(error, JITLAMP_ERROR_NOT_FOUND, "install libdebuginfod1: %s", dlerror());
        return NULL;
    }
    char *path = NULL;
    int result = -ENOMEM;
    debuginfod_client *client = FIND(library, debuginfod_begin)();
    if (client) {
        result = (kind == DEBUGINFOD_EXECUTABLE
                      ? FIND(library, debuginfod_find_executable)
                      : FIND(library, debuginfod_find_debuginfo))(client, id, (int)size, &path);
        FIND(library, debuginfod_end)(client);
    }
    dlclose(library);
    if (result >= 0) {
        close(result);
        return path;
    }
    errno = -result;
    status_describe(error, JITLAMP_ERROR_NOT_FOUND, "%s: %m", debuginfod_servers());
    return NULL;
}
