#include "derive/values.h"

#include <string.h>

enum {
    /* A cell: the item, above whether it begins a ring, above its width. */
    CELL_WIDTH = 0x1f,
    CELL_BEGINS = 0x20,
    CELL_SHIFT = 6,
    MOST_ITEMS = 1 << (32 - CELL_SHIFT),
    SLOT_ALIGNMENT = 4,
    FEW_BYTES = 64
};

/* Every list that holds each item at most once has room for all, so the hot paths cannot fail. */
static uint32_t add_item(values *values, item_kind kind, stack_base base, int64_t number)
{
    uint32_t index = (uint32_t)values->items.count;
    size_t room = index + 1;
    if (index == MOST_ITEMS || !VECTOR_RESERVE(&values->live, room - values->live.count) ||
        !VECTOR_RESERVE(&values->touched, room - values->touched.count) ||
        !VECTOR_RESERVE(&values->scratch, 3 * room) ||
        !VECTOR_PUSH(&values->items, (item){index, index, 0, 0, number, 0, kind, base, false})) {
        values->is_out_of_memory = true;
        return NO_ITEM;
    }
    return index;
}

bool values_init(values *values, size_t variable_count)
{
    size_t count = FIRST_VARIABLE + variable_count, room = count + 64;
    values->is_out_of_memory =
        !VECTOR_RESERVE(&values->items, room) || !VECTOR_RESERVE(&values->live, room) ||
        !VECTOR_RESERVE(&values->touched, room) || !VECTOR_RESERVE(&values->scratch, 3 * room);
    for (uint32_t at = 0; at < count && !values->is_out_of_memory; at++) {
        item_kind kind = at < FIRST_ORIGINAL   ? ITEM_REGISTER
                         : at < FIRST_VARIABLE ? ITEM_ORIGINAL
                                               : ITEM_VARIABLE;
        values->items.items[values->items.count++] =
            (item){.next = at, .previous = at, .kind = kind};
    }
    values_forget_all(values);
    return !values->is_out_of_memory;
}

void values_release(values *values)
{
    free(values->items.items);
    free(values->live.items);
    free(values->cells.items);
    free(values->scratch.items);
    free(values->touched.items);
    map_release(&values->slots);
    map_release(&values->constants);
}

static uint32_t intern(values *values, map *known, uint64_t key, item_kind kind, stack_base base,
                       int64_t number)
{
    uint32_t index = (uint32_t)map_get(known, key);
    if (index)
        return index;
    index = add_item(values, kind, base, number);
    values->is_out_of_memory |= !map_put(known, key, index);
    return index;
}

static uint64_t slot_key(stack_base base, int64_t offset)
{
    return (uint64_t)offset + base;
}

uint32_t values_slot(values *values, stack_base base, int64_t offset)
{
    return !base || offset % SLOT_ALIGNMENT
               ? NO_ITEM
               : intern(values, &values->slots, slot_key(base, offset), ITEM_SLOT, base, offset);
}

uint32_t values_constant(values *values, int64_t number)
{
    return intern(values, &values->constants, (uint64_t)number, ITEM_CONSTANT, BASE_NONE, number);
}

void values_touch(values *values, uint32_t name)
{
    item *it = &values->items.items[name];
    if (it->kind >= ITEM_ORIGINAL && !it->is_touched) {
        it->is_touched = true;
        values->touched.items[values->touched.count++] = name;
    }
}

static void touch_ring(values *values, uint32_t first)
{
    uint32_t at = first;
    do {
        values_touch(values, at);
        at = values->items.items[at].next;
        values->work++;
    } while (at != first);
}

static void widen_hull(values *values, const item *slot)
{
    __auto_type hull = &values->hulls[slot->base];
    hull->start = slot->number < hull->start ? slot->number : hull->start;
    hull->end = slot->number + slot->width > hull->end ? slot->number + slot->width : hull->end;
}

static void enliven(values *values, uint32_t index, unsigned width)
{
    item *it = &values->items.items[index];
    values->live.items[values->live.count++] = index;
    it->live_at = (uint32_t)values->live.count;
    it->width = (uint8_t)width;
    widen_hull(values, it);
}

static void retire(values *values, uint32_t index)
{
    item *items = values->items.items;
    uint32_t last = values->live.items[--values->live.count];
    values->live.items[items[index].live_at - 1] = last;
    items[last].live_at = items[index].live_at;
    items[index].live_at = 0;
    items[index].next = items[index].previous = index;
}

void values_leave_ring(values *values, uint32_t index)
{
    item *items = values->items.items;
    uint32_t next = items[index].next, previous = items[index].previous;
    if (values->notes_touches)
        touch_ring(values, index);
    items[next].previous = previous;
    items[previous].next = next;
    retire(values, index);
    if (next == previous)
        retire(values, next);
    values->are_labelled = false;
}

static void insert_after(item *items, uint32_t index, uint32_t previous)
{
    items[index].previous = previous;
    items[index].next = items[previous].next;
    items[items[index].next].previous = index;
    items[previous].next = index;
}

void values_copy(values *values, uint32_t to, uint32_t from, unsigned width)
{
    item *items = values->items.items;
    width = width < WIDEST ? width : WIDEST;
    if (to == from) {
        if (width < items[to].width && values->notes_touches)
            touch_ring(values, to);
        items[to].width = (uint8_t)(width < items[to].width ? width : items[to].width);
        return;
    }
    values_forget(values, to);
    if (to == NO_ITEM || from == NO_ITEM ||
        (items[from].kind == ITEM_VARIABLE && !items[from].live_at))
        return;
    if (!items[from].live_at)
        enliven(values, from, items[from].kind == ITEM_SLOT ? width : WIDEST);
    enliven(values, to, width < items[from].width ? width : items[from].width);
    insert_after(items, to, from);
    values->are_labelled = false;
    if (values->notes_touches)
        touch_ring(values, to);
}

static bool overlaps(const item *slot, int64_t start, int64_t end)
{
    return slot->number < end && start < slot->number + slot->width;
}

void values_forget_slots(values *values, stack_base base, int64_t start, int64_t end)
{
    __auto_type hull = &values->hulls[base];
    if (end <= hull->start || start >= hull->end)
        return;
    const item *items = values->items.items;
    start = start > hull->start ? start : hull->start;
    bool takes_lowest = start == hull->start;
    if (end - start <= FEW_BYTES) {
        int64_t first = (start - WIDEST + SLOT_ALIGNMENT) & -SLOT_ALIGNMENT;
        for (int64_t offset = first > hull->start ? first : hull->start & -SLOT_ALIGNMENT;
             offset < end; offset += SLOT_ALIGNMENT) {
            uint32_t slot = (uint32_t)map_get(&values->slots, slot_key(base, offset));
            if (slot && overlaps(&items[slot], start, end))
                values_forget(values, slot);
        }
    } else {
        values->work += values->live.count;
        /* Forgetting one item may retire two, and moves only later ones. */
        for (size_t at = values->live.count; at--;)
            if (at < values->live.count && items[values->live.items[at]].base == base &&
                overlaps(&items[values->live.items[at]], start, end))
                values_forget(values, values->live.items[at]);
    }
    hull->start = takes_lowest ? end : hull->start;
}

void values_forget_all(values *values)
{
    values->work += values->live.count;
    for (size_t at = 0; at < values->live.count; at++) {
        uint32_t index = values->live.items[at];
        item *it = &values->items.items[index];
        it->next = it->previous = index;
        it->live_at = 0;
        if (values->notes_touches)
            values_touch(values, index);
    }
    values->live.count = 0;
    values->are_labelled = false;
    for (size_t base = 0; base < BASE_COUNT; base++) {
        values->hulls[base].start = INT64_MAX;
        values->hulls[base].end = INT64_MIN;
    }
}

bool values_have_original(const values *values, uint32_t first)
{
    const item *items = values->items.items;
    unsigned left = 2 * REGISTER_COUNT; /* a ring of many variables is not worth a search */
    for (uint32_t at = items[first].next; at != first && left--; at = items[at].next)
        if (items[at].kind == ITEM_ORIGINAL)
            return true;
    return false;
}

bool values_are_equal(const values *values, uint32_t name, uint32_t place, unsigned width)
{
    const item *items = values->items.items;
    for (uint32_t at = items[name].next; at != name; at = items[at].next)
        if (at == place)
            return items[at].width >= width;
    return false;
}

void values_forget_kind(values *values, item_kind kind, bool spares_originals)
{
    values->work += values->live.count;
    for (size_t at = values->live.count; at--;) {
        uint32_t index = at < values->live.count ? values->live.items[at] : NO_ITEM;
        if (values->items.items[index].kind == kind &&
            !(spares_originals && values_have_original(values, index)))
            values_forget(values, index);
    }
}

/* A ring's label is the place of its first item among the live ones. */
static void label_rings(values *values)
{
    item *items = values->items.items;
    if (values->are_labelled)
        return;
    for (size_t at = 0; at < values->live.count; at++)
        items[values->live.items[at]].label = 0;
    for (uint32_t at = 0; at < values->live.count; at++)
        for (uint32_t index = values->live.items[at]; !items[index].label;
             index = items[index].next)
            items[index].label = at + 1;
    values->work += values->live.count;
    values->are_labelled = true;
}

kept_rings values_keep(values *values)
{
    if (!VECTOR_RESERVE(&values->cells, values->live.count)) {
        values->is_out_of_memory = true;
        return (kept_rings){0};
    }
    kept_rings kept = {values->cells.count, (uint32_t)values->live.count};
    const item *items = values->items.items;
    label_rings(values);
    for (uint32_t at = 0; at < kept.count; at++) {
        uint32_t first = values->live.items[at], index = first, begins = CELL_BEGINS;
        if (items[first].label != at + 1)
            continue;
        do {
            values->cells.items[values->cells.count++] =
                index << CELL_SHIFT | begins | items[index].width;
            begins = 0;
            index = items[index].next;
        } while (index != first);
    }
    values->work += kept.count;
    return kept;
}

void values_restore(values *values, kept_rings kept)
{
    values_forget_all(values);
    item *items = values->items.items;
    uint32_t previous = 0, label = 0;
    for (uint32_t at = 0; at < kept.count; at++) {
        uint32_t cell = values->cells.items[kept.first + at], index = cell >> CELL_SHIFT;
        enliven(values, index, cell & CELL_WIDTH);
        if (cell & CELL_BEGINS)
            label = at + 1;
        else
            insert_after(items, index, previous);
        items[index].label = label;
        previous = index;
        if (values->notes_touches)
            values_touch(values, index);
    }
    values->are_labelled = true;
    values->work += kept.count;
}

/* Writes the parts of one kept ring that are still rings, and returns the end of what it wrote.
 * Its items are chained by their present labels, so the time is linear. */
static uint32_t *split_ring(values *values, const uint32_t *ring, uint32_t count, uint32_t *out)
{
    const item *items = values->items.items;
    size_t room = values->items.count;
    uint32_t *cells = values->scratch.items, *chain = cells + room, *heads = chain + room - 1;
    memcpy(cells, ring, count * sizeof *cells);
    for (uint32_t at = 0; at < count; at++)
        if (items[cells[at] >> CELL_SHIFT].live_at)
            heads[items[cells[at] >> CELL_SHIFT].label] = 0;
    for (uint32_t at = count; at--;) {
        const item *it = &items[cells[at] >> CELL_SHIFT];
        if (it->live_at) {
            chain[at] = heads[it->label];
            heads[it->label] = at + 1;
        }
    }
    for (uint32_t at = 0; at < count; at++) {
        const item *first = &items[cells[at] >> CELL_SHIFT];
        if (!first->live_at || heads[first->label] != at + 1 || !chain[at])
            continue;
        for (uint32_t member = at + 1, begins = CELL_BEGINS; member; member = chain[member - 1]) {
            uint32_t cell = cells[member - 1], width = items[cell >> CELL_SHIFT].width;
            width = width < (cell & CELL_WIDTH) ? width : cell & CELL_WIDTH;
            *out++ = cell >> CELL_SHIFT << CELL_SHIFT | begins | width;
            begins = 0;
        }
    }
    return out;
}

bool values_join(values *values, kept_rings *kept)
{
    if (!kept->count)
        return false;
    label_rings(values);
    const item *items = values->items.items;
    uint32_t *start = values->cells.items + kept->first, *end = start + kept->count, *out = start;
    bool has_changed = false;
    for (uint32_t *ring = start, *next; ring < end; ring = next) {
        uint32_t label = items[*ring >> CELL_SHIFT].label;
        bool holds = true;
        next = ring;
        do {
            const item *it = &items[*next >> CELL_SHIFT];
            holds &= it->live_at && it->label == label && it->width >= (*next & CELL_WIDTH);
        } while (++next < end && !(*next & CELL_BEGINS));
        if (!holds)
            out = split_ring(values, ring, (uint32_t)(next - ring), out);
        else if (has_changed)
            out = (uint32_t *)memmove(out, ring, (size_t)(next - ring) * sizeof *ring) +
                  (next - ring);
        else
            out = next;
        has_changed |= !holds;
    }
    values->work += kept->count;
    kept->count = (uint32_t)(out - start);
    return has_changed;
}
