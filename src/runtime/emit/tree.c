/* Everything of one function is one run of bytes, so that one store erases it. That includes the
 * abstract entry of each function that is inlined into it: gdb finds a name only at the top of a
 * unit. Variables are not shared with those entries, and carry their own names. */
#include "runtime/emit/tree.h"

#include "format/dwarf.h"
#include "runtime/emit/abbrevs.h"
#include "runtime/emit/references.h"

enum {
    REGISTERS_IN_OPCODE = 32
};

typedef struct function_piece {
    uint32_t start; /* offsets in the function */
    uint32_t end;
    uint64_t address;
} function_piece;

/* Walks the parts that a stretch has in the entry's pieces. */
typedef struct cutter {
    const function_piece *next;
    const function_piece *end;
    jitlamp_stretch stretch;
    uint64_t base;  /* the address of the piece that the part is in */
    uint32_t start; /* the part, as distances from there */
    uint32_t stop;
} cutter;

static cutter cut(const tree_writer *tree, jitlamp_stretch stretch)
{
    const buffer *pieces = &tree->writer->scopes[SCOPE_PIECES];
    size_t count = BUFFER_COUNT(pieces, function_piece);
    if (!count)
        return (cutter){0};
    const function_piece *first = BUFFER_ITEMS(pieces, function_piece);
    for (size_t left = count; left > 1; left -= left / 2)
        if (first[left / 2].start <= stretch.start)
            first += left / 2;
    return (cutter){.next = first + (first->end <= stretch.start),
                    .end = BUFFER_ITEMS(pieces, function_piece) + count,
                    .stretch = stretch};
}

static bool next_part(cutter *cutter)
{
    const function_piece *piece = cutter->next;
    jitlamp_stretch stretch = cutter->stretch;
    if (piece == cutter->end || piece->start >= stretch.end)
        return false;
    cutter->next++;
    cutter->base = piece->address;
    cutter->start = stretch.start > piece->start ? stretch.start - piece->start : 0;
    cutter->stop = (stretch.end < piece->end ? stretch.end : piece->end) - piece->start;
    return true;
}

/* Counts up to two, and leaves `first` on the first. */
static unsigned count_parts(const tree_writer *tree, const scope_row *scope, cutter *first)
{
    unsigned count = 0;
    const uint8_t *in = scope->stretches;
    jitlamp_stretch stretch = {0};
    for (size_t left = scope->stretch_count; left; left--) {
        scopes_next_stretch(&in, &stretch);
        for (cutter parts = cut(tree, stretch); next_part(&parts); *first = parts)
            if (++count == 2)
                return count;
    }
    return count;
}

/* Ranges multiply stretches, so a small description can ask for far more than the limit. */
static bool tree_has_room(const object_writer *writer)
{
    return writer->entries.size + writer->sections[SECTION_RANGES].size +
               writer->scopes[SCOPE_LOCATIONS].size <=
           OBJECT_MAX_BYTES;
}

void tree_begin(tree_writer *tree, object_writer *writer, const uint8_t *packed)
{
    *tree = (tree_writer){.writer = writer, .fields = scopes_unpack(packed)};
    writer->scopes[SCOPE_PIECES].size = 0;
    writer->scopes[SCOPE_ORIGINS].size = 0;
    writer->scopes[SCOPE_LISTS].size = 0;
    const uint8_t *in = tree->fields.locations;
    while (in < tree->fields.end && tree_has_room(writer)) {
        buffer_pointer(&writer->scopes[SCOPE_LISTS], in);
        jitlamp_location location = {0};
        for (size_t left = uleb_read(&in); left; left--)
            scopes_next_location(&in, &location);
    }
}

void tree_add_piece(tree_writer *tree, const range_node *range, uint32_t offset)
{
    buffer_append(&tree->writer->scopes[SCOPE_PIECES],
                  &(function_piece){offset, offset + range->length, range->start},
                  sizeof(function_piece));
}

static void write_source(object_writer *writer, source_file *file, uint32_t line)
{
    buffer_uleb(&writer->entries, lines_file_index(&writer->lines, file));
    buffer_uleb(&writer->entries, line);
}

void tree_write_origins(tree_writer *tree)
{
    object_writer *writer = tree->writer;
    buffer *out = &writer->entries;
    for (const uint8_t *in = tree->fields.scopes;
         in < tree->fields.variables && tree_has_room(writer);) {
        scope_row scope = scopes_next_scope(&in);
        cutter first;
        if (!*scope.name || !count_parts(tree, &scope, &first))
            continue;
        bool has_source = scope.file && scope.line;
        buffer_u32(&writer->scopes[SCOPE_ORIGINS], (uint32_t)out->size);
        buffer_u8(out, ABBREV_ORIGIN + (has_source ? ABBREV_WITH_SOURCE : 0));
        buffer_string(out, scope.name);
        if (has_source)
            write_source(writer, scope.file, scope.line);
    }
}

static size_t write_register_operation(uint8_t *out, unsigned short_form, unsigned long_form,
                                       uint32_t reg)
{
    if (reg < REGISTERS_IN_OPCODE) {
        *out = (uint8_t)(short_form + reg);
        return 1;
    }
    *out = (uint8_t)long_form;
    return 1 + uleb_write(out + 1, reg);
}

static void write_expression(buffer *out, const jitlamp_location *location, uint32_t size)
{
    uint8_t bytes[2 + LEB128_MAX_BYTES];
    size_t count;
    if (location->kind == JITLAMP_LOCATION_REGISTER) {
        count = write_register_operation(bytes, DW_OP_reg0, DW_OP_regx, location->reg);
    } else if (location->kind == JITLAMP_LOCATION_MEMORY) {
        count = write_register_operation(bytes, DW_OP_breg0, DW_OP_bregx, location->reg);
        count += sleb_write(bytes + count, location->value);
    } else if (location->kind == JITLAMP_LOCATION_FRAME) {
        bytes[0] = DW_OP_fbreg;
        count = 1 + sleb_write(bytes + 1, location->value);
    } else {
        bytes[0] = DW_OP_implicit_value;
        bytes[1] = (uint8_t)size;
        memcpy(bytes + 2, &location->value, sizeof location->value);
        count = 2 + size;
    }
    buffer_uleb(out, count);
    buffer_append(out, bytes, count);
}

/* Returns false, and writes nothing, if the variable is nowhere in the entry's code. */
static bool write_list(const tree_writer *tree, const variable_row *variable)
{
    object_writer *writer = tree->writer;
    buffer *out = &writer->scopes[SCOPE_LOCATIONS];
    const uint8_t *in =
        BUFFER_ITEMS(&writer->scopes[SCOPE_LISTS], const uint8_t *)[variable->index];
    uint32_t size = types_unpack(tree->fields.types, variable->type).byte_size;
    uint64_t base = 0;
    jitlamp_location location = {0};
    for (size_t left = uleb_read(&in); left; left--) {
        scopes_next_location(&in, &location);
        for (cutter parts = cut(tree, (jitlamp_stretch){location.start, location.end});
             next_part(&parts);) {
            if (parts.base != base) {
                base = parts.base;
                buffer_u8(out, DW_LLE_base_address);
                writer_address(writer, SECTION_LOCATIONS, out, base);
            }
            buffer_u8(out, DW_LLE_offset_pair);
            buffer_uleb(out, parts.start);
            buffer_uleb(out, parts.stop);
            write_expression(out, &location, size);
        }
    }
    if (base)
        buffer_u8(out, DW_LLE_end_of_list);
    return base;
}

static void write_variable(const tree_writer *tree, const variable_row *variable, source_file *file)
{
    object_writer *writer = tree->writer;
    buffer *out = &writer->entries;
    size_t list = writer->scopes[SCOPE_LOCATIONS].size;
    bool has_location = write_list(tree, variable);
    bool has_source = file && variable->line;
    buffer_u8(out, (variable->is_parameter ? ABBREV_PARAMETER : ABBREV_VARIABLE) +
                       (has_source ? ABBREV_WITH_SOURCE : 0) +
                       (has_location ? ABBREV_WITH_LOCATION : 0));
    buffer_string(out, variable->name);
    references_to_type(writer, tree->fields.types, variable->type);
    if (has_source)
        write_source(writer, file, variable->line);
    if (has_location)
        writer_offset(writer, out, SECTION_LOCATIONS, list);
}

static void write_ranges(const tree_writer *tree, const scope_row *scope)
{
    object_writer *writer = tree->writer;
    buffer *out = &writer->sections[SECTION_RANGES];
    writer_offset(writer, &writer->entries, SECTION_RANGES, out->size);
    const uint8_t *in = scope->stretches;
    jitlamp_stretch stretch = {0};
    for (size_t left = scope->stretch_count; left; left--) {
        scopes_next_stretch(&in, &stretch);
        for (cutter parts = cut(tree, stretch); next_part(&parts);) {
            buffer_u8(out, DW_RLE_start_length);
            writer_address(writer, SECTION_RANGES, out, parts.base + parts.start);
            buffer_uleb(out, parts.stop - parts.start);
        }
    }
    buffer_u8(out, DW_RLE_end_of_list);
}

static void open_entry(tree_writer *tree, size_t entry)
{
    buffer *out = &tree->writer->entries;
    if (!out->failed)
        out->data[entry] += ABBREV_WITH_CHILDREN;
    tree->newest_entry = entry;
    tree->newest_end = out->size;
    tree->depth++;
}

/* llvm-dwarfdump warns of an empty list of children, so such an entry gets none. */
static void close_entries(tree_writer *tree, uint32_t depth)
{
    buffer *out = &tree->writer->entries;
    for (; tree->depth > depth; tree->depth--, tree->newest_end = 0)
        if (out->size != tree->newest_end)
            buffer_u8(out, 0);
        else if (!out->failed)
            out->data[tree->newest_entry] -= ABBREV_WITH_CHILDREN;
}

/* Returns false, and writes nothing, if the scope has none of the entry's code. */
static bool write_scope(tree_writer *tree, const scope_row *scope)
{
    object_writer *writer = tree->writer;
    buffer *out = &writer->entries;
    cutter first;
    unsigned parts = count_parts(tree, scope, &first);
    if (!parts)
        return false;
    close_entries(tree, scope->depth);
    size_t entry = out->size;
    buffer_u8(out, (*scope->name ? ABBREV_CALL : ABBREV_BLOCK) +
                       (scope->call_file ? ABBREV_WITH_SOURCE : 0) +
                       (parts > 1 ? ABBREV_WITH_RANGES : 0));
    if (*scope->name)
        references_to_entry(
            writer, BUFFER_ITEMS(&writer->scopes[SCOPE_ORIGINS], uint32_t)[tree->origins_used++]);
    if (scope->call_file) {
        write_source(writer, scope->call_file, scope->call_line);
        buffer_uleb(out, scope->call_column);
    }
    if (parts > 1) {
        write_ranges(tree, scope);
    } else {
        writer_address(writer, SECTION_INFO, out, first.base + first.start);
        buffer_uleb(out, first.stop - first.start);
    }
    open_entry(tree, entry);
    return true;
}

void tree_finish(tree_writer *tree, size_t entry)
{
    static const uint8_t frame_base[] = {1, DW_OP_call_frame_cfa};
    object_writer *writer = tree->writer;
    buffer_append(&writer->entries, frame_base, sizeof frame_base);
    if (writer->scopes[SCOPE_ORIGINS].failed || writer->scopes[SCOPE_LISTS].failed)
        return;
    open_entry(tree, entry);
    const uint8_t *variables = tree->fields.variables;
    for (const uint8_t *in = tree->fields.scopes;
         in < tree->fields.variables && tree_has_room(writer);) {
        scope_row scope = scopes_next_scope(&in);
        bool is_written = !scope.depth || write_scope(tree, &scope);
        for (size_t left = scope.variable_count; left && tree_has_room(writer); left--) {
            variable_row variable = scopes_next_variable(&variables);
            if (is_written)
                write_variable(tree, &variable, scope.file);
        }
    }
    close_entries(tree, 0);
}
