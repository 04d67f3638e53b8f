/* An address table as it is stored: see docs/formats.md. It is a cache of this machine's, so its
 * numbers are native.
 *
 * One lookup must not pay for checking the whole file, so each record has a checksum of its own.
 * That also covers the key by which the record is sought, so damage to a directory, which leads to
 * another record or to none, is noticed too. */
#ifndef JITLAMP_TOOLS_SYMBOLIZE_TABLE_FORMAT_H
#define JITLAMP_TOOLS_SYMBOLIZE_TABLE_FORMAT_H

#include "containers/map.h"

#include <jitlamp/base.h>

#include <xxhash.h>

/* Change the number when the layout changes, or the answer for any address. */
#define TABLE_MAGIC "jitlamp " JITLAMP_VERSION " addresses 1"

/* A chunk's key is its first address. The other records are numbered from 1, and 0 is none. */
typedef enum record_kind {
    RECORD_CHUNK,
    RECORD_FUNCTION,
    RECORD_STRING,
    RECORD_SOURCES,
    RECORD_KINDS
} record_kind;

typedef struct table_header {
    char magic[48];
    uint64_t fingerprint; /* of the files that the table was made from */
    uint64_t size;        /* of the table */
    /* The chunks' holds a chunk_entry for each; the others hold 32-bit offsets. */
    struct record_directory {
        uint32_t offset;
        uint32_t count;
    } directories[RECORD_KINDS];
    uint32_t sources; /* the files that every chunk rests on */
    uint32_t checksum;
} table_header;

typedef struct chunk_entry {
    uint64_t start;
    uint64_t offset;
} chunk_entry;

/* What a chunk rests on. One that is left to the DWARF has no steps. */
typedef struct chunk_origin {
    uint32_t sources;
    bool is_left_to_dwarf;
} chunk_origin;

enum {
    /* A step that has other frames than the one before says how many nodes it adds in these bits.
     * The highest value means that the rest of the count follows. */
    ADDED_BITS = 2,
    MANY_ADDED = (1 << ADDED_BITS) - 1,
    START_BITS = 2,
    /* Where a name's number would be: the function's own file, or its own name. */
    SAME_AS_FUNCTION = 0
};

typedef enum start_kind {
    START_NONE,
    START_AT_STEP,
    START_STATED /* its distance from the step follows */
} start_kind;

/* A source location, in terms of the function that holds it. */
typedef struct stored_location {
    uint32_t file; /* SAME_AS_FUNCTION, or a string's number + 1 */
    uint32_t line; /* counted from the function's own, modulo 2^32 */
    uint32_t column;
    uint32_t discriminator;
} stored_location;

/* A function or an inlined call, among those of one chunk. It has no padding. */
typedef struct stored_node {
    uint64_t start_address;
    uint64_t symbol_address;
    stored_location call; /* in the parent */
    uint32_t parent;      /* nodes are numbered from 1, and an outermost one has 0 */
    uint32_t function;
    uint32_t has_start_address;
    /* Only an outermost node has these, and symbol_address. */
    uint32_t directory;
    uint64_t symbol; /* SAME_AS_FUNCTION, or a string's number + 1 */
} stored_node;

/* Signed numbers are stored with their sign in the lowest bit. */
static inline uint64_t zigzag_encode(int64_t number)
{
    return (uint64_t)number << 1 ^ (uint64_t)(number >> 63);
}

static inline uint64_t zigzag_decode(uint64_t word)
{
    return word >> 1 ^ (0 - (word & 1));
}

static inline size_t directory_entry_size(record_kind kind)
{
    return kind == RECORD_CHUNK ? sizeof(chunk_entry) : sizeof(uint32_t);
}

static inline uint32_t header_checksum(const table_header *header)
{
    return (uint32_t)XXH3_64bits(header, offsetof(table_header, checksum));
}

static inline uint32_t record_checksum(const table_header *header, record_kind kind, uint64_t key,
                                       const void *bytes, size_t count)
{
    return (uint32_t)hash_mix(hash_mix(header->fingerprint + kind, key), XXH3_64bits(bytes, count));
}

#endif
