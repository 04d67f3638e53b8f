#include "tools/dwarf/outline.h"

#include "containers/prefetch.h"

enum {
    DEEPEST = 4096,
    STRIDE = 2048,   /* bytes between two checks for room */
    LOOKAHEAD = 2048 /* bytes; the CPU's own prefetching stops at each page */
};

/* Steps over any entry. NULL after a fault. */
static const abbrev *skip_slowly(const unit *unit, const uint8_t **at, jitlamp_error *fault)
{
    const contents *section = unit->section;
    cursor bytes = {*at, section->data + unit->header->end, NULL, section->file->is_big_endian};
    const abbrev *abbrev = abbrev_find(unit->abbrevs, cursor_uleb(&bytes));
    if (abbrev && abbrev->size != SIZE_VARIES) {
        cursor_skip(&bytes, abbrev->size);
    } else if (abbrev) {
        const step *step = unit->abbrevs->steps + abbrev->first_step + abbrev->step_count;
        for (unsigned left = abbrev->skip_count; left; left--, step++) {
            form form = step->form;
            cursor_skip(&bytes, step->skip);
            if (form.reading == READ_BLOCK && !form.size)
                cursor_skip(&bytes, cursor_uleb(&bytes));
            else if (form.reading == READ_STRING)
                cursor_string(&bytes);
            else
                form_read(&form, unit->encoding, section, &bytes);
        }
        cursor_skip(&bytes, step->skip);
    }
    if (abbrev && !bytes.fault) {
        *at = bytes.at;
        return abbrev;
    }
    entry entry;
    entry_read(unit, (uint64_t)(*at - section->data), &entry, fault); /* says what is wrong */
    return NULL;
}

typedef struct walk {
    const uint8_t *start; /* of the unit */
    size_t offset;
    size_t depth;
    uint32_t parents[DEEPEST + STRIDE + 3]; /* of an entry at each depth */
} walk;

/* The hot loop, which takes entries that begin before `limit` until it meets a hard one. Which
 * entry comes next cannot be predicted, so nothing branches on it: each is written as a node, and
 * only one that is wanted moves the count on. */
static __attribute__((noinline)) void
walk_quickly(walk *walk, outline *outline, const abbrev_table *table, size_t limit, unsigned roles)
{
    const uint8_t *start = walk->start;
    const quick_abbrev *quick = table->quick;
    size_t quick_count = table->quick_count, offset = walk->offset, count = outline->count;
    uint32_t *parent = walk->parents + walk->depth;
    outline_node *nodes = outline->items;
    while (offset < limit && parent != walk->parents) {
        const uint8_t *at = start + offset;
        prefetch(at, LOOKAHEAD);
        /* The first byte's top bit says whether the second belongs to the code. */
        size_t key = (at[0] | (size_t)at[1] << 8) & (size_t)(int8_t)at[0];
        if (key >= quick_count || !quick[key].size)
            break;
        uint32_t outer = *parent, is_wanted = (quick[key].roles & roles) != 0;
        nodes[count].offset = (uint32_t)offset;
        nodes[count].key = (uint32_t)key;
        parent[1] = outer + ((uint32_t)count - outer) * is_wanted;
        nodes[count].parent = outer;
        count += is_wanted;
        parent += quick[key].nesting;
        offset += quick[key].size;
    }
    walk->offset = offset;
    walk->depth = (size_t)(parent - walk->parents);
    outline->count = count;
}

static void walk_slowly(walk *walk, outline *outline, const unit *unit, unsigned roles,
                        jitlamp_error *fault)
{
    const uint8_t *next = walk->start + walk->offset;
    const abbrev *abbrev = skip_slowly(unit, &next, fault);
    if (!abbrev)
        return;
    uint32_t outer = walk->parents[walk->depth], is_wanted = (abbrev->roles & roles) != 0;
    outline->items[outline->count] =
        (outline_node){(uint32_t)walk->offset, outer,
                       (uint32_t)abbrev_key((size_t)(abbrev - unit->abbrevs->abbrevs))};
    walk->parents[walk->depth + 1] = is_wanted ? (uint32_t)outline->count : outer;
    outline->count += is_wanted;
    walk->depth += (size_t)abbrev->nesting;
    walk->offset = (size_t)(next - walk->start);
}

bool outline_build(outline *outline, const unit *unit, unsigned roles, jitlamp_error *fault)
{
    const unit_header *header = unit->header;
    size_t size = header->end - header->offset, safe = size > UINT8_MAX ? size - UINT8_MAX : 0;
    walk walk;
    walk.start = unit->section->data + header->offset;
    walk.offset = header->size;
    walk.depth = walk.parents[0] = 0;
    outline->count = 0;
    if (!section_require(unit->section, header->offset, size, fault))
        return false;
    if (!VECTOR_RESERVE(outline, 1))
        return FAULT_NO_MEMORY(fault);
    walk_slowly(&walk, outline, unit, ~0U, fault);
    if (!outline->count) /* the root is damaged, or is a null entry */
        walk.depth = 0;
    while (walk.depth && walk.offset < size && !fault->status) {
        if (walk.depth > DEEPEST)
            return FAULT_AT(fault, unit->section, header->offset + walk.offset,
                            "entries are nested past the limit of %d levels", DEEPEST);
        size_t stop = size - walk.offset < STRIDE ? size : walk.offset + STRIDE;
        if (!VECTOR_RESERVE(outline, stop - walk.offset))
            return FAULT_NO_MEMORY(fault);
        while (walk.depth && walk.offset < stop && !fault->status) {
            if (walk.offset < safe)
                walk_quickly(&walk, outline, unit->abbrevs, stop < safe ? stop : safe, roles);
            if (walk.depth && walk.offset < stop)
                walk_slowly(&walk, outline, unit, roles, fault);
        }
    }
    for (size_t at = walk.offset; at < size && !fault->status; at++)
        if (walk.start[at])
            return FAULT_AT(fault, unit->section, header->offset + walk.offset,
                            "the unit's entries end before the unit does");
    return !fault->status;
}

uint32_t outline_find(const outline *outline, const unit_header *header, uint64_t offset)
{
    offset -= header->offset;
    size_t low = 0;
    for (size_t count = outline->count; count > 1; count -= count / 2) {
        prefetch(&outline->items[low + count / 4], 0);
        prefetch(&outline->items[low + count / 2 + count / 4], 0);
        low += outline->items[low + count / 2].offset <= offset ? count / 2 : 0;
    }
    return outline->count && outline->items[low].offset == offset ? (uint32_t)low : 0;
}
