#include "tools/languages/hotspot/sources.h"

#include "tools/languages/hotspot/interpreter.h"
#include "tools/languages/hotspot/lookahead.h"
#include "tools/languages/hotspot/sites.h"

static void add(language_walk *walk, language_call call, unsigned flags)
{
    language_add_frame(walk, walk->native->frames.count, call, flags | LANGUAGE_FRAME_IS_NATIVE);
}

static const char *copy_for_look(language_walk *walk, const char *text)
{
    const char *copy = text ? arena_copy(&walk->process->look_arena, text, strlen(text)) : NULL;
    process_allocated(walk->process, copy || !text);
    return copy;
}

/* `method` is NULL if it is damaged. */
static void add_method(language_walk *walk, const java_method *method, uint32_t index,
                       unsigned flags)
{
    const jvm *jvm = walk->runtime;
    language_call call = method ? method_describe(jvm, method, index) : (language_call){0};
    if (!call.source.function)
        language_stop(walk, "the method of one is damaged, or has been unloaded");
    else if (method_is_hidden(jvm, method))
        flags |= LANGUAGE_FRAME_IS_STUB;
    add(walk, call, flags);
}

static void add_interpreted(language_walk *walk, const java_frame *frame)
{
    uint64_t base, bytecode;
    java_method method;
    uint32_t index = 0;
    registers_get(&frame->registers, FRAME_POINTER, &base);
    registers_get(&frame->registers, BYTECODE_REGISTER, &bytecode);
    bool is_whole = interpreter_read_frame(walk->runtime, base, bytecode, &method, &index);
    add_method(walk, is_whole ? &method : NULL, index, LANGUAGE_FRAME_IS_INTERPRETED);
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

/* With no record, as in a prologue, the frame is at the start of the method itself. */
static void add_scopes(language_walk *walk, const java_frame *frame)
{
    const jvm *jvm = walk->runtime;
    const hotspot_blob *blob = &frame->blob;
    size_t first = walk->stack->frames.count;
    scope scope = {.method = jvm_read(jvm, blob->address, NMETHOD_METHOD),
                   .caller = frame->record.scope};
    bool is_exact = frame->record.is_exact || blob->is_native_method;
    do {
        java_method method;
        if (scope.caller && !nmethod_read_scope(jvm, blob, scope.caller, &scope))
            scope = (struct scope){0};
        add_method(walk, method_read(jvm, scope.method, &method) ? &method : NULL,
                   scope.bytecode_index, is_exact ? 0 : LANGUAGE_FRAME_IS_APPROXIMATE);
    } while (scope.caller);
    mark_inlined(walk->stack, first);
}

static void add_compiled(language_walk *walk, const java_frame *frame)
{
    const pc_record *record = &frame->record;
    const call_site *site =
        record->is_exact ? call_site_find(walk->runtime, &frame->blob, record->pc) : NULL;
    for (size_t at = 0; site && at < site->frame_count; at++) {
        jitlamp_source_frame source = site->frames[at].source;
        source.function = copy_for_look(walk, source.function);
        source.file = copy_for_look(walk, source.file);
        add(walk, (language_call){source, site->frames[at].start}, site->frames[at].flags);
    }
    if (site)
        return;
    size_t first = walk->stack->frames.count;
    add_scopes(walk, frame);
    if (record->is_exact && !walk->process->is_out_of_memory)
        call_site_remember(walk->runtime, &frame->blob, record->pc, record->scope,
                           walk->stack->frames.items + first, walk->stack->frames.count - first);
}

static void detach_from_native(language_stack *stack, size_t first)
{
    size_t kept = first;
    for (size_t at = first; at < stack->frames.count; at++) {
        language_frame frame = stack->frames.items[at];
        frame.flags &= ~(unsigned)LANGUAGE_FRAME_IS_NATIVE;
        if (frame.language)
            stack->frames.items[kept++] = frame;
    }
    stack->frames.count = kept;
}

void java_frame_add(language_walk *walk, const java_frame *frame, bool is_native)
{
    size_t first = walk->stack->frames.count;
    const char *name = frame->blob.name.text;
    java_method method;
    if (frame->kind == FRAME_BEGUN && method_read(walk->runtime, frame->method, &method))
        add_method(walk, &method, 0, 0);
    else if (frame->kind == FRAME_INTERPRETED)
        add_interpreted(walk, frame);
    else if (frame->kind == FRAME_COMPILED)
        add_compiled(walk, frame);
    else
        add(walk, (language_call){.source.function = copy_for_look(walk, *name ? name : NULL)},
            LANGUAGE_FRAME_IS_STUB);
    if (!is_native)
        detach_from_native(walk->stack, first);
}
