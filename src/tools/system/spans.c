/* A sweep in address order, with a heap of the ranges that are open. */
#include "tools/system/spans.h"

#include "containers/keyed.h"

static bool beats(const span *one, const span *other, span_winner winner)
{
    uint64_t length = one->end - one->start, other_length = other->end - other->start;
    if (winner == SPAN_SHORTEST && length != other_length)
        return length < other_length;
    return one->value < other->value;
}

static void heap_push(spans *heap, span new, span_winner winner)
{
    size_t at = heap->count++;
    for (; at && beats(&new, &heap->items[(at - 1) / 2], winner); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = new;
}

static void heap_pop(spans *heap, span_winner winner)
{
    span last = heap->items[--heap->count];
    size_t at = 0;
    for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        if (child + 1 < heap->count && beats(&heap->items[child + 1], &heap->items[child], winner))
            child++;
        if (!beats(&heap->items[child], &last, winner))
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = last;
}

static bool has_rival(const spans *heap, uint64_t address)
{
    for (size_t at = 1; at < heap->count && at <= 2; at++)
        if (heap->items[at].end > address && heap->items[at].value != heap->items[0].value)
            return true;
    return false;
}

static bool sweep(const spans *sorted, span_winner winner, spans *heap, spans *result)
{
    uint64_t address = 0;
    for (size_t next = 0; next < sorted->count || heap->count;) {
        if (!heap->count)
            address = sorted->items[next].start;
        for (; next < sorted->count && sorted->items[next].start == address; next++) {
            if (!VECTOR_RESERVE(heap, 1))
                return false;
            heap_push(heap, sorted->items[next], winner);
        }
        span piece = {address, heap->items[0].end, heap->items[0].value, has_rival(heap, address)};
        if (next < sorted->count && sorted->items[next].start < piece.end)
            piece.end = sorted->items[next].start;
        if (piece.end > address) {
            if (!VECTOR_PUSH(result, piece))
                return false;
            address = piece.end;
        }
        while (heap->count && heap->items[0].end <= address)
            heap_pop(heap, winner);
    }
    return true;
}

bool spans_settle(spans *all, span_winner winner)
{
    if (!keyed_sort(all->items, all->count, sizeof(span)))
        return false;
    bool overlaps = false;
    for (size_t at = 1; at < all->count; at++)
        overlaps |= all->items[at].start < all->items[at - 1].end;
    if (!overlaps)
        return true;
    spans heap = {0}, result = {0};
    bool is_whole = sweep(all, winner, &heap, &result);
    free(heap.items);
    free(all->items);
    *all = result;
    return is_whole;
}

const span *spans_find(const spans *settled, uint64_t address)
{
    size_t rank = keyed_rank(settled->items, settled->count, sizeof(span), address);
    return rank && address < settled->items[rank - 1].end ? &settled->items[rank - 1] : NULL;
}

const span *spans_seek(const spans *settled, uint64_t address, uint64_t *until)
{
    size_t rank = keyed_rank(settled->items, settled->count, sizeof(span), address);
    const span *found =
        rank && address < settled->items[rank - 1].end ? &settled->items[rank - 1] : NULL;
    uint64_t next = found                   ? found->end
                    : rank < settled->count ? settled->items[rank].start
                                            : UINT64_MAX;
    *until = next < *until ? next : *until;
    return found;
}
