/* The data that no symbol names: literals, constants and jump tables. */
#include "containers/keyed.h"
#include "tools/audit/image_steps.h"
#include "tools/audit/instruction.h"

/* Where the part or piece after an address begins, or else its section ends. */
static uint64_t next_boundary(const image *image, uint64_t address)
{
    uint64_t end = address + image_rest(image, address).size;
    size_t parts = keyed_rank(image->parts.items, image->parts.count, sizeof(part), address);
    size_t pieces = keyed_rank(image->pieces.items, image->pieces.count, sizeof(piece), address);
    if (parts < image->parts.count && image->parts.items[parts].address < end)
        end = image->parts.items[parts].address;
    if (pieces < image->pieces.count && image->pieces.items[pieces].address < end)
        end = image->pieces.items[pieces].address;
    return end;
}

/* The size of what lies before the next boundary, without its last zeros. A reference is no zero.
 */
static uint64_t size_from(const image *image, uint64_t address)
{
    const uint8_t *bytes = image_rest(image, address).bytes;
    uint64_t end = next_boundary(image, address), size = bytes ? end - address : 0;
    while (size && !bytes[size - 1])
        size--;
    size_t after = image_first_reference(image, end);
    const reference *last = after ? &image->references.items[after - 1] : NULL;
    if (last && last->address >= address && last->address + last->width - address > size)
        size = last->address + last->width < end ? last->address + last->width - address
                                                 : end - address;
    return size;
}

bool image_cut_pieces(image *image)
{
    image->pieces.count = 0;
    for (size_t at = 0; at < image->references.count; at++) {
        const reference *reference = &image->references.items[at];
        piece piece = {reference_target(reference).address, 0};
        if (reference->name || image_part_at(image, piece.address))
            continue;
        const elf_section *section = elf_section_at(image->file.elf, piece.address);
        if (section && section_holds_data(section) && !VECTOR_PUSH(&image->pieces, piece))
            return false;
    }
    piece *all = image->pieces.items;
    if (!keyed_sort(all, image->pieces.count, sizeof *all))
        return false;
    size_t kept = 0;
    for (size_t at = 0; at < image->pieces.count; at++)
        if (!kept || all[at].address != all[kept - 1].address)
            all[kept++] = all[at];
    image->pieces.count = kept;
    for (size_t at = 0; at < kept; at++)
        all[at].size = size_from(image, all[at].address);
    return true;
}

/* Unless the code was seen to use it so, only an address in the same function makes a number an
 * entry. */
static bool is_entry(const image *image, const table_hint *hint, uint64_t target)
{
    if (target - hint->user->address <= hint->user->size)
        return true;
    const part *part = image_part_at(image, target);
    if (part && part->is_code && (!*part->name || strstr(part->name, ".cold")))
        return true;
    return hint->is_added_to_entry && target != hint->address &&
           elf_section_at(image->file.elf, target);
}

/* Whether the code jumps through a register, and has an instruction at each of two offsets that lie
 * within it. */
static bool may_dispatch_to(const part *code, const uint64_t offsets[2])
{
    part_instruction instruction;
    instruction_init(&instruction);
    bool jumps = false;
    for (uint64_t offset = 0; offset < code->size; offset += instruction.length) {
        instruction_read(&instruction, code, offset);
        for (int at = 0; at < 2; at++)
            if (offsets[at] > offset && offsets[at] < offset + instruction.length)
                return false;
        jumps |= instruction.is_valid && instruction.decoded.mnemonic == ZYDIS_MNEMONIC_JMP &&
                 instruction.decoded.raw.modrm.mod == 3;
    }
    return jumps;
}

/* Any constants may look like a distance to their user. So data that the code was not seen to use
 * as a table must be aligned as one, and begin with two entries that its user could jump to. */
static bool may_be_table(const image *image, const table_hint *hint, uint64_t size)
{
    const uint8_t *bytes = image_rest(image, hint->address).bytes;
    int32_t distances[2];
    uint64_t offsets[2];
    if (hint->is_added_to_entry)
        return true;
    if (!bytes || hint->address % sizeof *distances || size < sizeof distances)
        return false;
    memcpy(distances, bytes, sizeof distances);
    for (int at = 0; at < 2; at++) {
        uint64_t target = hint->address + (uint64_t)distances[at];
        if (!is_entry(image, hint, target))
            return false;
        offsets[at] = target - hint->user->address;
    }
    return may_dispatch_to(hint->user, offsets);
}

/* A case that cannot happen may lead to the function's end, where by chance another begins. */
static void stay_within(reference *entry, const part *user)
{
    target_address target = reference_target(entry);
    if (!entry->name && target.address + (uint64_t)target.distance == user->address + user->size) {
        entry->target = user->address;
        entry->addend = (int64_t)user->size;
        entry->reach = 0;
    }
}

static bool read_table(image *image, size_t sorted_count, const table_hint *hint, uint64_t size)
{
    const uint8_t *bytes = image_rest(image, hint->address).bytes;
    bool is_object = image->file.elf->type == ET_REL;
    for (uint64_t offset = 0; bytes && offset + hint->width <= size; offset += hint->width) {
        reference *stated = image_reference_at(image, sorted_count, hint->address + offset);
        if (stated && stated->width == hint->width && stated->type == R_X86_64_PC32) {
            /* The code counts from the table, and the linker from the entry. */
            stated->addend = (int64_t)((uint64_t)stated->addend - offset);
        } else if (!stated || hint->width != 8) {
            if (stated || is_object || hint->width == 8 ||
                (!offset && !may_be_table(image, hint, size)))
                break;
            int32_t distance;
            memcpy(&distance, bytes + offset, 4);
            reference entry = {.address = hint->address + offset,
                               .target = hint->address + (uint64_t)distance,
                               .type = R_X86_64_PC32,
                               .width = 4};
            if (!is_entry(image, hint, entry.target))
                break;
            if (!VECTOR_PUSH(&image->references, entry))
                return false;
            stated = &image->references.items[image->references.count - 1];
        }
        if (hint->width == 4 || !image_part_at(image, hint->address))
            stay_within(stated, hint->user);
    }
    return true;
}

bool image_read_tables(image *image)
{
    table_hint *all = image->hints.items;
    size_t count = image->hints.count, sorted_count = image->references.count;
    if (!keyed_sort(all, count, sizeof *all))
        return false;
    for (size_t at = 0; at < count; at++) {
        if (at + 1 < count && all[at + 1].address == all[at].address) {
            /* Other code may take the address by chance, as the end of what lies before. */
            all[at + 1] =
                all[at].is_added_to_entry && !all[at + 1].is_added_to_entry ? all[at] : all[at + 1];
            continue;
        }
        uint64_t address = all[at].address;
        const elf_section *section = elf_section_at(image->file.elf, address);
        const part *named = image_part_at(image, address);
        if (!section || section->flags & SHF_WRITE || !section_holds_data(section) ||
            (named && (named->address != address || !all[at].is_added_to_entry)))
            continue;
        uint64_t size = named ? named->size : next_boundary(image, address) - address;
        if (!read_table(image, sorted_count, &all[at], size))
            return false;
    }
    return true;
}

/* Leaves a size of 0 if a part or a piece begins at the address, or only zeros follow. */
static part orphan_at(const image *image, uint64_t address)
{
    part orphan = image_rest(image, address);
    const piece *piece = image_piece_before(image, address);
    const elf_section *section = elf_section_at(image->file.elf, address);
    bool is_orphan = orphan.bytes && section_holds_data(section) && !section_is_got(section) &&
                     !image_part_at(image, address) && !(piece && piece->address == address);
    orphan.size = is_orphan ? size_from(image, address) : 0;
    size_t next = image_first_reference(image, address);
    uint64_t stop = next < image->references.count ? image->references.items[next].address : 0;
    for (; orphan.size && !*orphan.bytes && orphan.address != stop; orphan.size--) {
        orphan.bytes++;
        orphan.address++;
    }
    return orphan;
}

/* Code may reach data by arithmetic that no reference shows, so what is left is compared too. */
bool image_adopt_orphans(image *image)
{
    const elf_file *elf = image->file.elf;
    VECTOR(part) orphans = {0};
    bool has_memory = true;
    for (size_t at = 0; at < image->parts.count + elf->section_count && has_memory; at++) {
        const part *before = at < image->parts.count ? &image->parts.items[at] : NULL;
        const elf_section *section = before ? NULL : &elf->sections[at - image->parts.count];
        uint64_t address = before ? before->address + before->size : section->address;
        const elf_section *holder = elf_section_at(elf, address);
        if (!holder || (before ? holder->address == address : holder != section))
            continue;
        part orphan = orphan_at(image, address);
        has_memory = !orphan.size || VECTOR_PUSH(&orphans, orphan);
    }
    has_memory = has_memory && VECTOR_RESERVE(&image->parts, orphans.count);
    if (has_memory && orphans.items && image->parts.items) {
        memcpy(image->parts.items + image->parts.count, orphans.items,
               orphans.count * sizeof(part));
        image->parts.count += orphans.count;
    }
    free(orphans.items);
    return has_memory && keyed_sort(image->parts.items, image->parts.count, sizeof(part));
}
