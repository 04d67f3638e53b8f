#include "tools/languages/v8/hold.h"

#include "containers/map.h"
#include "tools/languages/v8/frames.h"
#include "tools/languages/v8/functions.h"
#include "tools/languages/v8/scripts.h"
#include "tools/languages/v8/strings.h"

typedef struct holding {
    const v8_heap *heap;
    v8_held *held;
    const thread *thread;
    uint64_t stack_pointer;
} holding;

static bool is_new(const holding *holding, uint64_t first, uint64_t second)
{
    uint64_t hash = hash_mix(hash_mix(holding->thread->id, first), second);
    uint32_t *slot = &holding->held->keys[hash % V8_HELD_KEY_COUNT], old = *slot;
    return (*slot = (uint32_t)(hash >> 32)) != old;
}

static void hold_function(const holding *holding, uint64_t shared)
{
    const v8_heap *heap = holding->heap;
    if (!shared || !is_new(holding, shared, 0))
        return;
    v8_string_hash(heap, v8_shared_name(heap, shared));
    uint64_t script = v8_script_of(heap, shared);
    if (script && is_new(holding, v8_script_key(heap, script), 0))
        v8_script_touch(heap, script);
}

static void hold_site(const holding *holding, uint64_t pointer, uint64_t pc, bool is_return_address)
{
    const v8_heap *heap = holding->heap;
    v8_frame frame = v8_frame_read(heap, pointer, holding->stack_pointer);
    v8_pc_owner owner = v8_pc_owner_at(heap, &frame, pc);
    v8_calls calls = {0};
    if (v8_is_javascript(&owner.code) && v8_owns_frame(heap, &owner, &frame))
        v8_calls_in_code(heap, frame.shared, &(v8_site){&owner.code, pc, is_return_address, false},
                         &calls);
    else if (v8_is_interpreted(heap, &frame))
        v8_calls_in_interpreter(heap, &frame, (uint64_t)v8_smi(frame.bytecode_offset), &calls);
    hold_function(holding, frame.shared);
    hold_function(holding, v8_shared_of(heap, v8_builtin_closure(heap, &frame)));
    for (size_t at = 0; at < calls.count; at++) {
        hold_function(holding, calls.items[at].shared);
        v8_string_hash(heap, calls.items[at].name);
    }
}

/* node 18 makes a page of code writable, and not executable, while it compiles into it. So the list
 * of regions may deny that an address is code, and the walk believes it all the same if the frame
 * is a function's. The search for its header is long if that is wrong, so here the pc must also be
 * the thread's own, or a return address in one of V8's frames. `callee` is that frame, or 0. */
static bool may_be_unlisted_code(const holding *holding, uint64_t callee, bool is_return_address)
{
    if (!callee)
        return !is_return_address;
    v8_frame frame = v8_frame_read(holding->heap, callee, holding->stack_pointer);
    return frame.type || frame.shared;
}

static void hold_frame(const holding *holding, uint64_t pointer, uint64_t callee, uint64_t pc,
                       bool is_return_address)
{
    const v8_heap *heap = holding->heap;
    process *process = heap->process;
    bool is_builtin = v8_builtin_at(heap->builtins, process, pc);
    if (!is_builtin && process_mapping_at(process, pc))
        return;
    uint64_t marker = read_pointer(process, pointer - V8_CONTEXT_SLOT), shared = 0, offset = 0;
    if (marker % 2) {
        v8_object closure = v8_closure(heap, read_pointer(process, pointer - V8_CLOSURE_SLOT));
        v8_string_hash(heap, v8_closure_name(heap, closure));
        shared = v8_field(heap, closure.address, V8_FUNCTION_SHARED);
        offset = is_builtin ? read_pointer(process, pointer - V8_BYTECODE_OFFSET_SLOT) : 0;
    }
    bool is_code = is_builtin || v8_may_be_code(process, pc) ||
                   (shared && may_be_unlisted_code(holding, callee, is_return_address));
    if (is_code && is_new(holding, hash_mix(pc, shared), v8_is_smi(offset) ? offset : 0))
        hold_site(holding, pointer, pc, is_return_address);
}

/* Native code need keep no frame pointers, and there is no time here to unwind it. So any two words
 * that could be a frame pointer and a return address into V8's code are taken for that. A mistake
 * costs only a few pages. */
void v8_hold(const v8_heap *heap, v8_held *held, const thread *thread)
{
    const cpu *cpu = heap->process->cpu;
    address_range stack = thread->copies[0];
    holding holding = {heap, held, thread, 0};
    uint64_t top, record[2];
    if (!thread->first_copy ||
        !registers_get(&thread->registers, cpu->stack_pointer, &holding.stack_pointer) ||
        holding.stack_pointer < stack.start)
        return;
    if (registers_get(&thread->registers, cpu->frame_pointer, &top) &&
        top >= holding.stack_pointer && top < stack.end) {
        hold_frame(&holding, top, 0, thread->registers.pc, false);
        hold_frame(&holding, top, 0, read_pointer(heap->process, holding.stack_pointer), true);
    }
    for (uint64_t at = holding.stack_pointer; at < stack.end && stack.end - at >= sizeof record;
         at += V8_WORD) {
        memcpy(record, thread->first_copy + (at - stack.start), sizeof record);
        if (record[0] > at && record[0] < stack.end && record[0] % V8_WORD == 0)
            hold_frame(&holding, record[0], at, record[1], true);
    }
}
