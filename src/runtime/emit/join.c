/* Addresses are absolute, and a unit's file numbers and references are its own. So each section is
 * the parts' sections end to end, and only the offsets from one section into another have to move.
 * A part's index says where those are. The symbols and the index of units are merged by address. */
#include "runtime/emit/join.h"

#include "runtime/emit/frames.h"

/* Where one part's bytes start in the new object. */
typedef struct part_bases {
    uint32_t sections[SECTION_LOCATIONS + 1];
    uint32_t lengths;
} part_bases;

static void add_to_field(uint8_t *field, uint32_t amount)
{
    uint32_t value;
    memcpy(&value, field, sizeof value);
    value += amount;
    memcpy(field, &value, sizeof value);
}

static uint32_t append_section(buffer *out, image part, unsigned section)
{
    uint32_t base = (uint32_t)out->size;
    buffer_append(out, image_section_bytes(part, section),
                  image_section_header(part, section)->sh_size);
    return base;
}

/* The FDEs go without their CIE and terminator, and each is pointed at the new object's CIE. */
static uint32_t append_frames(buffer *out, image part)
{
    const uint8_t *frames = image_section_bytes(part, SECTION_FRAMES);
    size_t cie_bytes = frames_common_size(frames);
    size_t end = image_section_header(part, SECTION_FRAMES)->sh_size - sizeof(uint32_t);
    size_t first = out->size;
    uint32_t base = (uint32_t)(first - cie_bytes);
    buffer_append(out, frames + cie_bytes, end - cie_bytes);
    for (size_t at = first; at < out->size; at += frames_common_size(out->data + at))
        add_to_field(out->data + at + sizeof(uint32_t), base);
    return base;
}

static void append_sections(object_writer *writer, image part, part_bases *bases)
{
    for (unsigned section = SECTION_STRINGS; section < SECTION_ABBREVS; section++)
        bases->sections[section] = append_section(&writer->sections[section], part, section);
    bases->sections[SECTION_FRAMES] = append_frames(&writer->sections[SECTION_FRAMES], part);
    bases->sections[SECTION_DEBUG_STRINGS] = bases->sections[SECTION_STRINGS];
    bases->sections[SECTION_LOCATIONS] = 0;
    if (image_section_header(part, SECTION_LOCATIONS)->sh_type == SHT_PROGBITS) {
        writer->has_scopes = true;
        bases->sections[SECTION_LOCATIONS] =
            append_section(&writer->scopes[SCOPE_LOCATIONS], part, SECTION_LOCATIONS);
    }
    const image_index *index = image_index_of(part);
    bases->lengths = (uint32_t)writer->lengths.size;
    buffer_append(&writer->lengths, image_lengths(index), index->length_bytes);
}

static void move_offsets(object_writer *writer, const image_index *index, const part_bases *bases)
{
    uint8_t *info = writer->sections[SECTION_INFO].data;
    const image_offset *offsets = image_offsets(index);
    image_offset *kept = writer->lists_offsets
                             ? buffer_zeros(&writer->offsets, index->offset_count * sizeof *kept)
                             : NULL;
    for (size_t number = 0; number < index->offset_count; number++) {
        image_offset offset = offsets[number];
        offset.at += bases->sections[SECTION_INFO];
        add_to_field(info + offset.at, bases->sections[offset.target]);
        if (kept)
            kept[number] = offset;
    }
}

static image_unit moved_unit(image_unit unit, const part_bases *bases)
{
    unit.info += bases->sections[SECTION_INFO];
    unit.ranges += bases->sections[SECTION_RANGES];
    unit.lines += bases->sections[SECTION_LINES];
    unit.frames += bases->sections[SECTION_FRAMES];
    unit.lengths += bases->lengths;
    if (unit.locations)
        unit.locations += bases->sections[SECTION_LOCATIONS];
    return unit;
}

/* Puts each symbol at its range's position in the plan, and each unit at its first function's.
 * Erasing finds a function's unit by address, so it is false if a foreign one may lie in a unit. */
static bool place_by_address(object_writer *writer, const object_plan *plan, image part,
                             const part_bases *bases)
{
    const Elf64_Sym *symbols = (const Elf64_Sym *)image_section_bytes(part, SECTION_SYMBOLS);
    size_t count = image_section_header(part, SECTION_SYMBOLS)->sh_size / sizeof *symbols;
    const image_index *index = image_index_of(part);
    const image_unit *unit = index->units;
    bool was_interrupted = false;
    for (size_t number = 1, position = 0; number < count; number++, position++) {
        Elf64_Sym symbol = symbols[number];
        if (plan->ranges[position]->start != symbol.st_value) {
            position = plan_position(plan, symbol.st_value);
            was_interrupted = true;
        }
        symbol.st_name += bases->sections[SECTION_STRINGS];
        BUFFER_ITEMS(&writer->sections[SECTION_SYMBOLS], Elf64_Sym)[1 + position] = symbol;
        if (unit < index->units + index->unit_count && unit->first_entry == symbol.st_value) {
            BUFFER_ITEMS(&writer->units, image_unit)[position] = moved_unit(*unit++, bases);
            was_interrupted = false;
        } else if (was_interrupted && range_is_entry(plan->ranges[position])) {
            return false;
        }
    }
    return true;
}

/* Gives each symbol its .text section, and closes the gaps between the units. */
static void finish_tables(object_writer *writer, const object_plan *plan)
{
    Elf64_Sym *symbols = BUFFER_ITEMS(&writer->sections[SECTION_SYMBOLS], Elf64_Sym) + 1;
    image_unit *units = BUFFER_ITEMS(&writer->units, image_unit);
    size_t unit_count = 0;
    for (size_t position = 0, run = 0; position < plan->range_count; position++) {
        while (plan->runs[run].end <= symbols[position].st_value)
            run++;
        symbols[position].st_shndx = (Elf64_Section)(writer_first_text(writer) + run);
        if (units[position].first_entry)
            units[unit_count++] = units[position];
    }
    writer->units.size = unit_count * sizeof *units;
}

/* One allocation for each section, in place of many that double. */
static void reserve_sections(object_writer *writer, const image *parts, size_t part_count)
{
    for (unsigned section = SECTION_FRAMES; section < SECTION_ABBREVS; section++) {
        size_t bytes = 0;
        for (size_t number = 0; number < part_count; number++)
            bytes += image_section_header(parts[number], section)->sh_size;
        buffer_reserve(&writer->sections[section], bytes);
    }
}

jitlamp_status join_build(object_writer *writer, const object_plan *plan, const image *parts,
                          size_t part_count)
{
    size_t bytes = 0;
    for (size_t number = 0; number < part_count; number++)
        bytes += parts[number].size;
    if (bytes > IMAGE_MAX_JOINED_BYTES)
        return JITLAMP_ERROR_LIMIT;
    writer->has_scopes = false;
    reserve_sections(writer, parts, part_count);
    buffer_zeros(&writer->sections[SECTION_SYMBOLS], (1 + plan->range_count) * sizeof(Elf64_Sym));
    buffer_zeros(&writer->units, plan->range_count * sizeof(image_unit));
    frames_write_common(&writer->sections[SECTION_FRAMES], plan->cpu);
    for (size_t number = 0; number < part_count; number++) {
        part_bases bases;
        append_sections(writer, parts[number], &bases);
        jitlamp_status status = writer_check(writer);
        if (status)
            return status;
        move_offsets(writer, image_index_of(parts[number]), &bases);
        if (!place_by_address(writer, plan, parts[number], &bases))
            return JITLAMP_ERROR_OVERLAP;
    }
    buffer_u32(&writer->sections[SECTION_FRAMES], 0); /* the terminator */
    finish_tables(writer, plan);
    return writer_check(writer);
}
