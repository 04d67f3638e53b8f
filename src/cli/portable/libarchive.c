/* In place of tools/system/libarchive.c. A static link takes only the readers that we call, and so
 * needs neither libxml2 nor ICU. */
#include "tools/system/libarchive.h"

#define LINK(name) .name = archive_##name,

const char *libarchive_load(libarchive *functions)
{
    *functions = (libarchive){EACH_LIBARCHIVE_FUNCTION(LINK)};
    return NULL;
}
