/* Bernstein's hash, by which lldb finds a file in its cache and a name in .debug_names. */
#ifndef JITLAMP_TOOLS_EXPORT_LLDB_HASH_H
#define JITLAMP_TOOLS_EXPORT_LLDB_HASH_H

#include <locale.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    LLDB_HASH_SEED = 5381
};

/* Goes on from the seed, or from the hash of the text before. */
uint32_t lldb_hash(uint32_t hash, const char *text);

/* Unicode's cases, loaded when a name first needs them. It starts as all zeros. */
typedef struct case_folding {
    locale_t locale;
    bool has_failed; /* only ASCII was folded */
} case_folding;

/* The hash of UTF-8 text after the case folding that DWARF 5 prescribes. */
uint32_t lldb_hash_folded(case_folding *folding, const char *text);
void case_folding_release(case_folding *folding);

#endif
