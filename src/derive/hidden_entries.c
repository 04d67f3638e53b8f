/* A catch handler or a resume point may also be reached from within the function, and then nothing
 * is known of the variables on the other way in. The code gives such a label away in three ways:
 * it takes the label's address, it marks the label with `endbr64`, or the label follows a jump that
 * may be a call. */
#include "derive/hidden_entries.h"

#include <string.h>

enum {
    ENDBR64_LENGTH = 4,
    WIDE_MOVE_LENGTH = 10, /* of `mov` with an immediate of 8 bytes */
    SHORTEST_WITH_ADDRESS = 5
};

/* The offset whose address is the op's immediate, or NO_OFFSET. */
static uint32_t immediate_offset(const finder *finder, const op *op)
{
    const uint8_t *bytes = code_rest_at(&finder->bytes, op->offset).bytes;
    unsigned size = op->length == WIDE_MOVE_LENGTH ? WORD : 4;
    uint64_t address = code_number((code_range){.bytes = bytes + op->length - size}, size);
    uint32_t offset = code_offset_of(&finder->bytes, address);
    return offset != NO_OFFSET &&
                   x86_64_read_immediate(&finder->decoder, bytes, op->length, &address)
               ? offset
               : NO_OFFSET;
}

static bool is_endbr64(const finder *finder, const op *op)
{
    static const uint8_t endbr64[ENDBR64_LENGTH] = {0xf3, 0x0f, 0x1e, 0xfa};
    return op->length == sizeof endbr64 &&
           !memcmp(code_rest_at(&finder->bytes, op->offset).bytes, endbr64, sizeof endbr64);
}

/* The finder has marked only the addresses that are taken relative to rip. Returns whether there is
 * any other sign of an entry. */
static bool mark_labels(finder *finder)
{
    const graph *graph = finder->graph;
    bool is_low = finder->bytes.by_address->address <= UINT32_MAX, has_sign = false;
    unsigned lengths =
        1U << ENDBR64_LENGTH | 1U << WIDE_MOVE_LENGTH | (is_low ? ~0U << SHORTEST_WITH_ADDRESS : 0);
    for (const op *op = graph->ops.items; op < graph->ops.items + graph->ops.count; op++) {
        has_sign |= (op->flags & OP_MAY_BE_CALL) != 0;
        /* One branch, which few ops take. */
        if (!(lengths >> op->length % 32 & !op->reads & (op->base == NO_REGISTER) &
              ((op->kind == OP_OTHER) | (op->kind == OP_PUSH))))
            continue;
        uint32_t offset = is_endbr64(finder, op) ? op->offset : immediate_offset(finder, op);
        if (offset != NO_OFFSET) {
            finder->marks[offset] |= BYTE_IS_REFERENCED;
            has_sign = true;
        }
    }
    return has_sign;
}

static void unmark(finder *finder, uint32_t offset)
{
    if (offset < finder->bytes.length)
        finder->marks[offset] &= (uint16_t)~BYTE_IS_REFERENCED;
}

/* The function's own indirect jumps account for these addresses. */
static void unmark_known_uses(finder *finder, const jump_tables *tables)
{
    const graph *graph = finder->graph;
    for (size_t at = 0; at < tables->found.count; at++)
        unmark(finder, code_offset_of(&finder->bytes, tables->found.items[at].layout.base));
    for (size_t at = 0; at < graph->table_targets.count; at++)
        unmark(finder, graph->table_targets.items[at]);
    for (size_t at = 0; at < finder->code->jump_count; at++)
        unmark(finder, finder->code->jumps[at].to);
}

/* A runtime often records the address to which a call returns, and that makes no entry. */
static bool is_plain_return_point(const finder *finder, const op *op)
{
    return (op[-1].kind == OP_CALL || op[-1].kind == OP_LOCAL_CALL) && !is_endbr64(finder, op);
}

bool hidden_entries_find(finder *finder, const jump_tables *tables)
{
    graph *graph = finder->graph;
    if (!mark_labels(finder) && !finder->has_zeros_or_references)
        return true;
    unmark_known_uses(finder, tables);
    for (size_t at = 1; at < graph->ops.count; at++) {
        const op *op = &graph->ops.items[at];
        uint16_t *marks = &finder->marks[op->offset];
        bool is_doubtful = (*marks & BYTE_IS_REFERENCED && !is_plain_return_point(finder, op)) ||
                           op[-1].flags & OP_MAY_BE_CALL;
        if (!is_doubtful || !(*marks & BYTE_IS_FOLLOWED))
            continue;
        *marks |= BLOCK_BEGINS | BLOCK_HAS_UNKNOWN_PREDECESSOR;
        const char *reason = "other code may enter here, so the variables are forgotten";
        if (!VECTOR_PUSH(&graph->variable_notes, (variable_note){op->offset, reason}))
            return false;
    }
    return true;
}
