/* Generated code lies in no file, so its names and frame rules must come from its runtime. This
 * asks each source that a runtime may have written: the GDB JIT interface, then a jitdump, then a
 * perf map. The two files are read only when a frame needs them. */
#ifndef JITLAMP_TOOLS_GENERATED_GENERATED_H
#define JITLAMP_TOOLS_GENERATED_GENERATED_H

#include "tools/generated/go_table.h"
#include "tools/generated/hotspot.h"
#include "tools/generated/jit_lists.h"
#include "tools/generated/jitdump.h"
#include "tools/generated/perf_map.h"
#include "tools/generated/runtimes.h"

typedef struct loaded_runtime {
    const jit_runtime *runtime;
    const module *file;
} loaded_runtime;

typedef struct generated {
    modules *modules;
    const baseline *baseline;
    jit_lists lists;

    /* The rest is filled in when it is first needed. */
    bool has_runtimes;
    VECTOR(loaded_runtime) runtimes;
    bool is_hotspot;
    hotspot_layout hotspot;
    bool has_dump;
    jitdump dump;
    bool has_map;
    perf_map map;
    map logged;    /* from an address to its logged_code, which has no name if there is none */
    map go_tables; /* by module */
    bool has_unnamed_code;

    /* For updates.h. */
    map interfaces;    /* as in jit_lists */
    uint64_t rewrites; /* how often a log has been written anew */
} generated;

/* For a live process, before its threads are read. `baseline` is all zeros, but for
 * `wants_symbols`. */
void generated_take_baseline(baseline *baseline, modules *modules);

/* `baseline` is NULL for a core, and otherwise must outlive `generated`. */
void generated_open(generated *generated, modules *modules, const baseline *baseline);
void generated_close(generated *generated);

/* Each opens its log, which is all zeros, and reads it, if the process has one. */
void generated_read_dump(generated *generated, process *process);
void generated_read_map(generated *generated, process *process);

/* The JIT's object that describes an address, or else the file that holds it. */
module_address generated_find_module(generated *generated, uint64_t address);

/* What a jitdump or a perf map says of code that no module names, or NULL. */
const logged_code *generated_find_logged(generated *generated, uint64_t address);

/* False unless the address is in HotSpot's code cache. */
bool generated_find_blob(generated *generated, uint64_t address, hotspot_blob *blob);

/* The table that Go's runtime has for a file's code, or NULL. `module` may be NULL. */
const go_table *generated_go_table(generated *generated, const module *module);

/* Whether a runtime in the process has one of the RUNTIME_ traits. */
bool generated_has_trait(generated *generated, unsigned trait);

/* The same for the code of one module, or with NULL for code that is in none. */
bool generated_has_trait_at(generated *generated, const module *module, unsigned trait);

/* Whether there is code at an address, and the process did not load it from a file. */
bool generated_lies_in_no_file(generated *generated, uint64_t address);

/* Whether code has no name while its JIT was changing its list, so that another look may name it.
 */
static inline bool generated_was_changing(const generated *generated)
{
    return generated->has_unnamed_code && generated->lists.was_changing;
}

/* Warns, the first time, that generated code has no name, with the cause and the remedy. `caller`
 * is the nearest file that called it, or NULL. */
void generated_warn_unnamed(generated *generated, uint64_t address, const module *caller);

/* modules_is_code, which also trusts a JIT's object where a core has left its code out. */
bool generated_is_code(generated *generated, uint64_t address);

#endif
