#include "tools/symbolize/unit_map.h"

#include "tools/dwarf/address_zero.h"
#include "tools/dwarf/outline.h"
#include "tools/dwarf/ranges.h"
#include "tools/dwarf/root.h"

static bool read_set(unit_map *map, cursor *rest, jitlamp_error *fault)
{
    const dwarf_file *file = map->program->dwarf;
    const contents *section = &file->sections[SECTION_ARANGES];
    const uint8_t *start = rest->at;
    uint8_t offset_size;
    cursor set = cursor_take_table(rest, &offset_size);
    if (!set.fault && !cursor_left(&set))
        return true;
    cursor_skip(&set, 2);
    uint64_t offset = cursor_number(&set, offset_size);
    unsigned size = cursor_byte(&set), segment_size = cursor_byte(&set);
    const unit_header *header = dwarf_file_unit_at(file, offset);
    if (set.fault || segment_size || !size || size > 8)
        return FAULT_AT(fault, section, (uint64_t)(start - section->data),
                        "the list of addresses is damaged");
    if (!header || header->offset != offset)
        return true; /* the unit's header is bad, and has had its warning */
    uint32_t index = (uint32_t)(header - file->units.items);
    size_t pair = 2 * (size_t)size;
    cursor_skip(&set, (pair - (size_t)(set.at - start) % pair) % pair);
    size_t before = map->listed.count;
    while (cursor_left(&set) >= pair) {
        span range = {.start = cursor_number(&set, size), .value = index};
        range.end = range.start + cursor_number(&set, size);
        if (range.start >= range.end || elf_is_tombstone(file->elf, range.start))
            continue;
        if (!range.start) { /* Only the unit can tell whether this code was dropped. */
            map->listed.count = before;
            map->is_listed[index] = false;
            break;
        }
        if (!VECTOR_PUSH(&map->listed, range))
            return FAULT_NO_MEMORY(fault);
        map->is_listed[index] = true;
    }
    return true;
}

jitlamp_status unit_map_build(unit_map *map, program *program, jitlamp_error *error)
{
    const dwarf_file *file = program->dwarf;
    *map = (unit_map){.program = program, .is_listed = calloc(file->info_unit_count + 1, 1)};
    if (!map->is_listed)
        return FAIL_NO_MEMORY(error);
    jitlamp_error fault = {0};
    cursor rest = contents_cursor(&file->sections[SECTION_ARANGES], 0);
    while (cursor_left(&rest) && read_set(map, &rest, &fault))
        continue;
    if (fault.status == JITLAMP_ERROR_NO_MEMORY || !spans_settle(&map->listed, SPAN_LOWEST))
        return FAIL_NO_MEMORY(error);
    if (fault.status)
        search_warn(&program->search, "%s; asking the units instead", fault.message);
    return JITLAMP_OK;
}

void unit_map_release(unit_map *map)
{
    free(map->listed.items);
    free(map->rest.items);
    free(map->is_listed);
    once_release(&map->rest_mapped);
}

static bool can_have_code(const abbrev_table *table)
{
    for (size_t at = 0; at < table->dense_count + table->other_count; at++)
        if (table->abbrevs[at].roles & ROLE_CODE)
            return true;
    return false;
}

/* Returns whether any function says that it is at 0, rightly or not. */
static bool map_functions(unit_map *map, unit unit, uint32_t index, jitlamp_error *fault)
{
    unit_header *split = unit.split_name ? program_split(map->program, &unit, fault) : NULL;
    if ((split && !unit_open(&unit, split, fault)) || !can_have_code(unit.abbrevs))
        return false;
    outline outline = {0};
    entry entry;
    uint64_t start;
    bool has_entry_at_zero = false;
    outline_build(&outline, &unit, ROLE_CODE, fault);
    for (size_t node = 1; node < outline.count && !fault->status; node++) {
        if (!(outline_abbrev(&outline, &unit, node)->roles & ROLE_FUNCTION) ||
            !outline_read(&outline, &unit, node, &entry, fault))
            continue;
        ranges_append(&unit, &entry, index, &map->rest, fault);
        has_entry_at_zero |= entry_address(&unit, &entry, SLOT_LOW_PC, &start, fault) && !start;
    }
    free(outline.items);
    return has_entry_at_zero;
}

/* Removes the ranges at 0 from those after `first`, and returns where the longest ends. */
static uint64_t remove_ranges_at_zero(spans *ranges, size_t first)
{
    uint64_t end = 0;
    size_t kept = first;
    for (size_t at = first; at < ranges->count; at++)
        if (ranges->items[at].start)
            ranges->items[kept++] = ranges->items[at];
        else if (ranges->items[at].end > end)
            end = ranges->items[at].end;
    ranges->count = kept;
    return end;
}

/* The unit's ranges at 0 may all be dropped code. They give way to those of its functions if one of
 * these is really there. Assembly may have no functions, and then its own range has to do. */
static void map_zero(unit_map *map, const unit *unit, span stated, jitlamp_error *fault)
{
    size_t before = map->rest.count;
    bool has_function_at_zero = map_functions(map, *unit, stated.value, fault);
    for (size_t at = before; at < map->rest.count; at++)
        if (!map->rest.items[at].start)
            return;
    map->rest.count = before;
    if (!has_function_at_zero && address_zero_may_hold_assembly(unit) &&
        !VECTOR_PUSH(&map->rest, stated))
        (void)FAULT_NO_MEMORY(fault);
}

static void map_unit(unit_map *map, unit_header *header, uint32_t index, jitlamp_error *fault)
{
    unit unit;
    entry entry;
    if (!unit_open(&unit, header, fault) || !entry_read(&unit, unit.root, &entry, fault))
        return;
    size_t before = map->rest.count;
    ranges_append(&unit, &entry, index, &map->rest, fault);
    span at_zero = {0, remove_ranges_at_zero(&map->rest, before), index, false};
    if (fault->status)
        return;
    if (at_zero.end)
        map_zero(map, &unit, at_zero, fault);
    /* DWARF 2 cannot state the ranges of a unit with more than one, so its functions are asked. */
    else if (map->rest.count == before && !entry_has(&entry, SLOT_RANGES))
        map_functions(map, unit, index, fault);
}

static jitlamp_status map_rest(void *context, jitlamp_error *fault)
{
    unit_map *map = context;
    const dwarf_file *file = map->program->dwarf;
    fault->status = JITLAMP_OK;
    for (uint32_t index = 0; index < file->info_unit_count && !fault->status; index++) {
        unit_header *header = &file->units.items[index];
        if (!map->is_listed[index] && !header_is_of_type(header) && header->type != DW_UT_partial)
            map_unit(map, header, index, fault);
        unit_warn_of_fault(header, fault);
        unit_forget(header);
    }
    return fault->status || !spans_settle(&map->rest, SPAN_LOWEST) ? FAIL_NO_MEMORY(fault)
                                                                   : JITLAMP_OK;
}

const span *unit_map_find(unit_map *map, uint64_t address, uint64_t *until, jitlamp_error *fault)
{
    const span *found = spans_seek(&map->listed, address, until);
    if (found || once_run(&map->rest_mapped, map_rest, map, fault))
        return found;
    return spans_seek(&map->rest, address, until);
}
