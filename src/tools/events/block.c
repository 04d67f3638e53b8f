/* Reading one block, record by record. After damage, the next word that passes as a record's head
 * is one, but for a chance of one in 2^28. */
#include "tools/events/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* One descriptor serves them all, since a stream may have a thousand files. */
static ssize_t read_block(trace_files *files, block_position position, block_reader *reader)
{
    if (!files->descriptor || files->open_file != position.file) {
        if (files->descriptor)
            close(files->descriptor - 1);
        files->descriptor = open(files->paths.items[position.file], O_RDONLY | O_CLOEXEC) + 1;
        files->open_file = position.file;
        if (!files->descriptor)
            trace_files_report(files, FAULT_DAMAGE, 1, "%s went away while it was being read",
                               files->paths.items[position.file]);
    }
    return pread(files->descriptor - 1, reader, sizeof reader->block, (off_t)position.offset);
}

bool block_load(trace_files *files, block_reader *reader, block_position position)
{
    const trace_header *header = &reader->block.header;
    ssize_t size = read_block(files, position, reader);
    reader->position = position;
    reader->at = reader->end = 0;
    if (size < (ssize_t)sizeof *header || header->check != trace_header_check(header) ||
        header->magic != TRACE_MAGIC || header->check != position.check)
        return false;
    size_t present = ((size_t)size - sizeof *header) / 8;
    reader->is_cut = present < position.used;
    reader->end = reader->is_cut ? present : position.used;
    return true;
}

static bool is_whole(const block_reader *reader, uint32_t salt)
{
    const uint64_t *record = &reader->block.words[reader->at];
    size_t words = TRACE_HEAD_WORDS(*record);
    return words >= 2 && words <= reader->end - reader->at &&
           trace_seal(salt, *record, record) == *record;
}

const uint64_t *block_next(trace_files *files, block_reader *reader)
{
    const trace_header *header = &reader->block.header;
    uint32_t salt = header->kind == TRACE_BLOCK_CATALOG ? 0 : header->check;
    size_t start = reader->at;
    while (reader->at < reader->end && !is_whole(reader, salt))
        reader->at++;
    if (reader->at > start && !(reader->is_cut && reader->at == reader->end)) {
        reader->has_skipped = true;
        trace_files_report(files, FAULT_DAMAGE, 1,
                           "%s: %zu bytes at offset %" PRIu64 " are damaged",
                           files->paths.items[reader->position.file], 8 * (reader->at - start),
                           reader->position.offset + sizeof *header + 8 * start);
    }
    if (reader->at == reader->end)
        return NULL;
    const uint64_t *record = &reader->block.words[reader->at];
    reader->at += TRACE_HEAD_WORDS(*record);
    return record;
}
