/* HotSpot. Its Java frames all lie on the native stack, so this guides the unwinder through the
 * code cache. Where a thread has left Java, HotSpot keeps an anchor that says where Java's frames
 * go on. So those are found even if the native frames above them cannot be unwound. */
#include "tools/languages/reader.h"

#include "tools/languages/hotspot/chunks.h"
#include "tools/languages/hotspot/interpreter.h"
#include "tools/languages/hotspot/lookahead.h"
#include "tools/languages/hotspot/threads.h"

#include <fnmatch.h>

typedef struct java_walk {
    bool has_begun;
    uint64_t record;     /* of the thread, or 0 */
    bool is_record_held; /* so it is from the same moment as the stack */
    frame_anchor anchor; /* the next that has not been reached */
    bool follows_method;
    bool is_yielding; /* so frames may be both on the stack and in a chunk */
} java_walk;

static void *open_java(modules *modules, module *module, const char **why_not)
{
    process *process = modules->loader.process;
    jvm *jvm = arena_allocate(&process->arena, sizeof *jvm);
    if (!process_allocated(process, jvm))
        return NULL;
    *jvm = (struct jvm){.process = process, .modules = modules, .module = module};
    if ((*why_not = jvm_verify(jvm)))
        return NULL;
    if (jvm->state == JVM_VERIFIED)
        objects_learn_layout(jvm);
    return jvm;
}

static void close_java(void *runtime)
{
    map_release(&((jvm *)runtime)->interpreter_stages);
}

/* Methods and their code outlast the frames that run them by at least a collection, and each frame
 * is checked against them. So only the thread's own state is kept. */
static void hold_java(const void *runtime, process *process, const thread *thread)
{
    jvm view = *(const jvm *)runtime;
    view.process = process;
    uint64_t record = view.state == JVM_VERIFIED ? java_thread_from_stack(&view, thread) : 0;
    if (!record)
        return;
    touch_memory(process, record, jvm_value(&view, SIZE_OF_THREAD));
    object mounted = java_thread_mounted(&view, record);
    if (mounted.address)
        chunks_hold(&view, mounted);
}

static void add_method(language_walk *walk, const java_method *method, uint32_t index,
                       unsigned flags)
{
    const jvm *jvm = walk->runtime;
    jitlamp_source_frame source =
        method ? method_describe(jvm, method, index) : (jitlamp_source_frame){0};
    if (!source.function)
        language_stop(walk, "the method of one is damaged, or has been unloaded");
    else if (method_is_hidden(jvm, method))
        flags |= LANGUAGE_FRAME_IS_STUB;
    else if (method->is_native && method_is_named(jvm, method, "doYield"))
        ((java_walk *)walk->own)->is_yielding = true;
    language_add_frame(walk, walk->native->frames.count, source, flags);
}

/* A hidden method may be folded away, so a call counts as inlined only into one that is shown. */
static void mark_inlined(language_stack *stack, size_t first)
{
    bool has_caller = false;
    for (size_t at = stack->frames.count; at-- > first;) {
        stack->frames.items[at].source.is_inlined = has_caller;
        has_caller |= stack->frames.items[at].language != NULL;
    }
}

static void add_compiled(language_walk *walk, const java_frame *frame, unsigned flags)
{
    const jvm *jvm = walk->runtime;
    const hotspot_blob *blob = &frame->blob;
    size_t first = walk->stack->frames.count;
    scope scope = {.method = jvm_read(jvm, blob->address, NMETHOD_METHOD),
                   .caller = frame->record.scope};
    if (!frame->record.is_exact && !blob->is_native_method)
        flags |= LANGUAGE_FRAME_IS_APPROXIMATE;
    do {
        java_method method;
        if (scope.caller && !nmethod_read_scope(jvm, blob, scope.caller, &scope))
            scope = (struct scope){0};
        add_method(walk, method_read(jvm, scope.method, &method) ? &method : NULL,
                   scope.bytecode_index, flags);
    } while (scope.caller);
    mark_inlined(walk->stack, first);
}

static void add_interpreted(language_walk *walk, const java_frame *frame, unsigned flags)
{
    uint64_t base, bytecode;
    java_method method;
    uint32_t index = 0;
    registers_get(&frame->registers, FRAME_POINTER, &base);
    registers_get(&frame->registers, BYTECODE_REGISTER, &bytecode);
    bool is_whole = interpreter_read_frame(walk->runtime, base, bytecode, &method, &index);
    add_method(walk, is_whole ? &method : NULL, index, flags);
}

static void add_stub(language_walk *walk, const hotspot_blob *blob)
{
    const char *name = process_format_for_look(walk->process, "%s", blob->name.text);
    language_add_frame(walk, walk->native->frames.count,
                       (jitlamp_source_frame){.function = *name && !blob->is_method ? name : NULL},
                       LANGUAGE_FRAME_IS_NATIVE | LANGUAGE_FRAME_IS_STUB);
}

static bool add_methods(language_walk *walk, const java_frame *frame, unsigned flags)
{
    if (frame->kind == FRAME_INTERPRETED)
        add_interpreted(walk, frame, flags);
    else if (frame->kind == FRAME_COMPILED)
        add_compiled(walk, frame, flags);
    return frame->kind == FRAME_INTERPRETED || frame->kind == FRAME_COMPILED;
}

/* HotSpot moves frames into a chunk when a thread yields, or is preempted inside the VM. */
static void add_chunk_frames(language_walk *walk)
{
    const jvm *jvm = walk->runtime;
    const java_walk *own = walk->own;
    chunk_walk chunks = chunk_walk_of(jvm, java_thread_mounted(jvm, own->record));
    chunks.is_broken |=
        own->is_yielding || !own->is_record_held ||
        jvm_read(jvm, own->record, THREAD_STATE) == jvm_value(jvm, THREAD_STATE_IN_VM);
    for (java_frame frame;
         !walk->process->is_out_of_memory && chunk_walk_next(jvm, &chunks, &frame);)
        add_methods(walk, &frame, 0);
    if (chunks.is_broken)
        language_stop(walk, "its virtual thread keeps them on the heap, where they may be moving");
}

static void take_anchor(const jvm *jvm, java_walk *own, java_frame *frame)
{
    const frame_anchor *anchor = &own->anchor;
    if (frame->is_interrupted || anchor->pc < frame->blob.code_start ||
        anchor->pc >= frame->blob.code_end ||
        !java_thread_has_address(jvm, own->record, anchor->stack_pointer))
        return;
    frame->is_anchored = true;
    registers_set(&frame->registers, STACK_POINTER, anchor->stack_pointer);
    if (anchor->frame_pointer)
        registers_set(&frame->registers, FRAME_POINTER, anchor->frame_pointer);
}

/* In a live process, code that was freed since the look may have given its room to another method.
 * So a compiled frame is named only if it leads to a caller. */
static bool take_frame(language_walk *walk, java_frame *frame)
{
    java_walk *own = walk->own;
    frame->thread = own->is_record_held ? own->record : 0;
    frame->follows_method = own->follows_method;
    take_anchor(walk->runtime, own, frame);
    bool has_caller = java_frame_unwind(walk->runtime, frame);
    if (!has_caller && frame->kind == FRAME_COMPILED && walk->process->is_live)
        frame->kind = FRAME_STUB;
    if (frame->kind == FRAME_BARRIER)
        add_chunk_frames(walk);
    bool is_method = add_methods(walk, frame, LANGUAGE_FRAME_IS_NATIVE);
    if (!is_method)
        add_stub(walk, &frame->blob);
    own->follows_method = is_method || frame->kind == FRAME_BARRIER;
    if (is_method || frame->is_anchored || frame->kind == FRAME_ENTRY)
        own->anchor = frame->anchor;
    return has_caller;
}

static void begin_walk(language_walk *walk)
{
    jvm *jvm = walk->runtime;
    java_walk *own = walk->own;
    own->has_begun = true;
    const char *objection = jvm->state == JVM_STARTING ? jvm_verify(jvm) : NULL;
    if (objection)
        process_warn(walk->process, "the Java frames in %s are not shown: %s", jvm->module->path,
                     objection);
    if (jvm->state != JVM_VERIFIED)
        return;
    objects_learn_layout(jvm);
    own->record = java_thread_from_stack(jvm, walk->thread);
    own->is_record_held = own->record || !walk->process->is_live;
    if (!own->record)
        own->record = java_thread_from_list(jvm, walk->thread);
    if (own->record && own->is_record_held)
        own->anchor = frame_anchor_read(jvm, own->record + jvm_value(jvm, THREAD_ANCHOR));
}

/* A guess at the caller of native code may have passed over Java's frames. */
static bool has_passed_anchor(const jvm *jvm, const java_walk *own, const guided_frame *frame)
{
    uint64_t top = frame->frame->stack_pointer;
    return own->anchor.pc && !frame->is_interrupted && top > own->anchor.stack_pointer &&
           java_thread_has_address(jvm, own->record, top);
}

static guide_verdict visit_java_frame(language_walk *walk, const guided_frame *guided,
                                      frame_step *step)
{
    const jvm *jvm = walk->runtime;
    java_walk *own = walk->own;
    if (!own->has_begun)
        begin_walk(walk);
    if (jvm->state != JVM_VERIFIED)
        return GUIDE_PASSES;
    java_frame frame = {.registers = *guided->registers, .is_interrupted = guided->is_interrupted};
    if (has_passed_anchor(jvm, own, guided))
        return GUIDE_IS_LOST;
    if (guided->code->module || !jvm_find_blob(jvm, frame.registers.pc, &frame.blob)) {
        own->follows_method = false;
        return GUIDE_PASSES;
    }
    if (!take_frame(walk, &frame))
        return GUIDE_IS_LOST;
    step->caller = frame.caller;
    return GUIDE_STEPS;
}

/* Adds the frames from an anchor to the next entry from native code. */
static void follow_anchor(language_walk *walk)
{
    java_walk *own = walk->own;
    java_frame frame = {.registers.pc = own->anchor.pc};
    uint64_t top = own->anchor.stack_pointer;
    own->follows_method = false;
    while (jvm_find_blob(walk->runtime, frame.registers.pc, &frame.blob) &&
           take_frame(walk, &frame) && frame.kind != FRAME_ENTRY &&
           frame.caller.values[STACK_POINTER] > top && !walk->process->is_out_of_memory) {
        top = frame.caller.values[STACK_POINTER];
        frame = (java_frame){.registers = frame.caller};
    }
    if (frame.kind != FRAME_ENTRY)
        language_stop(walk, "the records of one lead to no caller");
}

static void finish_java(language_walk *walk)
{
    const jvm *jvm = walk->runtime;
    java_walk *own = walk->own;
    if (!own->record)
        return;
    for (uint64_t last = 0; walk->native->stop && own->anchor.stack_pointer > last &&
                            java_thread_has_address(jvm, own->record, own->anchor.stack_pointer);) {
        last = own->anchor.stack_pointer;
        follow_anchor(walk);
    }
    const char *name = java_thread_name(jvm, own->record, walk->thread);
    if (name)
        walk->stack->thread_name = name;
    object mounted = java_thread_mounted(jvm, own->is_record_held ? own->record : 0);
    if (mounted.address)
        language_add_note(walk, "virtual_thread", java_thread_describe_mounted(jvm, mounted));
}

static frame_role role_in_java(const void *runtime, const module *module, const char *function)
{
    if (module != ((const jvm *)runtime)->module)
        return ROLE_FOREIGN;
    return function && !fnmatch("JavaCalls::*", function, 0) ? ROLE_PLUMBING : ROLE_BUILTIN;
}

const language_reader hotspot_reader = {.language = "java",
                                        .title = "Java",
                                        .files = {"libjvm.so"},
                                        .symbol = "gHotSpotVMStructs",
                                        .walk_bytes = sizeof(java_walk),
                                        .open = open_java,
                                        .hold = hold_java,
                                        .visit_frame = visit_java_frame,
                                        .finish_thread = finish_java,
                                        .role_of = role_in_java,
                                        .close = close_java};
