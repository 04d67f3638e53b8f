#include "tools/languages/v8/layout.h"

enum {

    SPELLING_COUNT = 2,
    LARGEST_VALUE = 4096
};

static const unsigned versions[V8_VERSION_COUNT] = {1002, 1103, 1204, 1306, 1406};

/* A symbol's name has its field's C++ type, and so changes between versions. */
typedef struct constant_source {
    const char *symbols[SPELLING_COUNT];
    uint16_t unpublished[V8_VERSION_COUNT]; /* the value in a version that has none of them */
    bool may_be_absent;
} constant_source;

#define FIELD(name) "v8dbg_class_" name
#define TYPE(name) "v8dbg_type_" name "_TYPE"

static const constant_source sources[V8_CONSTANT_COUNT] = {
    [V8_TAGGED_SIZE] = {.symbols = {"v8dbg_TaggedSize"}},
    [V8_SMI_SHIFT] = {.symbols = {"v8dbg_SmiShiftSize"}},
    [V8_MAP_TYPE] = {.symbols = {FIELD("Map__instance_type__uint16_t")}},
    [V8_MAP_FIRST_PROPERTY] =
        {.symbols = {FIELD("Map__inobject_properties_start_or_constructor_function_index__char")}},
    [V8_MAP_BITS] = {.symbols = {FIELD("Map__bit_field3__int")}},
    [V8_MAP_DESCRIPTORS] = {.symbols = {FIELD("Map__instance_descriptors_offset")}},
    [V8_DESCRIPTORS_DATA] = {.symbols = {FIELD("DescriptorArray__header_size__uintptr_t")}},
    [V8_DICTIONARY_PREFIX_COUNT] = {.symbols = {"v8dbg_namedictionaryshape_prefix_size"}},
    [V8_FUNCTION_SHARED] = {.symbols = {FIELD("JSFunction__shared__SharedFunctionInfo")}},
    [V8_SHARED_NAME] = {.symbols = {FIELD(
                            "SharedFunctionInfo__name_or_scope_info__Tagged_NameOrScopeInfoT_")},
                        {16, 16, 16}},
    [V8_SHARED_SCRIPT] = {.symbols = {FIELD("SharedFunctionInfo__script_or_debug_info__HeapObject"),
                                      FIELD("SharedFunctionInfo__script__Tagged_HeapObject_")}},
    [V8_SHARED_FLAGS] = {.symbols = {FIELD("SharedFunctionInfo__flags__int")}},
    [V8_SCOPE_FIRST_VARIABLE_INDEX] = {.symbols = {"v8dbg_scopeinfo_idx_first_vars"}},
    [V8_SCRIPT_SOURCE] = {.symbols = {FIELD("Script__source__Object")}},
    [V8_SCRIPT_NAME] = {.symbols = {FIELD("Script__name__Object")}},
    [V8_SCRIPT_FLAGS] = {.unpublished = {96, 104, 104, 104, 104}},
    [V8_BYTECODE_POSITIONS] = {.unpublished = {32, 32, 24, 24, 24}},
    [V8_BYTECODE_DATA] = {.symbols = {FIELD("BytecodeArray__data__uintptr_t")}},
    [V8_CODE_DATA] = {.unpublished = {16, 16, 8, 8, 8}},
    [V8_CODE_STREAM] = {.symbols = {FIELD("Code__instruction_stream__Tagged_InstructionStream_")},
                        {0, 32},
                        true},
    [V8_CODE_FLAGS] = {.symbols = {FIELD("Code__flags__uint32_t")}, {0, 48}},
    [V8_CODE_SIZE] = {.symbols = {FIELD("Code__instruction_size__int")}, {0, 56}},
    [V8_CODE_HEADER_SIZE] = {.symbols = {FIELD("Code__instruction_start__uintptr_t"),
                                         FIELD("InstructionStream__instruction_start__uintptr_t")}},
    [V8_DEOPT_LITERALS_INDEX] = {.symbols = {"v8dbg_DeoptimizationDataLiteralArrayIndex"}, {2}},
    [V8_DEOPT_INLININGS_INDEX] = {.symbols = {"v8dbg_DeoptimizationDataInliningPositionsIndex"},
                                  {7}},
    [V8_SAFEPOINT_COUNT] = {.unpublished = {0, 0, 0, 4, 4}, .may_be_absent = true},
    [V8_POSITION_FLAG_BITS] = {.unpublished = {1, 1, 1, 1, 2}},
    [V8_BUILTIN_RECORD_SIZE] = {.unpublished = {28, 32, 12, 12, 12}},
    [V8_INITIALIZER_KIND_COUNT] = {.unpublished = {1, 1, 1, 1, 2}},
    [V8_KIND_REGEXP] = {.unpublished = {3, 3, 3, 3, 4}},
    [V8_KIND_BASELINE] = {.symbols = {"v8dbg_CodeKindBaseline"}},
    [V8_FRAME_BUILTIN_EXIT] = {.symbols = {"v8dbg_frametype_BuiltinExitFrame"}},
    [V8_FRAME_CONTINUATION] = {.symbols = {"v8dbg_frametype_JavaScriptBuiltinContinuationFrame"}},
    [V8_FRAME_WASM] = {.symbols = {"v8dbg_frametype_WasmFrame"}},
    [V8_TYPE_FIRST_FUNCTION] = {.symbols = {TYPE("JSFunction__JS_FUNCTION")}},
    [V8_TYPE_LAST_FUNCTION] = {.symbols = {"v8dbg_LastJSFunctionType"}, {2080, 2081}},
    [V8_TYPE_SHARED] = {.symbols = {TYPE("SharedFunctionInfo__SHARED_FUNCTION_INFO")}},
    [V8_TYPE_SHARED_WRAPPER] = {.symbols = {TYPE(
                                    "SharedFunctionInfoWrapper__SHARED_FUNCTION_INFO_WRAPPER")},
                                .may_be_absent = true},
    [V8_TYPE_SCOPE] = {.symbols = {TYPE("ScopeInfo__SCOPE_INFO")}},
    [V8_TYPE_SCRIPT] = {.symbols = {TYPE("Script__SCRIPT")}},
    [V8_TYPE_DEBUG_INFO] = {.symbols = {TYPE("DebugInfo__DEBUG_INFO")}},
    [V8_TYPE_BYTECODE] = {.symbols = {TYPE("BytecodeArray__BYTECODE_ARRAY")}},
    [V8_TYPE_INTERPRETER_DATA] = {.symbols = {TYPE("InterpreterData__INTERPRETER_DATA")}},
    [V8_TYPE_CODE] = {.symbols = {TYPE("Code__CODE")}},
    [V8_TYPE_STREAM] = {.symbols = {TYPE("InstructionStream__INSTRUCTION_STREAM")},
                        .may_be_absent = true},
    [V8_TYPE_BYTES] = {.symbols = {TYPE("ByteArray__BYTE_ARRAY")}},
    [V8_TYPE_TRUSTED_BYTES] = {.symbols = {TYPE("TrustedByteArray__TRUSTED_BYTE_ARRAY")},
                               .may_be_absent = true},
};

/* What a file's symbols hold; 0 for one that is absent. */
typedef struct published {
    uint32_t major;
    uint32_t minor;
    uint32_t values[V8_CONSTANT_COUNT];
} published;

/* NULL if the symbol is of no use. Most are ruled out by their first letters. */
static uint32_t *field_for(published *all, const char *symbol)
{
    if (*symbol == '_')
        return !strcmp(symbol, "_ZN2v88internal7Version6major_E")   ? &all->major
               : !strcmp(symbol, "_ZN2v88internal7Version6minor_E") ? &all->minor
                                                                    : NULL;
    if (strncmp(symbol, "v8dbg_", strlen("v8dbg_")) != 0)
        return NULL;
    for (size_t at = 0; at < V8_CONSTANT_COUNT; at++)
        for (size_t spelling = 0; spelling < SPELLING_COUNT; spelling++)
            if (sources[at].symbols[spelling] && !strcmp(sources[at].symbols[spelling], symbol))
                return &all->values[at];
    return NULL;
}

static published read_symbols(modules *modules, module *module)
{
    published all = {0};
    const elf_file *elf = module_open(module, &modules->loader);
    elf_symbol symbol;
    uint64_t first_global = elf && elf->symbol_table ? elf->sections[elf->symbol_table].info : 0;
    for (uint64_t index = first_global; elf && elf_symbol_read(elf, index, &symbol); index++) {
        uint32_t value, *field = symbol.section ? field_for(&all, symbol.name) : NULL;
        if (field &&
            modules_read_code(modules, module->bias + symbol.address, &value, sizeof value))
            *field = value;
    }
    return all;
}

static bool take_values(v8_layout *layout, const published *own)
{
    for (size_t at = 0; at < V8_CONSTANT_COUNT; at++) {
        uint32_t value =
            own->values[at] ? own->values[at] : sources[at].unpublished[layout->version];
        if (value > LARGEST_VALUE || (!value && !sources[at].may_be_absent))
            return false;
        layout->values[at] = value;
    }
    return true;
}

bool v8_layout_read(v8_layout *layout, modules *modules, module *module, const char **why_not)
{
    process *process = modules->loader.process;
    published own = read_symbols(modules, module);
    if (!own.values[V8_TAGGED_SIZE])
        return false;
    size_t version = 0;
    while (version < V8_VERSION_COUNT && versions[version] != own.major * 100 + own.minor)
        version++;
    layout->version = version;
    if (process->cpu != &cpu_x86_64)
        *why_not = "V8 can be read only on x86-64";
    else if (version == V8_VERSION_COUNT)
        *why_not = process_format(process,
                                  "only the V8 of node 18, 20, 22, 24 and 26 can be read, and it "
                                  "is V8 %u.%u",
                                  own.major, own.minor);
    else if (!take_values(layout, &own))
        *why_not = "its v8dbg_ symbols are missing or damaged";
    else if (layout->values[V8_TAGGED_SIZE] != 8 || layout->values[V8_SMI_SHIFT] != 31)
        *why_not = "its V8 was built with pointer compression";
    return !*why_not;
}
