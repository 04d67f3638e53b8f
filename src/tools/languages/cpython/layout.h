/* Where CPython keeps what a stack needs. From 3.13 on it publishes the offsets itself, at the
 * start of _PyRuntime. Those of 3.11 and 3.12 are written here, and do not change in a patch
 * release. */
#ifndef JITLAMP_TOOLS_LANGUAGES_CPYTHON_LAYOUT_H
#define JITLAMP_TOOLS_LANGUAGES_CPYTHON_LAYOUT_H

#include "tools/process/modules.h"

typedef enum python_field {
    RUNTIME_INTERPRETERS,
    RUNTIME_GIL, /* in 3.11, which has one for all interpreters */
    INTERPRETER_NEXT,
    INTERPRETER_THREADS,
    INTERPRETER_GIL, /* a pointer */
    GIL_HOLDER,
    GIL_IS_LOCKED,
    THREAD_NEXT,
    THREAD_INTERPRETER,
    THREAD_FRAME, /* before 3.13, its innermost _PyCFrame */
    THREAD_PTHREAD,
    THREAD_ID,
    C_FRAME_FRAME,
    C_FRAME_PREVIOUS,
    FRAME_PREVIOUS,
    FRAME_CODE,
    FRAME_INSTRUCTION,
    FRAME_OWNER,
    FRAME_COPY_INDEX, /* with no GIL, in 3.14, each thread runs its own copy of the bytecode */
    CODE_FILE,
    CODE_NAME,
    CODE_LINE_TABLE,
    CODE_FIRST_LINE,
    CODE_BYTECODE,
    CODE_COPIES,
    OBJECT_TYPE,
    TYPE_NAME,
    BYTES_SIZE,
    BYTES_DATA,
    STRING_STATE,
    STRING_LENGTH,
    STRING_ASCII_DATA,
    STRING_OTHER_DATA,
    STRING_KIND_SHIFT, /* in bits, within the state */
    PYTHON_FIELD_COUNT
} python_field;

typedef struct python_layout {
    uint64_t runtime; /* the address of _PyRuntime */
    unsigned minor;   /* of the version */
    uint32_t offsets[PYTHON_FIELD_COUNT];
} python_layout;

/* False if the module has no CPython; and then with `*why_not` set, if it has one of another kind.
 */
bool python_layout_read(python_layout *layout, modules *modules, module *module,
                        const char **why_not);

#endif
