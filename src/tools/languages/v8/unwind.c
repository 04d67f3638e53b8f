#include "tools/languages/v8/unwind.h"

#include "tools/languages/v8/frames.h"
#include "tools/languages/v8/functions.h"
#include "tools/languages/v8/runtime.h"
#include "tools/languages/v8/strings.h"
#include "tools/unwind/return_path.h"

#include <xxhash.h>

/* By their numbers in DWARF: rdi, r9 and r12. */
enum {
    CLOSURE_REGISTER = 5,
    BYTECODE_OFFSET_REGISTER = 9,
    BYTECODE_REGISTER = 12
};

enum {
    FEWEST_SAVED_WORDS = 32, /* by the deoptimiser */
    MOST_PUSHED_WORDS = 128, /* by code that has no frame */
    HASHED_CODE_BYTES = 32
};

typedef struct visit {
    language_walk *walk;
    v8_descriptions *known;
    v8_heap heap;
    v8_walk before;
    const registers *registers;
    uint64_t pc;
    uint64_t stack_pointer;
    bool is_interrupted;
    v8_frame frame; /* at the frame pointer, which may be a caller's */
    v8_pc_owner owner;
} visit;

static void show_stub(const visit *visit)
{
    language_walk *walk = visit->walk;
    const v8_pc_owner *owner = &visit->owner;
    const char *name = owner->code.kind == V8_CODE_REGEXP ? "<regular expression>" : "<V8 code>";
    if (owner->builtin)
        name = process_format_for_look(walk->process, "Builtins_%s", owner->builtin->name);
    if (owner->builtin || owner->code.kind)
        language_add_frame(walk, walk->native->frames.count,
                           (language_call){.source.function = name},
                           LANGUAGE_FRAME_IS_NATIVE | LANGUAGE_FRAME_IS_STUB);
}

static void show(const visit *visit, const v8_description *description, v8_object closure)
{
    if (!description)
        return;
    v8_description_show(description, &visit->heap, closure,
                        visit->before.is_guess ? LANGUAGE_FRAME_IS_APPROXIMATE : 0, visit->walk);
    ((v8_walk *)visit->walk->own)->has_javascript = true;
}

static void show_calls(const visit *visit, const v8_calls *calls, uint64_t key)
{
    show(visit, v8_describe(visit->known, &visit->heap, calls, key), visit->frame.closure);
}

/* A builtin that has no name as a function is V8's own business, as that which resumes an `await`
 * is. */
static void show_builtin(const visit *visit, v8_object closure)
{
    uint64_t shared = v8_shared_of(&visit->heap, closure);
    v8_calls calls = {{{shared, .position = -1}}, .count = 1};
    if (v8_string_length(&visit->heap, v8_shared_name(&visit->heap, shared)))
        show(visit, v8_describe(visit->known, &visit->heap, &calls, 0), closure);
    else
        show_stub(visit);
}

/* A handler keeps the offset in a register, and saves it in the frame only before a call. */
static uint64_t find_bytecode_offset(const visit *visit)
{
    const v8_frame *frame = &visit->frame;
    uint64_t array, offset;
    bool is_in_register = visit->is_interrupted && v8_is_interpreter(&visit->owner) &&
                          registers_get(visit->registers, BYTECODE_REGISTER, &array) &&
                          registers_get(visit->registers, BYTECODE_OFFSET_REGISTER, &offset) &&
                          array == frame->bytecode &&
                          v8_is_bytecode_offset(&visit->heap, frame, offset);
    return is_in_register ? offset : (uint64_t)v8_smi(frame->bytecode_offset);
}

static void show_interpreted(const visit *visit, bool is_approximate, uint64_t key)
{
    v8_calls calls = {.is_approximate = is_approximate};
    v8_calls_in_interpreter(&visit->heap, &visit->frame, find_bytecode_offset(visit), &calls);
    show_calls(visit, &calls, key);
}

/* Code may be freed, and other code for the same function be put in its place. So the key of a
 * return address has the instructions before it. 0 if this is not the return from a plain call. */
static uint64_t key_of_call(const visit *visit)
{
    const v8_frame *frame = &visit->frame;
    const v8_builtin *builtin = visit->owner.builtin;
    uint8_t code[HASHED_CODE_BYTES];
    if (visit->is_interrupted || visit->before.is_deoptimising || !frame->shared)
        return 0;
    if (builtin)
        return builtin->role == V8_BUILTIN_TRAMPOLINE
                   ? v8_site_key(&visit->heap, frame->shared, frame->bytecode_offset)
                   : 0;
    return process_read(visit->heap.process, visit->pc - sizeof code, code, sizeof code)
               ? v8_site_key(&visit->heap, frame->shared,
                             XXH3_64bits_withSeed(code, sizeof code, visit->pc))
               : 0;
}

static void show_own_frame(const visit *visit, uint64_t key)
{
    const v8_heap *heap = &visit->heap;
    const v8_frame *frame = &visit->frame;
    const v8_pc_owner *owner = &visit->owner;
    if (!frame->shared) {
        show_builtin(visit, v8_builtin_closure(heap, frame));
    } else if (v8_is_javascript(&owner->code)) {
        v8_calls calls = {0};
        v8_site site = {&owner->code, visit->pc, !visit->is_interrupted,
                        visit->before.is_deoptimising};
        v8_calls_in_code(heap, frame->shared, &site, &calls);
        show_calls(visit, &calls, key);
    } else if (owner->builtin && !v8_is_interpreter(owner)) {
        show_builtin(visit, frame->closure);
    } else {
        show_interpreted(visit, visit->is_interrupted, owner->builtin ? key : 0);
    }
}

static void show_entry(const visit *visit, uint64_t shared, v8_object closure, bool is_partial)
{
    v8_calls calls = {.is_approximate = true, .is_partial = is_partial};
    v8_calls_in_bytecode(&visit->heap, shared, v8_bytecode_of(&visit->heap, shared),
                         V8_ENTRY_OFFSET, &calls);
    show(visit, v8_describe(visit->known, &visit->heap, &calls, 0), closure);
}

/* For code that is outside its frame, or has none. Baseline code does not say whose it is, but it
 * is entered with its closure in a register. */
static void show_code(const visit *visit)
{
    const v8_heap *heap = &visit->heap;
    const v8_code *code = &visit->owner.code;
    uint64_t word, shared = v8_is_optimised(code) ? v8_code_function(heap, code) : 0;
    v8_object closure = {0};
    if (code->kind == V8_CODE_BASELINE &&
        registers_get(visit->registers, CLOSURE_REGISTER, &word)) {
        closure = v8_closure(heap, word);
        shared = v8_shared_of(heap, closure);
        shared = v8_runs_bytecode(heap, shared, code->data) ? shared : 0;
    }
    if (shared)
        show_entry(visit, shared, closure, false);
    else
        show_stub(visit);
}

/* For a frame whose own pc is unknown. Only an interpreted one still says where it is. A builtin
 * runs a function of WebAssembly in a frame that has a script, and no bytecode. */
static void show_frame_alone(const visit *visit)
{
    const v8_heap *heap = &visit->heap;
    const v8_frame *frame = &visit->frame;
    bool is_in_call = ((const v8_walk *)visit->walk->own)->has_javascript ||
                      (!visit->is_interrupted && !visit->owner.builtin);
    if (!v8_script_of(heap, frame->shared))
        show_builtin(visit, frame->closure);
    else if (v8_is_interpreted(heap, frame))
        show_interpreted(visit, true, 0);
    else if (!visit->owner.builtin || v8_bytecode_of(heap, frame->shared))
        show_entry(visit, frame->shared, frame->closure, is_in_call);
}

static guide_verdict leave_frame(const visit *visit, frame_step *step)
{
    process *process = visit->heap.process;
    frame_rules rules = frame_rules_by_pointer(process->cpu);
    *step = frame_rules_apply(&rules, process, visit->registers);
    return GUIDE_STEPS;
}

/* Whether a word is an address at which a call returns into the code of the frame. */
static bool returns_to_frame(const visit *visit, uint64_t word)
{
    const v8_heap *heap = &visit->heap;
    if ((!v8_may_be_code(heap->process, word) &&
         !v8_builtin_at(heap->builtins, heap->process, word)) ||
        !code_follows_call(visit->walk->unwinder->modules, word))
        return false;
    v8_pc_owner owner = v8_pc_owner_at(heap, &visit->frame, word);
    return v8_owns_frame(heap, &owner, &visit->frame);
}

static bool return_to(const visit *visit, uint64_t pc, uint64_t slot, frame_step *step)
{
    if (!returns_to_frame(visit, pc))
        return false;
    *step = (frame_step){.address = slot, .caller = *visit->registers};
    step->caller.pc = pc;
    if (slot)
        registers_set(&step->caller, visit->heap.process->cpu->stack_pointer, slot + V8_WORD);

    return true;
}

static bool find_return_on_stack(const visit *visit, size_t first, size_t end, frame_step *step)
{
    for (uint64_t slot = visit->stack_pointer + first * V8_WORD;
         first++ < end && slot < visit->frame.pointer; slot += V8_WORD)
        if (return_to(visit, read_pointer(visit->heap.process, slot), slot, step))
            return true;
    return false;
}

/* Code with no frame has its return address on top of the stack, unless it has pushed a few words,
 * or has moved the address to a register while it changes the arguments. */
static bool find_return(const visit *visit, frame_step *step)
{
    if (find_return_on_stack(visit, 0, 2, step))
        return true;
    uint64_t word;
    for (unsigned number = 0; visit->is_interrupted && number < MOST_REGISTERS; number++)
        if (registers_get(visit->registers, number, &word) && word != visit->pc &&
            return_to(visit, word, 0, step))
            return true;
    return find_return_on_stack(visit, 2, MOST_PUSHED_WORDS, step);
}

static bool runs_function(const v8_pc_owner *owner)
{
    return v8_is_javascript(&owner->code) ||
           (owner->builtin && owner->builtin->role == V8_BUILTIN_TRAMPOLINE);
}

/* In a prologue or an epilogue, the caller's frame may be of a kind that this code builds too, as
 * in any recursion. A return address on top of the stack may also be a leftover in a spill slot, so
 * the instructions decide. */
static bool is_outside_own_frame(const visit *visit, frame_step *step)
{
    const v8_pc_owner *owner = &visit->owner;
    frame_rules rules;
    if (!visit->is_interrupted || !runs_function(owner) || !find_return_on_stack(visit, 0, 2, step))
        return false;
    if (!v8_is_optimised(&owner->code)) /* the others leave no slot unwritten */
        return true;
    path_start start = {visit->pc, false, owner->code.start + owner->code.size};
    return return_path_find(visit->walk->unwinder->modules, start, &rules) &&
           rules.cfa.reg == visit->heap.process->cpu->stack_pointer;
}

static void show_damaged(const visit *visit)
{
    language_walk *walk = visit->walk;
    language_stop(walk, "the function of one is damaged, or was being moved");
    language_add_frame(walk, walk->native->frames.count, (language_call){0},
                       LANGUAGE_FRAME_IS_NATIVE);
}

/* A function that has made a call has a frame, so if the two do not fit, one of them is damaged. */
static guide_verdict step_without_frame(const visit *visit, frame_step *step)
{
    const v8_frame *frame = &visit->frame;
    const v8_pc_owner *owner = &visit->owner;
    if (!owner->builtin && !owner->code.kind && !frame->shared)
        return GUIDE_PASSES; /* it may be another JIT's */
    if (visit->is_interrupted || !runs_function(owner)) {
        show_code(visit);
        if (!frame->is_unfinished && !frame->is_damaged && find_return(visit, step))
            return GUIDE_STEPS;
    }
    if (frame->shared)
        show_frame_alone(visit);
    else if (frame->is_damaged || (!visit->is_interrupted && runs_function(owner)))
        show_damaged(visit);
    else if (!frame->type && !frame->is_unfinished)
        return GUIDE_PASSES; /* it is being entered from native code, whose frame pointer that is */
    return leave_frame(visit, step);
}

/* The deoptimiser takes an optimised frame off the stack, and then builds interpreted ones. */
static guide_verdict give_up(const visit *visit)
{
    if (!visit->owner.builtin)
        return GUIDE_PASSES;
    show_stub(visit);
    language_stop(visit->walk, visit->owner.builtin->role == V8_BUILTIN_DEOPTIMIZER
                                   ? "V8 was replacing an optimised frame"
                                   : "V8 was between two frames, or the stack is damaged");
    return GUIDE_IS_LOST;
}

/* Until it takes the frame off, its return address is under the registers that it has saved. */
static guide_verdict leave_deoptimizer(const visit *visit, frame_step *step)
{
    if (visit->is_interrupted || !visit->frame.shared ||
        !find_return_on_stack(visit, FEWEST_SAVED_WORDS, MOST_PUSHED_WORDS, step))
        return give_up(visit);
    show_stub(visit);
    return GUIDE_STEPS;
}

static guide_verdict step_from(visit *visit, frame_step *step)
{
    uint64_t key = key_of_call(visit);
    const v8_description *description = v8_description_find(visit->known, key);
    if (description) {
        show(visit, description, visit->frame.closure);
        return leave_frame(visit, step);
    }
    visit->owner = v8_pc_owner_at(&visit->heap, &visit->frame, visit->pc);
    if (!v8_owns_frame(&visit->heap, &visit->owner, &visit->frame))
        return step_without_frame(visit, step);
    if (is_outside_own_frame(visit, step)) {
        show_code(visit);
        return GUIDE_STEPS;
    }
    show_own_frame(visit, key);
    return leave_frame(visit, step);
}

guide_verdict v8_visit_frame(language_walk *walk, const guided_frame *guided, frame_step *step)
{
    v8_runtime *runtime = walk->runtime;
    v8_walk *own = walk->own;
    process *process = walk->process;
    uint64_t pc = guided->frame->pc, pointer;
    visit visit = {walk,
                   &runtime->descriptions,
                   v8_heap_of(runtime, process),
                   *own,
                   guided->registers,
                   pc,
                   guided->frame->stack_pointer,
                   guided->is_interrupted,
                   .owner.builtin = v8_builtin_at(&runtime->builtins, process, pc)};
    const v8_builtin *builtin = visit.owner.builtin;
    own->is_guess = false;
    own->is_deoptimising = builtin && builtin->role == V8_BUILTIN_DEOPTIMIZER;
    if ((!builtin && process_mapping_at(process, pc)) || !visit.stack_pointer ||
        !registers_get(guided->registers, process->cpu->frame_pointer, &pointer))
        return GUIDE_PASSES;
    if (pointer < visit.stack_pointer)
        return give_up(&visit);
    if (!own->has_javascript)
        v8_descriptions_renew(visit.known);
    visit.frame = v8_frame_read(&visit.heap, pointer, visit.stack_pointer);
    if (!builtin && !v8_may_be_code_of(process, &visit.frame, pc))
        return GUIDE_PASSES;
    guide_verdict verdict =
        own->is_deoptimising ? leave_deoptimizer(&visit, step) : step_from(&visit, step);
    own->is_guess = verdict == GUIDE_STEPS && step->address != visit.stack_pointer &&
                    step->address != pointer + V8_WORD;
    return verdict;
}

bool v8_recognises_caller(language_walk *walk, const registers *caller)
{
    v8_heap heap = v8_heap_of(walk->runtime, walk->process);
    uint64_t pointer, top;
    if (!registers_get(caller, walk->process->cpu->frame_pointer, &pointer) ||
        !registers_get(caller, walk->process->cpu->stack_pointer, &top) || pointer < top)
        return false;
    v8_frame frame = v8_frame_read(&heap, pointer, top);
    return v8_may_be_code_of(walk->process, &frame, caller->pc);
}
