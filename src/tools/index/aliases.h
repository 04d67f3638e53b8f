/* The other names that the symbol table gives to what the debug info describes: libc's `malloc` is
 * `__libc_malloc` there. */
#ifndef JITLAMP_TOOLS_INDEX_ALIASES_H
#define JITLAMP_TOOLS_INDEX_ALIASES_H

#include "tools/dwarf/compiler_folds.h"
#include "tools/dwarf/entry.h"
#include "tools/elf/symbols.h"
#include "tools/index/symbol_records.h"

/* All zeros is empty. Workers share it, and it must last as long as their records. */
typedef struct aliases {
    symbol_table table;
    map firsts; /* from an address to the index + 1 of its first symbol */
    bool linker_folds;
} aliases;

/* False when memory has run out. */
bool aliases_build(aliases *aliases, const program *program);
void aliases_release(aliases *aliases);

/* A function that is split into parts may list any of them first. Returns the start of its first
 * range that is not named as such a part, or else `first`. */
uint64_t aliases_find_entry_point(const aliases *aliases, const unit *unit, const entry *function,
                                  uint64_t first, jitlamp_error *fault);

/* Records each other name at `layout_address`, the reader's address, for the symbol's file and
 * line. A name that may be another function's, folded into this one, gets neither. */
void aliases_record(const aliases *aliases, symbol_records *records, compiler_folds *folds,
                    const unit *unit, found_symbol symbol, uint64_t layout_address,
                    jitlamp_error *fault);

#endif
