#include "tools/dwarf/outline.h"

enum {
    DEEPEST = 4096,
    STRIDE = 256 /* entries between two checks for room */
};

/* Steps over an entry whose size varies, or that is near the unit's end. NULL after a fault. */
static __attribute__((noinline)) const abbrev *skip_slowly(const unit *unit, const uint8_t **at,
                                                           jitlamp_error *fault)
{
    entry entry;
    if (!entry_read(unit, (uint64_t)(*at - unit->section->data), &entry, fault))
        return NULL;
    *at = unit->section->data + entry.next;
    return entry.abbrev;
}

typedef struct walk {
    const uint8_t *at;
    size_t depth;
    uint32_t parents[DEEPEST + STRIDE + 2]; /* of an entry at each depth */
} walk;

/* The hot loop. Which entry comes next cannot be predicted, so nothing branches on it: each entry
 * is written as a node, and only one that is wanted moves the count on. */
static void walk_stride(walk *walk, outline *outline, const unit *unit, unsigned roles,
                        jitlamp_error *fault)
{
    const uint8_t *start = unit->section->data + unit->header->offset;
    const uint8_t *end = unit->section->data + unit->header->end, *at = walk->at;
    const abbrev *abbrevs = unit->abbrevs->abbrevs;
    size_t dense_count = unit->abbrevs->dense_count, depth = walk->depth;
    outline_node *nodes = outline->items;
    uint32_t count = (uint32_t)outline->count;
    for (unsigned left = STRIDE; left && depth && at < end; left--) {
        const uint8_t *entry = at;
        unsigned is_long = at[0] >> 7, second = at + 1 < end ? at[1] : 0xff;
        size_t code = (at[0] & 0x7fU) | (second << 7 & -is_long);
        const abbrev *abbrev = &abbrevs[code < dense_count ? code : 0];
        size_t size = 1 + is_long + abbrev->size;
        if (__builtin_expect(code < dense_count && code < 1 << 14 && abbrev->size != SIZE_VARIES &&
                                 size <= (size_t)(end - at),
                             1)) {
            at += size;
        } else {
            const uint8_t *next = at;
            abbrev = skip_slowly(unit, &next, fault);
            if (!abbrev)
                break;
            at = next;
        }
        uint32_t parent = walk->parents[depth], is_wanted = (abbrev->roles & roles) != 0;
        nodes[count] =
            (outline_node){(uint32_t)(entry - start), parent, (uint32_t)(abbrev - abbrevs)};
        walk->parents[depth + 1] = parent ^ ((parent ^ count) & -is_wanted);
        count += is_wanted;
        depth += (size_t)abbrev->nesting;
    }
    walk->at = at;
    walk->depth = depth;
    outline->count = count;
}

bool outline_build(outline *outline, const unit *unit, unsigned roles, jitlamp_error *fault)
{
    outline->count = 0;
    const uint8_t *data = unit->section->data;
    walk walk;
    walk.at = data + unit->root;
    const abbrev *root = skip_slowly(unit, &walk.at, fault);
    if (!root)
        return false;
    outline_node first = {unit->header->size, 0, (uint32_t)(root - unit->abbrevs->abbrevs)};
    if (!VECTOR_PUSH(outline, first))
        return FAULT_NO_MEMORY(fault);
    walk.depth = root->nesting > 0;
    walk.parents[1] = 0;
    while (walk.depth && walk.at < data + unit->header->end && !fault->status) {
        if (walk.depth > DEEPEST)
            return FAULT_AT(fault, unit->section, (uint64_t)(walk.at - data),
                            "entries are nested past the limit of %d levels", DEEPEST);
        if (!VECTOR_RESERVE(outline, STRIDE + 1))
            return FAULT_NO_MEMORY(fault);
        walk_stride(&walk, outline, unit, roles, fault);
    }
    for (const uint8_t *at = walk.at; at < data + unit->header->end && !fault->status; at++)
        if (*at)
            return FAULT_AT(fault, unit->section, (uint64_t)(walk.at - data),
                            "the unit's entries end before the unit does");
    return !fault->status;
}

uint32_t outline_find(const outline *outline, const unit_header *header, uint64_t offset)
{
    offset -= header->offset;
    size_t low = 0;
    for (size_t count = outline->count; count > 1; count -= count / 2)
        low += outline->items[low + count / 2].offset <= offset ? count / 2 : 0;
    return outline->count && outline->items[low].offset == offset ? (uint32_t)low : 0;
}
