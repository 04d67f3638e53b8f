/* How far a symbol with no size reaches. Assembly often leaves sizes out, and such a symbol is
 * usually taken to reach to the next one. But stripping removes the symbols in between, and it
 * would then name other functions. The unwind table survives stripping, and tells where they are.
 */
#ifndef JITLAMP_TOOLS_DWARF_SYMBOL_EXTENTS_H
#define JITLAMP_TOOLS_DWARF_SYMBOL_EXTENTS_H

#include "tools/elf/symbols.h"

/* Builds the table of `named`, so that symbol_table_find works. `loaded` is the file that has the
 * code, and may be the same one. The addresses are that file's. False when memory has run out. */
bool symbol_table_build_with_extents(symbol_table *table, const elf_file *named,
                                     const elf_file *loaded);

#endif
