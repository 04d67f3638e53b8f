#include "tools/index/sources.h"

#include "base/status.h"

/* Both kinds of record begin with a string. */
static int compare_strings(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Workers leave these lists in any order. */
static jitlamp_status write_list(pieces *pieces, void *records, size_t count, bool has_stamps,
                                 index_piece *piece, jitlamp_error *error)
{
    size_t size = has_stamps ? sizeof(tried_path) : sizeof(char *);
    if (count)
        qsort(records, count, size, compare_strings);
    text bytes = {0};
    bool is_whole = true;
    for (const char *record = records; is_whole && count--; record += size) {
        const char *string = *(const char *const *)record;
        is_whole = (!has_stamps || text_append(&bytes, record + offsetof(tried_path, stamp),
                                               sizeof(file_stamp))) &&
                   text_append(&bytes, string, strlen(string) + 1);
    }
    piece->size = bytes.count;
    jitlamp_status status =
        is_whole ? pieces_reserve(pieces, piece, 1, error) : FAIL_NO_MEMORY(error);
    status = status ? status : pieces_write(pieces, *piece, bytes.items, error);
    free(bytes.items);
    return status;
}

jitlamp_status sources_write(pieces *pieces, const search *search, stored_header *header,
                             jitlamp_error *error)
{
    jitlamp_status status =
        write_list(pieces, search->tried.items, search->tried.count, true, &header->sources, error);
    return status ? status
                  : write_list(pieces, (void *)search->warnings.items, search->warnings.count,
                               false, &header->warnings, error);
}

static bool open_piece(const store *store, index_piece piece, cursor *cursor)
{
    const uint8_t *bytes = store_read(store, piece.offset, piece.size);
    *cursor = (struct cursor){.at = bytes, .end = bytes ? bytes + piece.size : NULL};
    return bytes;
}

bool sources_recall(const store *store, const jitlamp_program_options *options)
{
    cursor sources, warnings;
    if (!open_piece(store, store->header->sources, &sources) ||
        !open_piece(store, store->header->warnings, &warnings))
        return false;
    while (cursor_left(&sources)) {
        const uint8_t *then = cursor_take(&sources, sizeof(file_stamp)).at;
        file_stamp now = file_stamp_of(cursor_string(&sources));
        if (sources.fault || memcmp(then, &now, sizeof now) != 0)
            return false;
    }
    while (options->warn && cursor_left(&warnings))
        options->warn(options->context, cursor_string(&warnings));
    return true;
}
