#include "tools/generated/hotspot_layout.h"

#include "tools/process/module_symbols.h"

enum {
    MOST_ROWS = 10000, /* a JDK has about 800 */
    LONGEST_NAME = 48
};

/* A size of 0 is that of the type in the table, for a field that a later JDK made narrower. */
static const struct {
    const char *type;
    const char *name;
    hotspot_field field;
    uint8_t size;
} known_fields[] = {
    {"CodeCache", "_heaps", CODE_CACHE_HEAPS, 8},
    {"GrowableArrayBase", "_len", ARRAY_LENGTH, 4},
    {"GenericGrowableArray", "_len", ARRAY_LENGTH, 4},
    {"GrowableArray<int>", "_data", ARRAY_DATA, 8},
    {"CodeHeap", "_memory", HEAP_MEMORY, 8},
    {"CodeHeap", "_segmap", HEAP_SEGMENT_MAP, 8},
    {"CodeHeap", "_log2_segment_size", HEAP_SEGMENT_SHIFT, 4},
    {"VirtualSpace", "_low", SPACE_LOW, 8},
    {"VirtualSpace", "_high", SPACE_HIGH, 8},
    {"HeapBlock::Header", "_used", BLOCK_IS_USED, 1},
    {"CodeBlob", "_name", BLOB_NAME, 8},
    {"CodeBlob", "_frame_size", BLOB_FRAME_WORDS, 0},
    {"CodeBlob", "_frame_complete_offset", BLOB_FRAME_COMPLETE, 0},
    {"CodeBlob", "_data_offset", BLOB_CODE_END_OFFSET, 4},
    {"CodeBlob", "_code_begin", BLOB_CODE_START, 8},
    {"CodeBlob", "_code_offset", BLOB_CODE_START_OFFSET, 4},
    {"CompiledMethod", "_method", NMETHOD_METHOD, 8},
    {"nmethod", "_method", NMETHOD_METHOD, 8},
    {"Method", "_constMethod", METHOD_CONSTANT_PART, 8},
    {"ConstMethod", "_constants", METHOD_POOL, 8},
    {"ConstMethod", "_name_index", METHOD_NAME_INDEX, 2},
    {"ConstantPool", "_pool_holder", POOL_CLASS, 8},
    {"Klass", "_name", CLASS_NAME, 8},
    {"Symbol", "_length", SYMBOL_LENGTH, 2},
    {"Symbol", "_body", SYMBOL_BODY, 1},
};

/* The exported variables that give each table's address, and the offsets of its columns. */
typedef enum table_variable {
    FIELDS,
    FIELD_STRIDE,
    FIELD_OWNER,
    FIELD_NAME,
    FIELD_TYPE,
    FIELD_OFFSET,
    FIELD_ADDRESS,
    TYPES,
    TYPE_STRIDE,
    TYPE_NAME,
    TYPE_SIZE,
    VARIABLE_COUNT
} table_variable;

static const char *const variable_names[VARIABLE_COUNT] = {"gHotSpotVMStructs",
                                                           "gHotSpotVMStructEntryArrayStride",
                                                           "gHotSpotVMStructEntryTypeNameOffset",
                                                           "gHotSpotVMStructEntryFieldNameOffset",
                                                           "gHotSpotVMStructEntryTypeStringOffset",
                                                           "gHotSpotVMStructEntryOffsetOffset",
                                                           "gHotSpotVMStructEntryAddressOffset",
                                                           "gHotSpotVMTypes",
                                                           "gHotSpotVMTypeEntryArrayStride",
                                                           "gHotSpotVMTypeEntryTypeNameOffset",
                                                           "gHotSpotVMTypeEntrySizeOffset"};

typedef struct tables {
    modules *modules;
    uint64_t values[VARIABLE_COUNT];
} tables;

typedef struct short_name {
    char text[LONGEST_NAME];
} short_name;

/* Constant data may be only in the library's file, as code may. */
static uint64_t read_word(modules *modules, uint64_t address)
{
    uint64_t word;
    return modules_read_code(modules, address, &word, sizeof word) ? word : 0;
}

static uint64_t read_cell(const tables *tables, uint64_t row, table_variable column)
{
    return read_word(tables->modules, row + tables->values[column]);
}

static short_name read_name(const tables *tables, uint64_t row, table_variable column)
{
    short_name name = {""};
    return modules_read_code(tables->modules, read_cell(tables, row, column), name.text,
                             sizeof name.text - 1)
               ? name
               : (short_name){""};
}

static void read_variables(tables *tables, module *library)
{
    jitlamp_range found[VARIABLE_COUNT];
    module_find_symbols(library, &tables->modules->loader, variable_names, VARIABLE_COUNT, found);
    for (size_t at = 0; at < VARIABLE_COUNT; at++)
        tables->values[at] = read_word(tables->modules, found[at].start);
}

static void take_field(hotspot_layout *layout, const tables *tables, uint64_t row)
{
    short_name owner = read_name(tables, row, FIELD_OWNER);
    short_name name = read_name(tables, row, FIELD_NAME);
    for (size_t at = 0; at < sizeof known_fields / sizeof *known_fields; at++) {
        if (strcmp(owner.text, known_fields[at].type) != 0 ||
            strcmp(name.text, known_fields[at].name) != 0)
            continue;
        short_name type = read_name(tables, row, FIELD_TYPE);
        uint8_t size = known_fields[at].size;
        layout->fields[known_fields[at].field] = (field_layout){
            read_cell(tables, row, FIELD_OFFSET) + read_cell(tables, row, FIELD_ADDRESS),
            size                      ? size
            : strstr(type.text, "16") ? 2
                                      : 4};
    }
}

static void take_type(hotspot_layout *layout, const tables *tables, uint64_t row)
{
    short_name name = read_name(tables, row, TYPE_NAME);
    if (!strcmp(name.text, "HeapBlock"))
        layout->block_header_size = read_cell(tables, row, TYPE_SIZE);
    else if (!strcmp(name.text, "ConstantPool"))
        layout->pool_header_size = read_cell(tables, row, TYPE_SIZE);
}

bool hotspot_layout_read(hotspot_layout *layout, modules *modules)
{
    tables tables = {.modules = modules};
    for (size_t at = 0; at < modules->files.count && !tables.values[FIELDS]; at++) {
        module *file = modules->files.items[at];
        if (file->path && strstr(file->path, "/libjvm.so"))
            read_variables(&tables, file);
    }
    uint64_t row = tables.values[FIELDS];
    for (size_t at = 0; row && at < MOST_ROWS && read_cell(&tables, row, FIELD_OWNER);
         at++, row += tables.values[FIELD_STRIDE])
        take_field(layout, &tables, row);
    row = tables.values[TYPES];
    for (size_t at = 0; row && at < MOST_ROWS && read_cell(&tables, row, TYPE_NAME);
         at++, row += tables.values[TYPE_STRIDE])
        take_type(layout, &tables, row);
    bool is_whole =
        layout->block_header_size && layout->pool_header_size &&
        (layout->fields[BLOB_CODE_START].size || layout->fields[BLOB_CODE_START_OFFSET].size);
    for (size_t at = 0; at < BLOB_CODE_START; at++)
        is_whole &= layout->fields[at].size != 0;
    return is_whole;
}

uint64_t hotspot_read_field(const hotspot_layout *layout, process *process, uint64_t object,
                            hotspot_field field)
{
    uint64_t value = 0;
    const field_layout *found = &layout->fields[field];
    return found->size && process_read(process, object + found->offset, &value, found->size) ? value
                                                                                             : 0;
}
