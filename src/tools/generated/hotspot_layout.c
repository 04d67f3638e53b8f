#include "tools/generated/hotspot_layout.h"

#include "tools/process/module_symbols.h"

enum {
    MOST_ROWS = 10000 /* a JDK has about 800 */
};

/* A size of 0 is that of the type in the table, for a field that a later JDK made narrower. */
static const struct {
    const char *name;
    hotspot_field field;
    uint8_t size;
} known_fields[] = {
    {"CodeCache::_heaps", CODE_CACHE_HEAPS, 8},
    {"CodeCache::_low_bound", CODE_CACHE_LOW, 8},
    {"CodeCache::_high_bound", CODE_CACHE_HIGH, 8},
    {"GrowableArrayBase::_len", ARRAY_LENGTH, 4},
    {"GenericGrowableArray::_len", ARRAY_LENGTH, 4},
    {"GrowableArray<int>::_data", ARRAY_DATA, 8},
    {"CodeHeap::_memory", HEAP_MEMORY, 8},
    {"CodeHeap::_segmap", HEAP_SEGMENT_MAP, 8},
    {"CodeHeap::_log2_segment_size", HEAP_SEGMENT_SHIFT, 4},
    {"VirtualSpace::_low", SPACE_LOW, 8},
    {"VirtualSpace::_high", SPACE_HIGH, 8},
    {"HeapBlock::Header::_used", BLOCK_IS_USED, 1},
    {"HeapBlock", SIZE_OF_BLOCK, 8},
    {"CodeBlob::_name", BLOB_NAME, 8},
    {"CodeBlob::_frame_size", BLOB_FRAME_WORDS, 0},
    {"CodeBlob::_frame_complete_offset", BLOB_FRAME_COMPLETE, 0},
    {"CodeBlob::_data_offset", BLOB_CODE_END_OFFSET, 4},
    {"CodeBlob::_code_begin", BLOB_CODE_START, 8},
    {"CodeBlob::_code_offset", BLOB_CODE_START_OFFSET, 4},
    {"CodeBlob::_mutable_data", BLOB_MUTABLE_DATA, 8},
    {"CodeBlob::_relocation_size", BLOB_RELOCATION_SIZE, 0},
    {"UpcallStub::_frame_data_offset", UPCALL_ANCHOR_OFFSET, 4},
    {"CompiledMethod::_method", NMETHOD_METHOD, 8},
    {"CompiledMethod::_deopt_handler_begin", NMETHOD_DEOPT_HANDLER, 8},
    {"CompiledMethod::_deopt_mh_handler_begin", NMETHOD_HANDLE_DEOPT_HANDLER, 8},
    {"CompiledMethod::_scopes_data_begin", NMETHOD_SCOPES, 8},
    {"nmethod::_method", NMETHOD_METHOD, 8},
    {"nmethod::_deopt_handler_offset", NMETHOD_DEOPT_HANDLER, 4},
    {"nmethod::_deopt_mh_handler_offset", NMETHOD_HANDLE_DEOPT_HANDLER, 4},
    {"nmethod::_scopes_data_offset", NMETHOD_SCOPES, 4},
    {"nmethod::_compile_id", NMETHOD_ID, 4},
    {"nmethod::_stub_offset", NMETHOD_STUBS_OFFSET, 4},
    {"nmethod::_exception_offset", NMETHOD_HANDLERS_OFFSET, 4},
    {"nmethod::_orig_pc_offset", NMETHOD_ORIGINAL_PC_OFFSET, 4},
    {"nmethod::_scopes_pcs_offset", NMETHOD_RECORDS_OFFSET, 4},
    {"nmethod::_dependencies_offset", NMETHOD_RECORDS_END_OFFSET, 4},
    {"nmethod::_metadata_offset", NMETHOD_METADATA_OFFSET, 0},
    {"nmethod::_immutable_data", NMETHOD_IMMUTABLE_DATA, 8},
    {"PcDesc::_pc_offset", RECORD_PC_OFFSET, 4},
    {"PcDesc::_scope_decode_offset", RECORD_SCOPE_OFFSET, 4},
    {"PcDesc", SIZE_OF_RECORD, 8},
    {"StubRoutines::_call_stub_return_address", CALL_STUB_RETURN, 8},
    {"AbstractInterpreter::_code", INTERPRETER_CODELETS, 8},
    {"StubQueue::_stub_buffer", QUEUE_BUFFER, 8},
    {"StubQueue::_buffer_limit", QUEUE_SIZE, 4},
    {"InterpreterCodelet::_size", CODELET_SIZE, 4},
    {"InterpreterCodelet::_description", CODELET_DESCRIPTION, 8},
    {"InterpreterCodelet", SIZE_OF_CODELET, 8},
    {"frame::entry_frame_call_wrapper_offset", ENTRY_FRAME_WRAPPER_SLOT, 8},
    {"JavaCallWrapper::_anchor", WRAPPER_ANCHOR, 8},
    {"JavaFrameAnchor::_last_Java_sp", ANCHOR_STACK_POINTER, 8},
    {"JavaFrameAnchor::_last_Java_fp", ANCHOR_FRAME_POINTER, 8},
    {"JavaFrameAnchor::_last_Java_pc", ANCHOR_PC, 8},
    {"Method::_constMethod", METHOD_CONSTANT_PART, 8},
    {"Method::_access_flags", METHOD_ACCESS_FLAGS, 2},
    {"Method::_flags", METHOD_FLAGS, 2},
    {"Method::_hidden", METHOD_IS_HIDDEN, 8},
    {"ConstMethod::_constants", METHOD_POOL, 8},
    {"ConstMethod::_name_index", METHOD_NAME_INDEX, 2},
    {"ConstMethod::_flags", METHOD_CONSTANT_FLAGS, 2},
    {"ConstMethod::_flags._flags", METHOD_CONSTANT_FLAGS, 4},
    {"ConstMethod::_constMethod_size", METHOD_CONSTANT_WORDS, 4},
    {"ConstMethod::_code_size", METHOD_CODE_SIZE, 2},
    {"ConstMethod::_has_linenumber_table", METHOD_HAS_LINES, 8},
    {"ConstMethodFlags::_misc_has_linenumber_table", METHOD_HAS_LINES, 8},
    {"ConstMethod", SIZE_OF_CONSTANT_PART, 8},
    {"ConstantPool::_pool_holder", POOL_CLASS, 8},
    {"ConstantPool::_cache", POOL_CACHE, 8},
    {"ConstantPool::_length", POOL_LENGTH, 4},
    {"ConstantPool::_source_file_name_index", POOL_FILE_INDEX, 2},
    {"ConstantPool", SIZE_OF_POOL, 8},
    {"Klass::_name", CLASS_NAME, 8},
    {"Klass::_layout_helper", CLASS_LAYOUT, 4},
    {"Klass::_class_loader_data", CLASS_LOADER_DATA, 8},
    {"ClassLoaderData::_class_loader", LOADER_OBJECT, 8},
    {"ClassLoaderData::_has_class_mirror_holder", LOADER_IS_FOR_ONE_CLASS, 1},
    {"InstanceKlass::_constants", CLASS_POOL, 8},
    {"InstanceKlass::_fields", CLASS_FIELDS, 8},
    {"InstanceKlass::_fieldinfo_stream", CLASS_FIELDS, 8},
    {"InstanceKlass::_java_fields_count", CLASS_FIELD_COUNT, 2},
    {"vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]", KNOWN_CLASSES, 8},
    {"Array<u1>::_data", BYTE_ARRAY_DATA, 1},
    {"Symbol::_length", SYMBOL_LENGTH, 2},
    {"Symbol::_body", SYMBOL_BODY, 1},
    {"ThreadsSMRSupport::_java_thread_list", THREAD_LIST, 8},
    {"ThreadsList::_length", THREAD_LIST_LENGTH, 4},
    {"ThreadsList::_threads", THREAD_LIST_DATA, 8},
    {"JavaThread::_threadObj", THREAD_OBJECT, 8},
    {"JavaThread::_vthread", THREAD_VIRTUAL_OBJECT, 8},
    {"JavaThread::_anchor", THREAD_ANCHOR, 8},
    {"JavaThread::_thread_state", THREAD_STATE, 4},
    {"JavaThread::_stack_base", THREAD_STACK_BASE, 8},
    {"JavaThread::_stack_size", THREAD_STACK_SIZE, 8},
    {"JavaThread::_vframe_array_head", THREAD_DEOPTIMIZED_FRAMES, 8},
    {"JavaThread", SIZE_OF_THREAD, 8},
    {"_thread_in_vm", THREAD_STATE_IN_VM, 8},
    {"oopDesc::_metadata._klass", OBJECT_CLASS, 8},
    {"markWord::klass_shift", HEADER_CLASS_SHIFT, 8},
    {"CompressedOops::_narrow_oop._base", OBJECT_BASE, 8},
    {"CompressedOops::_narrow_oop._shift", OBJECT_SHIFT, 4},
    {"CompressedOops::_base", OBJECT_BASE, 8},
    {"CompressedOops::_shift", OBJECT_SHIFT, 4},
    {"CompressedKlassPointers::_narrow_klass._base", CLASS_BASE, 8},
    {"CompressedKlassPointers::_narrow_klass._shift", CLASS_SHIFT, 4},
    {"CompressedKlassPointers::_base", CLASS_BASE, 8},
    {"CompressedKlassPointers::_shift", CLASS_SHIFT, 4},
    {"ZGlobalsForVMStructs::_instance_p", Z_GLOBALS, 8},
    {"ZGlobalsForVMStructs::_ZAddressBadMask", Z_BAD_ADDRESS_MASK, 8},
    {"ZGlobalsForVMStructs::_ZPointerLoadBadMask", Z_BAD_POINTER_MASK, 8},
    {"XGlobalsForVMStructs::_instance_p", X_GLOBALS, 8},
    {"XGlobalsForVMStructs::_XAddressBadMask", X_BAD_ADDRESS_MASK, 8},
    {"JVMFlag::flags", FLAGS, 8},
    {"JVMFlag::numFlags", FLAG_COUNT, 8},
    {"JVMFlag::_name", FLAG_NAME, 8},
    {"JVMFlag::_addr", FLAG_ADDRESS, 8},
    {"JVMFlag", SIZE_OF_FLAG, 8},
    {"Abstract_VM_Version::_vm_major_version", MAJOR_VERSION, 4},
};

enum {
    KNOWN_COUNT = sizeof known_fields / sizeof *known_fields
};

/* Exported variables give each table's address, its stride, and the offsets of its columns. */
typedef enum table_variable {
    TABLE_ROWS,
    TABLE_STRIDE,
    COLUMN_NAME,
    COLUMN_VALUE,
    /* Only fields have these. */
    COLUMN_MEMBER,
    COLUMN_TYPE,
    COLUMN_ADDRESS,
    VARIABLE_COUNT
} table_variable;

enum {
    INT_CONSTANTS = 1,
    FIELDS = 3,
    NAME_COUNT = FIELDS * COLUMN_MEMBER + VARIABLE_COUNT
};

static const char *const variable_names[NAME_COUNT] = {"gHotSpotVMTypes",
                                                       "gHotSpotVMTypeEntryArrayStride",
                                                       "gHotSpotVMTypeEntryTypeNameOffset",
                                                       "gHotSpotVMTypeEntrySizeOffset",
                                                       "gHotSpotVMIntConstants",
                                                       "gHotSpotVMIntConstantEntryArrayStride",
                                                       "gHotSpotVMIntConstantEntryNameOffset",
                                                       "gHotSpotVMIntConstantEntryValueOffset",
                                                       "gHotSpotVMLongConstants",
                                                       "gHotSpotVMLongConstantEntryArrayStride",
                                                       "gHotSpotVMLongConstantEntryNameOffset",
                                                       "gHotSpotVMLongConstantEntryValueOffset",
                                                       "gHotSpotVMStructs",
                                                       "gHotSpotVMStructEntryArrayStride",
                                                       "gHotSpotVMStructEntryTypeNameOffset",
                                                       "gHotSpotVMStructEntryOffsetOffset",
                                                       "gHotSpotVMStructEntryFieldNameOffset",
                                                       "gHotSpotVMStructEntryTypeStringOffset",
                                                       "gHotSpotVMStructEntryAddressOffset"};

typedef struct table {
    modules *modules;
    uint64_t variables[VARIABLE_COUNT];
    bool has_ints;
} table;

/* Constant data may be only in the library's file, as code may. */
static uint64_t read_word(modules *modules, uint64_t address)
{
    uint64_t word;
    return address && modules_read_code(modules, address, &word, sizeof word) ? word : 0;
}

hotspot_name hotspot_read_name(modules *modules, uint64_t address)
{
    hotspot_name name = {""};
    size_t most = sizeof name.text - 1, length = 0;
    if (modules_read_code(modules, address, name.text, most))
        return name;
    while (length < most && modules_read_code(modules, address + length, name.text + length, 1) &&
           name.text[length])
        length++;
    name.text[length] = 0;
    return name;
}

static uint64_t read_cell(const table *table, uint64_t row, table_variable column)
{
    return read_word(table->modules, row + table->variables[column]);
}

static hotspot_name read_name(const table *table, uint64_t row, table_variable column)
{
    return hotspot_read_name(table->modules, read_cell(table, row, column));
}

static field_layout read_row(const table *table, uint64_t row, uint8_t size)
{
    uint64_t value = read_cell(table, row, COLUMN_VALUE);
    if (!table->variables[COLUMN_MEMBER])
        return (field_layout){table->has_ints ? (uint64_t)(int32_t)value : value, size};
    hotspot_name type = read_name(table, row, COLUMN_TYPE);
    if (!size)
        size = strstr(type.text, "16") || !strcmp(type.text, "u2") ? 2 : 4;
    return (field_layout){value + read_cell(table, row, COLUMN_ADDRESS), size};
}

static void take_row(hotspot_layout *layout, const table *table, uint64_t row)
{
    char name[2 * sizeof(hotspot_name) + 2];
    hotspot_name part = read_name(table, row, COLUMN_NAME);
    char *end = stpcpy(name, part.text);
    if (table->variables[COLUMN_MEMBER]) {
        part = read_name(table, row, COLUMN_MEMBER);
        stpcpy(stpcpy(end, "::"), part.text);
    }
    for (size_t at = 0; at < KNOWN_COUNT; at++)
        if (*name == *known_fields[at].name && !strcmp(name, known_fields[at].name))
            layout->fields[known_fields[at].field] = read_row(table, row, known_fields[at].size);
}

bool hotspot_layout_read(hotspot_layout *layout, modules *modules, module *library)
{
    jitlamp_range found[NAME_COUNT];
    module_find_symbols(library, &modules->loader, variable_names, NAME_COUNT, found);
    *layout = (hotspot_layout){0};
    for (size_t index = 0; index <= FIELDS; index++) {
        table table = {modules, .has_ints = index == INT_CONSTANTS};
        for (size_t at = 0; at < (index == FIELDS ? VARIABLE_COUNT : COLUMN_MEMBER); at++)
            table.variables[at] = read_word(modules, found[index * COLUMN_MEMBER + at].start);
        uint64_t row = table.variables[TABLE_ROWS];
        for (size_t at = 0; row && at < MOST_ROWS && read_cell(&table, row, COLUMN_NAME);
             at++, row += table.variables[TABLE_STRIDE])
            take_row(layout, &table, row);
    }
    return !hotspot_layout_lacks(layout, CODE_CACHE_FIELD_COUNT) &&
           (layout->fields[BLOB_CODE_START].size || layout->fields[BLOB_CODE_START_OFFSET].size);
}

const char *hotspot_layout_lacks(const hotspot_layout *layout, hotspot_field end)
{
    for (size_t at = 0; at < KNOWN_COUNT; at++)
        if (known_fields[at].field < end && !layout->fields[known_fields[at].field].size)
            return known_fields[at].name;
    return NULL;
}

uint64_t hotspot_read_field(const hotspot_layout *layout, process *process, uint64_t object,
                            hotspot_field field)
{
    uint64_t value = 0;
    const field_layout *found = &layout->fields[field];
    return found->size && process_read(process, object + found->value, &value, found->size) ? value
                                                                                            : 0;
}
