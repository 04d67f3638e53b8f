#include "tools/languages/v8/scripts.h"

#include "containers/keyed.h"
#include "containers/map.h"
#include "tools/languages/v8/strings.h"

enum {
    LINE_OFFSET_FIELD = 24,
    COLUMN_OFFSET_FIELD = 32,
    ID_FIELD = 64,
    IS_EVAL = 1,
    LARGEST_MOVING_OBJECT = 128 * 1024,
    CHUNK_BYTES = 16 * 1024
};

typedef struct line_scan {
    VECTOR(uint64_t) starts;
    uint64_t position;
    bool follows_return;
} line_scan;

uint64_t v8_script_key(const v8_heap *heap, uint64_t script)
{
    const thread *thread = heap->process->point_of_view;
    uint32_t length = v8_string_length(heap, v8_field(heap, script, V8_SCRIPT_SOURCE));
    return hash_mix(hash_mix(thread ? thread->id : 0, v8_word(heap, script, ID_FIELD)), length);
}

/* What a comment `//# sourceURL=` names, which follows the flags. */
static uint64_t source_url_of(const v8_heap *heap, uint64_t script)
{
    uint64_t url = v8_word(heap, script, v8_value(heap, V8_SCRIPT_FLAGS) + V8_WORD);
    return v8_string_length(heap, url) ? url : 0;
}

static uint64_t name_of(const v8_heap *heap, uint64_t script)
{
    uint64_t url = source_url_of(heap, script);
    return url ? url : v8_field(heap, script, V8_SCRIPT_NAME);
}

void v8_script_touch(const v8_heap *heap, uint64_t script)
{
    v8_pieces source;
    v8_string_hash(heap, name_of(heap, script));
    if (!v8_string_pieces(heap, v8_field(heap, script, V8_SCRIPT_SOURCE), &source))
        return;
    for (const v8_piece *piece = source.items; piece < source.items + source.count; piece++) {
        uint64_t size = (uint64_t)piece->length * piece->unit_bytes;
        if (size <= LARGEST_MOVING_OBJECT && !piece->is_external)
            touch_memory(heap->process, piece->address, size);
    }
}

/* Nearly every source has one byte for each character, and one kind of line end. */
static size_t find_line_feed(const uint8_t *bytes, size_t at, size_t count)
{
    const uint8_t *found = memchr(bytes + at, '\n', count - at);
    return found ? (size_t)(found - bytes) : count - 1;
}

/* A line ends with any of four characters, or with a carriage return and then a line feed. */
static bool scan_units(line_scan *scan, const uint8_t *bytes, size_t count, unsigned unit_bytes)
{
    bool is_plain = unit_bytes == 1 && !memchr(bytes, '\r', count);
    for (size_t at = 0; at < count; at++) {
        if (is_plain)
            at = find_line_feed(bytes, at, count);
        unsigned unit = unit_bytes == 1 ? bytes[at] : bytes[2 * at] | bytes[2 * at + 1] << 8U;
        if (unit != '\n' && unit != '\r' && unit != 0x2028 && unit != 0x2029)
            continue;
        uint64_t next = scan->position + at + 1;
        uint64_t *last = &scan->starts.items[scan->starts.count - 1];
        if (unit == '\n' && scan->follows_return && *last == next - 1)
            *last = next;
        else if (!VECTOR_PUSH(&scan->starts, next))
            return false;
        scan->follows_return = unit == '\r';
    }
    scan->position += count;
    return true;
}

/* The source of node's own modules is among its constants, which a core leaves out. Of writable
 * memory, the file has only the first value. */
static bool read_source(const v8_heap *heap, uint64_t address, void *bytes, size_t count)
{
    const region *region = process_region_at(heap->process, address);
    return region && !(region->flags & PF_W)
               ? modules_read_code(heap->modules, address, bytes, count)
               : process_read(heap->process, address, bytes, count);
}

static bool scan_piece(const v8_heap *heap, line_scan *scan, v8_piece piece)
{
    uint8_t bytes[CHUNK_BYTES];
    for (uint64_t done = 0, count; done < piece.length; done += count) {
        count = sizeof bytes / piece.unit_bytes;
        count = count < piece.length - done ? count : piece.length - done;
        if (!read_source(heap, piece.address + done * piece.unit_bytes, bytes,
                         count * piece.unit_bytes) ||
            !process_allocated(heap->process, scan_units(scan, bytes, count, piece.unit_bytes)))
            return false;
    }
    return true;
}

static void find_lines(const v8_heap *heap, uint64_t source, v8_script *script)
{
    v8_pieces pieces;
    line_scan scan = {0};
    bool is_whole = v8_string_pieces(heap, source, &pieces) &&
                    process_allocated(heap->process, VECTOR_PUSH(&scan.starts, 0));
    for (size_t at = 0; is_whole && at < pieces.count; at++)
        is_whole = scan_piece(heap, &scan, pieces.items[at]);
    if (!is_whole) {
        free(scan.starts.items);
        return;
    }
    script->line_starts = scan.starts.items;
    script->line_count = scan.starts.count;
    script->length = scan.position;
}

v8_script v8_script_read(const v8_heap *heap, uint64_t script, bool with_lines)
{
    v8_script found = {v8_string_text(heap, name_of(heap, script)),
                       .is_eval = v8_smi(v8_field(heap, script, V8_SCRIPT_FLAGS)) & IS_EVAL};
    if (!source_url_of(heap, script)) {
        found.line_offset = v8_smi(v8_word(heap, script, LINE_OFFSET_FIELD));
        found.column_offset = v8_smi(v8_word(heap, script, COLUMN_OFFSET_FIELD));
    }
    if (with_lines)
        find_lines(heap, v8_field(heap, script, V8_SCRIPT_SOURCE), &found);
    return found;
}

void v8_script_locate(const v8_script *script, int32_t position, jitlamp_source_frame *frame)
{
    if (!script->line_starts || position < 0 || (uint64_t)position > script->length)
        return;
    size_t rank =
        keyed_rank(script->line_starts, script->line_count, sizeof(uint64_t), (uint64_t)position);
    int64_t line = (int64_t)rank + script->line_offset;
    int64_t column = position - (int64_t)script->line_starts[rank - 1] + 1 +
                     (rank == 1 ? script->column_offset : 0);
    frame->line = line > 0 ? (uint32_t)line : 0;
    frame->column = line > 0 && column > 0 ? (uint32_t)column : 0;
}
