/* What one worker has found.
 *
 * A name or a symbol is known by a 64-bit key that is a hash of its parts' keys. A string's part in
 * that is its offset in .debug_str. So all workers agree on keys without a word between them, and a
 * symbol that was seen before costs one probe and no look at its text. Among ten million symbols,
 * the chance that two share a key, and so that one is lost, is 3 in a million. */
#ifndef JITLAMP_TOOLS_INDEX_CLAIMS_H
#define JITLAMP_TOOLS_INDEX_CLAIMS_H

#include "tools/dwarf/program.h"
#include "tools/index/bins.h"
#include "tools/index/key_set.h"

#include <jitlamp/index.h>

typedef struct name_claim {
    uint64_t key;
    uint64_t scope; /* a key, or 0 */
    const char *text;
    uint32_t length; /* left to the merge */
    bool is_optional;
} name_claim;

typedef struct symbol_claim {
    uint64_t key;
    uint64_t name;
    uint64_t linkage_name;
    uint64_t path;
    uint32_t line;
    uint32_t kind;
} symbol_claim;

typedef struct instance_claim {
    uint64_t symbol;
    uint64_t address;
    uint64_t call_path;
    uint32_t call_line;
} instance_claim;

typedef struct found_symbol {
    jitlamp_symbol_kind kind;
    uint64_t scope;
    const char *name;
    const char *linkage_name; /* or NULL */
    uint64_t path;
    uint32_t line;
} found_symbol;

enum {
    WAITING_CLAIMS = 16
};

typedef struct waiting_symbol {
    uint64_t key; /* or 0 */
    found_symbol symbol;
    uint64_t name;
    uint64_t linkage_name;
} waiting_symbol;

/* Begin with all zeros but for the program. */
typedef struct claims {
    _Alignas(64) const program *program;
    arena memory;
    key_set seen;
    /* A probe misses the CPU's caches, so a claim waits here while its slot is fetched. */
    waiting_symbol waiting_symbols[WAITING_CLAIMS];
    name_claim waiting_names[WAITING_CLAIMS];
    size_t symbol_turn;
    size_t name_turn;
    bins names;
    bins symbols;
    bins instances;
} claims;

/* Each returns a key, which is never 0. Strings must last as long as the program, but for a path.
 */
uint64_t claim_name(claims *claims, uint64_t scope, const char *text, bool is_optional,
                    jitlamp_error *fault);
uint64_t claim_path(claims *claims, const char *path, jitlamp_error *fault);
uint64_t claim_symbol(claims *claims, const found_symbol *symbol, jitlamp_error *fault);

void claim_instance(claims *claims, instance_claim instance, jitlamp_error *fault);

/* Ends the claiming. */
void claims_finish(claims *claims, jitlamp_error *fault);
void claims_release(claims *claims);

#endif
