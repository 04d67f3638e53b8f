#include "tools/tracer/rings.h"

#include "containers/keyed.h"
#include "format/trace_landmark.h"
#include "tools/tracer/ring_file.h"

#include <jitlamp/trace.h>

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_PIECES = 64
};

typedef struct gatherer {
    rings *rings;
    process *process;
    const char *moved;
    trace_landmark mark;
    trace_header catalog; /* the pattern for its blocks */
    map seen;             /* lanes, blocks of the catalog, and blocks of events */
    uint64_t bytes_left;  /* that may still be read, so that damage cannot make it endless */
    ring_file file;       /* for the blocks that the core lacks */
    uint64_t lost_rings;
    trace_block block;
} gatherer;

typedef struct lane {
    uint64_t address;
    trace_header header;
    uint64_t block;
    uint64_t at;
    bool has_newest_block;
} lane;

/* 0 if it cannot be read. */
static uint64_t number_at(const gatherer *gatherer, uint64_t address, unsigned size)
{
    uint64_t room;
    cursor bytes = process_read_some(gatherer->process, address, &room, size);
    return cursor_number(&bytes, size);
}

static bool spend(gatherer *gatherer, uint64_t bytes)
{
    bool has_room = bytes <= gatherer->bytes_left;
    gatherer->bytes_left -= has_room ? bytes : 0;
    return has_room;
}

static bool see(gatherer *gatherer, uint64_t address)
{
    return !map_get(&gatherer->seen, address) &&
           process_allocated(gatherer->process, map_put(&gatherer->seen, address, 1));
}

static void keep_block(gatherer *gatherer)
{
    process_allocated(gatherer->process, write(gatherer->rings->descriptor, &gatherer->block,
                                               sizeof gatherer->block) == sizeof gatherer->block);
}

static void take_block(gatherer *gatherer, lane *lane)
{
    trace_header *header = &gatherer->block.header;
    if (header->magic != TRACE_MAGIC || header->process != lane->header.process ||
        header->ring != lane->header.ring || header->sequence > lane->header.sequence)
        return;
    /* The lane's sequence is one ahead while it begins a block. */
    lane->has_newest_block |= header->sequence + !lane->block >= lane->header.sequence;
    if (lane->block && header->sequence == lane->header.sequence) {
        uint64_t used = (lane->at - lane->block - sizeof *header) / 8;
        header->used = used < (uint16_t)header->used ? TRACE_USED(used) : header->used;
    }
    keep_block(gatherer);
}

static void read_ring_from_file(gatherer *gatherer, lane *lane, const char *mapped)
{
    ring_file *file = &gatherer->file;
    ring_file_open(
        file, gatherer->moved ? gatherer->moved : process_local_path(gatherer->process, mapped),
        lane->header.process);
    size_t count;
    const block_position *blocks = ring_file_blocks(file, lane->header.ring, &count);
    if (!count || !see(gatherer, ~hash_mix(lane->header.process, lane->header.ring)))
        return;
    for (size_t at = 0; at < count; at++) {
        if (!block_load(&file->files, &file->reader, blocks[at]))
            continue;
        gatherer->block = file->reader.block;
        take_block(gatherer, lane);
    }
}

/* Returns the address of a block that the core lacks, or 0. */
static uint64_t read_ring_from_memory(gatherer *gatherer, lane *lane)
{
    uint64_t pieces = lane->address + gatherer->mark.lane.pieces, absent = 0;
    uint64_t count = number_at(gatherer, lane->address + gatherer->mark.lane.piece_count, 8);
    for (uint64_t piece = 0; piece < count && piece < MOST_PIECES; piece++) {
        uint64_t address = number_at(gatherer, pieces + 16 * piece, 8);
        for (uint64_t left = number_at(gatherer, pieces + 16 * piece + 8, 8);
             left && see(gatherer, address); left--, address += TRACE_BLOCK_BYTES) {
            if (!process_read(gatherer->process, address, &gatherer->block, TRACE_BLOCK_BYTES))
                absent = address;
            if (absent == address || !spend(gatherer, TRACE_BLOCK_BYTES))
                break;
            take_block(gatherer, lane);
        }
    }
    return absent;
}

static void read_ring(gatherer *gatherer, lane *lane)
{
    uint64_t absent = read_ring_from_memory(gatherer, lane);
    const mapping *mapping = absent ? process_mapping_at(gatherer->process, absent) : NULL;
    if (mapping)
        read_ring_from_file(gatherer, lane, mapping->path);
    gatherer->lost_rings += lane->header.sequence > !lane->block && !lane->has_newest_block;
}

static void read_spans(gatherer *gatherer, const lane *lane)
{
    const trace_landmark *mark = &gatherer->mark;
    uint64_t depth = number_at(gatherer, lane->address + mark->lane.depth, 4);
    uint8_t number = (uint8_t)number_at(gatherer, lane->address + mark->lane.number, 4);
    uint64_t spans = number_at(gatherer, lane->address + mark->lane.spans, 8);
    for (uint64_t at = 0;
         at < depth && at < JITLAMP_TRACE_MAX_DEPTH && spend(gatherer, sizeof(lane_span)); at++) {
        uint64_t address = spans + at * mark->span.size;
        uint64_t site = number_at(gatherer, address + mark->span.site, 8);
        lane_span span = {.key = (uint64_t)lane->header.thread_id << 8 | number,
                          .process = lane->header.process,
                          .ticks = number_at(gatherer, address + mark->span.ticks, 8),
                          .site = (uint32_t)number_at(gatherer, site + mark->site_id, 4)};
        if (number_at(gatherer, address + mark->span.destinations, 4) & JITLAMP_TRACE_RECORD)
            process_allocated(gatherer->process, VECTOR_PUSH(&gatherer->rings->spans, span));
    }
}

static void read_lanes(gatherer *gatherer, uint64_t process)
{
    const trace_landmark *mark = &gatherer->mark;
    for (uint64_t address = number_at(gatherer, (uintptr_t)mark->lanes, 8);
         address && see(gatherer, address) && spend(gatherer, sizeof(trace_header));
         address = number_at(gatherer, address + mark->lane.next, 8)) {
        lane lane = {.address = address,
                     .block = number_at(gatherer, address + mark->lane.block, 8),
                     .at = number_at(gatherer, address + mark->lane.at, 8)};
        if (!process_read(gatherer->process, address + mark->lane.header, &lane.header,
                          sizeof lane.header)) {
            process_warn(gatherer->process, "a thread's trace, at 0x%" PRIx64 ", %s", address,
                         process_explain_absence(gatherer->process, address));
            return;
        }
        if (lane.header.process != process)
            continue;
        if (lane.header.rate >= gatherer->catalog.rate)
            gatherer->catalog = lane.header;
        read_ring(gatherer, &lane);
        read_spans(gatherer, &lane);
    }
}

static void read_catalog(gatherer *gatherer)
{
    trace_block *block = &gatherer->block;
    for (uint64_t address = (uintptr_t)gatherer->mark.catalog;
         address && see(gatherer, address) && spend(gatherer, sizeof *block) &&
         process_read(gatherer->process, address + offsetof(catalog_block, words), block->words,
                      sizeof block->words);
         address = number_at(gatherer, address + offsetof(catalog_block, next), 8)) {
        block->header = gatherer->catalog;
        block->header.kind = TRACE_BLOCK_CATALOG;
        block->header.sequence =
            number_at(gatherer, address + offsetof(catalog_block, sequence), 8);
        block->header.check = trace_header_check(&block->header);
        block->header.used =
            TRACE_USED(number_at(gatherer, address + offsetof(catalog_block, used), 2));
        keep_block(gatherer);
    }
}

static void read_tracer(gatherer *gatherer)
{
    rings *rings = gatherer->rings;
    if (!(number_at(gatherer, (uintptr_t)gatherer->mark.generation, 8) & 1))
        return;
    if (gatherer->mark.magic != TRACE_LANDMARK_MAGIC) {
        process_warn(gatherer->process, "its last events are not shown, since it was built with "
                                        "another major version of libjitlamp");
        return;
    }
    if (!rings->is_traced) {
        rings->descriptor = memfd_create("rings", MFD_CLOEXEC);
        rings->is_traced = rings->descriptor >= 0;
    }
    if (!rings->is_traced) {
        process_warn(gatherer->process, "cannot gather the trace: %s", strerror(errno));
        return;
    }
    gatherer->catalog = (trace_header){0};
    read_lanes(gatherer, number_at(gatherer, (uintptr_t)gatherer->mark.process, 8));
    if (gatherer->catalog.magic)
        read_catalog(gatherer);
}

/* Each copy of libjitlamp in the process has a tracer of its own. */
static void find_tracers(gatherer *gatherer, uint64_t start, uint64_t end)
{
    uint64_t words[SMALLEST_PAGE / 8];
    for (; start < end && spend(gatherer, sizeof words); start += sizeof words) {
        if (!process_read(gatherer->process, start, words, sizeof words))
            return;
        for (uint64_t at = 0; at < sizeof words / 8; at++)
            if (!((words[at] ^ TRACE_LANDMARK_MAGIC) & ~TRACE_LANDMARK_VERSION) &&
                process_read(gatherer->process, start + 8 * at, &gatherer->mark,
                             sizeof gatherer->mark) &&
                (uintptr_t)gatherer->mark.self == start + 8 * at)
                read_tracer(gatherer);
    }
}

static void explain_lost_rings(const gatherer *gatherer)
{
    process *process = gatherer->process;
    if (!*gatherer->file.path)
        process_warn(process, "%s lacks the last events of %" PRIu64 " rings",
                     process->backend->noun, gatherer->lost_rings);
    else
        process_warn(process, "the last events were in %s, which %s; if it has moved, give --trace",
                     gatherer->file.path,
                     gatherer->file.is_readable ? "has been overwritten since" : "cannot be read");
}

void rings_gather(rings *rings, const modules *modules, const char *moved)
{
    process *process = modules->loader.process;
    gatherer gatherer = {rings, process, moved, .bytes_left = 2 * process->memory_size};
    module *const *files = modules->files.items;
    for (size_t at = 0, file = 0; at < process->regions.count; at++) {
        const region *region = &process->regions.items[at];
        while (file < modules->files.count && files[file]->end <= region->start)
            file++;
        if (file < modules->files.count && files[file]->start <= region->start &&
            region->flags & PF_W)
            find_tracers(&gatherer, region->start,
                         files[file]->end < region->end ? files[file]->end : region->end);
    }
    if (gatherer.lost_rings)
        explain_lost_rings(&gatherer);
    process_allocated(process,
                      keyed_sort(rings->spans.items, rings->spans.count, sizeof(lane_span)));
    ring_file_close(&gatherer.file);
    map_release(&gatherer.seen);
}

bool rings_are_empty(const rings *rings)
{
    return !rings->is_traced || lseek(rings->descriptor, 0, SEEK_END) <= 0;
}

void rings_release(rings *rings)
{
    if (rings->is_traced)
        close(rings->descriptor);
    free(rings->spans.items);
}
