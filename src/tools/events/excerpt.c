#include "tools/events/excerpt.h"

#include "base/status.h"
#include "tools/events/filter.h"
#include "tools/system/input.h"

#include <unistd.h>

/* How far a ring has been read. */
typedef struct ring_position {
    uint64_t sequence; /* of the source's block */
    size_t at;         /* in its words */
    uint64_t records;  /* of the source, before that */
    uint64_t depth;    /* of the source, there */
    uint64_t dropped_records;
    uint64_t dropped_depth;
    uint64_t blocks; /* that have been written */
} ring_position;

typedef struct extraction {
    excerpt *excerpt;
    uint64_t start_ticks;
    bool is_last;
    trace_files files;
    trace_filter filter;
    block_reader reader;
    trace_block block;
    jitlamp_error *error;
} extraction;

static jitlamp_status write_first(excerpt *excerpt, uint64_t flags, bool is_finished,
                                  jitlamp_error *error)
{
    trace_block block = {.header = {.magic = TRACE_MAGIC,
                                    .version = TRACE_VERSION,
                                    .kind = TRACE_BLOCK_FILE,
                                    .flags = flags,
                                    .unfinished = !is_finished,
                                    .written = excerpt->size,
                                    .lost = excerpt->lost}};
    block.header.check = trace_header_check(&block.header);
    return output_write(&excerpt->output, 0, &block, sizeof block, error);
}

jitlamp_status excerpt_restart(excerpt *excerpt, jitlamp_error *error)
{
    if (ftruncate(excerpt->output.descriptor, 0))
        return file_failure("write", excerpt->output.path, error);
    map_clear(&excerpt->catalog);
    excerpt->size = TRACE_BLOCK_BYTES;
    return write_first(excerpt, TRACE_FILE_IS_EXCERPT, false, error);
}

jitlamp_status excerpt_finish(excerpt *excerpt, bool goes_on, jitlamp_error *error)
{
    return write_first(excerpt, goes_on ? TRACE_FILE_IS_EXCERPT : 0, !excerpt->lacks_newest, error);
}

static jitlamp_status append_block(extraction *work)
{
    excerpt *excerpt = work->excerpt;
    excerpt->size += sizeof work->block;
    return output_write(&excerpt->output, excerpt->size - sizeof work->block, &work->block,
                        sizeof work->block, work->error);
}

/* A span that began too early is left out whole. */
static bool is_early(const extraction *work, const uint64_t *record)
{
    bool is_exit = trace_is_exit(TRACE_HEAD_TYPE(*record)) && TRACE_HEAD_SITE(*record) &&
                   TRACE_HEAD_WORDS(*record) > 2;
    return record[is_exit ? 2 : 1] < work->start_ticks;
}

/* What a ring lost before it was first read may have been from before the start. */
static void enter_ring_block(extraction *work, ring_position *ring)
{
    const trace_block *block = &work->reader.block;
    if (block->words[1] < work->start_ticks) {
        ring->dropped_records = block->header.before;
        ring->dropped_depth = block->header.depth;
    } else if (block->header.before > ring->records) {
        work->excerpt->overwritten += block->header.before - ring->records;
    }
    ring->sequence = block->header.sequence;
    ring->at = 0;
    ring->records = block->header.before;
    ring->depth = block->header.depth;
}

static void take_record(extraction *work, ring_position *ring, const uint64_t *record, bool is_kept)
{
    trace_record_type type = TRACE_HEAD_TYPE(*record);
    uint64_t change = (uint64_t)((type == TRACE_ENTRY) - (type == TRACE_EXIT));
    size_t words = TRACE_HEAD_WORDS(*record);
    ring->at += words;
    ring->records++;
    ring->depth += change;
    if (!is_kept) {
        ring->dropped_records++;
        ring->dropped_depth += change;
        return;
    }
    trace_header *header = &work->block.header;
    uint64_t *copy = memcpy(work->block.words + (uint16_t)header->used, record, 8 * words);
    *copy = trace_seal(header->check, *record, record);
    header->used += TRACE_USED(words);
    work->excerpt->events++;
}

/* It stops at a record that fails its check, which the host is overwriting; and, if it can try
 * again, at one whose site reached the catalog after that was read. */
static jitlamp_status take_records(extraction *work, ring_position *ring, bool *is_held_up)
{
    block_reader *reader = &work->reader;
    reader->at = ring->at < reader->end ? ring->at : reader->end;
    reader->has_skipped = false;
    for (const uint64_t *record;
         (record = block_next(&work->files, reader)) && !reader->has_skipped;) {
        uint32_t id = TRACE_HEAD_SITE(*record); /* 0 for the unwinding of a coroutine */
        merged_event event = {
            .site = id ? trace_files_site(&work->files, reader->position.process, id) : NULL};
        if (id && !event.site)
            return FAIL_NO_MEMORY(work->error);
        if ((*is_held_up = id && event.site->is_stand_in && !work->is_last))
            break;
        bool is_selected = !id || trace_filter_passes(&work->filter, &work->files, &event);
        take_record(work, ring, record, is_selected && !is_early(work, record));
    }
    return JITLAMP_OK;
}

static jitlamp_status take_block(extraction *work, ring_position *ring, block_position position,
                                 bool *is_held_up)
{
    if (position.sequence < ring->sequence ||
        (position.sequence == ring->sequence && position.used <= ring->at) ||
        !block_load(&work->files, &work->reader, position) || !work->reader.end)
        return JITLAMP_OK;
    if (position.sequence > ring->sequence)
        enter_ring_block(work, ring);
    work->block = (trace_block){.header = work->reader.block.header};
    trace_header *header = &work->block.header;
    header->sequence = ring->blocks + 1;
    header->before = ring->records - ring->dropped_records;
    header->depth = ring->depth - ring->dropped_depth;
    header->rate = work->files.processes.items[position.process].rate;
    header->used = 0;
    header->check = trace_header_check(header);
    jitlamp_status status = take_records(work, ring, is_held_up);
    ring->blocks += header->used != 0;
    return status || !header->used ? status : append_block(work);
}

/* A ring's identity is in its blocks' headers. NULL when memory has run out. */
static ring_position *position_of(extraction *work, const trace_header *header)
{
    excerpt *excerpt = work->excerpt;
    uint64_t key = hash_mix(header->process, header->ring);
    ring_position *ring = (ring_position *)map_get(&excerpt->rings, key);
    if (ring)
        return ring;
    ring = arena_allocate(&excerpt->arena, sizeof *ring);
    return ring && map_put(&excerpt->rings, key, (uintptr_t)ring) ? ring : NULL;
}

/* A ring that turned while its headers were read shows a gap, and the blocks before that are gone.
 */
static jitlamp_status take_ring(extraction *work, const block_position *first,
                                const block_position *end)
{
    const block_position *block = end - 1;
    if (!block_load(&work->files, &work->reader, *block))
        return JITLAMP_OK;
    ring_position *ring = position_of(work, &work->reader.block.header);
    if (!ring)
        return FAIL_NO_MEMORY(work->error);
    while (block > first && (ring->sequence || block[-1].sequence + 1 == block->sequence))
        block--;
    end -= !work->is_last && !work->excerpt->is_eager;
    jitlamp_status status = JITLAMP_OK;
    for (bool is_held_up = false; !status && !is_held_up && block < end; block++)
        status = take_block(work, ring, *block, &is_held_up);
    return status;
}

static jitlamp_status take_rings(extraction *work)
{
    const block_position *blocks = work->files.blocks.items;
    jitlamp_status status = JITLAMP_OK;
    for (size_t first = 0, end; !status && first < work->files.blocks.count; first = end) {
        end = trace_files_ring_end(&work->files, first);
        status = take_ring(work, blocks + first, blocks + end);
    }
    return status;
}

/* A block of the catalog only grows, and readers take the same site twice for one. */
static jitlamp_status take_catalog(extraction *work, int descriptor)
{
    trace_header *header = &work->block.header;
    jitlamp_status status = JITLAMP_OK;
    for (off_t offset = 0;
         !status && pread(descriptor, header, sizeof *header, offset) == sizeof *header;
         offset += TRACE_BLOCK_BYTES) {
        uint64_t key = hash_mix(header->process, header->sequence);
        if (header->magic != TRACE_MAGIC || header->kind != TRACE_BLOCK_CATALOG ||
            header->used <= map_get(&work->excerpt->catalog, key) ||
            pread(descriptor, &work->block, sizeof work->block, offset) != sizeof work->block)
            continue;
        status = map_put(&work->excerpt->catalog, key, header->used) ? append_block(work)
                                                                     : FAIL_NO_MEMORY(work->error);
    }
    return status;
}

jitlamp_status excerpt_add(excerpt *excerpt, int descriptor, uint64_t start_ticks, bool is_last,
                           jitlamp_error *error)
{
    extraction work = {excerpt, start_ticks, is_last, .files.report = trace_ignore_fault,
                       .error = error};
    jitlamp_status status =
        text_append(&work.filter.selection, excerpt->selection, strlen(excerpt->selection))
            ? trace_files_open_descriptor(&work.files, descriptor, error)
            : FAIL_NO_MEMORY(error);
    status = status ? status : take_catalog(&work, descriptor);
    status = status ? status : take_rings(&work);
    excerpt->lost += is_last ? work.files.faults[FAULT_LOST] : 0;
    trace_filter_release(&work.filter);
    trace_files_close(&work.files);
    return status;
}

void excerpt_release(excerpt *excerpt)
{
    if (excerpt->output.path)
        output_close(&excerpt->output);
    map_release(&excerpt->rings);
    map_release(&excerpt->catalog);
    arena_release(&excerpt->arena);
}
