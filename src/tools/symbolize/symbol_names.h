/* Finding a symbol by its name, through a map from the name's hash to the symbol's index plus one.
 */
#ifndef JITLAMP_TOOLS_SYMBOLIZE_SYMBOL_NAMES_H
#define JITLAMP_TOOLS_SYMBOLIZE_SYMBOL_NAMES_H

#include "containers/map.h"
#include "tools/elf/symbols.h"

/* Does nothing if `names` is filled already. False when memory has run out. */
bool symbol_names_build(map *names, const symbol_table *table);

/* The first symbol in address order that has the name, or NULL. */
const loaded_symbol *symbol_names_find(const map *names, const symbol_table *table,
                                       const char *name, size_t length);

#endif
