#include "tools/languages/cpython/code.h"

enum {
    INSTRUCTION_BYTES = 2,
    REFERENCE_TAG = 3, /* 3.14 keeps flags in the low bits of a frame's references */
    LONGEST_LINE_TABLE = 64 << 20,
    /* The kinds of a line table's entries. Those below have the line of the entry before. */
    ENTRY_NEXT_LINES = 10, /* this and the next two add 0, 1 and 2 */
    ENTRY_NO_COLUMNS = 13,
    ENTRY_LONG = 14,
    ENTRY_NO_LINE = 15
};

/* The code units of a string. `unit_bytes` is 0 unless it is an ordinary, compact one. */
typedef struct string_units {
    uint64_t address;
    uint64_t count;
    unsigned unit_bytes;
} string_units;

static string_units units_of(const python_runtime *python, process *process, uint64_t string)
{
    uint64_t state = read_number(process, PYTHON_FIELD(python, string, STRING_STATE), 4) >>
                     python->layout.offsets[STRING_KIND_SHIFT];
    unsigned kind = state & 7;
    bool is_compact = state & 8, is_ascii = state & 16;
    return (string_units){
        PYTHON_FIELD(python, string, is_ascii ? STRING_ASCII_DATA : STRING_OTHER_DATA),
        PYTHON_POINTER(python, process, string, STRING_LENGTH),
        is_compact && (kind == 1 || kind == 2 || kind == 4) ? kind : 0};
}

static jitlamp_range line_table_of(const python_runtime *python, process *process, uint64_t code)
{
    uint64_t table = PYTHON_POINTER(python, process, code, CODE_LINE_TABLE);
    uint64_t size = PYTHON_POINTER(python, process, table, BYTES_SIZE);
    return (jitlamp_range){PYTHON_FIELD(python, table, BYTES_DATA),
                           size <= LONGEST_LINE_TABLE ? size : 0};
}

code_position python_position_of(const python_runtime *python, process *process, uint64_t frame)
{
    uint64_t code = PYTHON_POINTER(python, process, frame, FRAME_CODE) & ~(uint64_t)REFERENCE_TAG;
    uint64_t start = PYTHON_FIELD(python, code, CODE_BYTECODE);
    if (python->layout.offsets[CODE_COPIES]) { /* their count, and then a pointer to each */
        uint64_t index = read_number(process, PYTHON_FIELD(python, frame, FRAME_COPY_INDEX), 4);
        start = read_pointer(process, PYTHON_POINTER(python, process, code, CODE_COPIES) +
                                          (1 + index) * sizeof start);
    }
    uint64_t instruction = PYTHON_POINTER(python, process, frame, FRAME_INSTRUCTION);
    return (code_position){code, (int64_t)(instruction - start) / INSTRUCTION_BYTES};
}

void python_hold_code(const python_runtime *python, process *process, uint64_t code)
{
    touch_memory(process, code, python->layout.offsets[CODE_BYTECODE]);
    for (python_field field = CODE_FILE; field <= CODE_NAME; field++) {
        string_units units =
            units_of(python, process, PYTHON_POINTER(python, process, code, field));
        uint64_t count = units.count < LONGEST_LANGUAGE_TEXT ? units.count : LONGEST_LANGUAGE_TEXT;
        touch_memory(process, units.address, count * units.unit_bytes);
    }
    jitlamp_range table = line_table_of(python, process, code);
    touch_memory(process, table.start, table.length);
}

/* A program that embeds Python may have its own copy of a type, so the symbol would not do. */
static bool is_code(python_runtime *python, process *process, uint64_t object)
{
    uint64_t type = PYTHON_POINTER(python, process, object, OBJECT_TYPE);
    char name[sizeof "code"];
    if (type && type != python->code_type &&
        modules_read_code(python->modules, PYTHON_POINTER(python, process, type, TYPE_NAME), name,
                          sizeof name) &&
        !memcmp(name, "code", sizeof name))
        python->code_type = type;
    return type && type == python->code_type;
}

static const char *read_string(const python_runtime *python, process *process, uint64_t string)
{
    string_units units = units_of(python, process, string);
    return units.unit_bytes ? read_text(process, units.address, units.count, units.unit_bytes)
                            : NULL;
}

/* Six bits to a byte, with the sign in the lowest. */
static int64_t take_line_change(cursor *table)
{
    uint64_t number = 0;
    for (unsigned shift = 0, byte = 64; byte & 64 && shift < 36; shift += 6)
        number |= (uint64_t)((byte = cursor_byte(table)) & 63) << shift;
    return number & 1 ? -(int64_t)(number >> 1) : (int64_t)(number >> 1);
}

/* Only an entry's first byte has its top bit set. That byte has the entry's kind, and how many
 * instructions it covers. Returns 0 if the instruction has no line. */
static uint32_t find_line(cursor table, int64_t line, int64_t instruction)
{
    while (instruction >= 0) {
        unsigned first = cursor_byte(&table), kind = first >> 3 & 15;
        if (table.fault)
            return 0;
        if (!(first & 128))
            continue;
        if (kind == ENTRY_NO_COLUMNS || kind == ENTRY_LONG)
            line += take_line_change(&table);
        else if (kind >= ENTRY_NEXT_LINES && kind != ENTRY_NO_LINE)
            line += kind - ENTRY_NEXT_LINES;
        instruction -= (first & 7) + 1;
        if (instruction < 0 && kind == ENTRY_NO_LINE)
            return 0;
    }
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}

static uint32_t line_at(const python_runtime *python, process *process, code_position position,
                        uint32_t first_line)
{
    jitlamp_range table = line_table_of(python, process, position.code);
    void *room = position.instruction >= -1 ? malloc(table.length + 1) : NULL;
    if (position.instruction < -1 || !process_allocated(process, room))
        return 0;
    uint32_t line = find_line(process_read_some(process, table.start, room, table.length),
                              first_line, position.instruction);
    free(room);
    return line;
}

bool python_describe(python_runtime *python, process *process, code_position position,
                     language_call *call)
{
    jitlamp_source_frame *source = &call->source;
    *call = (language_call){0};
    if (!is_code(python, process, position.code))
        return true;
    uint64_t name = PYTHON_POINTER(python, process, position.code, CODE_NAME);
    uint64_t file = PYTHON_POINTER(python, process, position.code, CODE_FILE);
    source->function = read_string(python, process, name);
    source->file = read_string(python, process, file);
    call->start.line =
        (uint32_t)read_number(process, PYTHON_FIELD(python, position.code, CODE_FIRST_LINE), 4);
    source->line = line_at(python, process, position, call->start.line);
    return name != file || !source->function || strcmp(source->function, "__init__") != 0;
}
