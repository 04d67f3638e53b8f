#include "tools/process/loaded_headers.h"

#include "base/status.h"
#include "tools/elf/build_id.h"

enum {
    NT_GO_BUILD_ID = 4,
    MOST_SEGMENTS = 256,
    MOST_NOTE_BYTES = 4096,
    MOST_HEADER_BYTES = 4 * SMALLEST_PAGE
};

static void find_build_id(cursor bytes, const elf_segment *segment, loaded_headers *headers)
{
    cursor_skip(&bytes, segment->offset);
    cursor notes = cursor_take(&bytes, segment->file_size);
    if (notes.fault || segment->file_size > MOST_NOTE_BYTES) {
        headers->has_all_notes = false;
        return;
    }
    if (!cursor_left(&headers->build_id))
        headers->build_id = elf_find_build_id(notes, segment->alignment);
    for (elf_note note; elf_note_read(&notes, segment->alignment, &note);)
        if (note.type == NT_GO_BUILD_ID && elf_note_is_from(&note, "Go"))
            headers->go_build_id = note.data;
}

bool loaded_headers_read(cursor bytes, loaded_headers *headers)
{
    *headers = (loaded_headers){.has_all_notes = true};
    elf_header *file = &headers->file;
    if (elf_header_read(bytes, file) || !file->is_64_bit || file->segments.count > MOST_SEGMENTS)
        return false;
    cursor entries = headers->segments = elf_header_table_cursor(&file->segments, bytes);
    for (elf_segment segment; elf_segment_read(file, &entries, &segment);) {
        if (segment.type == PT_NOTE)
            find_build_id(bytes, &segment, headers);
        if (segment.type != PT_LOAD)
            continue;
        if (!headers->extent)
            headers->first_address = segment.address - segment.offset;
        headers->extent = segment.address + segment.file_size - headers->first_address;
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

static bool keep_all(process *process, loaded_headers *headers)
{
    return keep(process, &headers->segments) && keep(process, &headers->build_id) &&
           keep(process, &headers->go_build_id);
}

bool loaded_headers_copy(process *process, uint64_t address, loaded_headers *headers)
{
    uint8_t room[MOST_HEADER_BYTES];
    return process_read(process, address, room, SELFMAG) && !memcmp(room, ELFMAG, SELFMAG) &&
           loaded_headers_read(process_read_some(process, address, room, sizeof room), headers) &&
           keep_all(process, headers);
}

bool loaded_headers_copy_from_file(process *process, uint64_t address, loaded_headers *headers)
{
    uint8_t page[SMALLEST_PAGE];
    const mapping *first = process_mapping_at(process, address);
    elf_header header;
    elf_file *file = NULL;
    if (!first || !process_read(process, address, page, sizeof page) ||
        elf_header_read((cursor){.at = page, .end = page + sizeof page}, &header) ||
        header.segments.offset <= sizeof(Elf64_Ehdr) ||
        process->backend->open_file(process, first, &file, &(jitlamp_error){0}))
        return false;
    cursor bytes = input_cursor(&file->input);
    bool has_headers = cursor_left(&bytes) >= sizeof page && !memcmp(bytes.at, page, sizeof page) &&
                       loaded_headers_read(bytes, headers) && keep_all(process, headers);
    elf_close(file);
    return has_headers;
}

bool loaded_headers_are_laid_out(const loaded_headers *headers, const process *process,
                                 const mapping *first)
{
    uint32_t first_flags = 0;
    bool has_others = false, has_other_in_place = false;
    cursor entries = headers->segments;
    for (elf_segment segment; elf_segment_read(&headers->file, &entries, &segment);) {
        if (segment.type != PT_LOAD || !segment.file_size)
            continue;
        first_flags = first_flags ? first_flags : segment.flags;
        uint64_t last = segment.file_size - 1;
        uint64_t address = first->start + segment.address + last - headers->first_address;
        const mapping *mapping = process_mapping_at(process, address);
        /* A program may have moved its code to huge pages, which are not the file's. */
        bool is_own = mapping && !strcmp(mapping->path, first->path);
        if (is_own && mapping->offset + address - mapping->start != segment.offset + last)
            return false;
        has_others |= segment.flags != first_flags;
        has_other_in_place |= segment.flags != first_flags && is_own && mapping != first;
    }
    return has_other_in_place || !has_others;
}

bool loaded_headers_place_code(const loaded_headers *headers, const mapping *mapping,
                               uint64_t *address)
{
    cursor entries = headers->segments;
    for (elf_segment segment; elf_segment_read(&headers->file, &entries, &segment);) {
        *address = segment.address - segment.offset + mapping->offset;
        if (segment.type == PT_LOAD && segment.flags & PF_X &&
            mapping->offset < segment.offset + segment.file_size &&
            segment.offset < mapping->offset + (mapping->end - mapping->start))
            return true;
    }
    return false;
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
    loaded_headers own;
    bool is_loadable = loaded_headers_read(input_cursor(&file->input), &own);
    size_t size = cursor_left(&loaded->build_id), go_size = cursor_left(&loaded->go_build_id);
    if (!size && go_size)
        return are_equal(own.go_build_id, loaded->go_build_id.at, go_size) ||
               !FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s does not match %s: its Go build id differs",
                     file->path, noun);
    if (size || (cursor_left(&own.build_id) && loaded->has_all_notes))
        return are_equal(loaded->build_id, file->build_id, file->build_id_size) ||
               !FAIL(error, JITLAMP_ERROR_BAD_FILE,
                     "%s does not match %s: its build id is %s, and %s has %s", file->path, noun,
                     spell(file->build_id, file->build_id_size).text, noun,
                     spell(loaded->build_id.at, size).text);
    return (is_loadable &&
            are_equal(loaded->segments, own.segments.at, cursor_left(&own.segments))) ||
           !FAIL(error, JITLAMP_ERROR_BAD_FILE,
                 "%s does not match %s: there is no build id, and its segments differ", file->path,
                 noun);
}
