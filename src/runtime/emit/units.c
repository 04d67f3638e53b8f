/* A unit lists each range of its functions, with no gap bridged: gdb gives an address to the first
 * unit that claims it, and another unit's code may lie in any gap, now or later. */
#include "runtime/emit/units.h"

#include "format/dwarf.h"
#include "runtime/emit/frames.h"

#include <elf.h>

/* A debugger reads a whole unit to answer for one function, and erasing walks through one. */
enum {
    FUNCTIONS_PER_UNIT = 64
};

/* clang-format off */
#define FUNCTION(variant) ABBREV_FUNCTION + (variant), DW_TAG_subprogram, DW_CHILDREN_no, \
    DW_AT_name, DW_FORM_strp, DW_AT_external, DW_FORM_flag_present
#define SOURCE DW_AT_decl_file, DW_FORM_udata, DW_AT_decl_line, DW_FORM_udata
#define ONE_RANGE DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_udata
#define RANGES DW_AT_ranges, DW_FORM_sec_offset

const uint8_t units_abbrevs[] = {
    ABBREV_UNIT, DW_TAG_compile_unit, DW_CHILDREN_yes,
        DW_AT_producer, DW_FORM_string, DW_AT_language, DW_FORM_data1, DW_AT_name, DW_FORM_string,
        DW_AT_low_pc, DW_FORM_addr, RANGES, DW_AT_stmt_list, DW_FORM_sec_offset, 0, 0,
    ABBREV_ERASED, DW_TAG_dwarf_procedure, DW_CHILDREN_no, DW_AT_const_value, DW_FORM_block4, 0, 0,
    FUNCTION(0), ONE_RANGE, 0, 0,
    FUNCTION(ABBREV_WITH_SOURCE), SOURCE, ONE_RANGE, 0, 0,
    FUNCTION(ABBREV_WITH_RANGES), RANGES, 0, 0,
    FUNCTION(ABBREV_WITH_SOURCE + ABBREV_WITH_RANGES), SOURCE, RANGES, 0, 0,
    0,
};
/* clang-format on */

const size_t units_abbrevs_size = sizeof units_abbrevs;

typedef struct unit {
    size_t end;    /* in plan->ranges */
    uint64_t base; /* its lowest address */
    frame_writer frames;
} unit;

static void measure_unit(unit *unit, const object_plan *plan, size_t first)
{
    unit->base = UINT64_MAX;
    unit->end = first;
    for (unsigned count = 0; unit->end < plan->range_count; unit->end++) {
        const range_node *function = plan->ranges[unit->end];
        if (!range_is_entry(function))
            continue;
        if (count++ == FUNCTIONS_PER_UNIT)
            break;
        FOR_EACH_RANGE (range, function)
            if (range->start < unit->base)
                unit->base = range->start;
    }
}

static void write_own_list(buffer *out, const unit *unit, const object_plan *plan, size_t first)
{
    buffer_u8(out, DW_RLE_base_address);
    buffer_u64(out, unit->base);
    for (size_t index = first; index < unit->end; index++) {
        if (!range_is_entry(plan->ranges[index]))
            continue;
        FOR_EACH_RANGE (range, plan->ranges[index]) {
            buffer_u8(out, DW_RLE_offset_pair);
            buffer_uleb(out, range->start - unit->base);
            buffer_uleb(out, range_end(range) - unit->base);
        }
    }
    buffer_u8(out, DW_RLE_end_of_list);
}

/* Debuggers take a function's lowest address for its start: lldb puts the function's breakpoint
 * there, and gdb moves every breakpoint below the entry point to it. So such a range is written as
 * a function of its own, with the name of its symbol. */
static bool stands_alone(const range_node *range)
{
    return range->start < range_function(range)->start;
}

/* Returns false, and writes nothing, if the entry point's range is the only one. */
static bool write_function_list(buffer *out, const code_function *function)
{
    size_t count = 0;
    FOR_EACH_RANGE (range, function)
        count += !stands_alone(range);
    if (count == 1)
        return false;
    FOR_EACH_RANGE (range, function) {
        if (stands_alone(range))
            continue;
        buffer_u8(out, DW_RLE_start_length);
        buffer_u64(out, range->start);
        buffer_uleb(out, range->length);
    }
    buffer_u8(out, DW_RLE_end_of_list);
    return true;
}

static void write_entry(writer *writer, const range_node *range, const function_fields *fields,
                        size_t index)
{
    buffer *out = &writer->entries;
    buffer *lists = &writer->sections[SECTION_RANGES];
    line_reader declared = fields->lines;
    if (!fields->line)
        line_reader_next(&declared);
    bool has_source = declared.row.line;
    size_t list = lists->size;
    bool has_ranges = range_is_entry(range) && write_function_list(lists, range);

    buffer_u8(out, ABBREV_FUNCTION + (has_source ? ABBREV_WITH_SOURCE : 0) +
                       (has_ranges ? ABBREV_WITH_RANGES : 0));
    buffer_u32(out, BUFFER_ITEMS(&writer->sections[SECTION_SYMBOLS], Elf64_Sym)[1 + index].st_name);
    if (has_source) {
        buffer_uleb(out, lines_file_index(&writer->lines, declared.row.file));
        buffer_uleb(out, declared.row.line);
    }
    if (has_ranges) {
        buffer_u32(out, (uint32_t)list);
    } else {
        buffer_u64(out, range->start);
        buffer_uleb(out, range->length);
    }
}

static size_t index_of(const object_plan *plan, const range_node *range)
{
    size_t index = 0;
    for (size_t left = plan->range_count; left > 1; left -= left / 2)
        if (plan->ranges[index + left / 2]->start <= range->start)
            index += left / 2;
    return index;
}

static void write_function(writer *writer, unit *unit, const object_plan *plan, size_t index)
{
    const code_function *function = plan->ranges[index];
    buffer *frames = &writer->sections[SECTION_FRAMES];
    function_fields fields;
    line_writer lines;
    function_unpack(function, &fields);
    lines_begin(&lines, &fields);
    frames_begin(&unit->frames, frames, plan->cpu, &fields);

    uint32_t offset = 0;
    FOR_EACH_RANGE (range, function) {
        size_t entry_start = writer->entries.size;
        size_t lines_start = writer->lines.program.size;
        size_t frames_start = frames->size;
        if (range == function || stands_alone(range))
            write_entry(writer, range, &fields, range == function ? index : index_of(plan, range));
        lines_write_range(&writer->lines, &lines, range, offset, stands_alone(range));
        frames_write_range(&unit->frames, range, offset);
        buffer_uleb(&writer->lengths, writer->entries.size - entry_start);
        buffer_uleb(&writer->lengths, writer->lines.program.size - lines_start);
        buffer_uleb(&writer->lengths, frames->size - frames_start);
        offset += range->length;
    }
}

/* Returns where the functions' entries start. */
static size_t write_info(writer *writer, size_t own_list)
{
    static const uint8_t header[] = {5, 0, DW_UT_compile, sizeof(uint64_t), 0, 0, 0, 0};
    static const char producer[] = "jitlamp";
    buffer *out = &writer->sections[SECTION_INFO];
    const char *path = lines_first_path(&writer->lines);

    size_t body = buffer_begin_record(out);
    buffer_append(out, header, sizeof header);
    buffer_u8(out, ABBREV_UNIT);
    buffer_append(out, producer, sizeof producer);
    /* Every debugger knows C, and takes a C function's name as it is. */
    buffer_u8(out, DW_LANG_C99);
    buffer_append(out, path, strlen(path) + 1);
    buffer_u64(out, 0);
    buffer_u32(out, (uint32_t)own_list);
    buffer_u32(out, (uint32_t)writer->sections[SECTION_LINES].size);

    size_t entries = out->size;
    buffer_append(out, writer->entries.data, writer->entries.size);
    buffer_u8(out, 0);
    buffer_end_record(out, body);
    out->failed |= writer->entries.failed;
    writer->entries.size = 0;
    return entries;
}

size_t units_write(writer *writer, const object_plan *plan, size_t first)
{
    static const uint8_t lists_header[] = {5, 0, sizeof(uint64_t), 0, 0, 0, 0, 0};
    unit unit;
    measure_unit(&unit, plan, first);

    buffer *lists = &writer->sections[SECTION_RANGES];
    size_t lists_body = buffer_begin_record(lists);
    buffer_append(lists, lists_header, sizeof lists_header);
    image_unit record = {.first_entry = plan->ranges[first]->start,
                         .ranges = (uint32_t)lists->size,
                         .frames = (uint32_t)writer->sections[SECTION_FRAMES].size,
                         .lengths = (uint32_t)writer->lengths.size};
    write_own_list(lists, &unit, plan, first);
    for (size_t index = first; index < unit.end; index++)
        if (range_is_entry(plan->ranges[index]))
            write_function(writer, &unit, plan, index);
    buffer_end_record(lists, lists_body);

    record.info = (uint32_t)write_info(writer, record.ranges);
    record.lines = (uint32_t)lines_finish(&writer->lines, &writer->sections[SECTION_LINES]);
    buffer_append(&writer->units, &record, sizeof record);
    return unit.end;
}
