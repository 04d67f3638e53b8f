#include "tools/audit/targets.h"

enum {
    LONGEST_TAIL = 4096, /* of a string, past the start of another that shares it */
    LONGEST_LEAD = 256   /* from an address that an index is added to, to its array */
};

/* What lies where a reference leads. */
typedef struct resolved_target {
    const image *image;
    uint64_t address;
    int64_t distance;
    const part *part;
    const elf_section *section;
    uint64_t piece_size;
} resolved_target;

static resolved_target resolve(const image *image, const reference *reference)
{
    target_address target = reference_target(reference);
    resolved_target resolved = {
        image, target.address, target.distance, image_part_at(image, target.address), NULL, 0};
    if (resolved.part)
        return resolved;
    const piece *piece = image_piece_before(image, target.address);
    resolved.section = elf_section_at(image->file.elf, target.address);
    resolved.piece_size = piece && piece->address == target.address ? piece->size : 0;
    return resolved;
}

static uint64_t exact(const resolved_target *resolved)
{
    return resolved->address + (uint64_t)resolved->distance;
}

static bool is_same_from(const part *first, const part *second, const resolved_target at[2])
{
    return first && second && first->partner == second &&
           exact(&at[0]) - first->address == exact(&at[1]) - second->address;
}

static const part *part_ending_at(const resolved_target *resolved)
{
    const part *part = image_part_at(resolved->image, exact(resolved) - 1);
    return part && part->address + part->size == exact(resolved) ? part : NULL;
}

static const part *part_soon_after(const resolved_target *resolved)
{
    const image *image = resolved->image;
    const part *before = image_part_before(image, exact(resolved));
    const part *next = before ? before + 1 : image->parts.items;
    bool is_there = next && next < image->parts.items + image->parts.count;
    return is_there && !next->is_code && next->address - exact(resolved) <= LONGEST_LEAD ? next
                                                                                         : NULL;
}

/* Compilers take the address of an array's end, or of an element before its first, and what lies
 * there is chance. But the address of whatever does lie there looks the same, so that reading is
 * taken only if it cannot be: on one side nothing lies there, and on neither is it a literal. */
static bool is_same_beside_part(const resolved_target at[2], const reference *reference)
{
    bool is_loose = false;
    for (int side = 0; side < 2; side++) {
        if (reference->access || at[side].piece_size)
            return false;
        is_loose |= at[side].distance || !at[side].part;
    }
    return is_loose && (is_same_from(part_ending_at(&at[0]), part_ending_at(&at[1]), at) ||
                        is_same_from(part_soon_after(&at[0]), part_soon_after(&at[1]), at));
}

/* Padding is alike everywhere, so an address in it means the part beside it. */
static bool is_padding_beside_part(const resolved_target *resolved)
{
    if (resolved->piece_size || map_get(&resolved->image->labels, resolved->address))
        return false;
    /* A linker finds the empty string at the end of another. */
    const piece *string = image_piece_before(resolved->image, resolved->address - 1);
    if (string && string->address + string->size == resolved->address)
        return false;
    const part *next = part_soon_after(resolved);
    const piece *last = next ? image_piece_before(resolved->image, next->address) : NULL;
    return part_ending_at(resolved) ||
           (last && !last->size &&
            elf_section_at(resolved->image->file.elf, next->address) == resolved->section);
}

/* Linkers mark the ends of sections, rounded up to a word. */
static const char *section_ending_at(const resolved_target *resolved)
{
    const elf_file *elf = resolved->image->file.elf;
    const elf_section *section = elf_section_at(elf, exact(resolved) - 1);
    section = section || exact(resolved) % 8 ? section : elf_section_at(elf, exact(resolved) - 8);
    return section && section->address + section->size <= exact(resolved) ? section->name : NULL;
}

static bool is_same_end(const resolved_target at[2])
{
    const char *first = section_ending_at(&at[0]), *second = section_ending_at(&at[1]);
    bool is_outside = (!at[0].part && !at[0].section) || (!at[1].part && !at[1].section);
    return is_outside && first && second && !strcmp(first, second);
}

static bool is_same_in_section(const resolved_target at[2])
{
    return !strcmp(at[0].section->name, at[1].section->name) &&
           exact(&at[0]) - at[0].section->address == exact(&at[1]) - at[1].section->address;
}

static bool is_variable(const elf_section *section)
{
    return section->flags & SHF_WRITE && !section_is_got(section) &&
           strncmp(section->name, ".data.rel.ro", 12) != 0;
}

static const part *part_before_in_section(const resolved_target *resolved)
{
    const part *part = image_part_before(resolved->image, resolved->address);
    return part && part->address >= resolved->section->address && *part->name ? part : NULL;
}

static bool has_same_label(const resolved_target at[2])
{
    uint64_t label = map_get(&at[0].image->labels, at[0].address);
    return label && label == map_get(&at[1].image->labels, at[1].address);
}

static bool is_same_empty_part(const resolved_target at[2])
{
    const elf_section *section =
        has_same_label(at) ? elf_section_at(at[0].image->file.elf, at[0].address) : NULL;
    return section && section_holds_code(section);
}

/* Two variables may hold the same bytes, and one that moved looks like another field of an array.
 * So a variable with no name is known by its offset, in its section or after a named one, or by a
 * symbol that states no size. */
static bool is_same_variable(const resolved_target at[2])
{
    return has_same_label(at) || is_same_in_section(at) ||
           is_same_from(part_before_in_section(&at[0]), part_before_in_section(&at[1]), at);
}

/* A linker lets one string end in another, so a string does not stop with its piece. */
static uint64_t string_size(const resolved_target *at)
{
    const image *image = at->image;
    part rest = image_rest(image, at->address);
    size_t next = image_first_reference(image, at->address);
    uint64_t most =
        at->piece_size + LONGEST_TAIL < rest.size ? at->piece_size + LONGEST_TAIL : rest.size;
    if (next < image->references.count &&
        image->references.items[next].address - at->address < most)
        most = image->references.items[next].address - at->address;
    for (uint64_t size = at->piece_size; rest.bytes && size < most; size++) {
        if (!rest.bytes[size])
            return size + 1;
        if (rest.bytes[size] < '\a')
            break;
    }
    return 0;
}

static uint64_t size_to_compare(const resolved_target *at, const reference *reference, bool is_rust)
{
    if (section_is_got(at->section)) {
        /* A module's number is followed by an offset in its thread-local block. */
        size_t slot = image_first_reference(at->image, at->address);
        const struct reference *all = at->image->references.items;
        bool is_double = slot < at->image->references.count && all[slot].address == at->address &&
                         all[slot].type == R_X86_64_DTPMOD64;
        return is_double ? 16 : 8;
    }
    /* Rust's strings have no terminator, and lie end to end. */
    uint64_t size = reference->access                     ? reference->access
                    : is_rust || is_variable(at->section) ? 0
                                                          : string_size(at);
    return size > at->piece_size ? size : at->piece_size;
}

static bool is_same_elsewhere(const resolved_target at[2])
{
    const elf_section *first = at[0].section, *second = at[1].section;
    if (!first || !second)
        return !first && !second && exact(&at[0]) == exact(&at[1]);
    /* Unwind tables are compared function by function, so an address in them says nothing. */
    return is_same_in_section(at) ||
           (!strcmp(first->name, ".eh_frame") && !strcmp(second->name, ".eh_frame"));
}

/* The first words of .got.plt are the loader's. */
static bool is_in_data(const resolved_target *resolved)
{
    const elf_section *section = resolved->section;
    return section && section_holds_data(section) &&
           (section->address != resolved->address || strcmp(section->name, ".got.plt") != 0);
}

target_verdict targets_compare(const image images[2], const reference *const both[2], bool is_rust,
                               target_pieces *pieces)
{
    if (both[0]->type != both[1]->type || !both[0]->name != !both[1]->name)
        return TARGETS_DIFFER;
    if (both[0]->name)
        return !strcmp(both[0]->name, both[1]->name) && both[0]->addend == both[1]->addend &&
                       both[0]->target == both[1]->target
                   ? TARGETS_SAME
                   : TARGETS_DIFFER;
    const resolved_target at[2] = {resolve(&images[0], both[0]), resolve(&images[1], both[1])};
    if (is_same_from(at[0].part, at[1].part, at) || is_same_beside_part(at, both[0]) ||
        is_same_end(at) || is_same_empty_part(at))
        return TARGETS_SAME;
    if (at[0].part || at[1].part)
        return TARGETS_DIFFER;
    if (!is_in_data(&at[0]) || !is_in_data(&at[1]))
        return is_same_elsewhere(at) ? TARGETS_SAME : TARGETS_DIFFER;
    if (at[0].distance != at[1].distance ||
        is_variable(at[0].section) != is_variable(at[1].section) ||
        (is_variable(at[0].section) && !is_same_variable(at)))
        return TARGETS_DIFFER;
    if (!both[0]->access && is_padding_beside_part(&at[0]) && is_padding_beside_part(&at[1]))
        return TARGETS_DIFFER;
    uint64_t first = size_to_compare(&at[0], both[0], is_rust);
    uint64_t second = size_to_compare(&at[1], both[1], is_rust);
    *pieces = (target_pieces){{at[0].address, at[1].address}, first > second ? first : second};
    return TARGETS_ARE_PIECES;
}

/* A linker defines __start_NAME and __stop_NAME for a section whose name has no dot, and like
 * symbols for the relocations that a static program applies to itself. */
static const char *section_bounded_by(const resolved_target *resolved, bool is_end)
{
    const elf_section *section =
        elf_section_at(resolved->image->file.elf, exact(resolved) - is_end);
    return section && (!strchr(section->name, '.') || section->type == SHT_RELA) &&
                   exact(resolved) == section->address + (is_end ? section->size : 0)
               ? section->name
               : NULL;
}

static bool is_same_bound(const resolved_target at[2], bool is_end)
{
    const char *first = section_bounded_by(&at[0], is_end),
               *second = section_bounded_by(&at[1], is_end);
    return first && second && !strcmp(first, second);
}

bool targets_may_have_moved(const image images[2], const reference *const both[2])
{
    if (!both[0] || !both[1] || both[0]->name || both[1]->name)
        return false;
    const resolved_target at[2] = {resolve(&images[0], both[0]), resolve(&images[1], both[1])};
    if (!both[0]->access && (is_same_bound(at, false) || is_same_bound(at, true)))
        return true;
    if (exact(&at[0]) == exact(&at[1]))
        return both[0]->is_guess && both[1]->is_guess;
    return !both[0]->access && (is_same_from(part_ending_at(&at[0]), part_ending_at(&at[1]), at) ||
                                is_same_from(part_soon_after(&at[0]), part_soon_after(&at[1]), at));
}

/* Nothing takes the address of the middle of a function, and small negative numbers are common. */
bool target_is_plain_number(const image *image, const reference *reference)
{
    if (!reference || (reference->is_guess && reference->type == R_X86_64_TPOFF32))
        return true;
    const part *part = image_part_at(image, reference->target);
    const elf_section *section = elf_section_at(image->file.elf, reference->target);
    return reference->is_guess && !reference->name &&
           (part ? part->is_code && part->address != reference->target
                 : !section || !section_holds_data(section));
}
