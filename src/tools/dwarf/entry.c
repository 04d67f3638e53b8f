#include "tools/dwarf/entry.h"

enum {
    USUAL_ENTRY_BYTES = 1024
};

static bool decode(const unit *unit, uint64_t offset, entry *entry, jitlamp_error *fault)
{
    const contents *section = unit->section;
    if (offset < unit->root || offset >= unit->header->end)
        return FAULT_AT(fault, section, offset, "no entry can begin here, outside its unit");
    cursor bytes = {section->data + offset, section->data + unit->header->end, NULL,
                    section->file->is_big_endian};
    uint64_t code = cursor_uleb(&bytes);
    const abbrev *abbrev = abbrev_find(unit->abbrevs, code);
    if (!abbrev)
        return FAULT_AT(fault, section, offset, "there is no abbreviation %" PRIu64, code);
    memset(entry->classes, VALUE_ABSENT, sizeof entry->classes);
    const step *step = unit->abbrevs->steps + abbrev->first_step, *end = step + abbrev->step_count;
    if (abbrev->size != SIZE_VARIES && abbrev->size + 8U <= cursor_left(&bytes) &&
        !bytes.is_big_endian) {
        /* No step can run past the end, so none is checked. */
        for (; step < end; step++) {
            uint64_t value;
            unsigned size = step->form.size, half = (size & 15) * 4;
            memcpy(&value, bytes.at + step->skip, 8);
            bytes.at += step->skip + size;
            value &= ((uint64_t)1 << half << half) - 1;
            entry->values[step->slot] = size ? value : (uint64_t)step->implicit;
            entry->classes[step->slot] = step->form.class;
        }
    }
    for (; step < end; step++) {
        form form = step->form;
        cursor_skip(&bytes, step->skip);
        entry->values[step->slot] = form.reading == READ_IMPLICIT ? (uint64_t)step->implicit
                                    : form.reading == READ_FIXED && form.size <= 8
                                        ? cursor_number(&bytes, form.size)
                                        : form_read(&form, unit->encoding, section, &bytes);
        entry->classes[step->slot] = form.class;
    }
    entry->offset = offset;
    entry->next = (uint64_t)(bytes.at - section->data);
    entry->abbrev = abbrev;
    return !bytes.fault || FAULT_AT(fault, section, offset,
                                    "the entry has an unknown form, or runs past its unit's end");
}

/* An entry's size is known only once it has been read. Nearly all are small, so the rest of the
 * unit is required only if a first try goes further. */
static __attribute__((noinline)) bool read_cached(const unit *unit, uint64_t offset, entry *entry,
                                                  jitlamp_error *fault)
{
    jitlamp_error first;
    first.status = JITLAMP_OK;
    if (section_require(unit->section, offset, USUAL_ENTRY_BYTES, &first) &&
        decode(unit, offset, entry, &first) && entry->next - offset <= USUAL_ENTRY_BYTES)
        return true;
    return section_require(unit->section, offset, unit->header->end - offset, fault) &&
           decode(unit, offset, entry, fault);
}

bool entry_read(const unit *unit, uint64_t offset, entry *entry, jitlamp_error *fault)
{
    return unit->section->cached ? read_cached(unit, offset, entry, fault)
                                 : decode(unit, offset, entry, fault);
}

bool entry_address(const unit *unit, const entry *entry, slot slot, uint64_t *address,
                   jitlamp_error *fault)
{
    if (entry->classes[slot] == VALUE_ADDRESS)
        *address = entry->values[slot];
    else if (entry->classes[slot] == VALUE_ADDRESS_INDEX)
        *address = unit_address_at(unit, entry->values[slot], fault);
    else
        return false;
    return !fault->status;
}

bool entry_reference(const unit *unit, const entry *entry, slot slot, entry_position *target,
                     jitlamp_error *fault)
{
    if (entry->classes[slot] < VALUE_REFERENCE_IN_UNIT)
        return false;
    const dwarf_file *file = unit->file;
    unit_header *header = unit->header;
    uint64_t value = entry->values[slot], offset = value;
    switch (entry->classes[slot]) {
    case VALUE_REFERENCE_IN_UNIT:
        offset += header->offset;
        break;
    case VALUE_REFERENCE:
        offset += file->is_package ? header->offset : 0;
        if (offset < header->offset || offset >= header->end || header->section != SECTION_INFO)
            header = dwarf_file_unit_at(file, offset);
        break;
    case VALUE_REFERENCE_TO_ALTERNATE:
        if (!file->alternate)
            return false;
        header = dwarf_file_unit_at(file->alternate, offset);
        break;
    default:
        header = dwarf_file_unit_with_id(file, value);
        header = header ? header : dwarf_file_unit_with_id(unit->linked, value);
        if (!header)
            return false;
        offset = header->offset + header->type_offset;
    }
    *target = (entry_position){header, offset};
    return (header && offset >= header->offset + header->size && offset < header->end) ||
           FAULT_AT(fault, unit->section, entry->offset,
                    "the entry refers to 0x%" PRIx64 ", where there is no entry", value);
}

storage entry_storage(const unit *unit, const entry *entry, uint64_t *address, jitlamp_error *fault)
{
    if (entry->classes[SLOT_LOCATION] != VALUE_BLOCK)
        return STORAGE_OTHER;
    cursor code = form_block(unit->section, entry->values[SLOT_LOCATION]);
    uint8_t first = cursor_byte(&code);
    bool is_address = first == DW_OP_addr || first == DW_OP_addrx || first == DW_OP_GNU_addr_index;
    if (first == DW_OP_addr)
        *address = cursor_number(&code, unit->encoding.address_size);
    else if (first == DW_OP_const4u || first == DW_OP_const8u)
        *address = cursor_number(&code, first == DW_OP_const4u ? 4 : 8);
    else if (is_address || first == DW_OP_constx || first == DW_OP_GNU_const_index)
        *address = unit_address_at(unit, cursor_uleb(&code), fault);
    else
        return STORAGE_OTHER;
    uint8_t next = cursor_left(&code) ? cursor_byte(&code) : 0;
    if (next == DW_OP_form_tls_address || next == DW_OP_GNU_push_tls_address)
        return *address >= UINT32_MAX - 1 ? STORAGE_DROPPED : STORAGE_THREAD;
    if (!is_address || code.fault)
        return STORAGE_OTHER;
    bool is_dropped = elf_is_tombstone(unit->linked->elf, *address);
    /* LLVM merges globals, and then places each at an offset from the first. */
    if (next == DW_OP_plus_uconst) {
        *address += cursor_uleb(&code);
        next = cursor_left(&code) ? cursor_byte(&code) : 0;
    }
    return next || code.fault ? STORAGE_OTHER : is_dropped ? STORAGE_DROPPED : STORAGE_STATIC;
}
