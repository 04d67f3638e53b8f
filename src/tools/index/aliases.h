/* The other names that the symbol table gives to what the debug info describes: libc's `malloc` is
 * `__libc_malloc` there. */
#ifndef JITLAMP_TOOLS_INDEX_ALIASES_H
#define JITLAMP_TOOLS_INDEX_ALIASES_H

#include "tools/elf/symbols.h"
#include "tools/index/claims.h"

/* All zeros is empty. Workers share it, and it must last as long as their claims. */
typedef struct aliases {
    symbol_table table;
    map firsts; /* from an address to the index + 1 of its first symbol */
} aliases;

/* False when memory has run out. */
bool aliases_build(aliases *aliases, const program *program);
void aliases_release(aliases *aliases);

/* Claims each other name at `placed`, the reader's address, for the symbol's file and line. */
void aliases_claim(const aliases *aliases, claims *claims, found_symbol symbol, uint64_t placed,
                   jitlamp_error *fault);

#endif
