/* One ELF file in the dead process: the program, a library, or a JIT's object in its memory.
 * Only those that hold a frame have their debug info opened. */
#ifndef JITLAMP_TOOLS_CRASH_MODULE_H
#define JITLAMP_TOOLS_CRASH_MODULE_H

#include "containers/map.h"
#include "tools/crash/loaded.h"
#include "tools/crash/unwind_table.h"
#include "tools/symbolize/symbolizer.h"

typedef enum module_kind {
    MODULE_PROGRAM,
    MODULE_LIBRARY,
    MODULE_VDSO,
    MODULE_GENERATED
} module_kind;

/* A function, or a cold part of one. */
typedef struct code_part {
    uint64_t key; /* a hash of the function's name */
    const placed_symbol *symbol;
} code_part;

typedef struct module {
    module_kind kind;
    const char *path; /* as the core has it; NULL for what exists only in memory */
    uint64_t start;   /* of its ELF header in memory */
    uint64_t end;
    uint64_t bias;
    bool has_extent; /* its headers gave `end` */

    /* The rest is filled in when it is first needed. */
    bool was_opened;
    bool was_read;
    bool is_unchecked;              /* the core lacks its header */
    elf_file *elf;                  /* NULL if it cannot be had */
    const char *failure;            /* and why */
    jitlamp_symbolizer *symbolizer; /* owns `elf`, once it exists */
    unwind_table tables[UNWIND_TABLE_KINDS];
    VECTOR(code_part) parts; /* by key */
} module;

/* What modules are opened with. */
typedef struct module_source {
    core *core;
    gaps *gaps;
    const char *sysroot;
    jitlamp_program_options options;
    uint64_t bytes_copied;
} module_source;

/* Where a path from the core leads on this machine. */
const char *module_source_path(module_source *source, const char *path);

/* Its file, or NULL with `failure` set. */
const elf_file *module_open(module *module, module_source *source);

/* Its symbolizer, or NULL with a gap noted the first time. */
jitlamp_symbolizer *module_read(module *module, module_source *source);

void module_close(module *module);

#endif
