/* The ELF files that a process has loaded, and which of them holds an address. */
#ifndef JITLAMP_TOOLS_PROCESS_MODULES_H
#define JITLAMP_TOOLS_PROCESS_MODULES_H

#include "tools/process/module.h"

typedef VECTOR(module *) module_list;

typedef struct modules {
    module_loader loader;
    module_list files;  /* by address */
    module_list copies; /* second mappings of their code, likewise */
    module_list unloaded;
} modules;

/* `program` is the path of the program's file, or NULL for the one that the process names. A
 * program from another build is refused. Close the modules whatever the result. */
jitlamp_status modules_open(modules *modules, process *process, const char *program,
                            const jitlamp_program_options *options, jitlamp_error *error);
void modules_close(modules *modules);

/* For a live process whose mappings have been read again. A module that is still there stays as it
 * is. One that has gone is closed, but for its address and its path. Returns whether any came or
 * went. */
bool modules_update(modules *modules);

/* It opens the module's file. */
module_address modules_find(modules *modules, uint64_t address);

/* Whether the process could have run an instruction there. */
bool modules_is_code(modules *modules, uint64_t address);

/* Whether the process has executable memory that is no module's. */
bool modules_have_other_code(const modules *modules);

/* From memory, or else from the file that was mapped there, since cores leave that out. */
bool modules_read_code(modules *modules, uint64_t address, void *bytes, size_t count);

#endif
