#include "tools/dwarf/unit.h"

static uint64_t table_cell(const contents *table, uint64_t base, uint64_t index, unsigned size,
                           jitlamp_error *fault)
{
    cursor cell = contents_cursor(table, base);
    cursor_skip(&cell, index > UINT32_MAX ? UINT64_MAX : index * size);
    uint64_t value = cursor_number(&cell, size);
    if (cell.fault)
        (void)FAULT_AT(fault, table, base, "index %" PRIu64 " is past the section's end", index);
    return value;
}

const char *unit_string(const unit *unit, value_class class, uint64_t value, jitlamp_error *fault)
{
    const dwarf_file *file = unit->file;
    const contents *strings = &file->sections[SECTION_STR];
    switch (class) {
    case VALUE_STRING:
        break;
    case VALUE_STRING_INLINE:
        return (const char *)unit->section->data + value;
    case VALUE_STRING_OF_LINES:
        strings = &file->sections[SECTION_LINE_STR];
        break;
    case VALUE_STRING_OF_ALTERNATE:
        if (!file->alternate)
            return NULL;
        strings = &file->alternate->sections[SECTION_STR];
        break;
    case VALUE_STRING_INDEX:
        value = table_cell(&file->sections[SECTION_STR_OFFSETS], unit->str_offsets_base, value,
                           unit->encoding.offset_size, fault);
        if (fault->status)
            return NULL;
        break;
    default:
        return NULL;
    }
    if (strings->cached && contents_require_string(strings, value, fault->status ? NULL : fault))
        return NULL;
    if (value < strings->size)
        return (const char *)strings->data + value;
    (void)FAULT_AT(fault, strings, value, "a string begins past the section's end");
    return NULL;
}

uint64_t unit_address_at(const unit *unit, uint64_t index, jitlamp_error *fault)
{
    /* A split unit that is read without its program has no addresses. */
    if (unit->linked->is_split)
        return UINT64_MAX;
    return table_cell(&unit->linked->sections[SECTION_ADDR], unit->addr_base, index,
                      unit->encoding.address_size, fault);
}

bool unit_is_c(const unit *unit)
{
    unsigned language = unit->language;
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == DW_LANG_C17 || language == DW_LANG_C23;
}

void unit_warn_of_fault(const unit_header *header, jitlamp_error *fault)
{
    if (!fault->status || fault->status == JITLAMP_ERROR_NO_MEMORY)
        return;
    search_warn(header->file->search, "%s; skipping what is left of the unit at %s+0x%" PRIx64,
                fault->message, header->file->sections[header->section].name, header->offset);
    fault->status = JITLAMP_OK;
}

void unit_forget(const unit_header *header)
{
    contents_forget(&header->file->sections[header->section], header->offset,
                    header->end - header->offset);
}

void unit_forget_once(unit_header *header)
{
    if (!__atomic_exchange_n(&header->was_forgotten, true, __ATOMIC_RELAXED))
        unit_forget(header);
}
