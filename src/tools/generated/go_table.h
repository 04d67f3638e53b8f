/* Go's runtime prints its own stacks, so even a stripped Go program has a table, .gopclntab, with
 * each function's name, lines, inlined calls and frame sizes. This reads that of Go 1.18 and later.
 */
#ifndef JITLAMP_TOOLS_GENERATED_GO_TABLE_H
#define JITLAMP_TOOLS_GENERATED_GO_TABLE_H

#include "tools/process/modules.h"

/* Its addresses are the process's. */
typedef struct go_table {
    modules *modules;
    bool is_before_1_20;
    uint8_t instruction_unit;
    uint64_t function_count; /* 0 if there is no table */
    cursor names;
    cursor units; /* for each compilation unit, the offsets of its files' names */
    cursor files;
    cursor values;    /* lists of a value for each range of a function's code */
    cursor functions; /* an index by address, and then their records */
    uint64_t text;
    uint64_t function_data;
} go_table;

typedef struct go_function {
    const char *name;
    uint64_t start;
    uint64_t size;
    bool is_assembly;
    cursor record;
} go_function;

/* The module's file must be open. False if it has no table that can be read. */
bool go_table_open(go_table *table, modules *modules, const module *module);

/* Each is false if there is no such function. */
bool go_table_function(const go_table *table, uint64_t index, go_function *function);
bool go_table_find(const go_table *table, uint64_t address, go_function *function);

/* How far the function has moved the stack pointer at an address. Negative if that is unknown. */
int32_t go_table_frame_size(const go_table *table, const go_function *function, uint64_t address);

/* Fills in the calls at an address, innermost first, and returns their number, which is at least 1.
 * If the inlined ones cannot be read, there is only the function, with no line. */
size_t go_table_sources(const go_table *table, const go_function *function, uint64_t address,
                        jitlamp_source_frame *frames, size_t most);

#endif
