/* One ELF file in a process: the program, a library, or a JIT's object in its memory. Only those
 * that hold a frame have their debug info opened. */
#ifndef JITLAMP_TOOLS_PROCESS_MODULE_H
#define JITLAMP_TOOLS_PROCESS_MODULE_H

#include "tools/process/loaded_headers.h"
#include "tools/symbolize/symbolizer.h"

typedef enum module_kind {
    MODULE_PROGRAM,
    MODULE_LIBRARY,
    MODULE_VDSO,
    MODULE_GENERATED
} module_kind;

typedef struct module {
    module_kind kind;
    const char *path; /* as the process has it; NULL for what exists only in memory */
    uint64_t start;   /* of its ELF header in memory */
    uint64_t end;
    uint64_t bias;
    bool has_headers; /* in memory; they gave `end` and `bias` */
    loaded_headers headers;
    uint64_t first_page; /* a hash of it, which tells this file from one that takes its place */
    bool is_unloaded;
    /* For a second mapping of a file's code, the module whose file it shares; otherwise NULL. */
    struct module *original;
    /* No warning says that it has no debug info: it is or starts a runtime that can be read, or a
     * profile gives its own hint. */
    bool omits_debug_hint;

    /* The rest is filled in when it is first needed. */
    bool was_opened;
    bool was_read;
    elf_file *elf;                  /* NULL if it cannot be had */
    const char *failure;            /* and why */
    jitlamp_symbolizer *symbolizer; /* owns `elf`, once it exists */
    struct part_list *parts; /* the unwinder's index of its symbols, as one block from malloc */
} module;

/* An address in a process, as its module has it. */
typedef struct module_address {
    module *module;   /* NULL if none holds it */
    uint64_t address; /* the one that the module's readers take */
} module_address;

/* What modules are opened with. */
typedef struct module_loader {
    process *process;
    jitlamp_program_options options;
    uint64_t bytes_copied;
    /* A sampler cannot wait for a file's debug info, and has another thread read that. Here a
     * file's symbolizer then has only symbols, and is made only if its own unwind table will not
     * do. */
    bool is_sampling;
} module_loader;

static inline bool module_is_named_elsewhere(const module *module, const module_loader *loader)
{
    return loader->is_sampling && module->kind != MODULE_GENERATED;
}

/* What a report calls a module that is not a JIT's object. */
static inline const char *module_name(const module *module)
{
    return module->path ? module->path : "[vdso]";
}

/* Its file, or NULL with `failure` set. */
const elf_file *module_open(module *module, module_loader *loader);

/* Its symbolizer, or NULL with a warning the first time. */
jitlamp_symbolizer *module_read(module *module, module_loader *loader);

/* For a live process: false if something else now lies at its address. */
bool module_is_in_place(const module *module, process *process);

/* For its `first_page`. It is 0 for a page that may change, or cannot be read. */
uint64_t module_hash_first_page(process *process, uint64_t start);

void module_close(module *module);

#endif
