#include "tools/languages/v8/frames.h"

#include "tools/languages/v8/functions.h"

enum {
    LARGEST_TYPE = 63,
    EXIT_CLOSURE_OFFSET = 24
};

/* What lies under the stack pointer is left over from earlier calls. */
static uint64_t slot_at(const v8_heap *heap, uint64_t pointer, uint64_t stack_pointer,
                        uint64_t offset)
{
    return pointer - stack_pointer >= offset ? read_pointer(heap->process, pointer - offset) : 0;
}

v8_frame v8_frame_read(const v8_heap *heap, uint64_t pointer, uint64_t stack_pointer)
{
    v8_frame frame = {.pointer = pointer};
    uint64_t marker = slot_at(heap, pointer, stack_pointer, V8_CONTEXT_SLOT);
    if (marker % 2 == 0 && marker / 2 <= LARGEST_TYPE)
        frame.type = (uint32_t)marker / 2;
    frame.is_unfinished = !frame.type && pointer - stack_pointer < V8_CLOSURE_SLOT;
    if (marker % 2 == 0)
        return frame;
    frame.closure = v8_closure(heap, slot_at(heap, pointer, stack_pointer, V8_CLOSURE_SLOT));
    frame.shared = v8_shared_of(heap, frame.closure);
    frame.is_damaged = !frame.shared && !frame.is_unfinished;
    frame.bytecode = slot_at(heap, pointer, stack_pointer, V8_BYTECODE_SLOT);
    frame.bytecode_offset = slot_at(heap, pointer, stack_pointer, V8_BYTECODE_OFFSET_SLOT);
    return frame;
}

/* One in C++ has it among its arguments, as has a function of node or an addon, which Error.stack
 * leaves out. One that the deoptimiser will resume has it in the usual slot, and one of two types.
 */
v8_object v8_builtin_closure(const v8_heap *heap, const v8_frame *frame)
{
    uint64_t word = 0;
    if (frame->type == v8_value(heap, V8_FRAME_BUILTIN_EXIT))
        word = read_pointer(heap->process, frame->pointer + EXIT_CLOSURE_OFFSET);
    else if (frame->type - v8_value(heap, V8_FRAME_CONTINUATION) < 2)
        word = read_pointer(heap->process, frame->pointer - V8_CLOSURE_SLOT);
    v8_object closure = v8_closure(heap, word);
    return v8_builtin_id_of(heap, v8_shared_of(heap, closure)) >= 0 ? closure : (v8_object){0};
}

bool v8_may_be_code_of(const process *process, const v8_frame *frame, uint64_t address)
{
    return v8_may_be_code(process, address) ||
           (process->is_live && frame->shared && !process_mapping_at(process, address));
}

/* Its calls of JavaScript have the next type. */
static bool is_webassembly(const v8_heap *heap, const v8_frame *frame)
{
    return frame->type - v8_value(heap, V8_FRAME_WASM) < 2;
}

/* WebAssembly's code has no header, so a search for one would be long and in vain. */
v8_pc_owner v8_pc_owner_at(const v8_heap *heap, const v8_frame *frame, uint64_t address)
{
    v8_pc_owner owner = {.builtin = v8_builtin_at(heap->builtins, heap->process, address)};
    if (!owner.builtin && !is_webassembly(heap, frame) &&
        v8_may_be_code_of(heap->process, frame, address))
        owner.code = v8_code_at(heap, address);
    return owner;
}

static uint64_t bytecode_in_slot(const v8_heap *heap, const v8_frame *frame)
{
    return v8_expect(heap, frame->bytecode, V8_TYPE_BYTECODE);
}

bool v8_is_interpreted(const v8_heap *heap, const v8_frame *frame)
{
    return frame->bytecode_offset && v8_is_smi(frame->bytecode_offset) &&
           v8_runs_bytecode(heap, frame->shared, bytecode_in_slot(heap, frame));
}

static bool is_code_of(const v8_heap *heap, const v8_code *code, uint64_t shared)
{
    if (code->kind == V8_CODE_BASELINE)
        return v8_runs_bytecode(heap, shared, code->data);
    return shared && shared == v8_code_function(heap, code);
}

bool v8_owns_frame(const v8_heap *heap, const v8_pc_owner *owner, const v8_frame *frame)
{
    if (v8_is_javascript(&owner->code))
        return is_code_of(heap, &owner->code, frame->shared);
    if (!owner->builtin && !owner->code.kind)
        return is_webassembly(heap, frame);
    if (!frame->shared) /* in node 18, a regular expression's frame has no type */
        return !owner->builtin || frame->type;
    /* With --interpreted-frames-native-stack, each function has a copy of the trampoline. */
    if (v8_is_interpreter(owner) || owner->code.kind == V8_CODE_STUB)
        return v8_is_interpreted(heap, frame);
    return owner->builtin && (int32_t)owner->builtin->id == v8_builtin_id_of(heap, frame->shared);
}

/* It counts from the tagged pointer to the array. */
static int64_t plain_offset(const v8_heap *heap, uint64_t offset)
{
    return (int64_t)(offset - v8_value(heap, V8_BYTECODE_DATA) + 1);
}

bool v8_is_bytecode_offset(const v8_heap *heap, const v8_frame *frame, uint64_t offset)
{
    int64_t plain = plain_offset(heap, offset);
    return plain >= V8_ENTRY_OFFSET &&
           plain < v8_smi(v8_word(heap, bytecode_in_slot(heap, frame), V8_WORD));
}

void v8_calls_in_interpreter(const v8_heap *heap, const v8_frame *frame, uint64_t offset,
                             v8_calls *calls)
{
    uint64_t bytecode =
        v8_is_bytecode_offset(heap, frame, offset) ? bytecode_in_slot(heap, frame) : 0;
    v8_calls_in_bytecode(heap, frame->shared, bytecode, plain_offset(heap, offset), calls);
}
