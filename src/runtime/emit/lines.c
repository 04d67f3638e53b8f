#include "runtime/emit/lines.h"

#include "format/dwarf.h"

enum {
    LINE_BASE = -3,
    LINE_RANGE = 12,
    OPCODE_BASE = 13,
    MOST_LINE_ROW_BYTES = 40, /* with the start of a sequence */
    LONGEST_SPECIAL_ADVANCE = (UINT8_MAX - OPCODE_BASE - (LINE_RANGE - 1)) / LINE_RANGE
};

/* The line program's registers. */
typedef struct sequence {
    line_table_writer *table;
    uint64_t start;
    bool ends_prologue; /* at the next row that has a line */
    bool is_open;
    uint32_t offset;
    uint32_t line;
    uint32_t column;
    uint32_t file;
} sequence;

uint32_t lines_file_index(line_table_writer *table, source_file *file)
{
    if (!file->index_in_unit && buffer_reserve(&table->files, sizeof(source_file *))) {
        buffer_pointer(&table->files, file);
        file->index_in_unit = (uint32_t)BUFFER_COUNT(&table->files, source_file *);
    }
    return file->index_in_unit - 1;
}

const char *lines_first_path(const line_table_writer *table)
{
    return table->files.size ? BUFFER_ITEMS(&table->files, source_file *)[0]->bytes : "<jit>";
}

void lines_begin(line_writer *writer, const function_fields *fields)
{
    writer->reader = fields->lines;
    writer->has_next = line_reader_next(&writer->reader);
    writer->current = (code_line_row){0};
}

static void write_row(sequence *sequence, const code_line_row *row, uint32_t offset)
{
    if (!sequence->is_open && !row->line)
        return;
    uint32_t file = row->line ? lines_file_index(sequence->table, row->file) : sequence->file;
    uint8_t *out = buffer_room(&sequence->table->program, MOST_LINE_ROW_BYTES);
    if (!out)
        return;
    if (!sequence->is_open) {
        static const uint8_t set_address[] = {DW_LNS_extended, 9, DW_LNE_set_address};
        _Static_assert(sizeof set_address == SEQUENCE_ADDRESS_AT, "erasing relies on this");
        out = put_bytes(out, set_address, sizeof set_address);
        out = put_bytes(out, &sequence->start, sizeof sequence->start);
        sequence->is_open = true;
    }
    if (sequence->ends_prologue && row->line) {
        *out++ = DW_LNS_set_prologue_end;
        sequence->ends_prologue = false;
    }
    if (file != sequence->file)
        out = put_operation(out, DW_LNS_set_file, file);
    if (row->column != sequence->column)
        out = put_operation(out, DW_LNS_set_column, row->column);

    int64_t lines = (int64_t)row->line - sequence->line;
    if (lines < LINE_BASE || lines >= LINE_BASE + LINE_RANGE) {
        *out++ = DW_LNS_advance_line;
        out = put_sleb(out, lines);
        lines = 0;
    }
    uint32_t advance = offset - sequence->offset;
    if (advance > LONGEST_SPECIAL_ADVANCE) {
        out = put_operation(out, DW_LNS_advance_pc, advance);
        advance = 0;
    }
    *out++ = (uint8_t)(OPCODE_BASE + LINE_RANGE * advance + (unsigned)(lines - LINE_BASE));
    buffer_wrote_until(&sequence->table->program, out);
    sequence->offset = offset;
    sequence->line = row->line;
    sequence->column = row->column;
    sequence->file = file;
}

void lines_write_range(line_table_writer *table, line_writer *writer, const range_node *range,
                       uint32_t offset, bool lacks_prologue)
{
    sequence sequence = {.table = table,
                         .ends_prologue = lacks_prologue,
                         .start = range->start,
                         .line = 1,
                         .file = 1};
    /* Copies of its own can stay in registers, which no store through a byte pointer can reach. */
    line_reader reader = writer->reader;
    code_line_row row = writer->current;
    bool has_next = writer->has_next;
    /* Left to itself, gdb knows only a prologue that sets up a frame pointer. */
    unsigned rows_to_body = offset ? 0 : 2;
    for (uint32_t at = 0;; at = row.offset - offset) {
        /* Debuggers disagree on which of several rows at one address holds. The last does. */
        if (!has_next || reader.row.offset != offset + at)
            write_row(&sequence, &row, at);
        if (!has_next || reader.row.offset - offset >= range->length)
            break;
        row = reader.row;
        if (rows_to_body && !--rows_to_body)
            sequence.ends_prologue = true;
        has_next = line_reader_next(&reader);
    }
    *writer = (line_writer){reader, has_next, row};
    uint8_t *out = sequence.is_open ? buffer_room(&table->program, MOST_LINE_ROW_BYTES) : NULL;
    if (!out)
        return;
    static const uint8_t end_sequence[] = {DW_LNS_extended, 1, DW_LNE_end_sequence};
    out = put_operation(out, DW_LNS_advance_pc, range->length - sequence.offset);
    buffer_wrote_until(&table->program, put_bytes(out, end_sequence, sizeof end_sequence));
}

static void write_path(buffer *out, const char *path)
{
    buffer_append(out, path, strlen(path) + 1);
}

static void write_files(line_table_writer *table, buffer *out)
{
    /* One directory, with no name: each path stands as the host gave it. */
    static const uint8_t directories[] = {1, DW_LNCT_path, DW_FORM_string, 1, '\0'};
    static const uint8_t file_format[] = {1, DW_LNCT_path, DW_FORM_string};
    buffer_append(out, directories, sizeof directories);
    buffer_append(out, file_format, sizeof file_format);
    /* Entry 0 is the unit's own. Rows use it, as clang's do: llvm-dwarfdump warns of a repeat. */
    size_t count = BUFFER_COUNT(&table->files, source_file *);
    buffer_uleb(out, count ? count : 1);
    if (!count)
        write_path(out, lines_first_path(table));
    for (size_t index = 0; index < count; index++) {
        source_file *file = BUFFER_ITEMS(&table->files, source_file *)[index];
        write_path(out, file->bytes);
        file->index_in_unit = 0;
    }
}

size_t lines_finish(line_table_writer *table, buffer *out)
{
    static const uint8_t version_and_sizes[] = {5, 0, sizeof(uint64_t), 0};
    /* One-byte instructions, one operation each, and every row is a statement. */
    static const uint8_t parameters[] = {1, 1, 1, (uint8_t)LINE_BASE, LINE_RANGE, OPCODE_BASE};
    static const uint8_t operand_counts[OPCODE_BASE - 1] = {0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1};
    size_t body = buffer_begin_record(out);
    buffer_append(out, version_and_sizes, sizeof version_and_sizes);
    size_t header = buffer_begin_record(out);
    buffer_append(out, parameters, sizeof parameters);
    buffer_append(out, operand_counts, sizeof operand_counts);
    write_files(table, out);
    buffer_end_record(out, header);

    size_t program = out->size;
    buffer_append(out, table->program.data, table->program.size);
    buffer_end_record(out, body);
    out->failed |= table->program.failed || table->files.failed;
    table->program.size = table->files.size = 0;
    return program;
}
