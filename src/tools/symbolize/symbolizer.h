/* The symbolizer's state, and what the commands need beyond <jitlamp/symbolize.h>. */
#ifndef JITLAMP_TOOLS_SYMBOLIZE_SYMBOLIZER_H
#define JITLAMP_TOOLS_SYMBOLIZE_SYMBOLIZER_H

#include "tools/elf/symbols.h"
#include "tools/symbolize/demangle.h"
#include "tools/symbolize/unit_code.h"
#include "tools/symbolize/unit_map.h"

enum {
    CODE_LOCK_COUNT = 256,
    /* A flag: the addresses come from symbolizer_layout_address. */
    SYMBOLIZE_LAID_OUT = 1 << 30
};

struct jitlamp_symbolizer {
    program program;
    unit_map units;
    unit_code **code; /* for each unit, once it is needed */
    pthread_mutex_t code_locks[CODE_LOCK_COUNT];
    once symbols_built;
    symbol_table symbols;
    symbol_table exported; /* the program's own, if `symbols` are its debug file's */
    bool linker_folds;
    demangler demangler;
};

/* jitlamp_symbolizer_open, for a file that is open. It takes the file over, whatever the result. */
jitlamp_status symbolizer_adopt(elf_file *elf, const jitlamp_program_options *options,
                                jitlamp_symbolizer **opened, jitlamp_error *error);

/* Every section of a relocatable object begins at 0, so an address there is taken as an offset in
 * the first code section that is long enough. The reader lays such sections out one after
 * another, and this gives the address in that layout. */
uint64_t symbolizer_layout_address(const jitlamp_symbolizer *symbolizer, uint64_t address);

/* The address that the DWARF has for one of the program, which may have been moved since. */
static inline uint64_t symbolizer_dwarf_address(const jitlamp_symbolizer *symbolizer,
                                                uint64_t address)
{
    return address - symbolizer->program.dwarf->elf->shift;
}

/* Built on first use. NULL when memory has run out. */
const symbol_table *symbolizer_symbols(jitlamp_symbolizer *symbolizer, jitlamp_error *fault);

#endif
