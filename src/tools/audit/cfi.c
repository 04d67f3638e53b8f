#include "tools/audit/cfi.h"

#include "tools/audit/cfi_link.h"

enum {
    /* How an address is encoded. */
    FORMAT_MASK = 0x0f,
    FORMAT_IS_SIGNED = 0x08,
    RELATIVE_MASK = 0x70,
    RELATIVE_TO_FIELD = 0x10
};

typedef struct common {
    cfi_entry shared;
    uint8_t encoding;
    bool has_data;
    bool is_ordinary; /* not a signal's frame, and of a kind that is known */
} common;

static uint64_t read_encoded(cursor *from, unsigned encoding)
{
    static const uint8_t sizes[8] = {8, 0, 2, 4, 8};
    unsigned size = sizes[encoding & 7];
    if (!size)
        return (encoding & 7) == 1 ? cursor_leb(from, encoding & FORMAT_IS_SIGNED)
                                   : cursor_fail(from);
    uint64_t value = cursor_number(from, size), sign = (uint64_t)1 << (8 * size - 1);
    return encoding & FORMAT_IS_SIGNED ? (value ^ sign) - sign : value;
}

static common read_common(const contents *section, uint64_t offset, bool is_eh)
{
    uint8_t offset_size;
    cursor rest = contents_cursor(section, offset), body = cursor_take_table(&rest, &offset_size);
    cursor_skip(&body, is_eh ? 4 : offset_size);
    unsigned version = cursor_byte(&body);
    const char *letters = cursor_string(&body);
    cursor_skip(&body, version >= 4 ? 2 : 0);
    common common = {.has_data = *letters == 'z'};
    common.shared.code_factor = cursor_uleb(&body);
    common.shared.data_factor = cursor_sleb(&body);
    uint64_t return_address = version == 1 ? cursor_byte(&body) : cursor_uleb(&body);
    common.is_ordinary =
        return_address == JITLAMP_X86_64_RETURN_ADDRESS && (common.has_data || !*letters);
    cursor data = cursor_take(&body, common.has_data ? cursor_uleb(&body) : 0);
    for (const char *letter = letters + common.has_data; common.is_ordinary && *letter; letter++) {
        uint8_t encoding = strchr("RPL", *letter) ? cursor_byte(&data) : 0;
        common.encoding = *letter == 'R' ? encoding : common.encoding;
        common.is_ordinary = strchr("RPL", *letter) && !data.fault;
        if (*letter == 'P')
            read_encoded(&data, encoding);
    }
    common.shared.initial = body;
    return common;
}

static jitlamp_status list_entries(cfi_table *table, uint64_t address, bool is_eh,
                                   jitlamp_error *error)
{
    const contents *section = &table->section;
    uint64_t known = UINT64_MAX;
    common common = {0};
    for (cursor rest = contents_cursor(section, 0); cursor_left(&rest);) {
        uint8_t offset_size;
        uint64_t start = (uint64_t)(rest.at - section->data);
        cursor body = cursor_take_table(&rest, &offset_size);
        if (!body.fault && !cursor_left(&body))
            continue;
        uint64_t field = (uint64_t)(body.at - section->data);
        uint64_t link = cursor_number(&body, is_eh ? 4 : offset_size);
        if (!body.fault && (is_eh ? !link : (uint32_t)link == UINT32_MAX))
            continue;
        link = is_eh ? field - link : link;
        common = link == known ? common : read_common(section, link, is_eh);
        known = link;
        cfi_entry entry = common.shared;
        field = (uint64_t)(body.at - section->data);
        entry.address = read_encoded(&body, common.encoding);
        entry.address +=
            (common.encoding & RELATIVE_MASK) == RELATIVE_TO_FIELD ? address + field : 0;
        entry.size = read_encoded(&body, common.encoding & FORMAT_MASK);
        cursor_skip(&body, common.has_data ? cursor_uleb(&body) : 0);
        entry.program = body;
        if (body.fault || entry.initial.fault)
            return FAIL_AT(error, section, start, "the unwind record is damaged, or is cut short");
        if (common.is_ordinary && entry.size && !VECTOR_PUSH(&table->entries, entry))
            return FAIL_NO_MEMORY(error);
    }
    return JITLAMP_OK;
}

jitlamp_status cfi_read_loaded(cfi_table *table, const code_file *file, jitlamp_error *error)
{
    const elf_section *eh = elf_find(file->elf, ".eh_frame");
    if (!eh)
        return JITLAMP_OK;
    table->linked = link_section(file->elf, eh);
    table->section = (contents){file->elf, ".eh_frame", table->linked, eh->size, 0};
    return table->linked ? list_entries(table, eh->address, true, error) : FAIL_NO_MEMORY(error);
}

jitlamp_status cfi_read(cfi_table *table, const code_file *file, jitlamp_error *error)
{
    const elf_section *eh = elf_find(file->elf, ".eh_frame");
    jitlamp_status status = cfi_read_loaded(table, file, error);
    /* Without unwind tables, a program still has those of the C library's start-up code. */
    const elf_file *debug = file->program.dwarf->elf;
    const elf_section *other = elf_find(debug, ".debug_frame");
    if (status || !other || (eh && other->size < eh->size))
        return status;
    table->entries.count = 0;
    status = contents_load(&table->section, debug, ".debug_frame", error);
    return status ? status : list_entries(table, 0, false, error);
}

void cfi_release(cfi_table *table)
{
    contents_release(&table->section);
    free(table->linked);
    free(table->entries.items);
}
