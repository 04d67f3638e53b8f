#include "tools/process/loaded_headers.h"

#include "base/status.h"
#include "tools/elf/build_id.h"

enum {
    MOST_SEGMENTS = 256,
    MOST_NOTE_BYTES = 4096,
    MOST_HEADER_BYTES = 4 * SMALLEST_PAGE
};

static void find_build_id(cursor bytes, const Elf64_Phdr *segment, loaded_headers *headers)
{
    cursor_skip(&bytes, segment->p_offset);
    cursor notes = cursor_take(&bytes, segment->p_filesz);
    if (notes.fault || segment->p_filesz > MOST_NOTE_BYTES)
        headers->has_all_notes = false;
    else if (!cursor_left(&headers->build_id))
        headers->build_id = elf_find_build_id(notes, segment->p_align);
}

bool loaded_headers_read(cursor bytes, loaded_headers *headers)
{
    Elf64_Ehdr file;
    if (cursor_left(&bytes) < sizeof file)
        return false;
    memcpy(&file, bytes.at, sizeof file);
    cursor rest = bytes;
    cursor_skip(&rest, file.e_phoff);
    *headers = (loaded_headers){.segments = cursor_take(&rest, file.e_phnum * sizeof(Elf64_Phdr)),
                                .has_all_notes = true};
    if (memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_ident[EI_CLASS] != ELFCLASS64 ||
        rest.fault || file.e_phnum > MOST_SEGMENTS)
        return false;
    for (size_t at = 0; at < file.e_phnum; at++) {
        Elf64_Phdr segment;
        memcpy(&segment, headers->segments.at + at * sizeof segment, sizeof segment);
        if (segment.p_type == PT_NOTE)
            find_build_id(bytes, &segment, headers);
        if (segment.p_type != PT_LOAD)
            continue;
        if (!headers->extent)
            headers->first_address = segment.p_vaddr - segment.p_offset;
        headers->extent = segment.p_vaddr + segment.p_filesz - headers->first_address;
    }
    return headers->extent != 0;
}

static bool keep(process *process, cursor *bytes)
{
    size_t size = cursor_left(bytes);
    const uint8_t *copy = size ? arena_copy(&process->arena, bytes->at, size) : NULL;
    *bytes = (cursor){copy, copy ? copy + size : NULL, NULL, false};
    return process_allocated(process, copy || !size);
}

bool loaded_headers_copy(process *process, uint64_t address, loaded_headers *headers)
{
    uint8_t room[MOST_HEADER_BYTES];
    return process_read(process, address, room, SELFMAG) && !memcmp(room, ELFMAG, SELFMAG) &&
           loaded_headers_read(process_read_some(process, address, room, sizeof room), headers) &&
           keep(process, &headers->segments) && keep(process, &headers->build_id);
}

bool loaded_headers_are_laid_out(const loaded_headers *headers, const process *process,
                                 const mapping *first)
{
    uint32_t first_flags = 0;
    bool has_others = false, has_other_in_place = false;
    for (const uint8_t *at = headers->segments.at; at < headers->segments.end;
         at += sizeof(Elf64_Phdr)) {
        Elf64_Phdr segment;
        memcpy(&segment, at, sizeof segment);
        if (segment.p_type != PT_LOAD || !segment.p_filesz)
            continue;
        first_flags = first_flags ? first_flags : segment.p_flags;
        uint64_t last = segment.p_filesz - 1;
        uint64_t address = first->start + segment.p_vaddr + last - headers->first_address;
        const mapping *mapping = process_mapping_at(process, address);
        /* A program may have moved its code to huge pages, which are not the file's. */
        bool is_own = mapping && !strcmp(mapping->path, first->path);
        if (is_own && mapping->offset + address - mapping->start != segment.p_offset + last)
            return false;
        has_others |= segment.p_flags != first_flags;
        has_other_in_place |= segment.p_flags != first_flags && is_own && mapping != first;
    }
    return has_other_in_place || !has_others;
}

static build_id_text spell(const uint8_t *id, size_t size)
{
    return size ? build_id_spell(id, size) : (build_id_text){"none"};
}

static bool are_equal(cursor one, const uint8_t *other, size_t size)
{
    return cursor_left(&one) == size && (!size || !memcmp(one.at, other, size));
}

bool loaded_headers_match(const loaded_headers *loaded, const process *process,
                          const elf_file *file, jitlamp_error *error)
{
    const char *noun = process->backend->noun;
    size_t size = cursor_left(&loaded->build_id);
    if (size || (file->build_id && loaded->has_all_notes))
        return are_equal(loaded->build_id, file->build_id, file->build_id_size) ||
               !FAIL(error, JITLAMP_ERROR_BAD_FILE,
                     "%s does not match %s: its build id is %s, and %s has %s", file->path, noun,
                     spell(file->build_id, file->build_id_size).text, noun,
                     spell(loaded->build_id.at, size).text);
    loaded_headers own;
    return (loaded_headers_read(input_cursor(&file->input), &own) &&
            are_equal(loaded->segments, own.segments.at, cursor_left(&own.segments))) ||
           !FAIL(error, JITLAMP_ERROR_BAD_FILE,
                 "%s does not match %s: there is no build id, and its segments differ", file->path,
                 noun);
}
