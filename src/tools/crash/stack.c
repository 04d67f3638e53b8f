#include "tools/crash/stack.h"

#include <elf.h>
#include <inttypes.h>
#include <signal.h>

enum {
    LARGEST_OVERFLOW = 1 << 20 /* the gap that the kernel keeps under a stack */
};

typedef struct walk {
    stack *stack;
    locations *locations;
    process *process;
    const core *core;
    gaps *gaps;
    registers registers;
    bool is_interrupted; /* so its pc is no return address */
    map descents;        /* the frames that did not lie above their callees */
} walk;

/* Ends the walk with a reason, and is false. */
#define STOP(walk, ...) ((walk)->stack->stop = gaps_format((walk)->gaps, __VA_ARGS__), false)

static bool is_signal_return(walk *walk, uint64_t pc)
{
    const core_cpu *cpu = walk->core->cpu;
    char code[16];
    return process_read_code(walk->process, pc, code, cpu->signal_return_bytes) &&
           !memcmp(code, cpu->signal_return, cpu->signal_return_bytes);
}

static bool follows_call(walk *walk, uint64_t pc)
{
    uint8_t code[LONGEST_CALL] = {0};
    size_t count = LONGEST_CALL;
    /* The call may be the first thing in its mapping. */
    while (count &&
           !process_read_code(walk->process, pc - count, code + LONGEST_CALL - count, count))
        count--;
    return walk->core->cpu->ends_with_call(code);
}

static bool is_plausible(walk *walk, const frame_step *step)
{
    uint64_t pc = step->caller.pc;
    return !step->result && process_is_code(walk->process, pc - 1) &&
           (follows_call(walk, pc) || is_signal_return(walk, pc));
}

/* The kernel writes a siginfo_t only for a handler that asks for one. What lies in its place is
 * believed if the saved registers have the same address. */
static void read_handled_fault(walk *walk, uint64_t frame, uint64_t pc)
{
    const core_cpu *cpu = walk->core->cpu;
    signal_info info;
    uint64_t address;
    if (!core_read(walk->core, frame + cpu->signal_frame.info, &info, sizeof info) ||
        !core_read_word(walk->core, frame + cpu->signal_frame.fault_address, &address) ||
        info.code <= 0 || info.code > SI_KERNEL)
        return;
    bool is_of_memory = info.number == SIGSEGV || info.number == SIGBUS;
    bool is_of_instruction = info.number == SIGILL || info.number == SIGFPE;
    if ((is_of_memory && info.address == (info.code == SI_KERNEL ? 0 : address)) ||
        (is_of_instruction && info.address == pc))
        walk->stack->handled = info;
}

static frame_step leave_handler(walk *walk)
{
    const core_cpu *cpu = walk->core->cpu;
    uint64_t frame;
    if (!registers_get(&walk->registers, cpu->stack_pointer, &frame))
        return (frame_step){.result = STEP_UNKNOWN};
    frame_step step = {.address = frame + cpu->signal_frame.context};
    cursor saved = core_cursor(walk->core, step.address);
    step.caller = cpu->read_context(&saved);
    if (saved.fault)
        step.result = STEP_UNREADABLE;
    else
        read_handled_fault(walk, frame, step.caller.pc);
    return step;
}

/* After an overflow, the stack pointer lies under its stack: in a guard, or in nothing. */
static bool is_same_stack(const core *core, uint64_t top, uint64_t address)
{
    const core_segment *own = core_segment_at(core, top), *other = core_segment_at(core, address);
    if (own == other)
        return true;
    return other && !(own && own->flags & PF_W) && other->start - top <= LARGEST_OVERFLOW;
}

/* A frame pointer must lead up the same stack. */
static bool points_up_the_stack(const walk *walk)
{
    const core_cpu *cpu = walk->core->cpu;
    uint64_t pointer, top;
    if (!registers_get(&walk->registers, cpu->frame_pointer, &pointer) || pointer % 8)
        return false;
    return !registers_get(&walk->registers, cpu->stack_pointer, &top) ||
           (pointer >= top && is_same_stack(walk->core, top, pointer));
}

static unwind_method guess(walk *walk, const location *location, frame_step *step)
{
    bool has_not_begun = walk->is_interrupted && !location->is_code;
    if (!has_not_begun && !points_up_the_stack(walk))
        return UNWIND_NONE;
    frame_rules rules = has_not_begun ? frame_rules_at_call(walk->core->cpu)
                                      : frame_rules_by_pointer(walk->core->cpu);
    *step = frame_rules_apply(&rules, walk->core, &walk->registers);
    if (!is_plausible(walk, step))
        return UNWIND_NONE;
    return has_not_begun ? UNWIND_CALL : UNWIND_FRAME_POINTER;
}

static unwind_method find_caller(walk *walk, const location *location, frame_step *step)
{
    if (is_signal_return(walk, walk->registers.pc)) {
        *step = leave_handler(walk);
        return UNWIND_SIGNAL;
    }
    if (!location->method || (walk->is_interrupted && !location->is_code))
        return guess(walk, location, step);
    *step = frame_rules_apply(location->rules, walk->core, &walk->registers);
    if (step->result == STEP_UNKNOWN && guess(walk, location, step))
        return UNWIND_FRAME_POINTER;
    return location->rules->is_signal ? UNWIND_SIGNAL : location->method;
}

/* A stack grows down, but a signal handler or a JIT's own code may run on another. */
static bool check_progress(walk *walk, const frame_step *step, unwind_method method)
{
    const core *core = walk->core;
    uint64_t from, to;
    bool are_known = registers_get(&walk->registers, core->cpu->stack_pointer, &from);
    are_known &= registers_get(&step->caller, core->cpu->stack_pointer, &to);
    if (are_known && to > from)
        return true;
    /* A frame takes no room only while its return address is in a register. */
    bool is_below = to < from || (to == from && step->address);
    if (are_known && is_below && method != UNWIND_SIGNAL &&
        core_segment_at(core, to) == core_segment_at(core, from))
        return STOP(walk,
                    "the next frame, at 0x%" PRIx64 ", is not above this one, so the stack is "
                    "damaged",
                    to);
    uint64_t key = hash_mix(hash_mix(to, step->address), step->caller.pc);
    if (map_get(&walk->descents, key))
        return STOP(walk, "the frames repeat, so the stack is damaged");
    return gaps_got(walk->gaps, map_put(&walk->descents, key, 1));
}

/* False at the end of the stack, or of what can be believed. */
static bool check_step(walk *walk, const stack_frame *frame, const frame_step *step)
{
    uint64_t pc = step->caller.pc;
    if (!frame->method && !frame->location->is_code)
        return STOP(walk,
                    "0x%" PRIx64 " is not code, and no call led there, so the stack may be "
                    "damaged",
                    frame->pc);
    if (!frame->method)
        return STOP(walk, "the code at 0x%" PRIx64 " has no frame rules, and %s", frame->pc,
                    frame->location->why_no_rules);
    if (step->result == STEP_OUTERMOST)
        return false;
    if (step->result == STEP_UNREADABLE)
        return STOP(walk, "the stack at 0x%" PRIx64 " %s", step->address,
                    core_explain_absence(walk->core, step->address));
    if (step->result)
        return STOP(walk, "the frame rules at 0x%" PRIx64 " need a value that is unknown",
                    frame->pc);
    if (frame->method != UNWIND_SIGNAL && !pc)
        return STOP(walk, "the return address is 0, so the stack has ended or is damaged");
    if (frame->method != UNWIND_SIGNAL && !process_is_code(walk->process, pc - 1) &&
        !is_signal_return(walk, pc))
        return STOP(walk,
                    "the return address 0x%" PRIx64 " is not in code, so the stack is damaged", pc);
    if (frame->method == UNWIND_DERIVED && !is_plausible(walk, step))
        return STOP(walk, "the derived return address, 0x%" PRIx64 ", follows no call", pc);
    return check_progress(walk, step, frame->method);
}

/* A return address is looked up as its call, which may be the last thing in a function. But a
 * coroutine's first function returns to the start of another, and no call comes before that. */
static const location *locate(walk *walk, uint64_t pc)
{
    if (walk->is_interrupted)
        return locations_find(walk->locations, pc);
    const location *call = locations_find(walk->locations, pc - 1);
    const module *module = call ? call->place.module : NULL;
    return module && module->kind != MODULE_GENERATED && !follows_call(walk, pc)
               ? locations_find(walk->locations, pc)
               : call;
}

static bool take_frame(walk *walk)
{
    stack_frame frame = {walk->registers.pc, locate(walk, walk->registers.pc), UNWIND_NONE};
    if (!frame.location)
        return false;
    frame_step step = {0};
    frame.method = find_caller(walk, frame.location, &step);
    if (!gaps_got(walk->gaps, VECTOR_PUSH(&walk->stack->frames, frame)) ||
        !check_step(walk, &frame, &step))
        return false;
    walk->registers = step.caller;
    walk->is_interrupted = frame.method == UNWIND_SIGNAL;
    return true;
}

void stack_walk(stack *stack, locations *locations, const registers *top, uint64_t *budget)
{
    process *process = locations->process;
    walk walk = {stack,
                 locations,
                 process,
                 process->source.core,
                 process->source.gaps,
                 *top,
                 .is_interrupted = true};
    while (take_frame(&walk)) {
        if (!*budget) {
            stack->stop = "there are more frames than the core has room for";
            break;
        }
        --*budget;
    }
    map_release(&walk.descents);
}
