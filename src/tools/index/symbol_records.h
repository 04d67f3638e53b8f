/* What one worker has found.
 *
 * A name or a symbol is known by a 64-bit key that is a hash of its parts' keys. A string's part in
 * that is its offset in .debug_str. So all workers agree on keys without a word between them, and a
 * symbol that was seen before costs one probe and no look at its text. Among ten million symbols,
 * the chance that two share a key, and so that one is lost, is 3 in a million. */
#ifndef JITLAMP_TOOLS_INDEX_SYMBOL_RECORDS_H
#define JITLAMP_TOOLS_INDEX_SYMBOL_RECORDS_H

#include "tools/dwarf/program.h"
#include "tools/index/bins.h"
#include "tools/index/key_set.h"

#include <jitlamp/index.h>

typedef struct name_record {
    uint64_t key;
    uint64_t scope; /* a key, or 0 */
    const char *text;
    uint32_t length; /* left to the merge */
    bool is_optional;
} name_record;

typedef struct symbol_record {
    uint64_t key;
    uint64_t name;
    uint64_t linkage_name;
    uint64_t path;
    uint32_t line;
    uint32_t kind;
} symbol_record;

typedef struct instance_record {
    uint64_t symbol;
    uint64_t address;
    uint64_t call_path;
    uint32_t call_line;
} instance_record;

typedef struct found_symbol {
    jitlamp_symbol_kind kind;
    uint64_t scope;
    const char *name;
    const char *linkage_name; /* or NULL */
    uint64_t path;
    uint32_t line;
} found_symbol;

enum {
    WAITING_RECORDS = 16
};

typedef struct waiting_symbol {
    uint64_t key; /* or 0 */
    found_symbol symbol;
    uint64_t name;
    uint64_t linkage_name;
} waiting_symbol;

/* Begin with all zeros but for the program. */
typedef struct symbol_records {
    _Alignas(64) const program *program;
    arena memory;
    key_set seen;
    /* A probe misses the CPU's caches, so a record waits here while its slot is fetched. */
    waiting_symbol waiting_symbols[WAITING_RECORDS];
    name_record waiting_names[WAITING_RECORDS];
    size_t symbol_turn;
    size_t name_turn;
    bins names;
    bins symbols;
    bins instances;
} symbol_records;

/* Each returns a key, which is never 0. Strings must last as long as the program, but for a path.
 */
uint64_t records_add_name(symbol_records *records, uint64_t scope, const char *text,
                          bool is_optional, jitlamp_error *fault);
uint64_t records_add_path(symbol_records *records, const char *path, jitlamp_error *fault);
uint64_t records_add_symbol(symbol_records *records, const found_symbol *symbol,
                            jitlamp_error *fault);

void records_add_instance(symbol_records *records, instance_record instance, jitlamp_error *fault);

/* Adds the records that still wait. */
void records_finish(symbol_records *records, jitlamp_error *fault);
void records_release(symbol_records *records);

#endif
