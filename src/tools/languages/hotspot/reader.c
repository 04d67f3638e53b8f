/* HotSpot. Its Java frames all lie on the native stack, so this guides the unwinder through the
 * code cache. Where a thread has left Java, HotSpot keeps an anchor that says where Java's frames
 * go on. So those are found even if the native frames above them cannot be unwound. */
#include "tools/languages/reader.h"

#include "tools/languages/hotspot/chunks.h"
#include "tools/languages/hotspot/hold.h"
#include "tools/languages/hotspot/lookahead.h"
#include "tools/languages/hotspot/methods.h"
#include "tools/languages/hotspot/sites.h"
#include "tools/languages/hotspot/sources.h"
#include "tools/languages/hotspot/threads.h"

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
    hold_history *history = arena_allocate(&process->arena, sizeof *history);
    if (!process_allocated(process, jvm && history))
        return NULL;
    *jvm =
        (struct jvm){.process = process, .modules = modules, .module = module, .history = history};
    if ((*why_not = jvm_verify(jvm)))
        return NULL;
    if (jvm->state == JVM_VERIFIED)
        objects_learn_layout(jvm);
    return jvm;
}

static void close_java(void *runtime)
{
    jvm *jvm = runtime;
    map_release(&jvm->interpreter_stages);
    call_sites_release(jvm);
}

static bool is_yield(const jvm *jvm, const hotspot_blob *nmethod)
{
    java_method method;
    return method_read(jvm, jvm_read(jvm, nmethod->address, NMETHOD_METHOD), &method) &&
           method_is_named(jvm, &method, "doYield");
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
        java_frame_add(walk, &frame, false);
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
static bool take_frame(language_walk *walk, java_frame *frame, bool is_native)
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
    java_frame_add(walk, frame, is_native);
    bool is_method = java_frame_is_method(frame);
    own->is_yielding |= frame->blob.is_native_method && is_yield(walk->runtime, &frame->blob);
    own->follows_method = is_method || frame->kind == FRAME_BARRIER;
    if (is_method || frame->is_anchored || frame->kind == FRAME_ENTRY)
        own->anchor = frame->anchor;
    return has_caller;
}

static void begin_walk(language_walk *walk)
{
    jvm *jvm = walk->runtime;
    java_walk *own = walk->own;
    own->has_begun = jvm->has_walked = true;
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
    if (!take_frame(walk, &frame, true))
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
           take_frame(walk, &frame, false) && frame.kind != FRAME_ENTRY &&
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
    return function && strstr(function, "JavaCalls::") ? ROLE_PLUMBING : ROLE_BUILTIN;
}

const language_reader hotspot_reader = {.language = "java",
                                        .title = "Java",
                                        .files = {"libjvm.so"},
                                        .symbol = "gHotSpotVMStructs",
                                        .launcher = "java",
                                        .walk_bytes = sizeof(java_walk),
                                        .open = open_java,
                                        .hold = java_hold,
                                        .visit_frame = visit_java_frame,
                                        .finish_thread = finish_java,
                                        .role_of = role_in_java,
                                        .close = close_java};
