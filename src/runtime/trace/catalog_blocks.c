#include "runtime/trace/catalog_blocks.h"

#include "runtime/trace/storage.h"

#include <string.h>

static catalog_block *_Atomic first;
static catalog_block *last;

bool catalog_blocks_append(uint32_t id, trace_record_type type, const uint64_t *traits,
                           const char *text, size_t size)
{
    size_t fixed = traits ? 3 : 2, words = fixed + TRACE_WORDS_FOR(size);
    if (!last || last->used + words > TRACE_BLOCK_WORDS) {
        catalog_block *block = storage_allocate(sizeof *block);
        if (!block)
            return false;
        memset(block, 0, sizeof *block);
        block->sequence = last ? last->sequence + 1 : 0;
        *(last ? &last->next : &first) = block;
        last = block;
    }
    uint64_t *record = last->words + last->used;
    if (traits)
        record[2] = *traits;
    memcpy(record + fixed, text, size);
    record[0] = trace_seal(0, TRACE_HEAD(id, type, words), record);
    last->used += words;
    return true;
}

const catalog_block *catalog_blocks_first(void)
{
    return first;
}

void catalog_blocks_release(void)
{
    for (catalog_block *block = first, *next; block; block = next) {
        next = block->next;
        storage_release(block);
    }
    first = last = NULL;
}

int catalog_blocks_write_by(block_writer *write_block, trace_file *file)
{
    static trace_block copy;
    for (const catalog_block *block = file->catalog_block ? file->catalog_block : first, *next;
         block; block = next) {
        next = block->next; /* first, so that a block with a successor is read whole */
        size_t used = block->used;
        if (block != file->catalog_block)
            file->catalog_offset = file->catalog_used = 0;
        file->catalog_block = block;
        if (used == file->catalog_used)
            continue;
        copy = (trace_block){.header = file_new_header(TRACE_BLOCK_CATALOG)};
        copy.header.sequence = block->sequence;
        copy.header.check = trace_header_check(&copy.header);
        copy.header.used = TRACE_USED(used);
        memcpy(copy.words, block->words, used * sizeof *copy.words);
        int failure = write_block(file, &copy, &file->catalog_offset);
        if (failure)
            return failure;
        file->catalog_used = used;
    }
    return 0;
}

int catalog_blocks_write(trace_file *file)
{
    return catalog_blocks_write_by(file_write_block, file);
}
