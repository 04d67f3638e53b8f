/* A function's instructions, each decoded once, and its blocks. A block begins where a jump may
 * land, and runs on through any branches. */
#ifndef JITLAMP_DERIVE_GRAPH_H
#define JITLAMP_DERIVE_GRAPH_H

#include "containers/vector.h"
#include "derive/op.h"

#include <jitlamp/derive.h>

/* Among the flags of a jitlamp_machine_code: what the host has left to the default. */
enum {
    DERIVE_ASSUMES_ENTRY = 1 << 16,
    DERIVE_ASSUMES_CONVENTION = 1 << 17
};

enum block_flag {
    BLOCK_IS_TARGET = 1 << 0,               /* of a direct jump or call */
    BLOCK_IS_SWEPT = 1 << 1,                /* no known path leads here: the sweep found it */
    BLOCK_IS_SUBROUTINE = 1 << 2,           /* of a local call */
    BLOCK_FOLLOWS_CALL = 1 << 3,            /* a local one */
    BLOCK_HAS_UNKNOWN_PREDECESSOR = 1 << 4, /* code that is not followed may lead here */
    BLOCK_IS_ENTRY = 1 << 5,
    BLOCK_BEGINS = 1 << 6,
    BLOCK_IS_JOIN = 1 << 7 /* more than one path leads here */
};

typedef struct block {
    uint32_t op;
    uint32_t flags;
} block;

/* Why some variables are declined, from an offset on or altogether. */
typedef struct variable_note {
    uint32_t offset;
    const char *reason;
} variable_note;

/* Where ops begin in 64 bytes of the code. */
typedef struct starts {
    uint64_t bits;
    uint32_t before; /* how many ops begin earlier */
} starts;

typedef enum table_trust {
    TABLE_IS_UNUSABLE, /* other code contradicts it, so no op has it */
    TABLE_IS_GUESSED,  /* nothing confirms its end, so its last entries might be other data */
    TABLE_IS_KNOWN
} table_trust;

/* A jump table that lies in the function. */
typedef struct jump_table {
    uint32_t first_target; /* in the graph's table_targets */
    uint32_t target_count;
    table_trust trust;
} jump_table;

typedef struct graph {
    uint32_t length;
    VECTOR(op) ops;       /* in address order */
    VECTOR(block) blocks; /* likewise */
    starts *starts;
    VECTOR(jump_table) tables;
    VECTOR(uint32_t) table_targets; /* offsets, each of which begins a block */
    VECTOR(variable_note) variable_notes;
    bool *is_declined; /* for each variable: it is declined altogether; NULL if none is */
    bool has_unlisted_call;
} graph;

static inline bool graph_has_op_at(const graph *graph, uint32_t offset)
{
    return graph->starts[offset / 64].bits >> offset % 64 & 1;
}

/* How many ops begin before `offset`. */
static inline uint32_t graph_rank(const graph *graph, uint32_t offset)
{
    const starts *starts = &graph->starts[offset / 64];
    return starts->before +
           (uint32_t)__builtin_popcountll(starts->bits & (((uint64_t)1 << offset % 64) - 1));
}

/* NULL in data, and past the end. */
static inline const op *graph_op_at(const graph *graph, uint32_t offset)
{
    return offset < graph->length && graph_has_op_at(graph, offset)
               ? &graph->ops.items[graph_rank(graph, offset)]
               : NULL;
}

/* The op that begins where this one ends, or NULL. */
static inline const op *graph_op_after(const graph *graph, const op *op)
{
    uint32_t end = op->offset + op->length;
    return op + 1 < graph->ops.items + graph->ops.count && op[1].offset == end
               ? op + 1
               : graph_op_at(graph, end);
}

/* The index of the first of `count` records whose first field, a uint32_t, is at least `offset`. */
static inline size_t first_at(const void *records, size_t count, size_t size, uint32_t offset)
{
    size_t low = 0;
    while (count) {
        size_t half = count / 2;
        bool is_below = *(const uint32_t *)((const char *)records + (low + half) * size) < offset;
        low += is_below ? half + 1 : 0;
        count = is_below ? count - half - 1 : half;
    }
    return low;
}

#endif
