#include "tools/symbolize/table/table.h"

#include "containers/keyed.h"
#include "containers/prefetch.h"

static const void *directory_of(const address_table *table, record_kind kind)
{
    return table->input.data + table->header.directories[kind].offset;
}

/* The contents of a record. The cursor has a fault if it is damaged. */
static inline cursor record_at(const address_table *table, record_kind kind, uint64_t key,
                               uint64_t offset, bool is_checked)
{
    cursor rest = input_cursor(&table->input);
    cursor_skip(&rest, offset);
    uint64_t checksum = cursor_number(&rest, sizeof(uint32_t));
    cursor record = cursor_take(&rest, cursor_uleb(&rest));
    if (!is_checked &&
        checksum != record_checksum(&table->header, kind, key, record.at, cursor_left(&record)))
        cursor_fail(&record);
    return record;
}

static bool is_unchanged(cursor sources)
{
    while (cursor_left(&sources)) {
        const uint8_t *then = cursor_take(&sources, sizeof(file_stamp)).at;
        file_stamp now = file_stamp_of(cursor_string(&sources));
        if (sources.fault || memcmp(then, &now, sizeof now) != 0)
            return false;
    }
    return true;
}

/* Every numbered record ends with a zero byte. False if it is damaged, or lists a changed file. */
static inline bool read_numbered(const address_table *table, record_kind kind, uint64_t number,
                                 cursor *record)
{
    if (number - 1 >= table->header.directories[kind].count)
        return false;
    atomic_bool *mark = &table->is_checked[kind][number - 1];
    bool is_checked = atomic_load_explicit(mark, memory_order_relaxed);
    const uint32_t *offsets = directory_of(table, kind);
    *record = record_at(table, kind, number, offsets[number - 1], is_checked);
    if (is_checked)
        return true;
    if (!cursor_left(record) || record->end[-1] ||
        (kind == RECORD_SOURCES && !is_unchanged(*record)))
        return false;
    atomic_store_explicit(mark, true, memory_order_relaxed);
    return true;
}

static bool has_same_sources(const address_table *table, uint64_t number)
{
    cursor record;
    return !number || read_numbered(table, RECORD_SOURCES, number, &record);
}

table_result table_open(address_table *table, input input)
{
    *table = (address_table){.input = input};
    table_header *header = &table->header;
    if (input.size < sizeof *header)
        return TABLE_BAD;
    memcpy(header, input.data, sizeof *header);
    if (memcmp(header->magic, TABLE_MAGIC, sizeof TABLE_MAGIC) != 0 ||
        header->checksum != header_checksum(header) || header->size != input.size)
        return TABLE_BAD;
    for (record_kind kind = 0; kind < RECORD_KINDS; kind++) {
        uint64_t offset = header->directories[kind].offset, count = header->directories[kind].count;
        if (offset % sizeof(uint64_t) || offset + count * directory_entry_size(kind) > input.size)
            return TABLE_BAD;
        if (kind != RECORD_CHUNK && !(table->is_checked[kind] = calloc(count + 1, 1)))
            return TABLE_NO_MEMORY;
    }
    return has_same_sources(table, header->sources) ? TABLE_OK : TABLE_BAD;
}

void table_close(address_table *table)
{
    input_close(&table->input);
    for (record_kind kind = 0; kind < RECORD_KINDS; kind++)
        free((void *)table->is_checked[kind]);
    *table = (address_table){0};
}

bool table_is_whole(const address_table *table)
{
    const chunk_entry *chunks = directory_of(table, RECORD_CHUNK);
    for (size_t at = 0; at < table->header.directories[RECORD_CHUNK].count; at++)
        if (record_at(table, RECORD_CHUNK, chunks[at].start, chunks[at].offset, false).fault)
            return false;
    cursor record;
    for (record_kind kind = RECORD_CHUNK + 1; kind < RECORD_KINDS; kind++)
        for (size_t number = table->header.directories[kind].count; number; number--)
            if (!read_numbered(table, kind, number, &record))
                return false;
    return true;
}

static inline uint64_t read_signed(cursor *chunk)
{
    return zigzag_decode(cursor_uleb(chunk));
}

static inline stored_location read_location(cursor *chunk)
{
    stored_location location = {.file = SAME_AS_FUNCTION, .line = (uint32_t)read_signed(chunk)};
    uint64_t column = cursor_uleb(chunk);
    location.column = (uint32_t)(column >> 1);
    if (column & 1) {
        location.file = (uint32_t)cursor_uleb(chunk);
        location.discriminator = (uint32_t)cursor_uleb(chunk);
    }
    return location;
}

static inline void read_node(cursor *chunk, uint64_t step, uint32_t parent, stored_node *node)
{
    uint64_t function = cursor_uleb(chunk), start = function & ((1 << START_BITS) - 1);
    *node = (stored_node){.parent = parent, .function = (uint32_t)(function >> START_BITS)};
    if (start != START_NONE) {
        node->has_start_address = true;
        node->start_address = step - (start == START_AT_STEP ? 0 : read_signed(chunk));
    }
    if (parent) {
        node->call = read_location(chunk);
        return;
    }
    node->directory = (uint32_t)cursor_uleb(chunk);
    node->symbol = cursor_uleb(chunk);
    node->symbol_address = step - read_signed(chunk);
}

/* Returns the step's innermost node. Each node takes a byte or more, so `nodes` has the room. */
static inline uint32_t read_nodes(cursor *chunk, uint64_t step, stored_nodes *nodes)
{
    uint64_t word = cursor_uleb(chunk), back = word >> ADDED_BITS, added = word & MANY_ADDED;
    if (added == MANY_ADDED)
        added += cursor_uleb(chunk);
    if (back > nodes->count)
        return (uint32_t)cursor_fail(chunk);
    uint32_t node = (uint32_t)(nodes->count - back);
    for (; added && !chunk->fault; added--) {
        read_node(chunk, step, node, &nodes->items[nodes->count++]);
        node = (uint32_t)nodes->count;
    }
    return node;
}

/* Runs through a chunk's steps to the last that begins at the address or before it. */
static bool find_step(cursor chunk, uint64_t step, uint64_t address, stored_nodes *nodes,
                      uint32_t *innermost, stored_location *location)
{
    uint32_t node = 0;
    stored_location last = {0};
    while (cursor_left(&chunk)) {
        uint64_t word = cursor_uleb(&chunk);
        step += word >> 1;
        if (step > address)
            break;
        if (word & 1)
            node = read_nodes(&chunk, step, nodes);
        if (node)
            last = read_location(&chunk);
    }
    *innermost = node;
    *location = last;
    return !chunk.fault;
}

static inline bool read_string(const address_table *table, uint64_t number, const char **string)
{
    cursor record = {0};
    bool is_whole = !number || read_numbered(table, RECORD_STRING, number, &record);
    *string = (const char *)record.at;
    return is_whole;
}

static bool read_function(const address_table *table, uint32_t number, detailed_frame *frame)
{
    cursor record;
    if (!read_numbered(table, RECORD_FUNCTION, number, &record))
        return false;
    frame->start_line = (uint32_t)cursor_uleb(&record);
    uint64_t file = cursor_uleb(&record), short_name = cursor_uleb(&record);
    if (cursor_left(&record)) {
        if (short_name >= cursor_left(&record))
            return false;
        frame->source.function = (const char *)record.at;
        frame->short_name = (const char *)record.at + short_name;
    }
    return read_string(table, file, &frame->start_file);
}

static bool read_frame(const address_table *table, const stored_node *node,
                       stored_location location, detailed_frame *frame)
{
    *frame = (detailed_frame){.source = {.column = location.column,
                                         .discriminator = location.discriminator,
                                         .is_inlined = node->parent != 0},
                              .has_start_address = node->has_start_address,
                              .start_address = node->start_address};
    if (!read_function(table, node->function, frame))
        return false;
    frame->source.line = frame->start_line + location.line;
    frame->source.file = frame->start_file;
    return location.file == SAME_AS_FUNCTION ||
           read_string(table, location.file - 1, &frame->source.file);
}

static bool read_outermost(const address_table *table, const stored_node *node, frames *frames)
{
    detailed_frame *outermost = frames->items;
    outermost->symbol_name = outermost->source.function;
    outermost->symbol_address = node->symbol_address;
    if (!read_string(table, node->directory, &outermost->unit_directory))
        return false;
    for (size_t at = 1; at < frames->count; at++)
        frames->items[at].unit_directory = outermost->unit_directory;
    return node->symbol == SAME_AS_FUNCTION ||
           read_string(table, node->symbol - 1, &outermost->symbol_name);
}

/* Each frame's function lies elsewhere in a large file, so they are all fetched at once. */
static void prefetch_function(const address_table *table, uint32_t number)
{
    const uint32_t *offsets = directory_of(table, RECORD_FUNCTION);
    if (number - 1 < table->header.directories[RECORD_FUNCTION].count)
        prefetch(table->input.data, offsets[number - 1]);
}

static table_result read_frames(const address_table *table, const stored_node *nodes,
                                uint32_t innermost, stored_location location, frames *frames)
{
    size_t count = 0;
    for (uint32_t node = innermost; node; node = nodes[node - 1].parent, count++)
        prefetch_function(table, nodes[node - 1].function);
    if (!VECTOR_RESERVE(frames, count))
        return TABLE_NO_MEMORY;
    frames->count = count;
    const stored_node *node = NULL;
    for (uint32_t number = innermost; number; number = node->parent) {
        node = &nodes[number - 1];
        if (!read_frame(table, node, location, &frames->items[--count]))
            return TABLE_BAD;
        location = node->call;
    }
    return !node || read_outermost(table, node, frames) ? TABLE_OK : TABLE_BAD;
}

table_result table_find(const address_table *table, uint64_t address, stored_nodes *scratch,
                        frames *frames)
{
    frames->count = scratch->count = 0;
    if (address == UINT64_MAX) /* No range holds it, since a range leaves out its end. */
        return TABLE_OK;
    const chunk_entry *chunks = directory_of(table, RECORD_CHUNK);
    size_t rank =
        keyed_rank(chunks, table->header.directories[RECORD_CHUNK].count, sizeof *chunks, address);
    if (!rank)
        return TABLE_BAD;
    uint64_t start = chunks[rank - 1].start;
    cursor chunk = record_at(table, RECORD_CHUNK, start, chunks[rank - 1].offset, false);
    uint64_t size = cursor_uleb(&chunk), sources = cursor_uleb(&chunk);
    if (address - start >= size || !has_same_sources(table, sources >> 1))
        return TABLE_BAD;
    if (sources & 1)
        return TABLE_LEFT_TO_DWARF;
    if (!VECTOR_RESERVE(scratch, cursor_left(&chunk) + 1))
        return TABLE_NO_MEMORY;
    uint32_t innermost;
    stored_location location;
    return find_step(chunk, start, address, scratch, &innermost, &location)
               ? read_frames(table, scratch->items, innermost, location, frames)
               : TABLE_BAD;
}
