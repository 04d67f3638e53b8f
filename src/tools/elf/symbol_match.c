#include "tools/elf/symbol_match.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <stdio.h>
#include <string.h>

bool symbol_is_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

/* The names of one constructor's or destructor's variants differ in one digit. */
static bool is_clone(const char *symbol, const char *name)
{
    size_t at = 0;
    while (name[at] && name[at] == symbol[at])
        at++;
    if (at > 2 && name[at] && symbol[at] && symbol_is_mangled(name) &&
        (name[at - 1] == 'C' || name[at - 1] == 'D'))
        for (at++; name[at] && name[at] == symbol[at];)
            at++;
    return !name[at] && (!symbol[at] || symbol[at] == '.');
}

/* A mangled name has each identifier after its length. */
static bool has_identifier(const char *symbol, const char *name)
{
    char spelled[256];
    name += *name == '~';
    int length = (int)strcspn(name, "<");
    snprintf(spelled, sizeof spelled, "%d%.*s", length, length, name);
    return strstr(symbol, spelled);
}

symbol_match symbol_match_of(const char *symbol, const char *name)
{
    if (!strcmp(symbol, name))
        return MATCH_EXACT;
    if (is_clone(symbol, name))
        return MATCH_CLONE;
    return symbol_is_mangled(symbol) && has_identifier(symbol, name) ? MATCH_MANGLED : MATCH_NONE;
}

/* A class that is named PortC1 passes for a clone of PortC2, so the names are parsed too. */
bool symbol_is_variant(const char *symbol, const char *name)
{
    return is_clone(symbol, name) && strlen(symbol) <= LONGEST_MANGLED_ON_ANY_STACK &&
           (is_gnu_v3_mangled_ctor(symbol) != is_gnu_v3_mangled_ctor(name) ||
            is_gnu_v3_mangled_dtor(symbol) != is_gnu_v3_mangled_dtor(name));
}
