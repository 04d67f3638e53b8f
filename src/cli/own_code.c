#include "cli/own_code.h"

#include "cli/command.h"

static bool starts_with_any(const char *text, const char *const *starts)
{
    for (; text && *starts; starts++)
        if (!strncmp(text, *starts, strlen(*starts)))
            return true;
    return false;
}

static bool contains_any(const char *text, const char *const *parts)
{
    for (; text && *parts; parts++)
        if (strstr(text, *parts))
            return true;
    return false;
}

/* The last three are how node and Python name what they have built in, and Lua a C function. */
static bool is_installed(const char *path)
{
    return starts_with_any(path,
                           STRINGS("/lib/", "/lib64/", "/bin/", "/sbin/", "/usr/lib", "/usr/bin/",
                                   "/usr/sbin/", "/usr/share/", "/usr/include/", "/usr/local/lib/",
                                   "/usr/local/go/", "/rustc/", "node:", "<frozen ", "[C]")) ||
           contains_any(path, STRINGS("/node_modules/", "/lib/python3", "/site-packages/",
                                      "/.cargo/registry/", "/pkg/mod/"));
}

bool is_own_code(const char *function, const char *source, const char *module)
{
    /* Java's source files have no directory, so its packages have to tell. */
    return source && *source && !is_installed(source) && !is_installed(module) &&
           !starts_with_any(function, STRINGS("java.", "javax.", "jdk.", "sun."));
}
