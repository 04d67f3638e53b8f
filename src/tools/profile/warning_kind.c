#include "tools/profile/warning_kind.h"

#include <string.h>

static size_t number_length(const char *at)
{
    return strncmp(at, "0x", 2) ? strspn(at, "0123456789") : 2 + strspn(at + 2, "0123456789abcdef");
}

bool warnings_are_of_one_kind(const char *one, const char *other)
{
    /* In any other warning, a number may be all that tells two files apart. */
    if (!strstr(one, " 0x"))
        return !strcmp(one, other);
    while (*one && *other) {
        if (number_length(one) && number_length(other)) {
            one += number_length(one);
            other += number_length(other);
        } else if (*one++ != *other++) {
            return false;
        }
    }
    return *one == *other;
}
