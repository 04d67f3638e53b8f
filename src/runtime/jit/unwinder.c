/* Each range has an .eh_frame of its own, which never moves: libgcc reads it with no lock held.
 * From version 13 on, libgcc finds a registration in a tree, so each range gets one. Before that it
 * walks a list, and ranges are merged into runs. */
#include "runtime/jit/unwinder.h"

#include "base/memory.h"
#include "base/status.h"
#include "runtime/code/map.h"
#include "runtime/emit/frames.h"
#include "runtime/jit/address_hash.h"
#include "runtime/jit/libgcc_tree.h"
#include "runtime/jit/runs.h"

/* One block holds this, then a run_member or a libgcc_tree_entry, and then the .eh_frame. */
typedef struct frame_table {
    address_node node;         /* chained among the prepared, and then in the hash table */
    const libgcc_calls *calls; /* each copy of libgcc has tables of its own */
} frame_table;

/* Tables are found by a hash of their start, which misses the cache less than an ordered map. */
static address_hash tables;
static address_node *prepared;

static void *registration_of(frame_table *table)
{
    return table + 1;
}

static size_t header_size(const libgcc_calls *calls)
{
    return sizeof(frame_table) + (calls->has_list ? sizeof(run_member) : sizeof(libgcc_tree_entry));
}

static uint8_t *frames_of(frame_table *table)
{
    return (uint8_t *)table + header_size(table->calls);
}

static void release_table(frame_table *table)
{
    memory_release(table);
    address_hash_unreserve(&tables);
}

static bool prepare_range(const libgcc_calls *calls, const range_node *range, const buffer *records)
{
    size_t size = header_size(calls) + records->size + 4; /* four zeros end an .eh_frame */
    frame_table *table = records->failed ? NULL : memory_allocate(size);
    if (!table || !address_hash_reserve(&tables)) {
        memory_release(table);
        return false;
    }
    memset(table, 0, size);
    *table = (frame_table){{range->start, prepared}, calls};
    uint8_t *frames = memory_copy(frames_of(table), records->data, records->size);
    if (calls->has_list) {
        run_member *member = registration_of(table);
        *member = (run_member){.start = range->start,
                               .end = range_end(range),
                               .record = frames + frames_record_size(frames)};
        if (!runs_add(calls, member)) {
            release_table(table);
            return false;
        }
    }
    prepared = &table->node;
    return true;
}

static frame_table *take_prepared(void)
{
    frame_table *table = (frame_table *)prepared;
    if (table)
        prepared = table->node.next;
    return table;
}

static void abandon(void)
{
    for (frame_table *table; (table = take_prepared()); release_table(table))
        if (table->calls->has_list)
            runs_remove(registration_of(table));
}

static bool prepare_frames(const code_function *added)
{
    function_fields fields;
    frame_writer writer;
    function_unpack(added, &fields);
    frames_begin(&writer, registry_scratch(), HOST_CPU, READER_LIBGCC, &fields);
    bool has_memory = true;
    uint32_t offset = 0;
    FOR_EACH_RANGE (range, added) {
        if (has_memory && frames_write_alone(&writer, range, offset))
            FOR_EACH_LIBGCC (calls)
                has_memory = has_memory && prepare_range(calls, range, writer.out);
        offset += range->length;
    }
    buffer_recycle(writer.out);
    if (!has_memory)
        abandon();
    return has_memory;
}

/* A range has one table for each copy of libgcc, or none. */
static void remove_tables(const range_node *range)
{
    for (frame_table *table; (table = (frame_table *)address_hash_take(&tables, range->start));
         release_table(table))
        if (table->calls->has_list)
            runs_remove(registration_of(table));
        else
            libgcc_tree_remove(table->calls, registration_of(table), frames_of(table));
}

static void commit_frames(__attribute__((unused)) const code_function *added,
                          const code_function *removed)
{
    if (removed)
        FOR_EACH_RANGE (range, removed)
            remove_tables(range);
    for (frame_table *table; (table = take_prepared());) {
        address_hash_insert(&tables, &table->node);
        if (!table->calls->has_list)
            libgcc_tree_add(table->calls, registration_of(table), frames_of(table));
    }
}

const listener unwinder_listener = {commit_frames, prepare_frames, abandon, true};

jitlamp_status unwinder_start(__attribute__((unused)) const jitlamp_jit_options *options,
                              jitlamp_error *error)
{
    for (const range_node *range = range_map_from(code_map(), 0); range;
         range = range_next(range)) {
        if (range_is_entry(range) && !prepare_frames(range)) {
            unwinder_stop();
            return FAIL_NO_MEMORY(error);
        }
        commit_frames(NULL, NULL);
    }
    return JITLAMP_OK;
}

void unwinder_stop(void)
{
    for (const range_node *range = range_map_from(code_map(), 0); range; range = range_next(range))
        remove_tables(range);
}
