#include "derive/finder.h"

#include "containers/pages.h"

#include <string.h>

/* Turns the op's distance from the next instruction into an offset. */
static inline void resolve(const finder *finder, uint64_t next, op *op)
{
    uint32_t target = code_offset_of(&finder->bytes, next + (uint64_t)(int64_t)op->number);
    op->number = (int32_t)target;
    if (target == NO_OFFSET)
        op->flags &= ~(OP_HAS_TARGET | OP_HAS_REFERENCE);
    else if (op->flags & OP_HAS_TARGET && op->kind == OP_CALL && target &&
             !(finder->marks[target] & BLOCK_IS_ENTRY))
        op->kind = OP_LOCAL_CALL;
}

static void note_signs_of_data(finder *finder, const op *op)
{
    finder->has_zeros_or_references = true;
    if (!(op->flags & OP_HAS_REFERENCE))
        return;
    code_range rest = code_rest_at(&finder->bytes, (uint32_t)op->number);
    finder->marks[rest.offset] |= op->size ? 0 : BYTE_IS_REFERENCED;
    for (uint32_t at = 0; at < op->size && at < rest.length; at++)
        finder->marks[rest.offset + at] |= BYTE_IS_READ;
    finder->has_constants |= op->size != 0;
}

/* Returns whether it is zeros, or refers to bytes of the function. */
static inline bool decode(const finder *finder, const code_range *range, uint32_t offset, op *op)
{
    uint32_t within = offset - range->offset;
    x86_64_decode(&finder->decoder, range->bytes + within, range->length - within, op);
    op->offset = offset;
    uint64_t next = range->address + within + op->length;
    if (within + op->length == range->length &&
        code_offset_of(&finder->bytes, next) != offset + op->length)
        op->flags |= OP_ENDS_RANGE;
    if (!(op->flags & (OP_HAS_TARGET | OP_HAS_REFERENCE | OP_IS_ZEROS)))
        return false;
    if (!(op->flags & OP_IS_ZEROS))
        resolve(finder, next, op);
    return op->flags & (OP_HAS_REFERENCE | OP_IS_ZEROS);
}

op finder_peek(const finder *finder, uint32_t offset)
{
    op op;
    decode(finder, code_range_at(&finder->bytes, offset), offset, &op);
    return op;
}

void finder_cover(finder *finder, uint32_t start, uint32_t end)
{
    for (; start < end; start = (start | 63) + 1) {
        uint64_t bits = end - start < 64 ? ((uint64_t)1 << (end - start)) - 1 : UINT64_MAX;
        finder->covered[start / 64] |= bits << start % 64;
    }
}

void finder_mark_data(finder *finder, uint32_t start, uint32_t end)
{
    finder_cover(finder, start, end);
    for (uint32_t offset = start; offset < end; offset++)
        finder->marks[offset] |= BYTE_IS_DATA;
}

void finder_lead_to(finder *finder, uint32_t from, uint32_t offset, unsigned flags)
{
    uint16_t *mark = &finder->marks[offset];
    flags |= *mark & BLOCK_BEGINS ? BLOCK_IS_JOIN : 0;
    flags |= finder->is_sweeping && *mark & BYTE_IS_FOLLOWED ? BLOCK_HAS_UNKNOWN_PREDECESSOR : 0;
    *mark |= BLOCK_BEGINS | flags;
    if (!graph_has_op_at(finder->graph, offset))
        finder->is_out_of_memory |= !VECTOR_PUSH(&finder->pending, (run_start){offset, from});
}

static void apply_lists(finder *finder, uint32_t index, op *op)
{
    const jitlamp_machine_code *code = finder->code;
    size_t at = first_at(code->calls, code->call_count, sizeof *code->calls, op->offset);
    if (op->kind == OP_CALL && at < code->call_count && code->calls[at].offset == op->offset)
        op->flags |= OP_IS_LISTED | (code->calls[at].never_returns ? OP_ENDS_RANGE : 0);
    at = first_at(code->jumps, code->jump_count, sizeof *code->jumps, op->offset);
    for (; op->kind == OP_INDIRECT_JUMP && at < code->jump_count &&
           code->jumps[at].from == op->offset;
         at++) {
        op->flags |= OP_IS_LISTED;
        if (code->jumps[at].to == JITLAMP_JUMP_LEAVES)
            op->flags |= OP_IS_LISTED_AS_LEAVING;
        else
            finder_lead_to(finder, index, code->jumps[at].to, BLOCK_IS_TARGET);
    }
}

/* Takes the newest op, which may transfer control. */
static void lead_on(finder *finder, op *op)
{
    uint32_t index = (uint32_t)finder->graph->ops.count - 1;
    if (op->flags & OP_HAS_TARGET && op->kind != OP_CALL)
        finder_lead_to(finder, index, (uint32_t)op->number,
                       BLOCK_IS_TARGET | (op->kind == OP_LOCAL_CALL ? BLOCK_IS_SUBROUTINE : 0));
    if (op->kind == OP_LOCAL_CALL && op_falls_through(op))
        finder_lead_to(finder, index, op->offset + op->length, BLOCK_FOLLOWS_CALL);
    if (finder->marks[op->offset] & BYTE_IS_LISTED)
        apply_lists(finder, index, op);
    if (op->kind == OP_INDIRECT_JUMP && !(op->flags & OP_IS_LISTED))
        finder->is_out_of_memory |= !VECTOR_PUSH(&finder->unlisted_jumps, index);
    finder->has_undecodable |= op->kind == OP_UNDECODABLE;
}

/* To search for a cold path from every jump would be slow, so a switch that is on and not listed is
 * left for later, when it is found from the jump back. */
static void recognise_idiom(finder *finder, op *op, const struct op *first)
{
    if (op->kind != OP_INDIRECT_JUMP && (op->kind != OP_JUMP || op->flags & OP_HAS_TARGET)) {
        if (op->kind == OP_OTHER || finder->marks[op->offset] & BYTE_IS_LISTED)
            idiom_lower_switch(&finder->source, op, op->kind == OP_OTHER);
        return;
    }
    uint32_t back = idiom_pushed_return(&finder->source, op, first);
    if (back == op->offset + op->length) {
        op->kind = OP_CALL;
        op->flags |= OP_JUMPS_AS_CALL;
    } else if (back != NO_OFFSET) {
        finder->is_out_of_memory |= !VECTOR_PUSH(&finder->return_points, back);
    }
}

uint32_t finder_follow_run(finder *finder, run_start start)
{
    graph *graph = finder->graph;
    uint32_t offset = start.offset;
    size_t first = graph->ops.count;
    const code_range *range = code_range_at(&finder->bytes, offset);
    uint16_t *marks = finder->marks, followed = finder->is_sweeping ? 0 : BYTE_IS_FOLLOWED;
    while (!(marks[offset] & BYTE_IS_DATA)) {
        if (!VECTOR_RESERVE(&graph->ops, 1)) {
            finder->is_out_of_memory = true;
            break;
        }
        op *op = &graph->ops.items[graph->ops.count++];
        range += offset == range->offset + range->length;
        if (decode(finder, range, offset, op))
            note_signs_of_data(finder, op);
        if (op->kind >= OP_JUMP || range->bytes[offset - range->offset] == SWITCH_OFF)
            recognise_idiom(finder, op, &graph->ops.items[first]);
        if (op->kind >= OP_CALL)
            lead_on(finder, op);
        graph->starts[offset / 64].bits |= (uint64_t)1 << offset % 64;
        marks[offset] |= followed;
        offset += op->length;
        if (!op_falls_through(op))
            break;
        if (graph_has_op_at(graph, offset)) {
            finder_lead_to(finder, NO_OP, offset, 0);
            break;
        }
    }
    if (graph->ops.count > first)
        graph->ops.items[first].found_from = start.from + 2;
    return offset;
}

void finder_follow_pending(finder *finder)
{
    while (finder->pending.count && !finder->is_out_of_memory) {
        run_start start = finder->pending.items[--finder->pending.count];
        if (!graph_has_op_at(finder->graph, start.offset))
            finder_cover(finder, start.offset, finder_follow_run(finder, start));
    }
}

void finder_drop_ops(finder *finder, size_t count)
{
    graph *graph = finder->graph;
    while (graph->ops.count > count) {
        uint32_t offset = graph->ops.items[--graph->ops.count].offset;
        graph->starts[offset / 64].bits &= ~((uint64_t)1 << offset % 64);
    }
    while (finder->pending.count && finder->pending.items[finder->pending.count - 1].from >= count)
        finder->pending.count--;
    __auto_type jumps = &finder->unlisted_jumps;
    while (jumps->count && jumps->items[jumps->count - 1] >= count)
        jumps->count--;
}

static void mark_input(finder *finder)
{
    const jitlamp_machine_code *code = finder->code;
    for (size_t at = 0; at < code->data_count; at++)
        finder_mark_data(finder, code->data[at].start, code->data[at].end);
    for (size_t at = 0; at < code->binding_count; at++)
        finder->marks[code->bindings[at].offset] |= code->bindings[at].is_after_label
                                                        ? BYTE_HAS_BINDINGS_AFTER_LABEL
                                                        : BYTE_HAS_BINDINGS_BEFORE_LABEL;
    for (size_t at = 0; at < code->call_count; at++)
        finder->marks[code->calls[at].offset] |= BYTE_IS_LISTED;
    for (size_t at = 0; at < code->jump_count; at++)
        finder->marks[code->jumps[at].from] |= BYTE_IS_LISTED;
    for (size_t at = code->entry_count; at--;)
        finder_lead_to(finder, NO_OP, code->entries[at], BLOCK_IS_ENTRY);
}

bool finder_init(finder *finder)
{
    graph *graph = finder->graph;
    if (!code_bytes_init(&finder->bytes, finder->code))
        return false;
    graph->length = finder->bytes.length;
    finder->marks = calloc(graph->length + 1, sizeof *finder->marks);
    finder->covered = calloc(graph->length / 64 + 1, sizeof *finder->covered);
    graph->starts = calloc(graph->length / 64 + 1, sizeof *graph->starts);
    x86_64_init(&finder->decoder);
    finder->source = (idiom_source){finder->code, &finder->bytes, &finder->decoder};
    /* There is room for dense code, and what is not used is never touched. This is also most of
     * what the analysis allocates, which saves page faults: glibc keeps freed memory for the next
     * function only up to twice the largest block. */
    if (!finder->marks || !finder->covered || !graph->starts ||
        !VECTOR_RESERVE(&graph->ops, graph->length / 2))
        return false;
    pages_populate(finder->marks, graph->length * sizeof *finder->marks);
    pages_populate(graph->ops.items, graph->length / 8 * sizeof(op));
    mark_input(finder);
    return true;
}

void finder_restart(finder *finder)
{
    graph *graph = finder->graph;
    memset(finder->marks, 0, (graph->length + 1) * sizeof *finder->marks);
    memset(finder->covered, 0, (graph->length / 64 + 1) * sizeof *finder->covered);
    memset(graph->starts, 0, (graph->length / 64 + 1) * sizeof *graph->starts);
    graph->ops.count = finder->pending.count = finder->unlisted_jumps.count = 0;
    finder->return_points.count = 0;
    finder->has_undecodable = finder->has_constants = finder->has_zeros_or_references = false;
    mark_input(finder);
}

void finder_release(finder *finder)
{
    code_bytes_release(&finder->bytes);
    free(finder->marks);
    free(finder->covered);
    free(finder->pending.items);
    free(finder->unlisted_jumps.items);
    free(finder->return_points.items);
}
