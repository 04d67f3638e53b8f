/* The writer builds each batch as if it were a whole object, and lists every field that depends on
 * where things end up. Here those become relocations, or are moved on by what came before. */
#include "runtime/aot/batch.h"

#include "base/sort.h"
#include "format/dwarf.h"
#include "runtime/emit/frames.h"
#include "runtime/emit/writer.h"

static const file_section file_section_of[SECTION_LOCATIONS + 1] = {
    [SECTION_INFO] = FILE_INFO,       [SECTION_RANGES] = FILE_RANGES,
    [SECTION_LINES] = FILE_LINES,     [SECTION_LOCATIONS] = FILE_LOCATIONS,
    [SECTION_ABBREVS] = FILE_ABBREVS, [SECTION_DEBUG_STRINGS] = FILE_DEBUG_STRINGS,
};

static buffer *bytes_of(object_writer *writer, unsigned section)
{
    if (section == SECTION_LOCATIONS)
        return &writer->scopes[SCOPE_LOCATIONS];
    return &writer->sections[section == SECTION_DEBUG_STRINGS ? SECTION_STRINGS : section];
}

/* These two return what the field holds, which lies `ahead` bytes past the section's end so far. */
static uint64_t link_address(const batch *batch, aot_file *file, file_section section, size_t ahead,
                             uint32_t type, uint64_t address)
{
    if (!file_is_relocatable(file))
        return address;
    anchor anchor = batch->anchors[(address >> 32) - 1];
    file_relocate(file, section, file_size(file, section) + ahead, type, anchor.symbol,
                  (int64_t)(anchor.offset + (uint32_t)address));
    return 0;
}

static uint32_t link_offset(aot_file *file, file_section section, size_t ahead, file_section target,
                            uint64_t offset)
{
    if (!file_is_relocatable(file))
        return (uint32_t)offset;
    file_relocate(file, section, file_size(file, section) + ahead, file->cpu->relocation_32, target,
                  (int64_t)offset);
    return 0;
}

static void apply_link(batch *batch, aot_file *file, writer_link link)
{
    uint8_t *field = bytes_of(&batch->writer, link.section)->data + link.at;
    file_section section = file_section_of[link.section];
    if (link.target == SECTION_NULL) {
        uint64_t address;
        memcpy(&address, field, sizeof address);
        address = link_address(batch, file, section, link.at, file->cpu->relocation_64, address);
        memcpy(field, &address, sizeof address);
        return;
    }
    file_section target = file_section_of[link.target];
    uint32_t offset;
    memcpy(&offset, field, sizeof offset);
    offset = link_offset(file, section, link.at, target,
                         target == FILE_ABBREVS ? 0 : file_size(file, target) + offset);
    memcpy(field, &offset, sizeof offset);
}

/* gold reads relocations in order, and the unit's header was written after its entries. */
static void apply_links(batch *batch, aot_file *file)
{
    const buffer *links = &batch->writer.links;
    uint32_t entries = BUFFER_ITEMS(&batch->writer.units, image_unit)->info;
    for (int of_header = 1; of_header >= 0; of_header--)
        for (size_t index = 0; index < BUFFER_COUNT(links, writer_link); index++) {
            writer_link link = BUFFER_ITEMS(links, writer_link)[index];
            if ((link.section == SECTION_INFO && link.at < entries) == of_header)
                apply_link(batch, file, link);
        }
}

static void write_range_bytes(const batch *batch, aot_file *file, file_section section,
                              uint64_t start, uint64_t length)
{
    uint64_t pair[] = {link_address(batch, file, section, 0, file->cpu->relocation_64, start),
                       length};
    file_append(file, section, pair, sizeof pair);
}

/* libdw finds a unit only through .debug_aranges. */
static void write_addresses(const batch *batch, aot_file *file, const object_plan *plan)
{
    enum {
        PAIR_BYTES = 2 * sizeof(uint64_t)
    };
    static const uint8_t version[] = {2, 0};
    static const uint8_t sizes_and_padding[] = {sizeof(uint64_t), 0, 0, 0, 0, 0};
    file_u32(file, FILE_ADDRESSES,
             (uint32_t)((plan->range_count + 2) * PAIR_BYTES - sizeof(uint32_t)));
    file_append(file, FILE_ADDRESSES, version, sizeof version);
    file_u32(file, FILE_ADDRESSES,
             link_offset(file, FILE_ADDRESSES, 0, FILE_INFO, file_size(file, FILE_INFO)));
    file_append(file, FILE_ADDRESSES, sizes_and_padding, sizeof sizes_and_padding);
    for (size_t index = 0; index < plan->range_count; index++)
        write_range_bytes(batch, file, FILE_ADDRESSES, plan->ranges[index]->start,
                          plan->ranges[index]->length);
    spool_fill(&file->spool, FILE_ADDRESSES, 0, PAIR_BYTES);
}

/* Opens a record of `size` bytes after its length, and returns the padding that it needs. */
static size_t begin_frame_record(aot_file *file, size_t size)
{
    size_t padding = -(sizeof(uint32_t) + size) % 8;
    file_u32(file, FILE_FRAMES, (uint32_t)(size + padding));
    return padding;
}

/* A loaded .eh_frame needs addresses that are relative, or it could not be read-only. */
static void write_cie(aot_file *file, const uint8_t *record, size_t size)
{
    static const uint8_t augmentation[] = {'z', 'R'};
    static const uint8_t encoding[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4};
    bool is_loaded = file->kind == JITLAMP_AOT_OBJECT;
    size_t added = is_loaded ? sizeof augmentation + sizeof encoding : 0;
    size_t padding = begin_frame_record(file, size - sizeof(uint32_t) + added);
    file_u32(file, FILE_FRAMES, is_loaded ? 0 : UINT32_MAX);
    file_append(file, FILE_FRAMES, record + CIE_AUGMENTATION_AT - 1, 1); /* the version */
    if (is_loaded)
        file_append(file, FILE_FRAMES, augmentation, sizeof augmentation);
    file_append(file, FILE_FRAMES, record + CIE_AUGMENTATION_AT,
                CIE_RULES_AT - CIE_AUGMENTATION_AT);
    if (is_loaded)
        file_append(file, FILE_FRAMES, encoding, sizeof encoding);
    file_append(file, FILE_FRAMES, record + CIE_RULES_AT, size - CIE_RULES_AT);
    spool_fill(&file->spool, FILE_FRAMES, DW_CFA_nop, padding);
}

static void write_frame(const batch *batch, aot_file *file, const uint8_t *record, size_t size)
{
    uint64_t range[2];
    memcpy(range, record + FDE_RULES_AT - sizeof range, sizeof range);
    size_t rule_bytes = size - FDE_RULES_AT;
    size_t padding;
    if (file->kind == JITLAMP_AOT_OBJECT) {
        padding = begin_frame_record(file, 3 * sizeof(uint32_t) + 1 + rule_bytes);
        file_u32(file, FILE_FRAMES, (uint32_t)file_size(file, FILE_FRAMES)); /* back to the CIE */
        link_address(batch, file, FILE_FRAMES, 0, file->cpu->relocation_relative_32, range[0]);
        file_u32(file, FILE_FRAMES, 0);
        file_u32(file, FILE_FRAMES, (uint32_t)range[1]);
        spool_fill(&file->spool, FILE_FRAMES, 0, 1); /* no augmentation data */
    } else {
        padding = begin_frame_record(file, size - sizeof(uint32_t));
        file_u32(file, FILE_FRAMES, link_offset(file, FILE_FRAMES, 0, FILE_FRAMES, 0));
        write_range_bytes(batch, file, FILE_FRAMES, range[0], range[1]);
    }
    file_append(file, FILE_FRAMES, record + FDE_RULES_AT, rule_bytes);
    spool_fill(&file->spool, FILE_FRAMES, DW_CFA_nop, padding);
}

static void write_frames(const batch *batch, aot_file *file)
{
    const uint8_t *first = batch->writer.sections[SECTION_FRAMES].data;
    uint32_t length;
    for (const uint8_t *record = first; memcpy(&length, record, sizeof length), length;
         record += sizeof length + length) {
        if (record != first)
            write_frame(batch, file, record, sizeof length + length);
        else if (!file_size(file, FILE_FRAMES))
            write_cie(file, record, sizeof length + length);
    }
}

static void append_unit(batch *batch, aot_file *file, const object_plan *plan)
{
    static const uint8_t copied[] = {SECTION_INFO, SECTION_RANGES, SECTION_LINES, SECTION_LOCATIONS,
                                     SECTION_DEBUG_STRINGS};
    write_addresses(batch, file, plan);
    write_frames(batch, file);
    apply_links(batch, file);
    for (size_t index = 0; index < sizeof copied; index++) {
        const buffer *bytes = bytes_of(&batch->writer, copied[index]);
        file_append(file, file_section_of[copied[index]], bytes->data, bytes->size);
    }
}

static void empty(batch *batch)
{
    while (batch->count)
        function_destroy(batch->functions[--batch->count]);
    batch->rows = 0;
}

/* Batches are alike, so each buffer keeps its block. */
static void rewind_buffer(buffer *buffer)
{
    buffer->size = 0;
    buffer->failed = false;
}

jitlamp_status batch_write(batch *batch, aot_file *file)
{
    if (!batch->count)
        return JITLAMP_OK;
    rewind_buffer(&batch->ranges);
    for (size_t index = 0; index < batch->count; index++)
        FOR_EACH_RANGE (range, batch->functions[index])
            buffer_pointer(&batch->ranges, range);
    if (batch->ranges.failed)
        return JITLAMP_ERROR_NO_MEMORY;
    object_plan plan = {.cpu = file->cpu,
                        .ranges = BUFFER_ITEMS(&batch->ranges, const range_node *),
                        .range_count = BUFFER_COUNT(&batch->ranges, const range_node *),
                        .runs = &(code_run){0, UINT64_MAX},
                        .run_count = 1,
                        .frame_reader =
                            file->kind == JITLAMP_AOT_OBJECT ? READER_BOTH : READER_DEBUGGER};
    sort_ranges(BUFFER_ITEMS(&batch->ranges, const range_node *), plan.range_count);
    batch->writer.keeps_links = true;
    jitlamp_status status = writer_build(&batch->writer, &plan);
    if (!status) {
        append_unit(batch, file, &plan);
        empty(batch);
    }
    writer_reset(&batch->writer, rewind_buffer);
    return status;
}

void batch_release(batch *batch)
{
    empty(batch);
    buffer_release(&batch->ranges);
    writer_reset(&batch->writer, buffer_release);
}
