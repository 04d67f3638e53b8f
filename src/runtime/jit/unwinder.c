/* Each range has an .eh_frame of its own, which never moves: libgcc reads it with no lock held.
 * From version 13 on, libgcc finds a registration in a tree, so each range gets one. Before that it
 * walks a list, and ranges are merged into runs. */
#include "runtime/jit/unwinder.h"

#include "base/memory.h"
#include "base/status.h"
#include "runtime/code/map.h"
#include "runtime/emit/frames.h"
#include "runtime/jit/runs.h"

enum {
    FIRST_TABLE_BUCKETS = 16
};

/* One block holds this and then the .eh_frame. */
typedef struct frame_table {
    union {
        libgcc_object object;
        run_member member;
    };
    const libgcc_calls *calls; /* each copy of libgcc has tables of its own */
    uint64_t start;
    struct frame_table *next; /* among the prepared, and then in its bucket */
} frame_table;

/* Tables are found by a hash of their start, which misses the cache less than an ordered map. */
static frame_table **table_buckets;
static size_t table_bucket_count;
static size_t table_count; /* with the prepared */
static frame_table *prepared;

static frame_table **table_bucket(uint64_t start)
{
    return &table_buckets[start * 0x9e3779b97f4a7c15U >>
                          (64 - __builtin_ctzll(table_bucket_count))];
}

static void push_table(frame_table **chain, frame_table *table)
{
    table->next = *chain;
    *chain = table;
}

static bool grow_buckets(void)
{
    frame_table **old = table_buckets;
    size_t old_count = table_bucket_count;
    size_t count = old_count ? 2 * old_count : FIRST_TABLE_BUCKETS;
    void *grown = memory_allocate(count * sizeof *old);
    if (!grown)
        return false;
    table_buckets = (frame_table **)memset(grown, 0, count * sizeof *old);
    table_bucket_count = count;
    for (size_t index = 0; index < old_count; index++)
        for (frame_table *table; (table = old[index]);
             push_table(table_bucket(table->start), table))
            old[index] = table->next;
    memory_release((void *)old);
    return true;
}

static void release_table(frame_table *table)
{
    memory_release(table);
    if (--table_count)
        return;
    memory_release((void *)table_buckets);
    table_buckets = NULL;
    table_bucket_count = 0;
}

static uint8_t *frames_of(frame_table *table)
{
    return (uint8_t *)(table + 1);
}

static bool prepare_range(const libgcc_calls *calls, const range_node *range, const buffer *records)
{
    size_t size = sizeof(frame_table) + records->size + 4; /* four zeros end an .eh_frame */
    frame_table *table = records->failed ? NULL : memory_allocate(size);
    if (!table)
        return false;
    memset(table, 0, size);
    uint8_t *frames = memory_copy(frames_of(table), records->data, records->size);
    table->calls = calls;
    table->start = range->start;
    if (calls->has_list)
        table->member = (run_member){.start = range->start,
                                     .end = range_end(range),
                                     .frames = frames,
                                     .record = frames + frames_common_size(frames)};
    if ((++table_count > table_bucket_count && !grow_buckets()) ||
        (calls->has_list && !runs_add(calls, &table->member))) {
        release_table(table);
        return false;
    }
    push_table(&prepared, table);
    return true;
}

static void abandon(void)
{
    for (frame_table *table; (table = prepared); release_table(table)) {
        prepared = table->next;
        if (table->calls->has_list)
            runs_remove(&table->member);
    }
}

static bool prepare_frames(const code_function *added)
{
    function_fields fields;
    frame_writer writer;
    function_unpack(added, &fields);
    frames_begin(&writer, registry_scratch(), HOST_CPU, &fields);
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
    frame_table **link = table_count ? table_bucket(range->start) : NULL;
    for (frame_table *table; table_count && (table = *link);) {
        if (table->start != range->start) {
            link = &table->next;
            continue;
        }
        *link = table->next;
        if (table->calls->has_list)
            runs_remove(&table->member);
        else
            table->calls->remove(frames_of(table));
        release_table(table);
    }
}

static void commit_frames(__attribute__((unused)) const code_function *added,
                          const code_function *removed)
{
    if (removed)
        FOR_EACH_RANGE (range, removed)
            remove_tables(range);
    for (frame_table *table; (table = prepared);) {
        prepared = table->next;
        push_table(table_bucket(table->start), table);
        if (table->calls->has_list)
            continue;
        void *bases[3];
        table->calls->add(frames_of(table), &table->object);
        /* The first search allocates, so it is not left to a signal handler. */
        table->calls->find(table->start, bases);
    }
}

const outlet unwinder_outlet = {commit_frames, prepare_frames, abandon, true};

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
