#include "tools/dwarf/ranges.h"

#include "tools/dwarf/address_zero.h"
#include "tools/dwarf/root.h"

typedef struct walk {
    const unit *unit;
    const contents *section; /* NULL for a single range */
    cursor list;
    uint64_t base;
    bool is_base_dropped;
    bool is_done;
    bool keeps_dropped;
    uint64_t start;
    uint64_t end;
} walk;

static bool is_left_out(const walk *walk, uint64_t address)
{
    return elf_is_tombstone(walk->unit->linked->elf, address) &&
           !(walk->keeps_dropped && address <= 1);
}

/* See unit_open for a split unit whose file has no ranges. */
static const contents *section_of_ranges(const unit *unit)
{
    if (unit->encoding.version < 5)
        return &unit->linked->sections[SECTION_RANGES];
    const contents *own = &unit->file->sections[SECTION_RNGLISTS];
    return own->size ? own : &unit->linked->sections[SECTION_RNGLISTS];
}

static void begin(walk *walk, const unit *unit, const entry *entry, bool keeps_dropped,
                  jitlamp_error *fault)
{
    *walk = (struct walk){.unit = unit, .base = unit->base_address, .keeps_dropped = keeps_dropped};
    if (!entry_has(entry, SLOT_RANGES)) {
        walk->is_done = !entry_address(unit, entry, SLOT_LOW_PC, &walk->start, fault);
        if (!entry_address(unit, entry, SLOT_HIGH_PC, &walk->end, fault))
            walk->end = walk->start + entry_number(entry, SLOT_HIGH_PC, 0);
        return;
    }
    walk->is_done = unit->linked->is_split;
    walk->is_base_dropped = walk->base && is_left_out(walk, walk->base);
    walk->section = section_of_ranges(unit);
    uint64_t value = entry->values[SLOT_RANGES], offset = unit->ranges_base + value;
    if (entry->classes[SLOT_RANGES] == VALUE_LIST_INDEX) {
        cursor table = contents_cursor(walk->section, unit->rnglists_base);
        cursor_skip(&table, value > UINT32_MAX ? UINT64_MAX : value * unit->encoding.offset_size);
        offset = unit->rnglists_base + cursor_number(&table, unit->encoding.offset_size);
        offset = table.fault ? walk->section->size : offset;
    }
    walk->list = contents_cursor(walk->section, offset);
    if (offset >= walk->section->size && !walk->is_done)
        (void)FAULT_AT(fault, unit->section, entry->offset,
                       "the entry's ranges lie past the end of %s", walk->section->name);
}

static void set_base(walk *walk, uint64_t base)
{
    walk->base = base;
    walk->is_base_dropped = is_left_out(walk, base);
}

static void set_relative(walk *walk, uint64_t start, uint64_t end)
{
    if (walk->is_base_dropped)
        return;
    walk->start = walk->base + start;
    walk->end = walk->base + end;
}

static void read_old_item(walk *walk)
{
    unsigned size = walk->unit->encoding.address_size;
    uint64_t highest = UINT64_MAX >> (64 - 8 * size);
    uint64_t start = cursor_number(&walk->list, size), end = cursor_number(&walk->list, size);
    if (!start && !end)
        walk->is_done = true;
    else if (start == highest)
        set_base(walk, end);
    else if (start != highest - 1)
        set_relative(walk, start, end);
}

static void read_item(walk *walk, jitlamp_error *fault)
{
    cursor *list = &walk->list;
    const unit *unit = walk->unit;
    unsigned size = unit->encoding.address_size;
    uint8_t kind = cursor_byte(list);
    if (kind == DW_RLE_offset_pair) {
        uint64_t start = cursor_uleb(list);
        set_relative(walk, start, cursor_uleb(list));
        return;
    }
    if (kind == DW_RLE_end_of_list || kind > DW_RLE_start_length) {
        walk->is_done = kind == DW_RLE_end_of_list || !cursor_fail(list);
        return;
    }
    uint64_t first = kind < DW_RLE_offset_pair ? unit_address_at(unit, cursor_uleb(list), fault)
                                               : cursor_number(list, size);
    if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx) {
        set_base(walk, first);
        return;
    }
    walk->start = first;
    walk->end = kind == DW_RLE_startx_endx ? unit_address_at(unit, cursor_uleb(list), fault)
                : kind == DW_RLE_start_end ? cursor_number(list, size)
                                           : first + cursor_uleb(list);
}

static bool advance(walk *walk, jitlamp_error *fault)
{
    while (!walk->is_done && !fault->status) {
        const uint8_t *item = walk->list.at;
        if (!walk->section) {
            walk->is_done = true;
        } else {
            walk->start = walk->end = 0;
            if (walk->unit->encoding.version < 5)
                read_old_item(walk);
            else
                read_item(walk, fault);
            if (walk->list.fault)
                return FAULT_AT(fault, walk->section, (uint64_t)(item - walk->section->data),
                                "the range list is damaged, or has no end");
        }
        if (walk->start < walk->end && !is_left_out(walk, walk->start))
            return !fault->status;
    }
    return false;
}

/* Where the longest of the unit's own ranges at 0 ends. */
static uint64_t end_of_section_at_zero(const unit *own, jitlamp_error *fault)
{
    unit unit = *own;
    entry root;
    if ((own->file != own->linked && !unit_open(&unit, own->header->partner, fault)) ||
        !entry_read(&unit, unit.root, &root, fault))
        return 0;
    walk walk;
    uint64_t end = 0;
    for (begin(&walk, &unit, &root, true, fault); advance(&walk, fault);)
        end = !walk.start && walk.end > end ? walk.end : end;
    return end;
}

/* A function or a label may have been dropped, and yet not start at a tombstone. */
static bool is_dropped(const unit *unit, const entry *entry, uint64_t start, uint64_t end,
                       jitlamp_error *fault)
{
    if (!(entry->abbrev->roles & (ROLE_FUNCTION | ROLE_LABEL)))
        return false;
    if (!start)
        return !address_zero_holds(unit, entry, end, fault);
    return end && address_zero_may_be_offset(unit, start, end) &&
           end <= end_of_section_at_zero(unit, fault);
}

static bool advance_to_kept(walk *walk, const entry *entry, jitlamp_error *fault)
{
    while (advance(walk, fault))
        if (!is_dropped(walk->unit, entry, walk->start, walk->end, fault))
            return !fault->status;
    return false;
}

bool ranges_append(const unit *unit, const entry *entry, uint32_t value, spans *all,
                   jitlamp_error *fault)
{
    walk walk;
    for (begin(&walk, unit, entry, false, fault); advance_to_kept(&walk, entry, fault);)
        if (!VECTOR_PUSH(all, (span){walk.start, walk.end, value, false}))
            return FAULT_NO_MEMORY(fault);
    return !fault->status;
}

bool ranges_append_stated(const unit *unit, const entry *entry, spans *all, jitlamp_error *fault)
{
    walk walk;
    for (begin(&walk, unit, entry, true, fault); advance(&walk, fault);)
        if (!VECTOR_PUSH(all, (span){walk.start, walk.end, 0, false}))
            return FAULT_NO_MEMORY(fault);
    return !fault->status;
}

bool ranges_entry_address(const unit *unit, const entry *entry, uint64_t *address,
                          jitlamp_error *fault)
{
    /* Assemblers and Fortran's ENTRY state a start alone. */
    if (!entry_has(entry, SLOT_HIGH_PC) && !entry_has(entry, SLOT_RANGES))
        return entry_address(unit, entry, SLOT_LOW_PC, address, fault) &&
               !elf_is_tombstone(unit->linked->elf, *address) &&
               !is_dropped(unit, entry, *address, 0, fault);
    walk walk;
    begin(&walk, unit, entry, false, fault);
    if (!advance_to_kept(&walk, entry, fault))
        return false;
    uint64_t stated;
    *address = walk.start;
    if (!entry_address(unit, entry, SLOT_ENTRY_PC, &stated, fault))
        stated = walk.start + entry_number(entry, SLOT_ENTRY_PC, 0);
    while (stated < walk.start || stated >= walk.end)
        if (!advance(&walk, fault))
            return !fault->status;
    *address = stated;
    return true;
}
