#include "tools/crash/core.h"

#include "base/status.h"
#include "containers/keyed.h"

#include <elf.h>
#include <inttypes.h>

static cursor file_cursor(const core *core, uint64_t offset, uint64_t most)
{
    const uint8_t *data = core->input.data;
    offset = offset < core->input.size ? offset : core->input.size;
    uint64_t left = core->input.size - offset;
    return (cursor){data + offset, data + offset + (most < left ? most : left), NULL, false};
}

static bool read_at(const core *core, uint64_t offset, void *record, size_t size)
{
    cursor bytes = file_cursor(core, offset, size);
    memcpy(memset(record, 0, size), bytes.at, cursor_left(&bytes));
    return cursor_left(&bytes) == size;
}

static jitlamp_status read_header(core *core, const char *path, Elf64_Ehdr *header,
                                  jitlamp_error *error)
{
    bool is_whole = read_at(core, 0, header, sizeof *header);
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s is %s", path,
                    core->input.size ? "not a core; if it is compressed, unpack it" : "empty");
    if (!is_whole)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s is cut short, within its ELF header", path);
    bool is_little_endian = header->e_ident[EI_DATA] == ELFDATA2LSB;
    if (is_little_endian && header->e_type != ET_CORE)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                    "%s is not a core; name the program first, and then its core", path);
    core->cpu = header->e_machine == EM_AARCH64 ? &core_aarch64 : &core_x86_64;
    if (!is_little_endian || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_machine != core->cpu->machine)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s is from neither x86-64 nor AArch64", path);
    return JITLAMP_OK;
}

/* Past 65,534, the count is in the one section header, which the kernel writes last. The notes
 * follow the segments' headers, so they tell the count too. */
static uint64_t count_segments(const core *core, const Elf64_Ehdr *header)
{
    Elf64_Shdr section;
    Elf64_Phdr notes;
    if (header->e_phnum != PN_XNUM)
        return header->e_phnum;
    if (read_at(core, header->e_shoff, &section, sizeof section))
        return section.sh_info;
    read_at(core, header->e_phoff, &notes, sizeof notes);
    return (notes.p_offset - header->e_phoff) / sizeof notes;
}

static void add_segment(core *core, const Elf64_Phdr *header, gaps *gaps)
{
    uint64_t dumped = header->p_filesz < header->p_memsz ? header->p_filesz : header->p_memsz;
    cursor bytes = file_cursor(core, header->p_offset, dumped);
    core_segment segment = {.start = header->p_vaddr,
                            .end = header->p_vaddr + header->p_memsz,
                            .dumped = dumped,
                            .present = cursor_left(&bytes),
                            .bytes = bytes.at,
                            .flags = header->p_flags};
    if (segment.end > segment.start)
        gaps_got(gaps, VECTOR_PUSH(&core->segments, segment));
}

/* Returns the size that the file should have. */
static uint64_t read_segments(core *core, const Elf64_Ehdr *file, const char *path, gaps *gaps)
{
    uint64_t count = count_segments(core, file), size = file->e_phoff + count * sizeof(Elf64_Phdr);
    uint64_t note_room = core->input.size;
    Elf64_Phdr header;
    for (uint64_t at = 0;
         at < count && read_at(core, file->e_phoff + at * sizeof header, &header, sizeof header);
         at++) {
        if (header.p_filesz && header.p_offset + header.p_filesz > size)
            size = header.p_offset + header.p_filesz;
        if (header.p_type == PT_LOAD)
            add_segment(core, &header, gaps);
        if (header.p_type != PT_NOTE)
            continue;
        cursor notes = file_cursor(core, header.p_offset,
                                   header.p_filesz < note_room ? header.p_filesz : note_room);
        note_room -= cursor_left(&notes);
        if (!core_read_notes(core, notes, gaps) || cursor_left(&notes) < header.p_filesz)
            gaps_add(gaps,
                     "%s: the notes at offset 0x%" PRIx64 " are %s, so threads may be missing",
                     path, header.p_offset,
                     cursor_left(&notes) < header.p_filesz ? "cut off" : "damaged");
    }
    return size;
}

jitlamp_status core_open(core *core, const char *path, gaps *gaps, jitlamp_error *error)
{
    Elf64_Ehdr header;
    jitlamp_status status = input_open(&core->input, path, error);
    status = status ? status : read_header(core, path, &header, error);
    if (status)
        return status;
    uint64_t size = read_segments(core, &header, path, gaps);
    if (size > core->input.size)
        gaps_add(gaps, "%s is cut short: it has %zu of its %" PRIu64 " bytes", path,
                 core->input.size, size);
    else if (!core->threads.count)
        gaps_add(gaps, "%s lists no threads", path);
    return keyed_sort(core->segments.items, core->segments.count, sizeof(core_segment)) &&
                   keyed_sort(core->mappings.items, core->mappings.count, sizeof(core_mapping))
               ? JITLAMP_OK
               : FAIL_NO_MEMORY(error);
}

void core_close(core *core)
{
    input_close(&core->input);
    free(core->segments.items);
    free(core->mappings.items);
    free(core->threads.items);
}

const core_segment *core_segment_at(const core *core, uint64_t address)
{
    const core_segment *all = core->segments.items;
    size_t rank = keyed_rank(all, core->segments.count, sizeof *all, address);
    return rank && address < all[rank - 1].end ? &all[rank - 1] : NULL;
}

const core_mapping *core_mapping_at(const core *core, uint64_t address)
{
    const core_mapping *all = core->mappings.items;
    size_t rank = keyed_rank(all, core->mappings.count, sizeof *all, address);
    return rank && address < all[rank - 1].end ? &all[rank - 1] : NULL;
}

cursor core_cursor(const core *core, uint64_t address)
{
    const core_segment *segment = core_segment_at(core, address);
    if (!segment || address - segment->start >= segment->present)
        return file_cursor(core, 0, 0);
    return (cursor){segment->bytes + (address - segment->start), segment->bytes + segment->present,
                    NULL, false};
}

bool core_read(const core *core, uint64_t address, void *bytes, size_t count)
{
    for (size_t done = 0, part; done < count; done += part) {
        cursor from = core_cursor(core, address + done);
        part = cursor_left(&from) < count - done ? cursor_left(&from) : count - done;
        if (!part)
            return false;
        memcpy((char *)bytes + done, from.at, part);
    }
    return true;
}

const char *core_explain_absence(const core *core, uint64_t address)
{
    const core_segment *segment = core_segment_at(core, address);
    if (segment && segment->present < segment->dumped)
        return "is in the part of the core that is cut off";
    return segment || core_mapping_at(core, address) ? "was left out of the core" : "is not mapped";
}
