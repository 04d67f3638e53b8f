/* Where one build of V8 keeps things. node exports most of that as `v8dbg_` symbols. The rest was
 * checked against each version that node has shipped, so no other version is read. */
#ifndef JITLAMP_TOOLS_LANGUAGES_V8_LAYOUT_H
#define JITLAMP_TOOLS_LANGUAGES_V8_LAYOUT_H

#include "tools/process/modules.h"

enum {
    V8_VERSION_COUNT = 5 /* those of node 18, 20, 22, 24 and 26, in that order */
};

/* An offset, unless its name says otherwise. A type that a version lacks is 0. */
typedef enum v8_constant {
    V8_TAGGED_SIZE,
    V8_SMI_SHIFT,
    V8_MAP_TYPE,
    V8_MAP_FIRST_PROPERTY,
    V8_MAP_BITS,
    V8_MAP_DESCRIPTORS,
    V8_DESCRIPTORS_DATA,
    V8_DICTIONARY_PREFIX_COUNT,
    V8_FUNCTION_SHARED,
    V8_SHARED_NAME,
    V8_SHARED_SCRIPT,
    V8_SHARED_FLAGS,
    V8_SCOPE_FIRST_VARIABLE_INDEX,
    V8_SCRIPT_SOURCE,
    V8_SCRIPT_NAME,
    V8_SCRIPT_FLAGS,
    V8_BYTECODE_POSITIONS,
    V8_BYTECODE_DATA,
    V8_CODE_DATA,
    V8_CODE_STREAM,
    V8_CODE_FLAGS,
    V8_CODE_SIZE,
    V8_CODE_HEADER_SIZE,
    V8_DEOPT_LITERALS_INDEX,
    V8_DEOPT_INLININGS_INDEX,
    V8_SAFEPOINT_COUNT,
    V8_POSITION_FLAG_BITS,
    V8_BUILTIN_RECORD_SIZE,
    V8_INITIALIZER_KIND_COUNT,
    V8_KIND_REGEXP,
    V8_KIND_BASELINE,
    V8_FRAME_BUILTIN_EXIT,
    V8_FRAME_CONTINUATION,
    V8_FRAME_WASM,
    V8_TYPE_FIRST_FUNCTION,
    V8_TYPE_LAST_FUNCTION,
    V8_TYPE_SHARED,
    V8_TYPE_SHARED_WRAPPER,
    V8_TYPE_SCOPE,
    V8_TYPE_SCRIPT,
    V8_TYPE_DEBUG_INFO,
    V8_TYPE_BYTECODE,
    V8_TYPE_INTERPRETER_DATA,
    V8_TYPE_CODE,
    V8_TYPE_STREAM,
    V8_TYPE_BYTES,
    V8_TYPE_TRUSTED_BYTES,
    V8_CONSTANT_COUNT
} v8_constant;

typedef struct v8_layout {
    size_t version; /* its index among those */
    uint32_t values[V8_CONSTANT_COUNT];
} v8_layout;

/* False if the module holds no V8; or if it holds one that is unknown, and then sets `*why_not`. */
bool v8_layout_read(v8_layout *layout, modules *modules, module *module, const char **why_not);

#endif
