/* The symbol table, by index and by address. */
#ifndef JITLAMP_TOOLS_ELF_SYMBOLS_H
#define JITLAMP_TOOLS_ELF_SYMBOLS_H

#include "tools/elf/file.h"
#include "tools/system/arena.h"

typedef struct elf_symbol {
    uint64_t address;
    uint64_t size;
    uint64_t value; /* as in the file */
    const char *name;
    const elf_section *section; /* NULL if it is undefined, absolute or common */
    uint8_t type;
    uint8_t binding;
} elf_symbol;

/* False if there is no such symbol. */
bool elf_symbol_read(const elf_file *file, uint64_t index, elf_symbol *symbol);

/* False for the symbols of files and sections, and for an assembler's own marks. */
bool elf_symbol_names_an_address(const elf_file *file, const elf_symbol *symbol);

typedef struct loaded_symbol {
    uint64_t address;
    uint64_t size;
    const char *name;
    const char *source; /* the file name that the table gives a local symbol, or NULL */
    bool is_local;
} loaded_symbol;

/* In address order. Among aliases, the largest and then the latest comes last. */
typedef struct symbol_table {
    VECTOR(loaded_symbol) symbols;
    spans extents; /* from an address to a symbol; see dwarf/symbol_extents.h */
    arena names;   /* those that have lost their versions */
} symbol_table;

/* The addresses are the file's own, without its shift. Leaves the extents empty. False when memory
 * has run out. */
bool symbol_table_build(symbol_table *table, const elf_file *file);
void symbol_table_release(symbol_table *table);

/* The last alias of the innermost symbol whose extent covers an address, or NULL. */
const loaded_symbol *symbol_table_find(const symbol_table *table, uint64_t address);

#endif
