/* Addresses are absolute, and a unit's file numbers and references are its own. So each section is
 * the parts' sections end to end, and only the offsets from one section into another have to move.
 * A part's index says where those are. The symbols and the index of units are merged by address. */
#include "runtime/emit/join.h"

#include "runtime/emit/frames.h"

typedef struct joiner {
    elf_image whole;
    const object_plan *plan;
    uint32_t bases[SECTION_LOCATIONS + 1]; /* where the next part's bytes go in each section */
    uint32_t length_bytes;                 /* and in the index */
    size_t unit_count;
    size_t offset_count;
} joiner;

static size_t section_size(elf_image image, unsigned section)
{
    return image_section_header(image, section)->sh_size;
}

static bool has_scopes(elf_image image)
{
    return image_section_header(image, SECTION_LOCATIONS)->sh_type == SHT_PROGBITS;
}

/* Every object has the same. */
static size_t cie_size(elf_image image)
{
    return frames_record_size(image_section_bytes(image, SECTION_FRAMES));
}

/* Between the CIE and the terminator. */
static size_t fde_bytes(elf_image image)
{
    return section_size(image, SECTION_FRAMES) - cie_size(image) - sizeof(uint32_t);
}

bool join_measure(object_writer *outline, const object_plan *plan, const elf_image *parts,
                  size_t part_count)
{
    size_t bytes = 0;
    outline->sections[SECTION_SYMBOLS].size = (1 + plan->range_count) * sizeof(Elf64_Sym);
    outline->sections[SECTION_FRAMES].size = cie_size(*parts) + sizeof(uint32_t);
    for (const elf_image *part = parts; part < parts + part_count; part++) {
        bytes += part->size;
        outline->sections[SECTION_FRAMES].size += fde_bytes(*part);
        for (unsigned section = SECTION_STRINGS; section < SECTION_ABBREVS; section++)
            outline->sections[section].size += section_size(*part, section);
        if (has_scopes(*part)) {
            outline->has_scopes = true;
            outline->scopes[SCOPE_LOCATIONS].size += section_size(*part, SECTION_LOCATIONS);
        }
        const image_index *index = image_index_of(*part);
        outline->units.size += index->unit_count * sizeof(image_unit);
        outline->lengths.size += index->length_bytes;
        if (outline->lists_offsets)
            outline->offsets.size += index->offset_count * sizeof(image_offset);
    }
    return bytes <= IMAGE_MAX_JOINED_BYTES;
}

static void add_to_field(uint8_t *field, uint32_t amount)
{
    uint32_t value;
    memcpy(&value, field, sizeof value);
    value += amount;
    memcpy(field, &value, sizeof value);
}

static uint8_t *destination(const joiner *joiner, unsigned section)
{
    return image_section_bytes(joiner->whole, section) + joiner->bases[section];
}

/* Each FDE says how far back the CIE is. The base leaves the CIE out, as the offsets that it is
 * added to include one. */
static void copy_frames(const joiner *joiner, elf_image part)
{
    uint8_t *fde = destination(joiner, SECTION_FRAMES) + cie_size(part);
    const uint8_t *end = fde + fde_bytes(part);
    memcpy(fde, image_section_bytes(part, SECTION_FRAMES) + cie_size(part), fde_bytes(part));
    for (; fde < end; fde += frames_record_size(fde))
        add_to_field(fde + sizeof(uint32_t), joiner->bases[SECTION_FRAMES]);
}

static void move_offsets(joiner *joiner, const image_index *index)
{
    const image_index *whole_index = image_index_of(joiner->whole);
    image_offset *kept = (image_offset *)image_offsets(whole_index);
    uint8_t *info = image_section_bytes(joiner->whole, SECTION_INFO);
    const image_offset *offsets = image_offsets(index);
    for (size_t number = 0; number < index->offset_count; number++) {
        image_offset offset = offsets[number];
        offset.at += joiner->bases[SECTION_INFO];
        add_to_field(info + offset.at, joiner->bases[offset.target]);
        if (joiner->offset_count < whole_index->offset_count)
            kept[joiner->offset_count++] = offset;
    }
}

/* The parts come nearly in address order, so a unit seldom has to pass another. */
static void insert_unit(joiner *joiner, image_unit unit)
{
    unit.info += joiner->bases[SECTION_INFO];
    unit.ranges += joiner->bases[SECTION_RANGES];
    unit.lines += joiner->bases[SECTION_LINES];
    unit.frames += joiner->bases[SECTION_FRAMES];
    unit.lengths += joiner->length_bytes;
    if (unit.locations)
        unit.locations += joiner->bases[SECTION_LOCATIONS];
    image_unit *units = (image_unit *)image_index_of(joiner->whole)->units;
    size_t position = joiner->unit_count++;
    for (; position && units[position - 1].first_entry > unit.first_entry; position--)
        units[position] = units[position - 1];
    units[position] = unit;
}

/* Puts each symbol at its range's position in the plan, and each unit in its turn. Erasing finds a
 * function's unit by address, so this is false if another part's function may lie within a unit. */
static bool merge_by_address(joiner *joiner, elf_image part, size_t *position)
{
    const object_plan *plan = joiner->plan;
    Elf64_Sym *merged = (Elf64_Sym *)image_section_bytes(joiner->whole, SECTION_SYMBOLS) + 1;
    const Elf64_Sym *symbols = (const Elf64_Sym *)image_section_bytes(part, SECTION_SYMBOLS);
    size_t count = section_size(part, SECTION_SYMBOLS) / sizeof *symbols;
    const image_index *index = image_index_of(part);
    const image_unit *unit = index->units;
    bool was_interrupted = false;
    for (size_t number = 1; number < count; number++, ++*position) {
        uint64_t address = symbols[number].st_value;
        if (*position == plan->range_count || plan->ranges[*position]->start != address) {
            *position = plan_position(plan, address);
            was_interrupted = true;
        }
        merged[*position] = symbols[number];
        merged[*position].st_name += joiner->bases[SECTION_STRINGS];
        if (unit < index->units + index->unit_count && unit->first_entry == address) {
            insert_unit(joiner, *unit++);
            was_interrupted = false;
        } else if (was_interrupted && range_is_entry(plan->ranges[*position])) {
            return false;
        }
    }
    return true;
}

/* Moves the bases on past the part. */
static void copy_part(joiner *joiner, elf_image part)
{
    const image_index *index = image_index_of(part);
    copy_frames(joiner, part);
    for (unsigned section = SECTION_STRINGS; section < SECTION_ABBREVS; section++)
        memcpy(destination(joiner, section), image_section_bytes(part, section),
               section_size(part, section));
    memcpy((uint8_t *)image_lengths(image_index_of(joiner->whole)) + joiner->length_bytes,
           image_lengths(index), index->length_bytes);
    move_offsets(joiner, index);
    if (has_scopes(part)) {
        memcpy(destination(joiner, SECTION_LOCATIONS), image_section_bytes(part, SECTION_LOCATIONS),
               section_size(part, SECTION_LOCATIONS));
        joiner->bases[SECTION_LOCATIONS] += (uint32_t)section_size(part, SECTION_LOCATIONS);
    }
    joiner->bases[SECTION_FRAMES] += (uint32_t)fde_bytes(part);
    for (unsigned section = SECTION_STRINGS; section < SECTION_ABBREVS; section++)
        joiner->bases[section] += (uint32_t)section_size(part, section);
    joiner->bases[SECTION_DEBUG_STRINGS] = joiner->bases[SECTION_STRINGS];
    joiner->length_bytes += index->length_bytes;
}

/* Gives each symbol its .text section, and writes what no part has brought. */
static void finish_join(const joiner *joiner, elf_image any_part)
{
    const object_plan *plan = joiner->plan;
    Elf64_Sym *symbols = (Elf64_Sym *)image_section_bytes(joiner->whole, SECTION_SYMBOLS);
    size_t first_text = SECTION_FIRST_TEXT + (size_t)has_scopes(joiner->whole);
    symbols[0] = (Elf64_Sym){0};
    for (size_t number = 1, run = 0; number <= plan->range_count; number++) {
        while (plan->runs[run].end <= symbols[number].st_value)
            run++;
        symbols[number].st_shndx = (Elf64_Section)(first_text + run);
    }
    memcpy(image_section_bytes(joiner->whole, SECTION_FRAMES),
           image_section_bytes(any_part, SECTION_FRAMES), cie_size(any_part));
    memset(destination(joiner, SECTION_FRAMES) + cie_size(any_part), 0, sizeof(uint32_t));
}

bool join_fill(elf_image whole, const object_plan *plan, const elf_image *parts, size_t part_count)
{
    joiner joiner = {.whole = whole, .plan = plan};
    /* Some JITs fill their memory from the top down. */
    bool is_falling = image_index_of(parts[0])->units->first_entry >
                      image_index_of(parts[part_count - 1])->units->first_entry;
    for (size_t number = 0, position = 0; number < part_count; number++) {
        elf_image part = parts[is_falling ? part_count - 1 - number : number];
        if (!merge_by_address(&joiner, part, &position))
            return false;
        copy_part(&joiner, part);
    }
    finish_join(&joiner, *parts);
    return true;
}
