/* A list has one of three layouts: pairs of addresses before DWARF 5, tagged items since, and in
 * GNU's split DWARF 4 the first four of those items with fixed-size lengths. */
#include "tools/dwarf/locations.h"

static jitlamp_status load(void *context, jitlamp_error *error)
{
    static const char *const names[2][2] = {{".debug_loc", ".debug_loc.dwo"},
                                            {".debug_loclists", ".debug_loclists.dwo"}};
    dwarf_file *file = context;
    jitlamp_status status = JITLAMP_OK;
    for (int kind = 0; kind < 2 && !status; kind++)
        status =
            contents_load(&file->locations[kind], file->elf, names[kind][file->is_split], error);
    return status;
}

jitlamp_status locations_load(dwarf_file *file, jitlamp_error *error)
{
    return once_run(&file->locations_loaded, load, file, error);
}

bool location_lists_open(location_lists *lists, const unit *unit, jitlamp_error *fault)
{
    entry root;
    if (!entry_read(unit, unit->root, &root, fault) || locations_load(unit->header->file, fault))
        return false;
    /* Without a stated base, the first table's offsets begin after its header. */
    uint64_t first = unit->header->loclists_part + 2ULL * unit->encoding.offset_size + 4;
    *lists = (location_lists){unit, &unit->file->locations[unit->encoding.version >= 5],
                              entry_number(&root, SLOT_LOCLISTS_BASE, first)};
    return true;
}

location_walk location_walk_of(const location_lists *lists, const entry *entry,
                               jitlamp_error *fault)
{
    const unit *unit = lists->unit;
    uint64_t value = entry->values[SLOT_LOCATION], offset = unit->header->loclists_part + value;
    if (entry->classes[SLOT_LOCATION] == VALUE_LIST_INDEX) {
        cursor table = contents_cursor(lists->section, lists->table);
        cursor_skip(&table, value > UINT32_MAX ? UINT64_MAX : value * unit->encoding.offset_size);
        offset = lists->table + cursor_number(&table, unit->encoding.offset_size);
        offset = table.fault ? lists->section->size : offset;
    }
    if (offset >= lists->section->size)
        (void)FAULT_AT(fault, unit->section, entry->offset,
                       "the entry's locations lie past the end of %s", lists->section->name);
    return (location_walk){lists, contents_cursor(lists->section, offset), unit->base_address,
                           false};
}

/* Each of these is true if the item is a location, whose expression comes next. */
static bool read_pair(location_walk *walk, location_entry *location)
{
    unsigned size = walk->lists->unit->encoding.address_size;
    uint64_t start = cursor_number(&walk->list, size), end = cursor_number(&walk->list, size);
    walk->is_done = !start && !end;
    if (start == (size < 8 ? (1ULL << 8 * size) - 1 : UINT64_MAX)) {
        walk->base = end;
        return false;
    }
    location->start = walk->base + start;
    location->end = walk->base + end;
    return !walk->is_done;
}

static bool read_item(location_walk *walk, location_entry *location, jitlamp_error *fault)
{
    cursor *list = &walk->list;
    const unit *unit = walk->lists->unit;
    unsigned size = unit->encoding.address_size;
    uint8_t kind = cursor_byte(list);
    switch (kind) {
    case DW_LLE_end_of_list:
        walk->is_done = true;
        return false;
    case DW_LLE_base_addressx:
        walk->base = unit_address_at(unit, cursor_uleb(list), fault);
        return false;
    case DW_LLE_base_address:
        walk->base = cursor_number(list, size);
        return false;
    case DW_LLE_offset_pair:
        location->start = walk->base + cursor_uleb(list);
        location->end = walk->base + cursor_uleb(list);
        return true;
    case DW_LLE_default_location:
        location->is_default = true;
        return true;
    case DW_LLE_startx_endx:
        location->start = unit_address_at(unit, cursor_uleb(list), fault);
        location->end = unit_address_at(unit, cursor_uleb(list), fault);
        return true;
    case DW_LLE_startx_length:
        location->start = unit_address_at(unit, cursor_uleb(list), fault);
        location->end = location->start +
                        (unit->encoding.version < 5 ? cursor_number(list, 4) : cursor_uleb(list));
        return true;
    case DW_LLE_start_end:
    case DW_LLE_start_length:
        location->start = cursor_number(list, size);
        location->end = kind == DW_LLE_start_end ? cursor_number(list, size)
                                                 : location->start + cursor_uleb(list);
        return true;
    default:
        return cursor_fail(list);
    }
}

bool location_walk_next(location_walk *walk, location_entry *location, jitlamp_error *fault)
{
    const unit *unit = walk->lists->unit;
    const contents *section = walk->lists->section;
    cursor *list = &walk->list;
    bool is_old = unit->encoding.version < 5;
    while (!walk->is_done && !fault->status) {
        const uint8_t *item = list->at;
        *location = (location_entry){0};
        bool is_location = is_old && !unit->file->is_split ? read_pair(walk, location)
                                                           : read_item(walk, location, fault);
        if (is_location)
            location->expression =
                cursor_take(list, is_old ? cursor_number(list, 2) : cursor_uleb(list));
        if (list->fault)
            return FAULT_AT(fault, section, (uint64_t)(item - section->data),
                            "the location list is damaged, or has no end");
        if (is_location)
            return !fault->status;
    }
    return false;
}
