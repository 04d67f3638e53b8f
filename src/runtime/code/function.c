/* The packed fields, in order, with numbers in LEB128 and offsets as differences:
 *
 *     name      length, bytes, a zero byte
 *     source    file pointer, line
 *     frame     row count * 4 + kind, and if there are rows their byte count and the rows
 *     pending   a pointer, with RANGE_TAG_PENDING
 *     scopes    as in scopes.c, with RANGE_TAG_SCOPES
 *     lines     row count, rows
 *
 * A line row is `offset * 4 + flags`, the line's difference, and what the flags announce. Each
 * pointer to a file or a type table in the block counts as one user of it. */
#include "runtime/code/function.h"

#include "base/memory.h"
#include "runtime/code/packer.h"
#include "runtime/code/scopes.h"

enum {
    MOST_ROW_BYTES = 3 * LEB128_MAX_BYTES
};

void function_unpack(const code_function *function, function_fields *fields)
{
    fields->name = function_name(function, &fields->name_length);
    const uint8_t *in = (const uint8_t *)fields->name + fields->name_length + 1;
    fields->file = read_pointer(&in);
    fields->line = (uint32_t)uleb_read(&in);
    uint64_t frame = uleb_read(&in);
    fields->frame = (jitlamp_frame_kind)(frame & 3);
    fields->frame_row_count = frame >> 2;
    size_t frame_bytes = fields->frame_row_count ? uleb_read(&in) : 0;
    fields->frame_rows = in;
    in += frame_bytes;
    fields->pending = function->tag & RANGE_TAG_PENDING ? read_pointer(&in) : NULL;
    fields->scopes = function->tag & RANGE_TAG_SCOPES ? in : NULL;
    if (fields->scopes)
        in = scopes_unpack(in).end;
    size_t line_count = uleb_read(&in);
    fields->lines = (line_reader){in, line_count, {.line = fields->line, .file = fields->file}};
}

void function_next_return(const uint8_t **rows, uint32_t *offset)
{
    *offset += (uint32_t)uleb_read(rows);
}

void function_next_rule(const uint8_t **rows, jitlamp_frame_rule *rule)
{
    uint64_t head = uleb_read(rows);
    rule->offset += (uint32_t)(head >> 3);
    uint64_t second = uleb_read(rows);
    rule->kind = (jitlamp_rule_kind)((head & 7) | (second & 1) << 3);
    rule->reg = (uint32_t)(second >> 1);
    rule->value = (int32_t)sleb_read(rows);
}

/* Calls `visit` for each shared pointer in the block, and returns the block's end. */
static const uint8_t *visit_shared(const code_function *function, void (*visit)(shared *))
{
    function_fields fields;
    function_unpack(function, &fields);
    if (fields.file)
        visit(fields.file);
    if (fields.scopes)
        scopes_visit_shared(fields.scopes, visit);
    for (line_reader *lines = &fields.lines; lines->left;) {
        bool has_file = *lines->next & ROW_HAS_FILE;
        line_reader_next(lines);
        if (has_file && lines->row.file)
            visit(lines->row.file);
    }
    return fields.lines.next;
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
        uint8_t *next = buffer_room(out, MOST_ROW_BYTES);
        if (!next)
            return;
        /* A kind's fourth bit goes with the register, where it seldom costs a byte. */
        next = put_uleb(next, (uint64_t)(rule->offset - offset) << 3 | (rule->kind & 7));
        next = put_uleb(next, (uint64_t)rule->reg << 1 | rule->kind >> 3);
        buffer_wrote_until(out, put_sleb(next, rule->value));
        offset = rule->offset;
    }
}

static void pack_frame(buffer *out, const jitlamp_function *description)
{
    size_t row_count = description->return_count + description->rule_count;
    buffer_uleb(out, row_count << 2 | description->frame);
    if (!row_count)
        return;
    /* The rows' byte count comes first. If it takes more than one byte, they are packed again. */
    size_t start = out->size;
    buffer_u8(out, 0);
    pack_frame_rows(out, description);
    if (out->failed)
        return;
    size_t bytes = out->size - start - 1;
    out->data[start] = (uint8_t)bytes;
    if (bytes < 0x80)
        return;
    out->size = start;
    buffer_uleb(out, bytes);
    pack_frame_rows(out, description);
}

static bool same_path(const char *left, const char *right)
{
    return left == right || (left && right && !strcmp(left, right));
}

static inline void pack_line(packer *packer, jitlamp_line *last, jitlamp_line row)
{
    bool has_column = row.column != last->column;
    bool has_file = !same_path(row.file, last->file);
    uint8_t *next = buffer_room(packer->out, MOST_ROW_BYTES);
    if (!next)
        return;
    next = put_uleb(next, (uint64_t)(row.offset - last->offset) << 2 |
                              (has_column ? ROW_HAS_COLUMN : 0) | (has_file ? ROW_HAS_FILE : 0));
    next = put_sleb(next, (int64_t)row.line - last->line);
    buffer_wrote_until(packer->out, has_column ? put_uleb(next, row.column) : next);
    if (has_file)
        packer_path(packer, row.file);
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

static void pack_ranges(buffer *out, const jitlamp_function *description, unsigned flags,
                        range_map *map)
{
    for (size_t index = 0; index < description->range_count; index++) {
        range_node node = {
            .start = description->ranges[index].start,
            .length = (uint32_t)description->ranges[index].length,
            .height = range_map_draw_height(map),
            .tag = index ? out->size : RANGE_TAG_ENTRY | flags | description->range_count,
        };
        range_node_pack(out, &node);
    }
}

static bool is_spread(const jitlamp_function *description)
{
    for (size_t index = 0; index < description->scope_count; index++) {
        const jitlamp_scope *scope = &description->scopes[index];
        if (scope->name && scope->stretch_count &&
            scope->stretches[scope->stretch_count - 1].end > description->ranges[0].length)
            return true;
    }
    return false;
}

static code_function *keep_block(const buffer *packed)
{
    code_function *function = packed->failed ? NULL : memory_allocate(packed->size);
    return function ? memory_copy(function, packed->data, packed->size) : NULL;
}

code_function *function_create(const jitlamp_function *description, pending *work, range_map *map,
                               function_store *store)
{
    buffer *out = &store->scratch;
    uintptr_t few[64];
    packer packer = {.out = out, .pool = &store->pool, .acquired = BUFFER_IN(few)};
    bool has_scopes = description->scope_count || description->variable_count;
    pack_ranges(out, description,
                (has_scopes ? RANGE_TAG_SCOPES : 0) | (work ? RANGE_TAG_PENDING : 0) |
                    (is_spread(description) ? RANGE_TAG_SPREAD : 0),
                map);
    buffer_uleb(out, description->name_length);
    buffer_append(out, description->name, description->name_length);
    buffer_u8(out, 0);
    packer_path(&packer, description->file);
    buffer_uleb(out, description->line);
    pack_frame(out, description);
    if (work)
        buffer_pointer(out, work);
    if (has_scopes)
        scopes_pack(&packer, description);
    pack_lines(&packer, description);

    code_function *function = keep_block(out);
    packer_finish(&packer, function != NULL);
    buffer_recycle(out);
    return function;
}

static void count_user(shared *item)
{
    item->users++;
}

static void ignore(shared *item)
{
    (void)item;
}

static void copy_bytes(buffer *out, const void *start, const uint8_t *end)
{
    buffer_append(out, start, (size_t)(end - (const uint8_t *)start));
}

code_function *function_copy_with(const code_function *function, const jitlamp_details *details,
                                  function_store *store)
{
    buffer *out = &store->scratch;
    function_fields fields;
    function_unpack(function, &fields);
    const uint8_t *frame = (const uint8_t *)fields.name + fields.name_length + 1;
    read_pointer(&frame);
    uleb_read(&frame);
    const uint8_t *after_frame = frame;
    if (uleb_read(&after_frame) >> 2) {
        size_t frame_bytes = uleb_read(&after_frame);
        after_frame += frame_bytes;
    }

    copy_bytes(out, function, frame);
    if (fields.frame == JITLAMP_FRAME_UNKNOWN && details->rules)
        pack_frame(out, &(jitlamp_function){.frame = JITLAMP_FRAME_RULES,
                                            .rules = details->rules,
                                            .rule_count = details->rule_count});
    else
        copy_bytes(out, frame, after_frame);
    const uint8_t *rest = after_frame + (fields.pending ? sizeof(pending *) : 0);
    if (fields.scopes && details->locations) {
        scopes_pack_with(out, fields.scopes, details);
        rest = scopes_unpack(fields.scopes).end;
    }
    copy_bytes(out, rest, visit_shared(function, ignore));

    code_function *copy = keep_block(out);
    buffer_recycle(out);
    if (copy) {
        copy->tag &= ~(unsigned)RANGE_TAG_PENDING;
        visit_shared(copy, count_user);
    }
    return copy;
}

code_function *function_copy_to(const code_function *function, const jitlamp_range *ranges)
{
    size_t bytes = (size_t)(visit_shared(function, count_user) - (const uint8_t *)function);
    code_function *copy = memory_allocate(bytes);
    if (!copy) {
        visit_shared(function, shared_release);
        return NULL;
    }
    memcpy(copy, function, bytes);
    FOR_EACH_RANGE (range, copy)
        range->start = ranges++->start;
    return copy;
}

void function_destroy(code_function *function)
{
    visit_shared(function, shared_release);
    memory_release(function);
}
