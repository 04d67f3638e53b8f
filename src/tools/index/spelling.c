#include "tools/index/spelling.h"

#include <string.h>
#include <xxhash.h>

enum {
    MOST_HASHED = 1024
};

uint32_t spelling_hash(const char *name, size_t length)
{
    const char *bracket = memchr(name, '<', length);
    length = bracket ? (size_t)(bracket - name) : length;
    if (length <= MOST_HASHED && !memchr(name, ' ', length))
        return (uint32_t)XXH3_64bits(name, length);
    char kept[MOST_HASHED];
    size_t count = 0;
    for (size_t at = 0; at < length && count < MOST_HASHED; at++)
        if (name[at] != ' ')
            kept[count++] = name[at];
    return (uint32_t)XXH3_64bits(kept, count);
}

size_t spelling_bare_length(const char *name, size_t length)
{
    static const char word[] = "operator";
    const size_t word_length = sizeof word - 1;
    const char *bracket = memchr(name, '<', length);
    if (!bracket || bracket == name || name[length - 1] != '>')
        return length;
    if ((size_t)(bracket - name) != word_length || memcmp(name, word, word_length) != 0)
        return (size_t)(bracket - name);
    /* The first bracket is part of the operator, as in operator<<<T> and operator<=>. */
    size_t depth = 0;
    for (size_t at = length - 1; at > word_length; at--) {
        depth += name[at] == '>';
        if (name[at] == '<' && !--depth)
            return at;
    }
    return length;
}

bool spelling_take(const char *typed, size_t *end, const char *name, size_t length)
{
    size_t left = *end;
    for (size_t at = length; at; at--)
        if (name[at - 1] != ' ' && (!left || typed[--left] != name[at - 1]))
            return false;
    *end = left;
    return true;
}
