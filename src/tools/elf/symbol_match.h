/* Whether a symbol is the one for a function or a variable that the debug info names. The two names
 * often differ: a compiler adds a suffix to a clone, and leaves out many mangled names. */
#ifndef JITLAMP_TOOLS_ELF_SYMBOL_MATCH_H
#define JITLAMP_TOOLS_ELF_SYMBOL_MATCH_H

#include <stdbool.h>

enum {
    LONGEST_MANGLED_ON_ANY_STACK = 1024 /* libiberty's use of the stack grows with the name */
};

/* From the worst match to the best. */
typedef enum symbol_match {
    MATCH_NONE,
    MATCH_MANGLED, /* a mangled name with that identifier in it, as an overload's has too */
    MATCH_CLONE,   /* a clone, a cold part, or another variant of a constructor or destructor */
    MATCH_EXACT
} symbol_match;

symbol_match symbol_match_of(const char *symbol, const char *name);

/* Whether two mangled names are surely variants of one constructor or destructor. */
bool symbol_is_variant(const char *symbol, const char *name);

/* As C++ and Rust do it. */
bool symbol_is_mangled(const char *symbol);

#endif
