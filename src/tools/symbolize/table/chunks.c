#include "tools/symbolize/table/chunks.h"

#include "base/leb128.h"

enum {
    MOST_STEPS = 64,
    /* For a node, or for the rest of a step. */
    MOST_BYTES = 8 * LEB128_MAX_BYTES
};

/* So that the distance between two steps leaves a bit for a flag. */
static const uint64_t widest_chunk = (uint64_t)1 << 62;

/* chunks_add has made the room. */
static inline void put(chunk_writer *writer, uint64_t number)
{
    writer->bytes.count += uleb_write(writer->bytes.items + writer->bytes.count, number);
}

static void put_location(chunk_writer *writer, stored_location location)
{
    bool is_rare = location.file != SAME_AS_FUNCTION || location.discriminator;
    put(writer, zigzag_encode((int32_t)location.line));
    put(writer, (uint64_t)location.column << 1 | is_rare);
    if (is_rare) {
        put(writer, location.file);
        put(writer, location.discriminator);
    }
}

static void put_node(chunk_writer *writer, uint64_t step, const stored_node *node)
{
    start_kind start = !node->has_start_address      ? START_NONE
                       : node->start_address == step ? START_AT_STEP
                                                     : START_STATED;
    put(writer, (uint64_t)node->function << START_BITS | start);
    if (start == START_STATED)
        put(writer, zigzag_encode((int64_t)(step - node->start_address)));
    if (node->parent) {
        put_location(writer, node->call);
        return;
    }
    put(writer, node->directory);
    put(writer, node->symbol);
    put(writer, zigzag_encode((int64_t)(step - node->symbol_address)));
}

/* The nodes after `known` are new, and are a chain that ends with the innermost one. */
static void put_nodes(chunk_writer *writer, uint64_t step, size_t known, uint32_t innermost)
{
    const tree_node *nodes = writer->nodes.items;
    size_t added = writer->nodes.count - 1 - known;
    uint32_t base = added ? nodes[known + 1].stored.parent : innermost;
    put(writer, (known - base) << ADDED_BITS | (added < MANY_ADDED ? added : MANY_ADDED));
    if (added >= MANY_ADDED)
        put(writer, added - MANY_ADDED);
    for (size_t node = known + 1; node < writer->nodes.count; node++)
        put_node(writer, step, &nodes[node].stored);
}

/* How a string is stated where it is often the function's `own`. */
static uint32_t refer(chunk_writer *writer, const char *string, const char *own)
{
    return string == own || (string && own && !strcmp(string, own))
               ? SAME_AS_FUNCTION
               : table_file_string(writer->file, string) + 1;
}

static stored_location location_of(chunk_writer *writer, const detailed_frame *frame)
{
    const jitlamp_source_frame *source = &frame->source;
    return (stored_location){refer(writer, source->file, frame->start_file),
                             source->line - frame->start_line, source->column,
                             source->discriminator};
}

/* Finds the node of a frame, or adds it. */
static uint32_t node_of(chunk_writer *writer, const detailed_frame *frame, uint32_t parent)
{
    stored_node wanted = {.parent = parent,
                          .function = table_file_function(writer->file, frame),
                          .has_start_address = frame->has_start_address,
                          .start_address = frame->start_address};
    if (parent) {
        wanted.call = location_of(writer, frame - 1);
    } else {
        wanted.directory = table_file_string(writer->file, frame->unit_directory);
        wanted.symbol = refer(writer, frame->symbol_name, frame->source.function);
        wanted.symbol_address = frame->symbol_address;
    }
    tree_node *nodes = writer->nodes.items;
    for (uint32_t child = nodes[parent].last_child; child; child = nodes[child].sibling)
        if (!memcmp(&nodes[child].stored, &wanted, sizeof wanted))
            return child;
    nodes[writer->nodes.count] = (tree_node){wanted, 0, nodes[parent].last_child};
    return nodes[parent].last_child = (uint32_t)writer->nodes.count++;
}

/* These two compare strings by address, since a difference costs only a little time. */
static bool is_same_function(const detailed_frame *one, const detailed_frame *other)
{
    return one->source.function == other->source.function && one->short_name == other->short_name &&
           one->start_file == other->start_file && one->start_line == other->start_line &&
           one->has_start_address == other->has_start_address &&
           one->start_address == other->start_address &&
           one->unit_directory == other->unit_directory && one->symbol_name == other->symbol_name &&
           one->symbol_address == other->symbol_address;
}

static bool is_same_location(const jitlamp_source_frame *one, const jitlamp_source_frame *other)
{
    return one->line == other->line && one->column == other->column && one->file == other->file &&
           one->discriminator == other->discriminator;
}

static uint32_t innermost_node(const chunk_writer *writer)
{
    return writer->open.count ? writer->open.items[writer->open.count - 1].node : 0;
}

/* Makes `frames` the open ones. False if they were so already. */
static bool open_frames(chunk_writer *writer, const frames *frames)
{
    open_frame *open = writer->open.items;
    size_t kept = 0, most = frames->count < writer->open.count ? frames->count : writer->open.count;
    bool is_same = true;
    for (; is_same && kept < most && is_same_function(&open[kept].frame, &frames->items[kept]);
         kept++) {
        is_same = is_same_location(&open[kept].frame.source, &frames->items[kept].source);
        if (!is_same)
            open[kept].frame.source = frames->items[kept].source;
    }
    is_same = is_same && kept == frames->count && kept == writer->open.count;
    for (size_t at = kept; at < frames->count; at++) {
        open[at].frame = frames->items[at];
        open[at].node = node_of(writer, &frames->items[at], at ? open[at - 1].node : 0);
    }
    writer->open.count = frames->count;
    return !is_same;
}

static void begin_chunk(chunk_writer *writer, uint64_t start)
{
    writer->pending.items[writer->pending.count++] =
        (pending_chunk){start, start, writer->bytes.count};
    writer->nodes.items[0] = (tree_node){0};
    writer->nodes.count = 1;
    writer->open.count = writer->step_count = 0;
    writer->last_step = start;
}

static bool goes_on(const chunk_writer *writer, uint64_t start)
{
    if (!writer->pending.count)
        return false;
    const pending_chunk *last = &writer->pending.items[writer->pending.count - 1];
    return last->end == start && start - last->start < widest_chunk &&
           writer->step_count < MOST_STEPS;
}

void chunks_add(chunk_writer *writer, uint64_t start, uint64_t end, const frames *frames)
{
    size_t room = frames->count + 1;
    if (!table_file_allocated(writer->file, VECTOR_RESERVE(&writer->pending, 1) &&
                                                VECTOR_RESERVE(&writer->nodes, room) &&
                                                VECTOR_RESERVE(&writer->open, room) &&
                                                VECTOR_RESERVE(&writer->bytes, room * MOST_BYTES)))
        return;
    if (!goes_on(writer, start))
        begin_chunk(writer, start);
    writer->pending.items[writer->pending.count - 1].end = end;
    size_t known = writer->nodes.count - 1;
    uint32_t before = innermost_node(writer);
    if (!open_frames(writer, frames))
        return;
    uint32_t innermost = innermost_node(writer);
    put(writer, (start - writer->last_step) << 1 | (innermost != before));
    if (innermost != before)
        put_nodes(writer, start, known, innermost);
    if (innermost)
        put_location(writer, location_of(writer, &frames->items[frames->count - 1]));
    writer->last_step = start;
    writer->step_count++;
}

void chunks_commit(chunk_writer *writer, chunk_origin origin)
{
    for (size_t at = 0; at < writer->pending.count; at++) {
        const pending_chunk *chunk = &writer->pending.items[at];
        size_t end = at + 1 < writer->pending.count ? chunk[1].first_byte : writer->bytes.count;
        table_file_add_chunk(writer->file, chunk->start, chunk->end - chunk->start, origin,
                             writer->bytes.items + chunk->first_byte, end - chunk->first_byte);
    }
    writer->pending.count = writer->bytes.count = 0;
    table_file_forget_strings(writer->file);
}

void chunks_release(chunk_writer *writer)
{
    free(writer->pending.items);
    free(writer->bytes.items);
    free(writer->nodes.items);
    free(writer->open.items);
}
