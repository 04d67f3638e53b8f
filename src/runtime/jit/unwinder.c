/* Each range has an .eh_frame of its own, which never moves: libgcc reads it with no lock held.
 * From version 13 on, libgcc finds a registration in a tree, so each range gets one. Before that it
 * walks a list, and ranges are merged into runs. */
#include "runtime/jit/unwinder.h"

#include "base/memory.h"
#include "base/status.h"
#include "runtime/code/map.h"
#include "runtime/emit/frames.h"
#include "runtime/jit/runs.h"

/* One block holds this, its node's links, and then the .eh_frame. */
typedef struct frame_table {
    union {
        libgcc_object object;
        run_member member;
    };
    const libgcc_calls *calls; /* each copy of libgcc has tables of its own */
    struct frame_table *next_prepared;
} frame_table;

static range_map tables[LIBGCC_MOST_COPIES];
static frame_table *prepared;

static range_node *node_of(frame_table *table)
{
    return (range_node *)(table + 1);
}

static frame_table *table_of(range_node *node)
{
    return (frame_table *)node - 1;
}

static uint8_t *frames_of(frame_table *table)
{
    return (uint8_t *)range_after(node_of(table));
}

static bool prepare_range(const libgcc_calls *calls, const range_node *range, const buffer *records)
{
    unsigned height = range_map_draw_height(&tables[calls->number]);
    size_t head = sizeof(frame_table) + range_node_size(height);
    frame_table *table = records->failed ? NULL : memory_allocate(head + records->size + 4);
    if (!table)
        return false;
    memset(table, 0, head + records->size + 4); /* four zeros end an .eh_frame */
    *node_of(table) =
        (range_node){.start = range->start, .length = range->length, .height = height};
    uint8_t *frames = memcpy(frames_of(table), records->data, records->size);
    table->calls = calls;
    if (calls->has_list) {
        table->member = (run_member){.start = range->start,
                                     .end = range_end(range),
                                     .frames = frames,
                                     .record = frames + frames_common_size(frames)};
        if (!runs_add(calls, &table->member)) {
            memory_release(table);
            return false;
        }
    }
    table->next_prepared = prepared;
    prepared = table;
    return true;
}

static void abandon(void)
{
    for (frame_table *table; (table = prepared); memory_release(table)) {
        prepared = table->next_prepared;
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

static void remove_table(range_node *node)
{
    frame_table *table = table_of(node);
    range_map_remove(&tables[table->calls->number], node);
    if (table->calls->has_list)
        runs_remove(&table->member);
    else
        table->calls->remove(frames_of(table));
    memory_release(table);
}

static void commit_frames(__attribute__((unused)) const code_function *added,
                          const code_function *removed)
{
    if (removed)
        FOR_EACH_RANGE (range, removed)
            FOR_EACH_LIBGCC (calls) {
                range_node *node =
                    range_map_overlap(&tables[calls->number], range->start, range_end(range));
                if (node)
                    remove_table(node);
            }
    for (frame_table *table; (table = prepared); prepared = table->next_prepared) {
        range_map_insert(&tables[table->calls->number], node_of(table));
        if (table->calls->has_list)
            continue;
        void *bases[3];
        table->calls->add(frames_of(table), &table->object);
        /* The first search allocates, so it is not left to a signal handler. */
        table->calls->find(node_of(table)->start, bases);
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
    FOR_EACH_LIBGCC (calls)
        for (range_node *node; (node = range_map_from(&tables[calls->number], 0));)
            remove_table(node);
}
