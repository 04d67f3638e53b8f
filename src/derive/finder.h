/* Finds instructions by following control, so that data between them cannot put the decoder out of
 * step. It appends them to the graph in the order found, as runs: a run begins where something
 * leads, and ends at an op that does not fall through, or at one that is already known. */
#ifndef JITLAMP_DERIVE_FINDER_H
#define JITLAMP_DERIVE_FINDER_H

#include "derive/idioms.h"

/* The marks on a byte. The low eight bits are those of enum block_flag. */
enum {
    BYTE_IS_DATA = 1 << 8, /* no run goes on here */
    BYTE_HAS_BINDINGS_BEFORE_LABEL = 1 << 9,
    BYTE_IS_FOLLOWED = 1 << 10, /* an instruction that the entries lead to begins here */
    BYTE_HAS_BINDINGS_AFTER_LABEL = 1 << 11,
    BYTE_IS_LISTED = 1 << 12,
    BYTE_IS_REFERENCED = 1 << 13, /* the code takes this address, so something begins here */
    BYTE_IS_READ = 1 << 14,       /* the code loads it, as a constant */
    BYTE_IS_IN_TABLE = 1 << 15,
    /* With both of these marks, data of unknown length begins here. */
    BYTE_BEGINS_ARRAY = BYTE_IS_REFERENCED | BYTE_IS_READ
};

#define NO_OP UINT32_MAX

/* Where a run is to begin, and the index of the op that leads there, or NO_OP. */
typedef struct run_start {
    uint32_t offset;
    uint32_t from;
} run_start;

typedef struct finder {
    graph *graph;
    const jitlamp_machine_code *code;
    code_bytes bytes;
    ZydisDecoder decoder;
    idiom_source source; /* leads to the three fields above */
    uint16_t *marks;
    uint64_t *covered; /* a bit for each byte that is data, or in an op */
    VECTOR(run_start) pending;
    VECTOR(uint32_t) unlisted_jumps; /* the indices of the indirect ones */
    VECTOR(uint32_t) return_points; /* offsets that are pushed for a jump that is not before them */
    bool is_sweeping;
    bool has_undecodable;
    bool has_zeros_or_references;
    bool has_constants; /* some byte has BYTE_IS_READ */
    bool is_out_of_memory;
} finder;

/* `finder` has only its graph and its code. False when memory has run out. Release it whatever the
 * result. */
bool finder_init(finder *finder);
void finder_release(finder *finder);

/* Forgets all that was found. The entries are pending again, as after finder_init. */
void finder_restart(finder *finder);

/* Decodes one instruction, and neither keeps nor follows it. */
op finder_peek(const finder *finder, uint32_t offset);

/* Begins a block at `offset`, with those of enum block_flag. */
void finder_lead_to(finder *finder, uint32_t from, uint32_t offset, unsigned flags);

/* Appends one run, and returns its end. It leaves the covering to the caller. */
uint32_t finder_follow_run(finder *finder, run_start start);
void finder_follow_pending(finder *finder);

/* Takes back the ops from index `count` on, which are of the last run. */
void finder_drop_ops(finder *finder, size_t count);

void finder_cover(finder *finder, uint32_t start, uint32_t end);
void finder_mark_data(finder *finder, uint32_t start, uint32_t end);

/* The first offset from `start` on that is covered, or else that is not; at most `end`. */
static inline uint32_t finder_next(const finder *finder, uint32_t start, uint32_t end,
                                   bool is_covered)
{
    for (; start < end; start = (start | 63) + 1) {
        uint64_t word = finder->covered[start / 64];
        uint64_t bits = (is_covered ? word : ~word) >> start % 64;
        if (bits) {
            start += (uint32_t)__builtin_ctzll(bits);
            break;
        }
    }
    return start < end ? start : end;
}

static inline bool finder_begins_run(const op *op)
{
    return op->found_from != 0;
}

/* The op by which this one was first reached, or NO_OP. So each op has one path from an entry. */
static inline uint32_t finder_predecessor(const finder *finder, uint32_t index)
{
    const op *op = &finder->graph->ops.items[index];
    return finder_begins_run(op) ? op->found_from - 2 : index - 1;
}

/* Is there an address in the function here? That is a table's entry, and hardly ever code. */
static inline bool finder_has_address_at(const finder *finder, uint32_t offset)
{
    code_range rest = code_rest_at(&finder->bytes, offset);
    /* The top byte of an address is zero, and that is quick to see. */
    return rest.length >= WORD && !rest.bytes[WORD - 1] &&
           code_offset_of(&finder->bytes, code_number(rest, WORD)) != NO_OFFSET;
}

#endif
