#include "derive/values.h"

#include <string.h>

enum {
    /* A cell: the item, above whether it ends a class, above its width. */
    CELL_WIDTH = 0x1f,
    CELL_ENDS = 0x20,
    CELL_SHIFT = 6,
    MOST_ITEMS = 1 << (32 - CELL_SHIFT),
    FEW_BYTES = 64
};

/* Every list that holds each item at most once has room for all and one more, so the hot paths
 * cannot fail, and can write an entry before they know whether it counts. */
static bool make_room(values *values, size_t count)
{
    return VECTOR_RESERVE(&values->items, count - values->items.count) &&
           VECTOR_RESERVE(&values->listed, count + 1 - values->listed.count) &&
           VECTOR_RESERVE(&values->touched, count + 1 - values->touched.count) &&
           VECTOR_RESERVE(&values->scratch, count + 1);
}

static uint32_t add_location(values *values, item_kind kind, stack_base base, int64_t number)
{
    size_t index = values->items.count;
    if (index == MOST_ITEMS || !make_room(values, index + 1)) {
        values->is_out_of_memory = true;
        return NO_ITEM;
    }
    values->items.items[values->items.count++] =
        (item){.is_touched = true, .kind = kind, .base = base, .number = number};
    return (uint32_t)index;
}

bool values_init(values *values, size_t variable_count)
{
    size_t count = FIRST_VARIABLE + variable_count;
    if (!make_room(values, count + 64))
        return false;
    for (size_t at = 0; at < count; at++) {
        item_kind kind = at < FIRST_ORIGINAL   ? ITEM_REGISTER
                         : at < FIRST_VARIABLE ? ITEM_ORIGINAL
                                               : ITEM_VARIABLE;
        values->items.items[at] = (item){.is_touched = kind == ITEM_REGISTER, .kind = kind};
    }
    values->items.count = values->names_end = (uint32_t)count;
    values_forget_all(values);
    return true;
}

void values_release(values *values)
{
    free(values->items.items);
    free(values->listed.items);
    free(values->cells.items);
    free(values->scratch.items);
    free(values->touched.items);
    map_release(&values->far_slots);
    map_release(&values->constants);
}

uint32_t values_add_slot(values *values, stack_base base, int64_t offset)
{
    uint32_t slot = add_location(values, ITEM_SLOT, base, offset);
    if (offset >= -NEAR_BYTES && offset < NEAR_BYTES)
        values->near_slots[base - 1][(offset + NEAR_BYTES) / SLOT_ALIGNMENT] = slot;
    else
        values->is_out_of_memory |= !map_put(&values->far_slots, (uint64_t)offset + base, slot);
    return slot;
}

uint32_t values_constant(values *values, int64_t number)
{
    uint32_t constant = (uint32_t)map_get(&values->constants, (uint64_t)number);
    if (constant)
        return constant;
    constant = add_location(values, ITEM_CONSTANT, BASE_NONE, number);
    values->is_out_of_memory |= !map_put(&values->constants, (uint64_t)number, constant);
    return constant;
}

/* Returns the new end of the list. */
static inline uint32_t *touch(item *items, uint32_t index, uint32_t *end)
{
    bool is_new = !items[index].is_touched;
    items[index].is_touched = true;
    *end = index;
    return end + is_new;
}

static uint32_t *end_of(const numbers *list)
{
    return list->items + list->count;
}

static void end_at(numbers *list, const uint32_t *end)
{
    list->count = (size_t)(end - list->items);
}

void values_touch(values *values, uint32_t name)
{
    end_at(&values->touched, touch(values->items.items, name, end_of(&values->touched)));
}

void values_want(values *values, uint32_t name)
{
    item *items = values->items.items;
    for (uint32_t at = values_next(values, name); at != name; at = items[at].next, values->work++)
        items[at].is_wanted = true;
}

void values_touch_all(values *values)
{
    item *items = values->items.items;
    uint32_t *end = end_of(&values->touched);
    for (const uint32_t *at = values->listed.items, *last = end_of(&values->listed); at < last;
         at++)
        end = touch(items, *at, end);
    end_at(&values->touched, end);
    values->work += values->listed.count;
}

static void touch_class(values *values, uint32_t first)
{
    item *items = values->items.items;
    uint32_t at = first, *end = end_of(&values->touched);
    do {
        end = touch(items, at, end);
        at = items[at].next;
        values->work++;
    } while (at != first);
    end_at(&values->touched, end);
}

/* A name that comes or goes changes nothing for the others. */
static inline void touch_around(values *values, uint32_t index)
{
    item *it = &values->items.items[index];
    if (it->kind >= ITEM_ORIGINAL)
        values_touch(values, index);
    else if (it->is_held | it->is_wanted)
        touch_class(values, index);
    it->is_held = false;
}

static inline void leave_class(values *values, uint32_t index)
{
    if (values->notes_touches)
        touch_around(values, index);
    item *items = values->items.items, *it = &items[index], *next = &items[it->next];
    bool remains = it->next != it->previous;
    next->previous = it->previous;
    items[it->previous].next = it->next;
    next->leads = (next->leads | it->leads) & remains;
    next->label = values->floor + ((next->label - values->floor) & -(uint64_t)remains);
    it->leads = false;
    it->label = values->floor;
}

void values_leave_class(values *values, uint32_t index)
{
    leave_class(values, index);
}

/* Puts an item that is alone in a class, and leaves its links to the caller. */
static inline void admit(values *values, uint32_t index, uint64_t label, unsigned width, bool leads)
{
    item *it = &values->items.items[index];
    values->listed.items[values->listed.count] = index;
    values->listed.count += it->label < values->floor;
    it->label = label;
    it->width = (uint16_t)width;
    it->leads = leads;
    if (!it->base)
        return;
    values->widest_slot = width > values->widest_slot ? width : values->widest_slot;
    __auto_type bounds = &values->slot_bounds.of[it->base - 1];
    bounds->start = it->number < bounds->start ? it->number : bounds->start;
    bounds->end = it->number + width > bounds->end ? it->number + width : bounds->end;
}

static void narrow(values *values, uint32_t index, unsigned width)
{
    item *it = &values->items.items[index];
    if (values_is_alone(values, index) || width >= it->width)
        return;
    it->width = (uint16_t)width;
    if (values->notes_touches)
        touch_class(values, index);
}

void values_copy(values *values, uint32_t to, uint32_t from, unsigned width)
{
    if (to == from) {
        narrow(values, to, width);
        return;
    }
    if (!values_is_alone(values, to))
        leave_class(values, to);
    if (to == NO_ITEM || from == NO_ITEM)
        return;
    item *items = values->items.items, *source = &items[from];
    if (values_is_alone(values, from)) {
        if (source->kind == ITEM_VARIABLE)
            return;
        admit(values, from, ++values->last_label,
              source->kind == ITEM_SLOT && width < WIDEST ? width : WIDEST, true);
        source->next = from;
        source->is_wanted = false;
    }
    admit(values, to, source->label, width < source->width ? width : source->width, false);
    items[to].previous = from;
    items[to].next = source->next;
    items[source->next].previous = to;
    source->next = to;
    if (values->notes_touches) {
        items[to].is_wanted = source->is_wanted;
        touch_around(values, to);
    }
}

/* Drops from the list what is alone, so that a search costs no more than what is known. */
static void prune(values *values)
{
    uint32_t *end = values->listed.items;
    for (size_t at = 0; at < values->listed.count; at++) {
        uint32_t index = values->listed.items[at];
        if (values_is_alone(values, index))
            values->items.items[index].label = 0;
        else
            *end++ = index;
    }
    end_at(&values->listed, end);
    values->work += values->listed.count;
}

static void forget_many_slots(values *values, stack_base base, int64_t start, int64_t end)
{
    prune(values);
    for (size_t at = 0; at < values->listed.count; at++) {
        const item *it = &values->items.items[values->listed.items[at]];
        if (it->base == base && it->number < end && start < it->number + it->width)
            values_forget(values, values->listed.items[at]);
    }
}

void values_forget_slots(values *values, stack_base base, int64_t start, int64_t end)
{
    __auto_type bounds = &values->slot_bounds.of[base - 1];
    if (end <= bounds->start || start >= bounds->end)
        return;
    if (start <= bounds->start) {
        start = bounds->start;
        bounds->start = end;
    }
    if (end - start > FEW_BYTES) {
        forget_many_slots(values, base, start, end);
        return;
    }
    for (int64_t offset = (start - values->widest_slot + SLOT_ALIGNMENT) & -SLOT_ALIGNMENT;
         offset < end; offset += SLOT_ALIGNMENT) {
        uint32_t slot = values_find_slot(values, base, offset);
        if (slot && start < offset + values->items.items[slot].width)
            values_forget(values, slot);
    }
}

static void touch_every_name(values *values)
{
    item *items = values->items.items;
    uint32_t *out = end_of(&values->touched);
    for (uint32_t name = FIRST_ORIGINAL, end = values->names_end; name < end; name++)
        out = touch(items, name, out);
    end_at(&values->touched, out);
}

void values_forget_all(values *values)
{
    if (values->notes_touches)
        values_touch_all(values);
    values->listed.count = 0;
    values->floor = ++values->last_label;
    for (size_t at = 0; at < BASE_COUNT - 1; at++) {
        values->slot_bounds.of[at].start = INT64_MAX;
        values->slot_bounds.of[at].end = INT64_MIN;
    }
}

bool values_have_original(const values *values, uint32_t first)
{
    const item *items = values->items.items;
    unsigned left = 2 * REGISTER_COUNT; /* a class of many variables is not worth a search */
    for (uint32_t at = values_next(values, first); at != first && left--; at = items[at].next)
        if (items[at].kind == ITEM_ORIGINAL)
            return true;
    return false;
}

void values_forget_kind(values *values, item_kind kind, bool spares_originals)
{
    prune(values);
    for (size_t at = 0; at < values->listed.count; at++) {
        uint32_t index = values->listed.items[at];
        if (values->items.items[index].kind == kind &&
            !(spares_originals && values_have_original(values, index)))
            values_forget(values, index);
    }
}

static uint32_t cell_of(const item *items, uint32_t index)
{
    return index << CELL_SHIFT | items[index].width;
}

/* Pairs come first, so that the processor can foresee where most classes end. */
kept_classes values_keep(values *values)
{
    kept_classes kept = {values->cells.count, 0, values->slot_bounds};
    if (!VECTOR_RESERVE(&values->cells, values->listed.count + 2)) {
        values->is_out_of_memory = true;
        return kept;
    }
    const item *items = values->items.items;
    uint32_t *leaders = values->scratch.items, *out = end_of(&values->cells);
    size_t count = 0, larger = 0;
    for (const uint32_t *at = values->listed.items, *end = end_of(&values->listed); at < end;
         at++) {
        leaders[count] = *at;
        count += items[*at].leads;
    }
    for (size_t at = 0; at < count; at++) {
        uint32_t leader = leaders[at], next = items[leader].next;
        size_t is_pair = next == items[leader].previous;
        out[0] = cell_of(items, next);
        out[1] = cell_of(items, leader) | CELL_ENDS;
        out += 2 * is_pair;
        leaders[larger] = leader;
        larger += !is_pair;
    }
    for (size_t at = 0; at < larger; at++) {
        uint32_t leader = leaders[at];
        for (uint32_t index = items[leader].next; index != leader; index = items[index].next)
            *out++ = cell_of(items, index);
        *out++ = cell_of(items, leader) | CELL_ENDS;
    }
    end_at(&values->cells, out);
    kept.count = (uint32_t)(values->cells.count - kept.first);
    values->work += values->listed.count;
    return kept;
}

static inline item *restore_item(item *items, uint32_t cell, uint64_t label, bool leads)
{
    item *it = &items[cell >> CELL_SHIFT];
    it->label = label;
    it->width = cell & CELL_WIDTH;
    it->leads = leads;
    return it;
}

static void link_classes(values *values, const uint32_t *cells, const uint32_t *end)
{
    item *items = values->items.items;
    uint32_t *listed = values->listed.items;
    uint64_t label = values->last_label;
    while (cells < end) {
        uint32_t cell = *cells++, first = *listed++ = cell >> CELL_SHIFT, last = first;
        item *leader = restore_item(items, cell, ++label, true), *it = leader;
        do {
            cell = *cells++;
            it->next = *listed++ = cell >> CELL_SHIFT;
            it = restore_item(items, cell, label, false);
            it->previous = last;
            last = cell >> CELL_SHIFT;
        } while (!(cell & CELL_ENDS));
        it->next = first;
        leader->previous = last;
    }
    end_at(&values->listed, listed);
    values->last_label = label;
}

void values_restore(values *values, const kept_classes *kept)
{
    bool has_few_names = values->names_end - FIRST_ORIGINAL <= values->listed.count + kept->count;
    if (values->notes_touches && has_few_names)
        touch_every_name(values);
    else if (values->notes_touches)
        values_touch_all(values);
    values->listed.count = 0;
    values->floor = ++values->last_label;
    values->slot_bounds = kept->slot_bounds;
    values->work += kept->count;
    if (!kept->count)
        return;
    const uint32_t *cells = values->cells.items + kept->first;
    link_classes(values, cells, cells + kept->count);
    if (values->notes_touches && !has_few_names)
        values_touch_all(values);
}

/* Writes the parts of one kept class that are still classes, and returns the end of what it wrote.
 * Its items are chained by their present labels, so the time is linear. */
static uint32_t *split_class(values *values, const uint32_t *members, size_t count, uint32_t *out)
{
    const item *items = values->items.items;
    uint64_t floor = values->floor;
    uint32_t *cells = values->scratch.items, *chain = cells + count, *heads = chain + count;
    uint32_t left = 0;
    for (size_t at = 0; at < count; at++) {
        const item *it = &items[members[at] >> CELL_SHIFT];
        if (it->label <= floor)
            continue;
        uint32_t width =
            it->width < (members[at] & CELL_WIDTH) ? it->width : members[at] & CELL_WIDTH;
        cells[left++] = members[at] >> CELL_SHIFT << CELL_SHIFT | width;
        heads[it->label - floor] = 0;
    }
    for (uint32_t at = left; at--;) {
        uint32_t *head = &heads[items[cells[at] >> CELL_SHIFT].label - floor];
        chain[at] = *head;
        *head = at + 1;
    }
    for (uint32_t at = 0; at < left; at++) {
        if (!chain[at] || heads[items[cells[at] >> CELL_SHIFT].label - floor] != at + 1)
            continue;
        for (uint32_t member = at + 1; member; member = chain[member - 1])
            *out++ = cells[member - 1];
        out[-1] |= CELL_ENDS;
    }
    return out;
}

/* The first kept class that no longer holds, or `end`. */
static const uint32_t *find_broken(const values *values, const uint32_t *members,
                                   const uint32_t *end)
{
    const item *items = values->items.items;
    for (uint64_t floor = values->floor; members < end;) {
        const uint32_t *at = members;
        const item *it = &items[*at >> CELL_SHIFT];
        uint64_t label = it->label;
        if (label <= floor || it->width < (*at & CELL_WIDTH))
            return members;
        do {
            it = &items[*++at >> CELL_SHIFT];
            if (it->label != label || it->width < (*at & CELL_WIDTH))
                return members;
        } while (!(*at & CELL_ENDS));
        members = at + 1;
    }
    return end;
}

bool values_join(values *values, kept_classes *kept)
{
    if (!kept->count)
        return false;
    values->work += kept->count;
    uint32_t *start = values->cells.items + kept->first;
    const uint32_t *end = start + kept->count, *members = find_broken(values, start, end);
    if (members == end)
        return false;
    size_t label_count = values->last_label - values->floor + 1;
    if (!VECTOR_RESERVE(&values->scratch, (size_t)2 * kept->count + label_count)) {
        values->is_out_of_memory = true;
        return false;
    }
    uint32_t *out = start + (members - start);
    while (members < end) {
        const uint32_t *rest = members;
        while (!(*rest++ & CELL_ENDS))
            continue;
        out = split_class(values, members, (size_t)(rest - members), out);
        members = find_broken(values, rest, end);
        memmove(out, rest, (size_t)(members - rest) * sizeof *rest);
        out += members - rest;
    }
    kept->count = (uint32_t)(out - start);
    return true;
}
