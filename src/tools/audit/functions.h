/* An x86-64 object, executable or shared object, and the functions that its symbols name. */
#ifndef JITLAMP_TOOLS_AUDIT_FUNCTIONS_H
#define JITLAMP_TOOLS_AUDIT_FUNCTIONS_H

#include "tools/dwarf/program.h"
#include "tools/elf/symbols.h"

typedef struct code_function {
    uint64_t address; /* in the reader's layout: see elf_own_address */
    uint64_t size;    /* never 0; a symbol without one reaches to the next, within its section */
    const char *name; /* as in the file; among aliases a global one, and then the first by strcmp */
    const char *source;   /* the file name that the table gives a local symbol, or NULL */
    const uint8_t *bytes; /* in an object, not relocated */
    bool is_local;
    bool states_size;
} code_function;

typedef enum code_names {
    NAMES_NONE,
    NAMES_DYNAMIC, /* only what the file exports */
    NAMES_ALL
} code_names;

typedef struct code_file {
    program program;
    const elf_file *elf;   /* has the code */
    const elf_file *named; /* has the symbols: `elf`, or its separate debug file */
    code_names names;
    VECTOR(code_function) functions; /* in address order; none overlaps another */
} code_file;

/* Refuses another CPU's code by name, and a debug file, which has no code. Warnings about debug
 * files are passed on only if they cost names. The file must not move. Close it whatever the
 * result.
 */
jitlamp_status code_file_open(code_file *file, const char *path,
                              const jitlamp_program_options *options, jitlamp_error *error);
void code_file_close(code_file *file);

/* Lists the functions again, from another table of symbols. False when memory has run out. */
bool code_file_name_by(code_file *file, const elf_file *named);

/* The function that holds an address, or NULL. */
const code_function *code_file_function_at(const code_file *file, uint64_t address);

static inline bool section_holds_code(const elf_section *section)
{
    return section->flags & SHF_ALLOC && section->flags & SHF_EXECINSTR && section->size;
}

/* gcc leaves a function's cold part empty if it only has cases that cannot happen. Whatever lies
 * at that address is another function's. */
bool symbol_is_empty_cold_part(const elf_symbol *symbol);

#endif
