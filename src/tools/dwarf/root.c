#include "tools/dwarf/root.h"

static bool read_root(unit *unit, unit_header *header, entry *root, jitlamp_error *fault)
{
    const dwarf_file *file = header->file;
    *unit = (struct unit){.header = header,
                          .file = file,
                          .linked = file,
                          .line_file = file,
                          .section = &file->sections[header->section],
                          .abbrevs = abbrev_table_of(header, fault),
                          .encoding = header->encoding,
                          .root = header->offset + header->size};
    if (!unit->abbrevs || !entry_read(unit, unit->root, root, fault))
        return false;
    /* Without a stated base, the first table's entries begin after its header. */
    uint64_t table_header = header->encoding.version < 5 ? 0 : 2U * header->encoding.offset_size;
    unit->str_offsets_base =
        entry_number(root, SLOT_STR_OFFSETS_BASE, header->str_offsets_part + table_header);
    unit->rnglists_base =
        entry_number(root, SLOT_RNGLISTS_BASE, header->rnglists_part + table_header + 4);
    unit->addr_base = entry_number(root, SLOT_ADDR_BASE, table_header);
    unit->ranges_base = header->rnglists_part;
    unit->language = (uint16_t)entry_number(root, SLOT_LANGUAGE, 0);
    unit->has_line_table = entry_has(root, SLOT_STMT_LIST);
    unit->line_offset = header->line_part + entry_number(root, SLOT_STMT_LIST, 0);
    unit->directory = entry_string(unit, root, SLOT_COMP_DIR, fault);
    unit->split_id = entry_number(root, SLOT_DWO_ID, header->id);
    if (!file->is_split) {
        entry_address(unit, root, SLOT_LOW_PC, &unit->base_address, fault);
        unit->split_name = entry_string(unit, root, SLOT_DWO_NAME, fault);
        unit->split_ranges_base = entry_number(root, SLOT_RANGES_BASE, 0);
    }
    return !fault->status;
}

bool unit_open(unit *unit, unit_header *header, jitlamp_error *fault)
{
    entry root;
    if (!read_root(unit, header, &root, fault))
        return false;
    if (!header->file->is_split || !header->partner)
        return true;
    struct unit skeleton;
    if (!read_root(&skeleton, header->partner, &root, fault))
        return false;
    unit->linked = unit->line_file = skeleton.file;
    unit->has_line_table = skeleton.has_line_table;
    unit->line_offset = skeleton.line_offset;
    unit->base_address = skeleton.base_address;
    unit->addr_base = skeleton.addr_base;
    unit->directory = skeleton.directory ? skeleton.directory : unit->directory;
    if (header->encoding.version < 5)
        unit->ranges_base = skeleton.split_ranges_base;
    /* gcc 9 keeps those of DWARF 5 in the program too. Without a base, no list can be found. */
    else if (!header->file->sections[SECTION_RNGLISTS].size)
        unit->rnglists_base = entry_number(&root, SLOT_RNGLISTS_BASE, UINT64_MAX);
    return true;
}

static jitlamp_status list_directories(void *context, jitlamp_error *error)
{
    dwarf_file *file = context;
    for (size_t index = 0; index < file->info_unit_count; index++) {
        unit_header *header = &file->units.items[index];
        unit unit;
        entry root;
        error->status = JITLAMP_OK;
        if (header_is_of_type(header) || !read_root(&unit, header, &root, error) || !unit.directory)
            continue;
        /* In a .dwo, or a package, it is the unit's part of the section that is shared. */
        if (!map_put(&file->directories, unit.line_offset, (uintptr_t)unit.directory))
            return FAIL_NO_MEMORY(error);
    }
    return JITLAMP_OK;
}

const char *unit_directory(const unit *unit, jitlamp_error *fault)
{
    if (unit->directory || !header_is_of_type(unit->header))
        return unit->directory;
    dwarf_file *file = unit->header->file;
    struct unit skeleton;
    if (file->skeleton)
        return unit_open(&skeleton, (unit_header *)file->skeleton, fault) ? skeleton.directory
                                                                          : NULL;
    if (once_run(&file->directories_listed, list_directories, file, fault))
        return NULL;
    return (const char *)(uintptr_t)map_get(&file->directories, unit->line_offset);
}

bool entry_visit(unit *unit, entry_position position, entry *entry, jitlamp_error *fault)
{
    if (unit->header != position.header && !unit_open(unit, position.header, fault)) {
        unit->header = NULL;
        return false;
    }
    return entry_read(unit, position.offset, entry, fault);
}
