/* libarchive is loaded on demand: it brings libxml2 and ICU with it, whose start-up would cost each
 * command more than a warm lookup does. */
#include "tools/system/libarchive.h"

#include <dlfcn.h>

#define FIND(name) .name = (__typeof__(archive_##name) *)dlsym(library, "archive_" #name),

const char *libarchive_load(libarchive *functions)
{
    void *library = dlopen("libarchive.so.13", RTLD_LAZY | RTLD_NODELETE);
    if (!library)
        return dlerror();
    *functions = (libarchive){EACH_LIBARCHIVE_FUNCTION(FIND)};
    dlclose(library);
    return NULL;
}
