/* An index as it is stored. It is a cache of this machine's, so its numbers are native.
 *
 * The file is N blocks, and then a 32-bit checksum for each. So a lookup checks only what it reads.
 * The blocks hold the header and then pieces, each of which begins a block. */
#ifndef JITLAMP_TOOLS_INDEX_FORMAT_H
#define JITLAMP_TOOLS_INDEX_FORMAT_H

#include "tools/system/input.h"

#include <xxhash.h>

/* Change the number when the layout changes, or what is indexed. */
#define INDEX_MAGIC "jitlamp " JITLAMP_VERSION " index 1"

enum {
    BLOCK_BYTES = 1024,
    REFERENCE_BYTES = 8,
    SHARD_BITS = 6,
    SHARD_COUNT = 1 << SHARD_BITS
};

/* An offset in the file, in units of REFERENCE_BYTES. Zero is none. */
typedef uint32_t reference;

typedef struct index_piece {
    uint64_t offset;
    uint64_t size;
} index_piece;

typedef struct stored_header {
    char magic[48];
    uint64_t symbol_count;
    uint64_t instance_count;
    index_piece sources;  /* for each path tried: a file_stamp, and the path with its zero byte */
    index_piece warnings; /* strings, each with its zero byte */
    index_piece symbols[SHARD_COUNT];
    /* Sorted 64-bit numbers: the spelling_hash of a name, above a reference to its symbol. */
    index_piece keys[SHARD_COUNT];
} stored_header;

/* One part of a qualified name; or a linkage name, or a path. */
typedef struct stored_name {
    reference scope;
    uint32_t length : 31;
    uint32_t is_optional : 1; /* a scope that a user may leave out */
    char text[];              /* with a zero byte */
} stored_name;

typedef struct stored_instance {
    uint64_t address;
    reference call_path;
    uint32_t call_line;
} stored_instance;

/* Two records may read the same, if the program holds one of their strings twice. */
typedef struct stored_symbol {
    reference name;
    reference linkage_name;
    reference path;
    uint32_t line;
    uint32_t kind;
    uint32_t instance_count;
    stored_instance instances[];
} stored_symbol;

static inline unsigned shard_of(uint64_t key)
{
    return (unsigned)(key >> (64 - SHARD_BITS));
}

static inline uint32_t block_checksum(const void *block, uint64_t number)
{
    return (uint32_t)(XXH3_64bits(block, BLOCK_BYTES) + number);
}

/* For qsort. */
static inline int compare_instances(const void *left, const void *right)
{
    const stored_instance *a = left, *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    if (a->call_line != b->call_line)
        return a->call_line < b->call_line ? -1 : 1;
    return (a->call_path > b->call_path) - (a->call_path < b->call_path);
}

#endif
