/* Works out an address's frames from the DWARF and the symbol table. Each result says up to which
 * address it holds, so that an address table can be made by asking for all of them. Thread-safe. */
#ifndef JITLAMP_TOOLS_SYMBOLIZE_RESOLVER_H
#define JITLAMP_TOOLS_SYMBOLIZE_RESOLVER_H

#include "tools/elf/symbols.h"
#include "tools/symbolize/unit_code.h"
#include "tools/symbolize/unit_map.h"

enum {
    CODE_LOCK_COUNT = 256,
    NO_UNIT = INT32_MAX
};

/* Begin with all zeros but for the first two fields. */
typedef struct resolver {
    program *program; /* from program_find */
    unsigned workers;
    once dwarf_read;
    bool linker_folds;
    unit_map units;
    unit_code **code; /* for each unit, once it is needed */
    pthread_mutex_t code_locks[CODE_LOCK_COUNT];
    once symbols_built;
    symbol_table symbols;
    symbol_table exported; /* the program's own, if `symbols` are its debug file's */
} resolver;

void resolver_release(resolver *resolver);

/* Built on first use. NULL when memory has run out. */
const symbol_table *resolver_symbols(resolver *resolver, jitlamp_error *fault);

/* Reads the DWARF on the first call. The functions below need that to have succeeded. */
jitlamp_status resolver_read_dwarf(resolver *resolver, jitlamp_error *error);

/* The address that the DWARF has for one of the program, which may have been moved since. */
static inline uint64_t resolver_dwarf_address(const resolver *resolver, uint64_t address)
{
    return address - resolver->program->dwarf->elf->shift;
}

/* The addresses from a given one up to `until`, which have one unit and one symbol. */
typedef struct code_run {
    uint64_t until;
    uint32_t unit;     /* or NO_UNIT */
    bool is_contested; /* another unit covers it too */
    const loaded_symbol *symbol;
    const loaded_symbol *exported;
    /* The last function that resolver_find met in it, and the symbol that names that, or NULL. */
    const span *function;
    const loaded_symbol *name;
} code_run;

void resolver_locate(resolver *resolver, uint64_t address, code_run *run, jitlamp_error *fault);

/* Replaces `frames` with those of an address in the run. Returns the next address that may have
 * others. */
uint64_t resolver_find(resolver *resolver, code_run *run, uint64_t address, bool wants_details,
                       frames *frames, jitlamp_error *fault);

/* Frees what was read of a unit, with its frames' paths. No other thread may be using it. */
void resolver_forget(resolver *resolver, uint32_t unit);

#endif
