/* The stack is full of old return addresses, so a caller is never sought: each kind of code has a
 * rule, and its result is checked against what HotSpot has recorded of the calling code. */
#include "tools/languages/hotspot/frames.h"

#include "tools/languages/hotspot/interpreter.h"
#include "tools/languages/hotspot/lookahead.h"
#include "tools/unwind/frame_rules.h"

enum {
    STRETCH = 8, /* instructions; no epilogue runs so long with the stack pointer unchanged */
    METHOD_BUDGET = 192,
    STUB_BUDGET = 4096,
    LARGEST_CONTINUATION_ENTRY = 16 /* words */
};

static uint64_t register_of(const registers *registers, unsigned number)
{
    uint64_t value;
    registers_get(registers, number, &value);
    return value;
}

static uint64_t top_of(const registers *registers)
{
    return register_of(registers, STACK_POINTER);
}

static bool is_named(const hotspot_blob *blob, const char *part)
{
    return strstr(blob->name.text, part);
}

frame_anchor frame_anchor_read(const jvm *jvm, uint64_t address)
{
    uint64_t top = jvm_read(jvm, address, ANCHOR_STACK_POINTER);
    uint64_t pc = jvm_read(jvm, address, ANCHOR_PC);
    return top ? (frame_anchor){pc ? pc : jvm_word(jvm, top, -1), top,
                                jvm_read(jvm, address, ANCHOR_FRAME_POINTER)}
               : (frame_anchor){0};
}

/* Whether a Java method may return there. */
static bool awaits_method(const jvm *jvm, const hotspot_blob *blob, uint64_t pc)
{
    if (blob->is_method)
        return blob->is_native_method || nmethod_is_deopt_handler(jvm, blob, pc) ||
               nmethod_find_record(jvm, blob, pc).is_exact;
    return blob->is_interpreter || pc == jvm->call_stub_return || is_named(blob, "upcall") ||
           is_named(blob, "continuation");
}

/* A stub may also be called from code that has no record there, and from HotSpot's C++. */
static bool may_return_to(const jvm *jvm, const java_frame *frame, uint64_t pc, hotspot_blob *blob)
{
    if (!jvm_find_blob(jvm, pc, blob))
        *blob = (hotspot_blob){0};
    return (blob->address && awaits_method(jvm, blob, pc)) ||
           (!java_frame_is_method(frame) && modules_is_code(jvm->modules, pc) &&
            code_follows_call(jvm->modules, pc));
}

/* Only a compiled caller needs its exact stack pointer. An adapter may have lowered another's. */
static bool set_caller(const jvm *jvm, java_frame *frame, uint64_t pc, uint64_t top, uint64_t base)
{
    uint64_t own_top = top_of(&frame->registers);
    hotspot_blob blob;
    if (!may_return_to(jvm, frame, pc, &blob) || (blob.is_method && top < own_top) || !top ||
        top % WORD)
        return false;
    frame->caller = (registers){.pc = pc};
    registers_set(&frame->caller, STACK_POINTER, top > own_top ? top : own_top);
    registers_set(&frame->caller, FRAME_POINTER, base);
    return true;
}

/* For code that has the return address on top of its stack. Whatever else a callee must preserve is
 * then as its caller left it. */
static bool return_from(const jvm *jvm, java_frame *frame, const lookahead *ahead, uint64_t top)
{
    const registers *now = &ahead->registers;
    if (!set_caller(jvm, frame, lookahead_read(ahead, top_of(now)), top,
                    register_of(now, FRAME_POINTER)))
        return false;
    for (unsigned number = 0; frame->kind == FRAME_STUB && number < MOST_REGISTERS; number++)
        if ((now->known & cpu_x86_64.preserved) >> number & 1 && number != STACK_POINTER)
            registers_set(&frame->caller, number, now->values[number]);
    return true;
}

static bool return_plainly(const jvm *jvm, java_frame *frame, const lookahead *ahead)
{
    return return_from(jvm, frame, ahead, top_of(&ahead->registers) + WORD);
}

/* Code that passes an exception to its caller takes the return address into a register. */
static bool pass_exception(const jvm *jvm, java_frame *frame, const lookahead *ahead)
{
    const registers *now = &ahead->registers;
    return ahead->exception_pc && set_caller(jvm, frame, ahead->exception_pc, top_of(now),
                                             register_of(now, FRAME_POINTER));
}

/* `own_top` is the stack pointer of the complete frame. */
static bool leave_by_size(const jvm *jvm, java_frame *frame, const lookahead *ahead,
                          uint64_t own_top)
{
    uint64_t top = own_top + frame->blob.frame_size;
    return frame->blob.frame_size && set_caller(jvm, frame, lookahead_read(ahead, top - WORD), top,
                                                lookahead_read(ahead, top - 2 * (uint64_t)WORD));
}

static bool leave_by_pointer(const jvm *jvm, java_frame *frame, uint64_t top)
{
    uint64_t base = register_of(&frame->registers, FRAME_POINTER);
    return base >= top_of(&frame->registers) &&
           set_caller(jvm, frame, jvm_word(jvm, base, SLOT_RETURN),
                      top ? top : base + 2 * (uint64_t)WORD, jvm_word(jvm, base, 0));
}

static void begin_frame(java_frame *frame, const registers *now)
{
    frame->method = register_of(now, METHOD_REGISTER);
    frame->kind = frame->method ? FRAME_BEGUN : FRAME_STUB;
}

/* A method's entry either makes a frame or, for an intrinsic, returns with none. */
static bool unwind_frameless_interpreter(const jvm *jvm, java_frame *frame, lookahead *ahead,
                                         bool is_entering)
{
    const registers *now = &ahead->registers;
    lookahead_event event = lookahead_run(ahead);
    while (event == EVENT_CALL)
        event = lookahead_run(ahead);
    uint64_t top = top_of(now), sender = register_of(now, BYTECODE_REGISTER);
    if (event == EVENT_ENTER) {
        begin_frame(frame, now);
        return set_caller(jvm, frame, lookahead_read(ahead, top + WORD), sender,
                          lookahead_read(ahead, top));
    }
    if (event < EVENT_RETURN || event == EVENT_GIVES_UP)
        return false;
    return pass_exception(jvm, frame, ahead) ||
           set_caller(jvm, frame, ahead->target, top, register_of(now, FRAME_POINTER)) ||
           return_from(jvm, frame, ahead, is_entering ? sender : top + WORD);
}

static bool unwind_interpreter(jvm *jvm, java_frame *frame, lookahead *ahead)
{
    const registers *own = &frame->registers;
    uint64_t base = register_of(own, FRAME_POINTER), top = top_of(own);
    interpreter_stage stage = frame->is_anchored || frame->follows_method
                                  ? STAGE_RUNNING
                                  : interpreter_stage_at(jvm, own->pc);
    if (stage != STAGE_RUNNING)
        return stage && unwind_frameless_interpreter(jvm, frame, ahead, stage == STAGE_ENTERING);
    if (base < top)
        return false;
    if (base - top >= (uint64_t)FIXED_SLOT_COUNT * WORD)
        frame->kind = FRAME_INTERPRETED;
    else if (frame->is_interrupted)
        begin_frame(frame, own);
    uint64_t sender =
        base == top ? register_of(own, BYTECODE_REGISTER) : jvm_word(jvm, base, SLOT_SENDER);
    return sender > base && leave_by_pointer(jvm, frame, sender);
}

/* The frame is complete at each call that has a record, and gone at a return or a jump to other
 * code. If none of those comes soon, it is complete at the highest stack pointer that lasts for a
 * stretch, since the body pushes registers only for a while. */
static bool unwind_between_records(const jvm *jvm, java_frame *frame, lookahead *ahead)
{
    const hotspot_blob *blob = &frame->blob;
    const registers *now = &ahead->registers;
    uint64_t highest = 0;
    for (unsigned spent = 0; spent < METHOD_BUDGET; spent += STRETCH) {
        uint64_t before = now->pc >= blob->frame_start ? top_of(now) : 0;
        lookahead_event event;
        for (ahead->budget = STRETCH; (event = lookahead_run(ahead)) < EVENT_RETURN;)
            if (event == EVENT_CALL && nmethod_find_record(jvm, blob, now->pc).is_exact)
                return leave_by_size(jvm, frame, ahead, top_of(now));
        if (event == EVENT_JUMP_INDIRECT && !blob->is_native_method) /* through a switch's table */
            return leave_by_size(jvm, frame, ahead, top_of(now));
        if (event != EVENT_GIVES_UP)
            return return_plainly(jvm, frame, ahead);
        if (before == top_of(now) && before > highest)
            highest = before;
    }
    return highest && leave_by_size(jvm, frame, ahead, highest);
}

/* After a method's body come stubs that it calls, and then handlers that run in its frame. */
static bool unwind_compiled(const jvm *jvm, java_frame *frame, lookahead *ahead)
{
    const hotspot_blob *blob = &frame->blob;
    uint64_t pc = nmethod_original_pc(jvm, blob, frame->registers.pc, top_of(&frame->registers));
    uint64_t offset = frame->registers.pc - blob->address;
    bool is_past_body =
        !blob->is_native_method && offset >= jvm_read(jvm, blob->address, NMETHOD_STUBS_OFFSET);
    if (is_past_body && offset < jvm_read(jvm, blob->address, NMETHOD_HANDLERS_OFFSET))
        return return_plainly(jvm, frame, ahead);
    frame->kind = FRAME_COMPILED;
    if (!frame->is_interrupted || pc >= blob->frame_start)
        frame->record = nmethod_find_record(jvm, blob, pc);
    bool is_complete = frame->is_anchored || frame->follows_method || is_past_body ||
                       (frame->record.is_exact && !frame->is_interrupted);
    frame->record.is_exact &= !frame->is_interrupted;
    return is_complete ? leave_by_size(jvm, frame, ahead, top_of(&frame->registers))
                       : unwind_between_records(jvm, frame, ahead);
}

/* The adapter from compiled code to the interpreter makes room for the arguments, and passes on
 * the stack pointer that its caller had. */
static bool leave_adapter(const jvm *jvm, java_frame *frame, const lookahead *ahead)
{
    const registers *now = &ahead->registers;
    hotspot_blob caller;
    bool is_compiled =
        jvm_find_blob(jvm, lookahead_read(ahead, top_of(now)), &caller) && caller.is_method;
    return return_from(jvm, frame, ahead,
                       is_compiled ? register_of(now, BYTECODE_REGISTER) : top_of(now) + WORD);
}

/* A stub that is too long to follow has a frame pointer. */
static bool unwind_stub(const jvm *jvm, java_frame *frame, lookahead *ahead)
{
    if (frame->is_anchored && frame->blob.frame_size)
        return leave_by_size(jvm, frame, ahead, top_of(&frame->registers));
    lookahead_event event;
    bool has_entered = false;
    for (ahead->budget = STUB_BUDGET; (event = lookahead_run(ahead)) < EVENT_RETURN;)
        has_entered |= event == EVENT_ENTER;
    if (event == EVENT_GIVES_UP)
        return !has_entered && is_named(&frame->blob, "StubRoutines") &&
               leave_by_pointer(jvm, frame, 0);
    if (event == EVENT_JUMP_INDIRECT && is_named(&frame->blob, "I2C/C2I"))
        return leave_adapter(jvm, frame, ahead);
    return (event != EVENT_RETURN && pass_exception(jvm, frame, ahead)) ||
           return_plainly(jvm, frame, ahead);
}

/* Deoptimization first reads the compiled frame, and then builds others in its place, whose slots
 * have old contents until it has finished. */
static bool unwind_deoptimization(const jvm *jvm, java_frame *frame, const lookahead *ahead)
{
    return frame->is_anchored && !jvm_read(jvm, frame->thread, THREAD_DEOPTIMIZED_FRAMES) &&
           leave_by_size(jvm, frame, ahead, top_of(&frame->registers));
}

static bool unwind_entry(const jvm *jvm, java_frame *frame, bool is_upcall)
{
    const registers *own = &frame->registers;
    frame->kind = FRAME_ENTRY;
    if (!is_upcall)
        frame->anchor =
            frame_anchor_read(jvm, jvm_word(jvm, register_of(own, FRAME_POINTER),
                                            (int64_t)jvm_value(jvm, ENTRY_FRAME_WRAPPER_SLOT)) +
                                       jvm_value(jvm, WRAPPER_ANCHOR));
    else if (jvm_has(jvm, UPCALL_ANCHOR_OFFSET))
        frame->anchor = frame_anchor_read(
            jvm, top_of(own) + jvm_read(jvm, frame->blob.address, UPCALL_ANCHOR_OFFSET));
    return leave_by_pointer(jvm, frame, 0);
}

/* The barrier begins by taking its stack pointer from the thread's record, where the tables do not
 * describe it. That leads to the frame in which the carrier entered the virtual thread. It holds
 * only a record with no address of code, and then the return address. */
static bool unwind_barrier(const jvm *jvm, java_frame *frame, lookahead *ahead)
{
    hotspot_blob blob;
    frame->kind = FRAME_BARRIER;
    registers_set(&ahead->registers, THREAD_REGISTER, frame->thread);
    ahead->budget = 1;
    lookahead_run(ahead);
    uint64_t entry = top_of(&ahead->registers);
    for (int at = 1; entry >= top_of(&frame->registers) && at < LARGEST_CONTINUATION_ENTRY;
         at += 2) {
        uint64_t pc = jvm_word(jvm, entry, at), top = entry + (uint64_t)(at + 1) * WORD;
        if (jvm_find_blob(jvm, pc, &blob))
            return awaits_method(jvm, &blob, pc) &&
                   set_caller(jvm, frame, pc, top, jvm_word(jvm, entry, at - 1));
    }
    return false;
}

bool java_frame_unwind(jvm *jvm, java_frame *frame)
{
    const hotspot_blob *blob = &frame->blob;
    lookahead ahead = {jvm->process,
                       {blob->code_start, blob->code_end},
                       METHOD_BUDGET,
                       .registers = frame->registers};
    if (blob->is_interpreter)
        return unwind_interpreter(jvm, frame, &ahead);
    if (blob->is_method)
        return unwind_compiled(jvm, frame, &ahead);
    if (frame->registers.pc == jvm->call_stub_return && !frame->is_interrupted)
        return unwind_entry(jvm, frame, false);
    if (is_named(blob, "upcall") && frame->follows_method)
        return unwind_entry(jvm, frame, true);
    if (is_named(blob, "continuation")) /* the rest of these stubs move frames about */
        return frame->follows_method && unwind_barrier(jvm, frame, &ahead);
    if (is_named(blob, "DeoptimizationBlob") || is_named(blob, "UncommonTrapBlob"))
        return unwind_deoptimization(jvm, frame, &ahead);
    return unwind_stub(jvm, frame, &ahead);
}
