/* The name of an outermost frame. The symbol's is better than the DWARF's, since it tells a clone
 * or a cold part from the function, and is the public name of a library's local function. But the
 * symbols at an address may be other functions, which a linker or a compiler folded into this one.
 * Those names do not fit the lines, so the DWARF's stays wherever that may be so. */
#ifndef JITLAMP_TOOLS_SYMBOLIZE_FUNCTION_NAME_H
#define JITLAMP_TOOLS_SYMBOLIZE_FUNCTION_NAME_H

#include "tools/elf/symbols.h"
#include "tools/symbolize/unit_code.h"

/* A function that the DWARF names, and what else is known of an address in it. */
typedef struct described_function {
    const char *name;
    unit_code *code;
    bool is_contested; /* another function or unit describes the address too */
    bool linker_folds;
    const symbol_table *symbols;
    const symbol_table *exported; /* empty, unless `symbols` are those of a separate debug file */
    /* What each of those tables has for the address, or NULL. */
    const loaded_symbol *symbol;
    const loaded_symbol *exported_symbol;
} described_function;

/* The symbol whose name to give, or NULL for the DWARF's. */
const loaded_symbol *function_name_choose(const described_function *function, jitlamp_error *fault);

/* Whether a symbol of another name starts at the same address. */
bool function_name_has_rivals(const symbol_table *symbols, const loaded_symbol *symbol);

#endif
