#include "runtime/trace/catalog.h"

#include "base/memory.h"
#include "runtime/trace/lane.h"
#include "runtime/trace/outputs.h"

#include <string.h>

static catalog_block *_Atomic first;
static catalog_block *last;
static bool has_news;

static bool append(uint32_t id, trace_record_type type, const uint64_t *traits, const char *text,
                   size_t size)
{
    size_t fixed = traits ? 3 : 2, words = fixed + TRACE_WORDS_FOR(size);
    if (!last || last->used + words > TRACE_BLOCK_WORDS) {
        catalog_block *block = memory_allocate(sizeof *block);
        if (!block)
            return false;
        memset(block, 0, sizeof *block);
        block->sequence = last ? last->sequence + 1 : 0;
        *(last ? &last->next : &first) = block;
        last = block;
        landmark.catalog = first;
    }
    uint64_t *record = last->words + last->used;
    if (traits)
        record[2] = *traits;
    memcpy(record + fixed, text, size);
    record[0] = trace_seal(0, TRACE_HEAD(id, type, words), record);
    last->used += words;
    has_news = true;
    return true;
}

bool catalog_add(site *site)
{
    uint64_t traits =
        site->info.line | (uint64_t)site->info.kind << 32 | (uint64_t)site->info.level << 40;
    site->is_in_catalog = append(site->id, TRACE_SITE, &traits, site->text, site->text_size);
    return site->is_in_catalog;
}

void catalog_note(const char *message)
{
    append(0, TRACE_NOTE, NULL, message, strlen(message) + 1);
    catalog_publish();
}

void catalog_publish(void)
{
    if (has_news && output_lock()) {
        has_news = !outputs_write_catalog();
        output_unlock();
    }
}

void catalog_clear(void)
{
    size_t count;
    const jitlamp_site_info *const *infos = sites_all(&count);
    for (size_t at = 0; at < count; at++)
        site_of(infos[at])->is_in_catalog = false;
    landmark.catalog = NULL;
    for (catalog_block *block = first, *next; block; block = next) {
        next = block->next;
        memory_release(block);
    }
    first = last = NULL;
}

int catalog_write(trace_file *file)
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
        int failure = file_write_block(file, &copy, &file->catalog_offset);
        if (failure)
            return failure;
        file->catalog_used = used;
    }
    return 0;
}
