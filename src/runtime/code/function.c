/* The packed fields, in order, with numbers in LEB128 and offsets as differences:
 *
 *     name      length, bytes, a zero byte
 *     source    file pointer, line
 *     frame     row count * 4 + kind, and if there are rows their byte count and the rows
 *     lines     row count, rows
 *
 * A line row is `offset * 4 + flags`, the line's difference, and what the flags announce. Each
 * file pointer in the block counts as one user of that file. */
#include "runtime/code/function.h"

#include "base/memory.h"

enum {
    ROW_HAS_COLUMN = 1,
    ROW_HAS_FILE = 2
};

static source_file *read_file(const uint8_t **in)
{
    source_file *file;
    memcpy((void *)&file, *in, sizeof(source_file *));
    *in += sizeof(source_file *);
    return file;
}

void function_unpack(const code_function *function, function_fields *fields)
{
    const uint8_t *in = (const uint8_t *)function_ranges_end(function);
    fields->name_length = uleb_read(&in);
    fields->name = (const char *)in;
    in += fields->name_length + 1;
    fields->file = read_file(&in);
    fields->line = (uint32_t)uleb_read(&in);
    uint64_t frame = uleb_read(&in);
    fields->frame = (jitlamp_frame)(frame & 3);
    fields->frame_row_count = frame >> 2;
    size_t frame_bytes = fields->frame_row_count ? uleb_read(&in) : 0;
    fields->frame_rows = in;
    in += frame_bytes;
    size_t line_count = uleb_read(&in);
    fields->lines = (line_reader){in, line_count, {.line = fields->line, .file = fields->file}};
}

bool line_reader_next(line_reader *reader)
{
    if (!reader->left)
        return false;
    reader->left--;
    uint64_t head = uleb_read(&reader->next);
    reader->row.offset += (uint32_t)(head >> 2);
    reader->row.line += (uint32_t)sleb_read(&reader->next);
    if (head & ROW_HAS_COLUMN)
        reader->row.column = (uint32_t)uleb_read(&reader->next);
    if (head & ROW_HAS_FILE)
        reader->row.file = read_file(&reader->next);
    return true;
}

void function_next_return(const uint8_t **rows, uint32_t *offset)
{
    *offset += (uint32_t)uleb_read(rows);
}

void function_next_rule(const uint8_t **rows, jitlamp_frame_rule *rule)
{
    uint64_t head = uleb_read(rows);
    rule->offset += (uint32_t)(head >> 3);
    rule->kind = (jitlamp_rule_kind)(head & 7);
    rule->reg = (uint32_t)uleb_read(rows);
    rule->value = (int32_t)sleb_read(rows);
}

/* Calls `visit` for each file pointer in the block, and returns the block's end. */
static const uint8_t *visit_files(const code_function *function, void (*visit)(source_file *))
{
    function_fields fields;
    function_unpack(function, &fields);
    if (fields.file)
        visit(fields.file);
    for (line_reader *lines = &fields.lines; lines->left;) {
        bool has_file = *lines->next & ROW_HAS_FILE;
        line_reader_next(lines);
        if (has_file && lines->row.file)
            visit(lines->row.file);
    }
    return fields.lines.next;
}

typedef struct packer {
    buffer *out;
    buffer files; /* acquired so far, to give back if memory runs out */
} packer;

static void pack_file(packer *packer, const char *path)
{
    source_file *file = path ? source_file_acquire(path) : NULL;
    packer->out->failed |= path && !file;
    buffer_pointer(packer->out, file);
    if (!file)
        return;
    buffer_pointer(&packer->files, file);
    if (packer->files.failed) {
        source_file_release(file);
        packer->out->failed = true;
    }
}

static void pack_frame_rows(buffer *out, const jitlamp_function *description)
{
    uint32_t offset = 0;
    for (size_t index = 0; index < description->return_count; index++) {
        buffer_uleb(out, description->returns[index] - offset);
        offset = description->returns[index];
    }
    for (size_t index = 0; index < description->rule_count; index++) {
        const jitlamp_frame_rule *rule = &description->rules[index];
        buffer_uleb(out, (uint64_t)(rule->offset - offset) << 3 | rule->kind);
        buffer_uleb(out, rule->reg);
        buffer_sleb(out, rule->value);
        offset = rule->offset;
    }
}

static void pack_frame(buffer *out, const jitlamp_function *description)
{
    size_t row_count = description->return_count + description->rule_count;
    buffer_uleb(out, row_count << 2 | description->frame);
    if (!row_count)
        return;
    /* The rows' byte count comes first, so they are packed once to measure them. */
    size_t start = out->size;
    pack_frame_rows(out, description);
    size_t bytes = out->size - start;
    out->size = start;
    buffer_uleb(out, bytes);
    pack_frame_rows(out, description);
}

static bool same_path(const char *left, const char *right)
{
    return left == right || (left && right && !strcmp(left, right));
}

static void pack_line(packer *packer, jitlamp_line *last, jitlamp_line row)
{
    bool has_column = row.column != last->column;
    bool has_file = !same_path(row.file, last->file);
    buffer_uleb(packer->out, (uint64_t)(row.offset - last->offset) << 2 |
                                 (has_column ? ROW_HAS_COLUMN : 0) | (has_file ? ROW_HAS_FILE : 0));
    buffer_sleb(packer->out, (int64_t)row.line - last->line);
    if (has_column)
        buffer_uleb(packer->out, row.column);
    if (has_file)
        pack_file(packer, row.file);
    *last = row;
}

static void pack_lines(packer *packer, const jitlamp_function *description)
{
    jitlamp_line last = {.line = description->line, .file = description->file};
    size_t count = description->line_count;
    /* Debuggers step over a function whose entry point has no line. */
    bool opens_on_declaration = description->line && (!count || description->lines[0].offset);
    buffer_uleb(packer->out, count + opens_on_declaration);
    if (opens_on_declaration)
        pack_line(packer, &last, last);
    for (size_t index = 0; index < count; index++) {
        jitlamp_line row = description->lines[index];
        if (!row.file)
            row.file = description->file;
        pack_line(packer, &last, row);
    }
}

static void pack_ranges(buffer *out, const jitlamp_function *description, range_map *map)
{
    for (size_t index = 0; index < description->range_count; index++) {
        range_node node = {
            .start = description->ranges[index].start,
            .length = (uint32_t)description->ranges[index].length,
            .height = range_map_draw_height(map),
            .tag = index ? out->size : RANGE_TAG_ENTRY | description->range_count,
        };
        range_node_pack(out, &node);
    }
}

code_function *function_create(const jitlamp_function *description, range_map *map, buffer *scratch)
{
    packer packer = {.out = scratch};
    pack_ranges(scratch, description, map);
    buffer_uleb(scratch, description->name_length);
    buffer_append(scratch, description->name, description->name_length);
    buffer_u8(scratch, 0);
    pack_file(&packer, description->file);
    buffer_uleb(scratch, description->line);
    pack_frame(scratch, description);
    pack_lines(&packer, description);

    code_function *function = scratch->failed ? NULL : memory_allocate(scratch->size);
    if (function)
        memcpy(function, scratch->data, scratch->size);
    else
        for (size_t index = 0; index < BUFFER_COUNT(&packer.files, source_file *); index++)
            source_file_release(BUFFER_ITEMS(&packer.files, source_file *)[index]);
    buffer_release(&packer.files);
    buffer_recycle(scratch);
    return function;
}

static void count_user(source_file *file)
{
    file->users++;
}

code_function *function_copy_to(const code_function *function, const jitlamp_range *ranges)
{
    size_t bytes = (size_t)(visit_files(function, count_user) - (const uint8_t *)function);
    code_function *copy = memory_allocate(bytes);
    if (!copy) {
        visit_files(function, source_file_release);
        return NULL;
    }
    memcpy(copy, function, bytes);
    FOR_EACH_RANGE (range, copy)
        range->start = ranges++->start;
    return copy;
}

void function_destroy(code_function *function)
{
    visit_files(function, source_file_release);
    memory_release(function);
}
