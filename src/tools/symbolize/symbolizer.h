/* The symbolizer's state, and what the commands need beyond <jitlamp/symbolize.h>. */
#ifndef JITLAMP_TOOLS_SYMBOLIZE_SYMBOLIZER_H
#define JITLAMP_TOOLS_SYMBOLIZE_SYMBOLIZER_H

#include "tools/symbolize/demangle.h"
#include "tools/symbolize/resolver.h"
#include "tools/symbolize/table/cached.h"

enum {
    /* A flag for jitlamp_symbolize: fill in the whole of each detailed_frame. */
    SYMBOLIZE_DETAILS = 1 << 29,
    /* A flag: the addresses come from symbolizer_layout_address. */
    SYMBOLIZE_LAID_OUT = 1 << 30
};

struct jitlamp_symbolizer {
    program program; /* with a table, its DWARF waits for resolver_read_dwarf */
    resolver resolver;
    cached_table table;
    atomic_bool has_missed_table; /* a lookup found it stale or damaged */
    demangler demangler;
};

/* jitlamp_symbolizer_open, for a file that is open. It takes the file over, whatever the result. */
jitlamp_status symbolizer_adopt(elf_file *elf, const jitlamp_program_options *options,
                                jitlamp_symbolizer **opened, jitlamp_error *error);

/* Every section of a relocatable object begins at 0, so an address there is taken as an offset in
 * the first code section that is long enough. The reader lays such sections out one after
 * another, and this gives the address in that layout. */
uint64_t symbolizer_layout_address(const jitlamp_symbolizer *symbolizer, uint64_t address);

/* Built on first use. NULL when memory has run out. */
const symbol_table *symbolizer_symbols(jitlamp_symbolizer *symbolizer, jitlamp_error *fault);

#endif
