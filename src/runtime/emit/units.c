/* A unit lists each range of its functions, with no gap bridged: gdb gives an address to the first
 * unit that claims it, and another unit's code may lie in any gap, now or later. */
#include "runtime/emit/units.h"

#include "format/dwarf.h"
#include "runtime/emit/abbrevs.h"
#include "runtime/emit/frames.h"
#include "runtime/emit/references.h"
#include "runtime/emit/tree.h"

#include <elf.h>

typedef struct unit_writer {
    size_t end;    /* in plan->ranges */
    uint64_t base; /* its lowest address */
    frame_writer frames;
} unit_writer;

static void measure_unit(unit_writer *unit, const object_plan *plan, size_t first)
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

static void write_range(object_writer *writer, const range_node *range)
{
    buffer *out = &writer->sections[SECTION_RANGES];
    buffer_u8(out, DW_RLE_start_length);
    writer_address(writer, SECTION_RANGES, out, range->start);
    buffer_uleb(out, range->length);
}

/* A linker may put each function anywhere, so with links there is no common base. */
static void write_own_list(object_writer *writer, const unit_writer *unit, const object_plan *plan,
                           size_t first)
{
    buffer *out = &writer->sections[SECTION_RANGES];
    if (!writer->keeps_links) {
        buffer_u8(out, DW_RLE_base_address);
        buffer_u64(out, unit->base);
    }
    for (size_t index = first; index < unit->end; index++) {
        if (!range_is_entry(plan->ranges[index]))
            continue;
        FOR_EACH_RANGE (range, plan->ranges[index]) {
            if (writer->keeps_links) {
                write_range(writer, range);
                continue;
            }
            buffer_u8(out, DW_RLE_offset_pair);
            buffer_uleb(out, range->start - unit->base);
            buffer_uleb(out, range_end(range) - unit->base);
        }
    }
    buffer_u8(out, DW_RLE_end_of_list);
}

/* Debuggers take a function's lowest address for its start: lldb puts the function's breakpoint
 * there, and gdb moves every breakpoint below the entry point to it. So such a range is written as
 * a function of its own, with the name of its symbol. So are the later ranges of a function with
 * inlined code in them: outside the entry point's section, lldb drops an inlined call's callers. */
static bool stands_alone(const range_node *range)
{
    const code_function *function = range_function(range);
    return range != function &&
           (range->start < function->start || function->tag & RANGE_TAG_SPREAD);
}

/* Returns false, and writes nothing, if the entry point's range is the only one. */
static bool write_function_list(object_writer *writer, const code_function *function)
{
    size_t count = 0;
    FOR_EACH_RANGE (range, function)
        count += !stands_alone(range);
    if (count == 1)
        return false;
    FOR_EACH_RANGE (range, function)
        if (!stands_alone(range))
            write_range(writer, range);
    buffer_u8(&writer->sections[SECTION_RANGES], DW_RLE_end_of_list);
    return true;
}

/* Gives the tree the code that the entry of `first`, at `offset` in its function, covers. */
static void add_pieces(tree_writer *tree, const range_node *first, uint32_t offset)
{
    if (!range_is_entry(first)) {
        tree_add_piece(tree, first, offset);
        return;
    }
    FOR_EACH_RANGE (range, first) {
        if (!stands_alone(range))
            tree_add_piece(tree, range, offset);
        offset += range->length;
    }
}

static void write_entry(object_writer *writer, const range_node *range, uint32_t offset,
                        const function_fields *fields, size_t index)
{
    buffer *out = &writer->entries;
    line_reader declared = fields->lines;
    if (!fields->line)
        line_reader_next(&declared);
    bool has_source = declared.row.line;
    size_t list = writer->sections[SECTION_RANGES].size;
    bool has_ranges = range_is_entry(range) && write_function_list(writer, range);
    /* The function's own file comes first, since the first names the unit. */
    uint32_t file = has_source ? lines_file_index(&writer->lines, declared.row.file) : 0;
    tree_writer tree;
    if (fields->scopes) {
        tree_begin(&tree, writer, fields->scopes);
        add_pieces(&tree, range, offset);
        tree_write_origins(&tree);
    }

    size_t entry = out->size;
    buffer_u8(out, (fields->scopes ? ABBREV_FRAMED_FUNCTION : ABBREV_FUNCTION) +
                       (has_source ? ABBREV_WITH_SOURCE : 0) +
                       (has_ranges ? ABBREV_WITH_RANGES : 0));
    writer_offset(writer, out, SECTION_DEBUG_STRINGS,
                  BUFFER_ITEMS(&writer->sections[SECTION_SYMBOLS], Elf64_Sym)[1 + index].st_name);
    if (has_source) {
        buffer_uleb(out, file);
        buffer_uleb(out, declared.row.line);
    }
    if (has_ranges) {
        writer_offset(writer, out, SECTION_RANGES, list);
    } else {
        writer_address(writer, SECTION_INFO, out, range->start);
        buffer_uleb(out, range->length);
    }
    if (fields->scopes)
        tree_finish(&tree, entry);
}

static void write_function(object_writer *writer, unit_writer *unit, const object_plan *plan,
                           size_t index)
{
    const code_function *function = plan->ranges[index];
    buffer *frames = &writer->sections[SECTION_FRAMES];
    const buffer *locations = &writer->scopes[SCOPE_LOCATIONS];
    function_fields fields;
    line_writer lines;
    function_unpack(function, &fields);
    lines_begin(&lines, &fields);
    frames_begin(&unit->frames, frames, plan->cpu, plan->frame_reader, &fields);

    uint32_t offset = 0;
    FOR_EACH_RANGE (range, function) {
        size_t entry_start = writer->entries.size;
        size_t lines_start = writer->lines.program.size;
        size_t frames_start = frames->size;
        size_t locations_start = locations->size;
        if (range == function || stands_alone(range))
            write_entry(writer, range, offset, &fields,
                        range == function ? index : plan_position(plan, range->start));
        lines_write_range(&writer->lines, &lines, range, offset, stands_alone(range));
        if (writer->lines.program.size > lines_start)
            writer_note_link(writer, SECTION_LINES, lines_start + SEQUENCE_ADDRESS_AT,
                             SECTION_NULL);
        frames_write_range(&unit->frames, range, offset);
        buffer_uleb(&writer->lengths, writer->entries.size - entry_start);
        buffer_uleb(&writer->lengths, writer->lines.program.size - lines_start);
        buffer_uleb(&writer->lengths, frames->size - frames_start);
        if (writer->has_scopes)
            buffer_uleb(&writer->lengths, locations->size - locations_start);
        offset += range->length;
    }
}

/* Returns where the functions' entries start. */
static size_t write_info(object_writer *writer, size_t own_list)
{
    static const uint8_t header[] = {5, 0, DW_UT_compile, sizeof(uint64_t)};
    static const char producer[] = "jitlamp";
    buffer *out = &writer->sections[SECTION_INFO];
    const char *path = lines_first_path(&writer->lines);

    size_t start = out->size;
    size_t body = buffer_begin_record(out);
    buffer_append(out, header, sizeof header);
    writer_offset(writer, out, SECTION_ABBREVS, 0);
    buffer_u8(out, ABBREV_UNIT);
    buffer_append(out, producer, sizeof producer);
    /* Every debugger knows C, and takes a C function's name as it is. */
    buffer_u8(out, DW_LANG_C99);
    buffer_append(out, path, strlen(path) + 1);
    buffer_u64(out, 0);
    writer_offset(writer, out, SECTION_RANGES, own_list);
    writer_offset(writer, out, SECTION_LINES, writer->sections[SECTION_LINES].size);

    size_t entries = out->size;
    if (writer->has_scopes)
        references_resolve(writer, (uint32_t)(entries - start));
    buffer_append(out, writer->entries.data, writer->entries.size);
    buffer_u8(out, 0);
    buffer_end_record(out, body);
    out->failed |= writer->entries.failed;
    writer->entries.size = 0;
    return entries;
}

/* Entries and line programs were written aside, and now have their offsets. */
static void rebase_links(object_writer *writer, size_t first, size_t end, const image_unit *record)
{
    for (size_t index = first; index < end; index++) {
        writer_link *link = &BUFFER_ITEMS(&writer->links, writer_link)[index];
        if (link->section == SECTION_INFO)
            link->at += record->info;
        else if (link->section == SECTION_LINES)
            link->at += record->lines;
    }
}

static size_t begin_lists(buffer *out)
{
    static const uint8_t header[] = {5, 0, sizeof(uint64_t), 0, 0, 0, 0, 0};
    size_t body = buffer_begin_record(out);
    buffer_append(out, header, sizeof header);
    return body;
}

size_t units_write(object_writer *writer, const object_plan *plan, size_t first)
{
    while (!range_is_entry(plan->ranges[first]))
        first++;
    unit_writer unit;
    measure_unit(&unit, plan, first);

    buffer *lists = &writer->sections[SECTION_RANGES];
    buffer *locations = &writer->scopes[SCOPE_LOCATIONS];
    size_t lists_body = begin_lists(lists);
    size_t locations_start = locations->size;
    size_t locations_body = writer->has_scopes ? begin_lists(locations) : 0;
    size_t first_link = BUFFER_COUNT(&writer->links, writer_link);
    size_t first_offset = BUFFER_COUNT(&writer->offsets, image_offset);
    image_unit record = {.first_entry = plan->ranges[first]->start,
                         .ranges = (uint32_t)lists->size,
                         .frames = (uint32_t)writer->sections[SECTION_FRAMES].size,
                         .lengths = (uint32_t)writer->lengths.size,
                         .locations = (uint32_t)locations->size};
    write_own_list(writer, &unit, plan, first);
    for (size_t index = first; index < unit.end; index++)
        if (range_is_entry(plan->ranges[index]))
            write_function(writer, &unit, plan, index);
    buffer_end_record(lists, lists_body);
    if (locations->size > record.locations)
        buffer_end_record(locations, locations_body);
    else
        locations->size = locations_start;

    size_t end_link = BUFFER_COUNT(&writer->links, writer_link);
    size_t end_offset = BUFFER_COUNT(&writer->offsets, image_offset);
    record.info = (uint32_t)write_info(writer, record.ranges);
    for (size_t index = first_offset; index < end_offset; index++)
        BUFFER_ITEMS(&writer->offsets, image_offset)[index].at += record.info;
    record.lines = (uint32_t)lines_finish(&writer->lines, &writer->sections[SECTION_LINES]);
    rebase_links(writer, first_link, end_link, &record);
    buffer_append(&writer->units, &record, sizeof record);
    return unit.end;
}
