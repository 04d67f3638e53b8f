/* Instructions are found by following control from the entries, so data between them cannot put the
 * decoder out of step. What is left is then swept, to learn where it might lead. */
#include "derive/graph.h"

#include "containers/keyed.h"
#include "containers/pages.h"
#include "derive/x86_64.h"

#include <string.h>

/* For each byte, besides the block flags. */
enum {
    BYTE_IS_DATA = 1 << 8,
    BYTE_HAS_BINDINGS_BEFORE_LABEL = 1 << 9,
    BYTE_IS_FOLLOWED = 1 << 10, /* an instruction that the entries lead to begins here */
    BYTE_HAS_BINDINGS_AFTER_LABEL = 1 << 11,
    BYTE_IS_LISTED = 1 << 12
};

typedef struct part {
    uint32_t offset;
    uint32_t length;
    uint64_t address;
    const uint8_t *bytes;
} part;

typedef struct addressed_part {
    uint64_t address;
    uint32_t offset;
    uint32_t length;
} addressed_part;

typedef struct finder {
    graph *graph;
    const jitlamp_machine_code *code;
    ZydisDecoder decoder;
    part *parts;
    addressed_part *by_address;
    uint16_t *marks;
    uint64_t *covered; /* a bit for each byte that is data, or in an op */
    VECTOR(uint32_t) pending;
    bool is_sweeping;
    bool has_undecodable;
    bool is_out_of_memory;
} finder;

static const part *part_at(const finder *finder, uint32_t offset)
{
    return finder->parts +
           first_at(finder->parts, finder->code->range_count, sizeof(part), offset + 1) - 1;
}

/* UINT32_MAX outside the function. */
static uint32_t offset_of(const finder *finder, uint64_t address)
{
    size_t rank =
        keyed_rank(finder->by_address, finder->code->range_count, sizeof(addressed_part), address);
    const addressed_part *part = rank ? &finder->by_address[rank - 1] : NULL;
    return part && address - part->address < part->length
               ? part->offset + (uint32_t)(address - part->address)
               : UINT32_MAX;
}

static inline void decode(finder *finder, const part *part, uint32_t offset, op *op)
{
    uint32_t within = offset - part->offset;
    x86_64_decode(&finder->decoder, part->bytes + within, part->length - within, op);
    op->offset = offset;
    uint64_t next = part->address + within + op->length;
    if (op->flags & OP_HAS_TARGET) {
        uint32_t target = offset_of(finder, next + (uint64_t)(int64_t)op->number);
        op->number = (int32_t)target;
        if (target == UINT32_MAX)
            op->flags &= ~OP_HAS_TARGET;
        else if (op->kind == OP_CALL && target && !(finder->marks[target] & BLOCK_IS_ENTRY))
            op->kind = OP_LOCAL_CALL;
    }
    if (within + op->length == part->length && offset_of(finder, next) != offset + op->length)
        op->flags |= OP_ENDS_RANGE;
}

static void cover(finder *finder, uint32_t start, uint32_t end)
{
    for (; start < end; start = (start | 63) + 1) {
        uint64_t bits = end - start < 64 ? ((uint64_t)1 << (end - start)) - 1 : UINT64_MAX;
        finder->covered[start / 64] |= bits << start % 64;
    }
}

/* The first offset from this one on that is not covered. The end of the code never is. */
static uint32_t next_uncovered(const finder *finder, uint32_t offset)
{
    for (;; offset = (offset | 63) + 1) {
        uint64_t uncovered = ~finder->covered[offset / 64] >> offset % 64;
        if (uncovered)
            return offset + (uint32_t)__builtin_ctzll(uncovered);
    }
}

static void lead_to(finder *finder, uint32_t offset, unsigned flags)
{
    bool is_from_swept = finder->is_sweeping && finder->marks[offset] & BYTE_IS_FOLLOWED;
    flags |= finder->marks[offset] & BLOCK_BEGINS ? BLOCK_IS_JOIN : 0;
    finder->marks[offset] |=
        BLOCK_BEGINS | flags | (is_from_swept ? BLOCK_HAS_UNKNOWN_PREDECESSOR : 0);
    if (!graph_has_op_at(finder->graph, offset))
        finder->is_out_of_memory |= !VECTOR_PUSH(&finder->pending, offset);
}

static void lead_on(finder *finder, op *op)
{
    const jitlamp_machine_code *code = finder->code;
    if (op->flags & OP_HAS_TARGET && op->kind != OP_CALL)
        lead_to(finder, (uint32_t)op->number,
                BLOCK_IS_TARGET | (op->kind == OP_LOCAL_CALL ? BLOCK_IS_SUBROUTINE : 0));
    if (op->kind == OP_LOCAL_CALL && op_falls_through(op))
        lead_to(finder, op->offset + op->length, BLOCK_FOLLOWS_CALL);
    if (!(finder->marks[op->offset] & BYTE_IS_LISTED))
        return;
    size_t at = first_at(code->calls, code->call_count, sizeof *code->calls, op->offset);
    if (op->kind == OP_CALL && at < code->call_count && code->calls[at].offset == op->offset)
        op->flags |= OP_IS_LISTED | (code->calls[at].never_returns ? OP_ENDS_RANGE : 0);
    at = first_at(code->jumps, code->jump_count, sizeof *code->jumps, op->offset);
    for (; op->kind == OP_INDIRECT_JUMP && at < code->jump_count &&
           code->jumps[at].from == op->offset;
         at++) {
        op->flags |= OP_IS_LISTED;
        if (code->jumps[at].to != JITLAMP_JUMP_LEAVES)
            lead_to(finder, code->jumps[at].to, BLOCK_IS_TARGET);
    }
}

/* Returns where it stopped. */
static uint32_t follow(finder *finder, uint32_t offset)
{
    graph *graph = finder->graph;
    const part *part = part_at(finder, offset);
    uint16_t *marks = finder->marks, followed = finder->is_sweeping ? 0 : BYTE_IS_FOLLOWED;
    while (!(marks[offset] & BYTE_IS_DATA)) {
        if (!VECTOR_RESERVE(&graph->ops, 1)) {
            finder->is_out_of_memory = true;
            break;
        }
        op *op = &graph->ops.items[graph->ops.count++];
        part += offset == part->offset + part->length;
        decode(finder, part, offset, op);
        if (op->kind >= OP_CALL) {
            lead_on(finder, op);
            finder->has_undecodable |= op->kind == OP_UNDECODABLE;
        }
        graph->starts[offset / 64].bits |= (uint64_t)1 << offset % 64;
        marks[offset] |= followed;
        offset += op->length;
        if (!op_falls_through(op))
            break;
        if (graph_has_op_at(graph, offset)) {
            lead_to(finder, offset, 0);
            break;
        }
    }
    return offset;
}

static void follow_pending(finder *finder)
{
    while (finder->pending.count && !finder->is_out_of_memory) {
        uint32_t offset = finder->pending.items[--finder->pending.count];
        if (!graph_has_op_at(finder->graph, offset))
            cover(finder, offset, follow(finder, offset));
    }
}

static void add_unknown_predecessor(finder *finder, uint32_t offset)
{
    if (finder->marks[offset] & BYTE_IS_FOLLOWED)
        lead_to(finder, offset, BLOCK_HAS_UNKNOWN_PREDECESSOR);
}

/* After an instruction of unknown length, the next may begin at any byte. */
static void try_every_byte(finder *finder)
{
    const graph *graph = finder->graph;
    for (uint32_t offset = next_uncovered(finder, 0); offset < graph->length;
         offset = next_uncovered(finder, offset + 1)) {
        op op;
        decode(finder, part_at(finder, offset), offset, &op);
        if (op.flags & OP_HAS_TARGET)
            add_unknown_predecessor(finder, (uint32_t)op.number);
        add_unknown_predecessor(finder, offset + 1);
    }
    for (size_t at = 0; at < graph->ops.count; at++)
        if (graph->ops.items[at].kind == OP_UNDECODABLE)
            add_unknown_predecessor(finder, graph->ops.items[at].offset + 1);
}

static void sweep(finder *finder)
{
    finder->is_sweeping = true;
    for (uint32_t offset = next_uncovered(finder, 0);
         offset < finder->graph->length && !finder->is_out_of_memory;
         offset = next_uncovered(finder, offset)) {
        op op;
        decode(finder, part_at(finder, offset), offset, &op);
        if (op.kind == OP_PADDING) {
            offset += op.length;
            continue;
        }
        lead_to(finder, offset, BLOCK_IS_SWEPT);
        follow_pending(finder);
    }
}

/* Each exchange moves one op to its final index. */
static void put_in_order(graph *graph)
{
    for (uint32_t at = 0, before = 0; at <= graph->length / 64; at++) {
        graph->starts[at].before = before;
        before += (uint32_t)__builtin_popcountll(graph->starts[at].bits);
    }
    op *ops = graph->ops.items, *next = ops;
    for (uint32_t at = 0; at <= graph->length / 64; at++)
        for (uint64_t bits = graph->starts[at].bits; bits; bits &= bits - 1, next++)
            while (next->offset != at * 64 + (uint32_t)__builtin_ctzll(bits)) {
                op *final = &ops[graph_rank(graph, next->offset)], other = *final;
                *final = *next;
                *next = other;
            }
}

/* Where one instruction begins inside another, both are cut off from their neighbours. So no block
 * lies among another's instructions. */
static bool form_blocks(finder *finder)
{
    graph *graph = finder->graph;
    uint16_t *marks = finder->marks;
    for (uint32_t at = 0, end = 0, binding = 0; at < graph->ops.count; at++) {
        op *op = &graph->ops.items[at];
        uint32_t offset = op->offset;
        if (offset != end)
            marks[offset] |= BLOCK_BEGINS;
        else if (offset && op_falls_through(op - 1))
            marks[offset] |= BLOCK_IS_JOIN;
        if (offset < end)
            marks[end] |= BLOCK_BEGINS;
        end = offset + op->length;
        while (binding < finder->code->binding_count &&
               finder->code->bindings[binding].offset < offset)
            binding++;
        op->binding = binding;
        op->flags |= (marks[offset] & BYTE_HAS_BINDINGS_AFTER_LABEL ? OP_HAS_BINDINGS : 0) |
                     (marks[end] & BYTE_HAS_BINDINGS_BEFORE_LABEL ? OP_HAS_BINDINGS_AFTER : 0);
        if (!(marks[offset] & BLOCK_BEGINS))
            continue;
        if (!VECTOR_PUSH(&graph->blocks, (block){at, marks[offset] & UINT8_MAX}))
            return false;
        op->block = (uint32_t)graph->blocks.count;
    }
    return true;
}

/* A binding in code that never runs is harmless, and so is one after a call that never returns. */
static const char *why_misplaced(const finder *finder, const jitlamp_binding *binding)
{
    const graph *graph = finder->graph;
    uint32_t offset = binding->offset;
    unsigned marks = finder->marks[offset];
    bool is_followed = marks & BYTE_IS_FOLLOWED, is_inside = false;
    if (is_followed &&
        (binding->is_after_label || marks & BLOCK_IS_ENTRY || !(marks & BLOCK_BEGINS)))
        return NULL;
    for (uint32_t back = 1; back <= offset && back <= ZYDIS_MAX_INSTRUCTION_LENGTH; back++) {
        const op *op = graph_op_at(graph, offset - back);
        if (op && op->length == back && (op_falls_through(op) || op->kind == OP_CALL))
            return NULL;
        is_inside |= op && op->length > back && finder->marks[op->offset] & BYTE_IS_FOLLOWED;
    }
    return is_inside     ? "a variable is declined: its binding lies inside an instruction"
           : is_followed ? "a variable is declined: nothing falls into its binding, which lacks "
                           "is_after_label"
                         : NULL;
}

static bool find_misplaced(finder *finder)
{
    const jitlamp_machine_code *code = finder->code;
    graph *graph = finder->graph;
    for (size_t at = 0; at < code->binding_count; at++) {
        const jitlamp_binding *binding = &code->bindings[at];
        const char *reason = why_misplaced(finder, binding);
        if (!reason)
            continue;
        if (!graph->is_declined)
            graph->is_declined = calloc(code->variable_count, sizeof *graph->is_declined);
        if (!graph->is_declined ||
            !VECTOR_PUSH(&graph->misplaced, (misplaced_binding){binding->offset, reason}))
            return false;
        graph->is_declined[binding->variable] = true;
    }
    return true;
}

static void mark_input(finder *finder)
{
    const jitlamp_machine_code *code = finder->code;
    for (size_t at = 0; at < code->data_count; at++) {
        cover(finder, code->data[at].start, code->data[at].end);
        for (uint32_t offset = code->data[at].start; offset < code->data[at].end; offset++)
            finder->marks[offset] |= BYTE_IS_DATA;
    }
    for (size_t at = 0; at < code->binding_count; at++)
        finder->marks[code->bindings[at].offset] |= code->bindings[at].is_after_label
                                                        ? BYTE_HAS_BINDINGS_AFTER_LABEL
                                                        : BYTE_HAS_BINDINGS_BEFORE_LABEL;
    for (size_t at = 0; at < code->call_count; at++)
        finder->marks[code->calls[at].offset] |= BYTE_IS_LISTED;
    for (size_t at = 0; at < code->jump_count; at++)
        finder->marks[code->jumps[at].from] |= BYTE_IS_LISTED;
    for (size_t at = code->entry_count; at--;)
        lead_to(finder, code->entries[at], BLOCK_IS_ENTRY);
}

static bool set_up(finder *finder)
{
    const jitlamp_machine_code *code = finder->code;
    graph *graph = finder->graph;
    finder->parts = calloc(code->range_count, sizeof *finder->parts);
    finder->by_address = calloc(code->range_count, sizeof *finder->by_address);
    if (!finder->parts || !finder->by_address)
        return false;
    for (size_t at = 0; at < code->range_count; at++) {
        jitlamp_range range = code->ranges[at];
        finder->parts[at] = (part){graph->length, (uint32_t)range.length, range.start,
                                   code->bytes ? code->bytes[at] : (const void *)range.start};
        finder->by_address[at] =
            (addressed_part){range.start, graph->length, (uint32_t)range.length};
        graph->length += (uint32_t)range.length;
    }
    finder->marks = calloc(graph->length + 1, sizeof *finder->marks);
    finder->covered = calloc(graph->length / 64 + 1, sizeof *finder->covered);
    graph->starts = calloc(graph->length / 64 + 1, sizeof *graph->starts);
    x86_64_init(&finder->decoder);
    if (!finder->marks || !finder->covered || !graph->starts ||
        !VECTOR_RESERVE(&graph->ops, graph->length / 4))
        return false;
    pages_populate(finder->marks, graph->length * sizeof *finder->marks);
    pages_populate(graph->ops.items, graph->length / 8 * sizeof(op));
    return keyed_sort(finder->by_address, code->range_count, sizeof(addressed_part));
}

bool graph_build(graph *graph, const jitlamp_machine_code *code)
{
    finder finder = {.graph = graph, .code = code};
    bool is_whole = set_up(&finder);
    if (is_whole) {
        mark_input(&finder);
        follow_pending(&finder);
        if (finder.has_undecodable && code->binding_count)
            try_every_byte(&finder);
        sweep(&finder);
        put_in_order(graph);
        is_whole = !finder.is_out_of_memory && form_blocks(&finder) && find_misplaced(&finder);
    }
    free(finder.parts);
    free(finder.by_address);
    free(finder.marks);
    free(finder.covered);
    free(finder.pending.items);
    return is_whole;
}

void graph_release(graph *graph)
{
    free(graph->ops.items);
    free(graph->blocks.items);
    free(graph->starts);
    free(graph->misplaced.items);
    free(graph->is_declined);
}
