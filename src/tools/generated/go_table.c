/* The table's offsets count from two addresses that are in the runtime's `moduledata`. No symbol
 * names that, but it begins with pointers to the table and to its names. */
#include "tools/generated/go_table.h"

static const uint32_t magic_1_18 = 0xfffffff0, magic_1_20 = 0xfffffff1;

enum {
    /* Words of `moduledata`. Go 1.20 put two more before the second. */
    MODULE_TEXT = 22,
    MODULE_FUNCTION_DATA = 38,
    MODULE_WORDS = MODULE_FUNCTION_DATA + 3,

    /* Words of 32 bits in a function's record. Go 1.20 put one more before its flags. After those
     * come its further lists of values, and then the offsets of its data. */
    FUNCTION_NAME = 1,
    FUNCTION_FRAME_SIZES = 4,
    FUNCTION_FILES = 5,
    FUNCTION_LINES = 6,
    FUNCTION_LIST_COUNT = 7,
    FUNCTION_UNIT = 8,
    FUNCTION_FLAGS = 9,
    FLAG_ASSEMBLY = 4 << 8,
    LIST_OF_INLINED_CALLS = 2,
    DATA_OF_INLINED_CALLS = 3
};

static cursor from_offset(cursor bytes, uint64_t offset)
{
    cursor_skip(&bytes, offset);
    return bytes;
}

/* 0 past the end. */
static uint32_t word_at(cursor bytes, uint64_t index)
{
    cursor_skip(&bytes, 4 * index);
    return (uint32_t)cursor_number(&bytes, 4);
}

/* NULL unless a string starts there. */
static const char *string_at(cursor strings, uint32_t offset)
{
    cursor rest = from_offset(strings, offset);
    const char *string = cursor_string(&rest);
    return *string && (!offset || !string[-1]) ? string : NULL;
}

static bool read_module_data(go_table *table, const module *module, const uint64_t first_words[2])
{
    const elf_section *section = elf_find(module->elf, ".go.module");
    section = section ? section : elf_find(module->elf, ".noptrdata");
    if (!section)
        return false;
    cursor bytes = elf_cursor(module->elf, section);
    uint64_t start = section->address + module->bias, words[MODULE_WORDS];
    for (uint64_t offset = 0; offset + sizeof words <= cursor_left(&bytes); offset += 8) {
        if (!modules_read_code(table->modules, start + offset, words, 2 * sizeof *words))
            break;
        if (words[0] != first_words[0] || words[1] != first_words[1] ||
            !modules_read_code(table->modules, start + offset, words, sizeof words))
            continue;
        table->text = words[MODULE_TEXT];
        table->function_data = words[MODULE_FUNCTION_DATA + (table->is_before_1_20 ? 0 : 2)];
        return true;
    }
    return false;
}

bool go_table_open(go_table *table, modules *modules, const module *module)
{
    const elf_section *section = elf_find(module->elf, ".gopclntab");
    section = section ? section : elf_find(module->elf, ".data.rel.ro.gopclntab");
    *table = (go_table){.modules = modules};
    if (!section)
        return false;
    cursor whole = elf_cursor(module->elf, section), header = whole;
    uint64_t magic = cursor_number(&header, 4);
    cursor_skip(&header, 2);
    table->is_before_1_20 = magic == magic_1_18;
    table->instruction_unit = cursor_byte(&header);
    uint8_t pointer_size = cursor_byte(&header);
    uint64_t count = cursor_number(&header, 8);
    cursor_skip(&header, 16);
    cursor *parts[] = {&table->names, &table->units, &table->files, &table->values,
                       &table->functions};
    for (size_t at = 0; at < sizeof parts / sizeof(cursor *); at++)
        *parts[at] = from_offset(whole, cursor_number(&header, 8));
    if (header.fault || (magic != magic_1_18 && magic != magic_1_20) || pointer_size != 8 ||
        count >= cursor_left(&table->functions) / 8)
        return false;
    uint64_t address = section->address + module->bias;
    uint64_t first_words[] = {address, address + (uint64_t)(table->names.at - whole.at)};
    if (read_module_data(table, module, first_words))
        table->function_count = count;
    return table->function_count;
}

static unsigned flags_index(const go_table *table)
{
    return FUNCTION_FLAGS + !table->is_before_1_20;
}

bool go_table_function(const go_table *table, uint64_t index, go_function *function)
{
    if (index >= table->function_count)
        return false;
    uint32_t start = word_at(table->functions, 2 * index);
    uint32_t end = word_at(table->functions, 2 * index + 2);
    cursor record = from_offset(table->functions, word_at(table->functions, 2 * index + 1));
    *function = (go_function){.name = string_at(table->names, word_at(record, FUNCTION_NAME)),
                              .start = table->text + start,
                              .size = end - start,
                              .is_assembly = word_at(record, flags_index(table)) & FLAG_ASSEMBLY,
                              .record = record};
    return function->name && !record.fault && start < end && word_at(record, 0) == start;
}

/* A list is pairs of a change in the value, with its sign in the lowest bit, and the length of code
 * that then has that value. Returns -1 where it has none. */
static int32_t value_at(const go_table *table, const go_function *function, uint64_t field,
                        uint64_t address)
{
    uint32_t offset = word_at(function->record, field), value = UINT32_MAX;
    cursor list = from_offset(table->values, offset);
    for (uint64_t end = function->start; offset;) {
        uint32_t change = (uint32_t)cursor_uleb(&list);
        if (!change && end != function->start)
            break;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        end += cursor_uleb(&list) * table->instruction_unit;
        if (list.fault)
            break;
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}

int32_t go_table_frame_size(const go_table *table, const go_function *function, uint64_t address)
{
    return value_at(table, function, FUNCTION_FRAME_SIZES, address);
}

/* Padding and C code between Go's functions have no frame size. */
bool go_table_find(const go_table *table, uint64_t address, go_function *function)
{
    uint64_t low = 0, high = table->function_count;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        if (word_at(table->functions, 2 * middle) <= address - table->text)
            low = middle;
        else
            high = middle;
    }
    return go_table_function(table, low, function) && address - function->start < function->size &&
           go_table_frame_size(table, function, address) >= 0;
}

static jitlamp_source_frame source_at(const go_table *table, const go_function *function,
                                      uint64_t address)
{
    jitlamp_source_frame source = {.size = sizeof source, .function = function->name};
    int32_t file = value_at(table, function, FUNCTION_FILES, address);
    int32_t line = value_at(table, function, FUNCTION_LINES, address);
    uint64_t index = (uint64_t)word_at(function->record, FUNCTION_UNIT) + (uint32_t)file;
    if (file >= 0 && line > 0 && index < cursor_left(&table->units) / 4)
        source.file = string_at(table->files, word_at(table->units, index));
    source.line = source.file ? (uint32_t)line : 0;
    return source;
}

/* The index of the innermost inlined call at an address, or -1. */
static int32_t inlined_call_at(const go_table *table, const go_function *function, uint64_t address)
{
    return word_at(function->record, FUNCTION_LIST_COUNT) > LIST_OF_INLINED_CALLS
               ? value_at(table, function, flags_index(table) + 1 + LIST_OF_INLINED_CALLS, address)
               : -1;
}

/* Returns the callee's name, or NULL, and an address that has the position of the call. */
static const char *read_inlined_call(const go_table *table, const go_function *function,
                                     int32_t index, uint64_t *call)
{
    uint64_t first_data =
        (uint64_t)flags_index(table) + 1 + word_at(function->record, FUNCTION_LIST_COUNT);
    uint32_t offset = word_at(function->record, first_data + DATA_OF_INLINED_CALLS), words[5];
    size_t size = table->is_before_1_20 ? 20 : 16, name = table->is_before_1_20 ? 3 : 1;
    if (word_at(function->record, flags_index(table)) >> 24 <= DATA_OF_INLINED_CALLS ||
        !modules_read_code(table->modules, table->function_data + offset + (uint64_t)index * size,
                           words, size) ||
        words[name + 1] >= function->size)
        return NULL;
    *call = function->start + words[name + 1];
    return string_at(table->names, words[name]);
}

/* A call comes after the one that it is inlined into. */
size_t go_table_sources(const go_table *table, const go_function *function, uint64_t address,
                        jitlamp_source_frame *frames, size_t most)
{
    int32_t inner = INT32_MAX;
    for (size_t count = 0; count < most; count++) {
        int32_t index = inlined_call_at(table, function, address);
        frames[count] = source_at(table, function, address);
        if (index < 0)
            return count + 1;
        frames[count].is_inlined = true;
        frames[count].function = read_inlined_call(table, function, index, &address);
        if (!frames[count].function || index >= inner)
            break;
        inner = index;
    }
    frames[0] = (jitlamp_source_frame){.size = sizeof *frames, .function = function->name};
    return 1;
}
