#include "tools/unwind/walk.h"

#include "tools/unwind/frame_base.h"
#include "tools/unwind/go_rules.h"
#include "tools/unwind/inference.h"
#include "tools/unwind/return_sites.h"
#include "tools/unwind/stack_bounds.h"
#include "tools/unwind/thread_start.h"

#include <inttypes.h>

enum {
    LONGEST_ENTRY_CODE = 128 /* what runs at a file's entry point, before its first function */
};

typedef struct walk {
    native_stack *stack;
    unwinder *unwinder;
    process *process;
    const thread *thread;
    const frame_guide *guide;
    registers registers;
    bool is_interrupted;       /* so its pc is no return address */
    const char *why_unstopped; /* NULL if all the thread's registers were known */
    uint64_t system_g;
    bool has_left_goroutine; /* a frame so far is that of Go's scheduler */
    map descents;            /* the frames that did not lie above their callees */
} walk;

/* Ends the walk with a reason, and is false. */
#define STOP(walk, ...)                                                                            \
    ((walk)->stack->stop = process_format_for_look((walk)->process, __VA_ARGS__), false)

static frame_step leave_handler(walk *walk)
{
    const cpu *cpu = walk->process->cpu;
    uint64_t frame;
    if (!registers_get(&walk->registers, cpu->stack_pointer, &frame))
        return (frame_step){.result = STEP_UNKNOWN};
    frame_step step = {.address = frame + cpu->signal_frame.context};
    uint8_t room[LONGEST_SIGNAL_CONTEXT];
    cursor saved = process_read_some(walk->process, step.address, room, sizeof room);
    step.caller = cpu->read_context(&saved);
    if (saved.fault)
        step.result = STEP_UNREADABLE;
    return step;
}

static void step_from_stack_pointer(walk *walk, const native_frame *frame, const code_rules *code,
                                    frame_step *step)
{
    registers completed = walk->registers;
    if (!frame_base_recover(walk->unwinder, code, native_frame_address(frame), &completed))
        return;
    frame_step found = frame_rules_apply(code->rules, walk->process, &completed);
    if (is_plausible(walk->unwinder->generated, &found))
        *step = found;
}

/* Once the scheduler runs, any goroutine that the thread has is the next one, and not the caller.
 */
static frame_step cross_switch(walk *walk, const frame_rules *rules)
{
    if (walk->has_left_goroutine)
        return (frame_step){.result = STEP_OUTERMOST};
    if (walk->process->is_live && !walk->system_g)
        return (frame_step){.result = STEP_UNKNOWN, .switches_stacks = true};
    registers known = walk->registers;
    if (walk->system_g)
        registers_set(&known, GO_G_REGISTER, walk->system_g);
    return frame_rules_apply(rules, walk->process, &known);
}

/* Rules that a file or a JIT's object gives are final, so that damage to the stack shows as such.
 */
static unwind_method find_caller(walk *walk, const native_frame *frame, const code_rules *code,
                                 frame_step *step)
{
    if (is_signal_return(walk->unwinder->modules, walk->registers.pc)) {
        *step = leave_handler(walk);
        return UNWIND_SIGNAL;
    }
    unwinding_frame unwinding = {walk->thread, &walk->registers, walk->is_interrupted, code};
    if (!code->method || code->is_tentative || (walk->is_interrupted && !code->is_code))
        return infer_caller(walk->unwinder, &unwinding, step);
    if (code->rules->switches_stacks) {
        *step = cross_switch(walk, code->rules);
        return code->method;
    }
    walk->has_left_goroutine |= code->rules->leaves_goroutine;
    *step = frame_rules_apply(code->rules, walk->process, &walk->registers);
    if (step->result == STEP_UNKNOWN)
        step_from_stack_pointer(walk, frame, code, step);
    frame_step inferred;
    unwind_method method = step->result == STEP_UNKNOWN
                               ? infer_caller(walk->unwinder, &unwinding, &inferred)
                               : UNWIND_NONE;
    if (method)
        *step = inferred;
    return method ? method : code->rules->is_signal ? UNWIND_SIGNAL : code->method;
}

static bool is_entry_code(const code_rules *code, uint64_t pc)
{
    const module *file = code->module;
    return file && file->path && file->elf && file->elf->header.entry &&
           pc - file->bias - file->elf->header.entry < LONGEST_ENTRY_CODE;
}

/* A table marks the first frame of a stack, but not everything that starts one has a table. A
 * coroutine's first function returns to the start of a function that no call has entered, or its
 * return address or its frame pointer is 0. */
static bool is_first_frame(walk *walk, const native_frame *frame, const code_rules *code,
                           const frame_step *step)
{
    const cpu *cpu = walk->process->cpu;
    uint64_t pointer;
    if (step->result == STEP_OUTERMOST)
        return true;
    if (frame->method == UNWIND_SIGNAL)
        return false;
    if (frame->method != UNWIND_TABLE && is_entry_code(code, frame->pc))
        return !is_plausible(walk->unwinder->generated, step);
    if (!frame->method)
        return !walk->is_interrupted && code_switches_stacks(walk->unwinder, code) &&
               registers_get(&walk->registers, cpu->frame_pointer, &pointer) && !pointer;
    if (!walk->is_interrupted && code->function.length && code->function.start == frame->pc &&
        !frame->is_return_address && frame->method != UNWIND_RUNTIME)
        return !is_plausible(walk->unwinder->generated, step);
    return !step->result && !step->caller.pc &&
           may_begin_stack(walk->process, walk->thread, step->address);
}

/* A stack grows down, but a signal handler or a JIT's own code may run on another. */
static bool check_progress(walk *walk, const frame_step *step, unwind_method method)
{
    process *process = walk->process;
    uint64_t from, to;
    bool are_known = registers_get(&walk->registers, process->cpu->stack_pointer, &from);
    are_known &= registers_get(&step->caller, process->cpu->stack_pointer, &to);
    if (are_known && to > from)
        return true;
    /* A frame takes no room only while its return address is in a register. */
    bool is_below = to < from || (to == from && step->address);
    if (are_known && is_below && method != UNWIND_SIGNAL && !step->switches_stacks &&
        process_region_at(process, to) == process_region_at(process, from) &&
        is_same_stack(process, walk->thread, to, from))
        return STOP(walk,
                    "the next frame, at 0x%" PRIx64 ", is not above this one, so the stack is "
                    "damaged",
                    to);
    uint64_t key = hash_mix(hash_mix(to, step->address), step->caller.pc);
    if (map_get(&walk->descents, key))
        return STOP(walk, "the frames repeat, so the stack is damaged");
    return process_allocated(walk->process, map_put(&walk->descents, key, 1));
}

/* False at the end of the stack, or of what can be believed. */
static bool check_step(walk *walk, const native_frame *frame, const code_rules *code,
                       const frame_step *step)
{
    uint64_t pc = step->caller.pc;
    if (is_first_frame(walk, frame, code, step))
        return false;
    if (!frame->method && !code->is_code)
        return STOP(walk,
                    "0x%" PRIx64 " is not code, and no call led there, so the stack may be "
                    "damaged",
                    frame->pc);
    if (step->switches_stacks && walk->process->is_live && !walk->system_g)
        return STOP(walk, "its caller is on another stack, which may have changed since the look; "
                          "`gcore` and then `jitlamp crash` give the rest");
    if ((!frame->method || step->result == STEP_UNKNOWN) && walk->why_unstopped &&
        !registers_get(&walk->registers, walk->process->cpu->frame_pointer, &(uint64_t){0}))
        return STOP(walk,
                    "its frame pointer is unknown, because the thread was read without a stop: %s",
                    walk->why_unstopped);
    if (!frame->method)
        return STOP(walk, "the code at 0x%" PRIx64 " has no frame rules, and %s", frame->pc,
                    code->why_no_rules ? code->why_no_rules
                                       : "those that its instructions imply lead to no caller");
    if (step->result == STEP_UNREADABLE)
        return STOP(walk, "the stack at 0x%" PRIx64 " %s", step->address,
                    process_explain_absence(walk->process, step->address));
    if (step->result)
        return STOP(walk, "the frame rules at 0x%" PRIx64 " need a value that is unknown",
                    frame->pc);
    if (frame->method != UNWIND_SIGNAL && !pc)
        return STOP(walk, "the return address is 0, so the stack has ended or is damaged");
    if (frame->method != UNWIND_SIGNAL && !generated_is_code(walk->unwinder->generated, pc - 1) &&
        !is_signal_return(walk->unwinder->modules, pc) &&
        !walk->guide->recognises_caller(walk->guide->context, &step->caller))
        return STOP(walk,
                    "the return address 0x%" PRIx64 " is not in code, so the stack is damaged", pc);
    if (frame->method == UNWIND_DERIVED && code->method && !code->is_tentative &&
        !is_plausible(walk->unwinder->generated, step))
        return STOP(walk, "the derived return address, 0x%" PRIx64 ", follows no call", pc);
    return check_progress(walk, step, frame->method);
}

/* A return address is looked up as its call, which may be the last thing in a function. But a
 * coroutine's first function returns to the start of another, and no call comes before that. */
static const code_rules *find_rules(walk *walk, native_frame *frame)
{
    frame->is_return_address = !walk->is_interrupted;
    const code_rules *code = unwinder_find_rules(walk->unwinder, native_frame_address(frame));
    const module *module = code ? code->module : NULL;
    if (!code || walk->is_interrupted || (module && module->kind == MODULE_GENERATED) ||
        code_follows_call(walk->unwinder->modules, frame->pc))
        return code;
    frame->is_return_address = false;
    return unwinder_find_rules(walk->unwinder, frame->pc);
}

static bool take_frame(walk *walk)
{
    native_frame frame = {.pc = walk->registers.pc};
    registers_get(&walk->registers, walk->process->cpu->stack_pointer, &frame.stack_pointer);
    const code_rules *code = find_rules(walk, &frame);
    if (!code)
        return false;
    if (walk->is_interrupted && code->method != UNWIND_TABLE &&
        thread_has_just_started(walk->unwinder->modules, &walk->registers)) {
        process_allocated(walk->process, VECTOR_PUSH(&walk->stack->frames, frame));
        return false;
    }
    frame_step step = {0};
    guided_frame guided = {&frame, &walk->registers, walk->is_interrupted, code};
    guide_verdict verdict = walk->guide->visit(walk->guide->context, &guided, &step);
    if (verdict != GUIDE_IS_LOST)
        frame.method = verdict ? UNWIND_RUNTIME : find_caller(walk, &frame, code, &step);
    if (!process_allocated(walk->process, VECTOR_PUSH(&walk->stack->frames, frame)))
        return false;
    if (verdict == GUIDE_IS_LOST)
        return STOP(walk, "its runtime's records of the frame at 0x%" PRIx64 " lead to no caller",
                    frame.pc);
    if (!check_step(walk, &frame, code, &step))
        return false;
    walk->registers = step.caller;
    walk->is_interrupted = frame.method == UNWIND_SIGNAL || step.interrupts_caller;
    return true;
}

void unwind_thread(unwinder *unwinder, const thread *thread, uint64_t system_g,
                   const frame_guide *guide, native_stack *stack)
{
    if (thread->capture == THREAD_UNREAD)
        stack->stop = thread->reason;
    if (thread->capture == THREAD_UNREAD || thread->capture == THREAD_KERNEL_WORKER)
        return;
    walk walk = {stack,
                 unwinder,
                 unwinder->process,
                 thread,
                 guide,
                 thread->registers,
                 .is_interrupted = true,
                 .system_g = system_g,
                 .why_unstopped = thread->capture == THREAD_UNSTOPPED ? thread->reason : NULL};
    while (take_frame(&walk)) {
        if (!unwinder->frames_left) {
            stack->stop = "there are more frames than its memory has room for";
            break;
        }
        unwinder->frames_left--;
    }
    map_release(&walk.descents);
}
