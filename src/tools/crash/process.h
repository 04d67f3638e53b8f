/* The dead process's code: which module holds an address. */
#ifndef JITLAMP_TOOLS_CRASH_PROCESS_H
#define JITLAMP_TOOLS_CRASH_PROCESS_H

#include "tools/crash/module.h"

/* A JIT may have an object for each function, so one becomes a module only if it holds a frame. */
typedef struct listed_object {
    uint64_t start;
    uint64_t size;
    module *module;
} listed_object;

/* One section of code in such an object. */
typedef struct listed_code {
    uint64_t start;
    uint32_t object;
    uint32_t section;
} listed_code;

typedef struct process {
    module_source source;
    VECTOR(module) files; /* by address; they do not move once the process is open */
    VECTOR(listed_object) objects;
    VECTOR(listed_code) code;
    spans generated; /* from an address to its index in `code` */
} process;

/* `process` is all zeros but for its source. Close it whatever the result. It refuses a program
 * that is not the core's. */
jitlamp_status process_open(process *process, const char *program, jitlamp_error *error);
void process_close(process *process);

/* For process_open: the objects of every JIT that uses the GDB JIT interface. */
void process_read_code_lists(process *process);

typedef struct code_place {
    module *module; /* NULL if none holds it */
    uint64_t own;   /* the address in the module's reader */
} code_place;

code_place process_find(process *process, uint64_t address);

/* Whether the process could have run an instruction there. */
bool process_is_code(process *process, uint64_t address);

/* From the core, or else from the file that was mapped there. */
bool process_read_code(process *process, uint64_t address, void *bytes, size_t count);

#endif
