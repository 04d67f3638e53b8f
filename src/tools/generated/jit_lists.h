/* The objects of every JIT that uses the GDB JIT interface. */
#ifndef JITLAMP_TOOLS_GENERATED_JIT_LISTS_H
#define JITLAMP_TOOLS_GENERATED_JIT_LISTS_H

#include "tools/generated/baseline.h"
#include "tools/generated/code_log.h"

/* A JIT may have an object for each function, so one becomes a module only if it holds a frame. */
typedef struct listed_object {
    uint64_t start;
    uint64_t size;
    uint64_t entry;
    uint64_t stamp; /* only in lists that are followed; see jit_lists_check */
    module *module;
    bool has_changed; /* since the baseline */
} listed_object;

/* One section of code in such an object. */
typedef struct listed_code {
    uint64_t start;
    uint32_t object;
    uint32_t section;
} listed_code;

/* All zeros to begin. */
typedef struct jit_lists {
    VECTOR(listed_object) objects;
    VECTOR(listed_code) code;
    spans ranges; /* from an address to its index in `code` */
    const baseline *baseline;
    map *interfaces;   /* NULL unless they are followed; from a file to its jit_interface */
    bool was_changing; /* so code may lack a name that another look would find */
} jit_lists;

void jit_lists_take_baseline(baseline *baseline, modules *modules);

/* `baseline` is NULL for a core. */
void jit_lists_read(jit_lists *lists, modules *modules, const baseline *baseline);
void jit_lists_release(jit_lists *lists);

/* For a sampler, which reads the lists again and again, and keeps `interfaces` from one time to the
 * next. A flaw is then taken for a change in progress. Returns whether they are other lists now, of
 * which all modules are new. */
bool jit_lists_follow(jit_lists *lists, modules *modules, map *interfaces);

/* The stamp of the object that is listed for an address. 0 if there is none, or it has changed. */
uint64_t jit_lists_stamp_at(const jit_lists *lists, uint64_t address);

/* Marks that object as changed if it is no longer in its list, or has other bytes. */
void jit_lists_check(jit_lists *lists, process *process, uint64_t address);

/* The object that describes the code at an address. */
module_address jit_lists_find(jit_lists *lists, modules *modules, uint64_t address);

/* For code whose object has changed since the baseline: its symbol, if that has not. */
bool jit_lists_find_lasting(jit_lists *lists, modules *modules, uint64_t address,
                            logged_code *code);

#endif
