/* What a frame on V8's stack holds, and what code it belongs to.
 *
 * Each has a frame pointer. Under that, a JavaScript frame has its context and its closure, and any
 * other has a number for its type. But code also runs with no frame of its own: in a prologue or an
 * epilogue, and in most builtins. The frame pointer is then a caller's, so a pc and a frame are
 * taken together only if the frame is one that this code would build. Nothing here allocates. */
#ifndef JITLAMP_TOOLS_LANGUAGES_V8_FRAMES_H
#define JITLAMP_TOOLS_LANGUAGES_V8_FRAMES_H

#include "tools/languages/v8/positions.h"

/* Offsets under the frame pointer. */
enum {
    V8_CONTEXT_SLOT = 8,
    V8_CLOSURE_SLOT = 16,
    V8_BYTECODE_SLOT = 32,
    V8_BYTECODE_OFFSET_SLOT = 40
};

typedef struct v8_frame {
    uint64_t pointer;
    uint32_t type;      /* 0 if it has none */
    bool is_unfinished; /* its first slots have yet to be written, or have been given up */
    bool is_damaged;    /* it has a context, but no function that can be read */
    v8_object closure;
    uint64_t shared;
    /* These two are words that only an interpreted frame is sure to have; 0 if it is too small. */
    uint64_t bytecode;
    uint64_t bytecode_offset;
} v8_frame;

/* What runs at an address: one of the two, or neither. */
typedef struct v8_pc_owner {
    const v8_builtin *builtin;
    v8_code code;
} v8_pc_owner;

v8_frame v8_frame_read(const v8_heap *heap, uint64_t pointer, uint64_t stack_pointer);

/* The closure of a builtin function whose frame has a type; or all zeros. */
v8_object v8_builtin_closure(const v8_heap *heap, const v8_frame *frame);

/* Whether an address may be in the compiled code of a frame's function. A live V8 may have mapped
 * that code, or made it executable again, since the regions were listed. */
bool v8_may_be_code_of(const process *process, const v8_frame *frame, uint64_t address);

v8_pc_owner v8_pc_owner_at(const v8_heap *heap, const v8_frame *frame, uint64_t address);

static inline bool v8_is_interpreter(const v8_pc_owner *owner)
{
    return owner->builtin && (owner->builtin->role == V8_BUILTIN_HANDLER ||
                              owner->builtin->role == V8_BUILTIN_TRAMPOLINE);
}

/* Whether the owner's code would build such a frame. */
bool v8_owns_frame(const v8_heap *heap, const v8_pc_owner *owner, const v8_frame *frame);

/* Whether the frame has the slots of an interpreted one, for its own function. */
bool v8_is_interpreted(const v8_heap *heap, const v8_frame *frame);

/* These two are for an interpreted frame. `offset` is as the interpreter's register has it. */
bool v8_is_bytecode_offset(const v8_heap *heap, const v8_frame *frame, uint64_t offset);
void v8_calls_in_interpreter(const v8_heap *heap, const v8_frame *frame, uint64_t offset,
                             v8_calls *calls);

#endif
