#include "runtime/trace/file.h"

#include "format/trace_line.h"
#include "runtime/trace/clock.h"
#include "runtime/trace/slot.h"

#include <sys/mman.h>
#include <unistd.h>

bool file_expand_path(char path[STORE_PATH_BYTES], const path_pattern *pattern, uint64_t number)
{
    trace_line line = {path, path + STORE_PATH_BYTES - 1};
    for (const char *at = pattern->text; *at; at++) {
        bool is_escape = at[0] == '%' && (at[1] == 'p' || at[1] == '%');
        if (is_escape && *++at == 'p')
            line_number(&line, tracer.process_id, 0, 0);
        else
            line_bytes(&line, at, 1);
    }
    if (number) {
        line_string(&line, ".");
        line_number(&line, number, 0, 0);
    }
    *line.at = 0;
    return line.at < line.end;
}

trace_writer file_writer(bool appends)
{
    return (trace_writer){tracer.process, tracer.process_id, tracer.options.stream_files, appends};
}

trace_header file_new_header(trace_block_kind kind)
{
    return (trace_header){.magic = TRACE_MAGIC,
                          .version = TRACE_VERSION,
                          .kind = (uint16_t)kind,
                          .process = tracer.process,
                          .epoch_ticks = trace_epoch.ticks,
                          .epoch_time = trace_epoch.real,
                          .process_id = tracer.process_id};
}

/* A copy that was made before the file was emptied will for ever call this process unfinished. */
static void carry_over(const trace_file *file)
{
    trace_preamble *preamble = &file->store->preamble;
    preamble->carried_over = preamble->earlier_id == file->id ? preamble->carried_over + 1 : 1;
    preamble->earlier_id = file->id;
}

int file_lock(trace_file *file)
{
    trace_writer writer = file_writer(true);
    int failure = store_lock(file->store, &writer);
    if (failure || file->id == file->store->preamble.id)
        return failure;
    if (file->is_unfinished)
        carry_over(file);
    *file = (trace_file){
        .store = file->store, .is_companion = file->is_companion, .id = file->store->preamble.id};
    return 0;
}

/* It is saved at once, since it has to outlive a kill in the next write. */
void file_set_unfinished(trace_file *file, bool is_unfinished)
{
    int change = is_unfinished - file->is_unfinished;
    file->store->preamble.header.unfinished += change;
    if (store_save(file->store))
        file->store->preamble.header.unfinished -= change;
    else
        file->is_unfinished = is_unfinished;
}

/* The old header goes on describing the old records until the new ones are there. */
static int extend_block(const trace_store *store, const trace_block *block, uint64_t at)
{
    int failure = store_write(store, block->words, sizeof block->words, at + sizeof block->header);
    return failure ? failure : store_write(store, block, sizeof block->header, at);
}

/* It is marked as empty until it is whole, since a kill can cut a write short. */
static int add_to_slot(trace_file *file, const trace_block *block, uint64_t *at)
{
    static const uint64_t empty = TRACE_MAGIC_IN_REUSE;
    int failure = slot_offer_blocks(file->store, &file->slot, &(size_t){1}, at);
    failure = failure ? failure : slot_take_blocks(file->store, file->slot, 1);
    failure = failure ? failure : store_write(file->store, &empty, sizeof empty, *at);
    return failure ? failure : extend_block(file->store, block, *at);
}

int file_write_block(trace_file *file, const trace_block *block, uint64_t *offset)
{
    if (*offset)
        return extend_block(file->store, block, *offset);
    uint64_t at = file->store->preamble.header.written;
    int failure =
        file->is_companion ? add_to_slot(file, block, &at) : store_append(file->store, block);
    *offset = failure ? 0 : at;
    return failure;
}

trace_block *file_map_blocks(trace_file *file, size_t *count)
{
    uint64_t offset = 0;
    if (file && slot_offer_blocks(file->store, &file->slot, count, &offset))
        return NULL;
    size_t slack = offset % (size_t)getpagesize();
    char *start = mmap(NULL, slack + *count * sizeof(trace_block), PROT_READ | PROT_WRITE,
                       file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS,
                       file ? file->store->descriptor : -1, (off_t)(offset - slack));
    if (start == MAP_FAILED)
        return NULL;
    trace_block *blocks = (trace_block *)(start + slack);
    if (!file || !slot_take_blocks(file->store, file->slot, *count))
        return blocks;
    file_unmap_blocks(blocks, *count);
    return NULL;
}

void file_unmap_blocks(trace_block *blocks, size_t count)
{
    size_t slack = (uintptr_t)blocks % (size_t)getpagesize();
    munmap((char *)blocks - slack, slack + count * sizeof *blocks);
}
