#include "tools/languages/v8/descriptions.h"

#include "tools/languages/v8/functions.h"
#include "tools/languages/v8/scripts.h"
#include "tools/languages/v8/strings.h"

enum {
    MOST_KEPT_BYTES = 64 << 20
};

void v8_descriptions_release(v8_descriptions *known)
{
    for (size_t at = 0; at < known->scripts.capacity; at++)
        if (known->scripts.slots[at].value)
            free(((v8_script *)known->scripts.slots[at].value)->line_starts);
    map_release(&known->scripts);
    map_release(&known->unreadable_scripts);
    map_release(&known->names);
    map_release(&known->sites);
    arena_release(&known->arena);
    *known = (v8_descriptions){0};
}

void v8_descriptions_renew(v8_descriptions *known)
{
    map_release(&known->unreadable_scripts);
    if (known->bytes > MOST_KEPT_BYTES)
        v8_descriptions_release(known);
}

static void *keep(v8_descriptions *known, process *process, const void *bytes, size_t count)
{
    void *copy = arena_copy(&known->arena, bytes, count);
    known->bytes += count + sizeof(map_slot);
    process_allocated(process, copy);
    return copy;
}

static const char *keep_text(v8_descriptions *known, process *process, const char *text)
{
    return text ? keep(known, process, text, strlen(text)) : NULL;
}

uint64_t v8_site_key(const v8_heap *heap, uint64_t shared, uint64_t offset)
{
    uint64_t script = v8_script_of(heap, shared);
    return script ? hash_mix(hash_mix(v8_script_key(heap, script), v8_literal_id(heap, shared)),
                             offset)
                  : 0;
}

const v8_description *v8_description_find(const v8_descriptions *known, uint64_t key)
{
    return (const v8_description *)map_get(&known->sites, key);
}

/* A script whose source cannot be read is tried again in the next walk, since it may only have
 * moved. */
static v8_script find_script(v8_descriptions *known, const v8_heap *heap, uint64_t object)
{
    uint64_t key = v8_script_key(heap, object);
    const v8_script *kept = (const v8_script *)map_get(&known->scripts, key);
    if (kept)
        return *kept;
    v8_script script = v8_script_read(heap, object, !map_get(&known->unreadable_scripts, key));
    if (!script.line_starts) {
        process_allocated(heap->process, map_put(&known->unreadable_scripts, key, 1));
        return script;
    }
    script.name = keep_text(known, heap->process, script.name);
    kept = keep(known, heap->process, &script, sizeof script);
    known->bytes += script.line_count * sizeof *script.line_starts;
    if (process_allocated(heap->process, kept && map_put(&known->scripts, key, (uintptr_t)kept)))
        return script;
    free(script.line_starts);
    return (v8_script){0};
}

static const char *find_name(v8_descriptions *known, const v8_heap *heap, uint64_t shared,
                             const v8_script *script)
{
    uint64_t key = script->line_starts ? v8_site_key(heap, shared, 0) : 0;
    const char *name = (const char *)map_get(&known->names, key);
    name = name ? name : v8_initializer_name(heap, shared);
    if (name)
        return name;
    uint64_t string = v8_shared_name(heap, shared);
    name = string ? v8_string_text(heap, string) : "";
    if (name && !*name)
        name = script->is_eval ? "eval" : "<anonymous>";
    if (name && key && (name = keep_text(known, heap->process, name)))
        process_allocated(heap->process, map_put(&known->names, key, (uintptr_t)name));
    return name;
}

static language_call describe_call(v8_descriptions *known, const v8_heap *heap, v8_call call)
{
    uint64_t object = v8_script_of(heap, call.shared);
    v8_script script = object ? find_script(known, heap, object) : (v8_script){0};
    jitlamp_source_frame frame = {.function = call.name
                                                  ? v8_string_text(heap, call.name)
                                                  : find_name(known, heap, call.shared, &script),
                                  .file = script.name && *script.name ? script.name : NULL};
    v8_script_locate(&script, call.position, &frame);
    jitlamp_source_frame start = {0};
    if (frame.line)
        v8_script_locate(&script, v8_start_of(heap, call.shared), &start);
    return (language_call){frame, {start.line, start.column}};
}

/* A frame with a line has a script that is remembered, and so is that script's name. */
static void remember(v8_descriptions *known, process *process, const v8_description *made,
                     size_t size, uint64_t key)
{
    v8_description *kept = keep(known, process, made, size);
    for (size_t at = 0; kept && at < kept->count; at++)
        kept->calls[at].source.function =
            keep_text(known, process, kept->calls[at].source.function);
    process_allocated(process, kept && map_put(&known->sites, key, (uintptr_t)kept));
}

const v8_description *v8_describe(v8_descriptions *known, const v8_heap *heap,
                                  const v8_calls *calls, uint64_t key)
{
    process *process = heap->process;
    size_t size = sizeof(v8_description) + calls->count * sizeof(language_call);
    v8_description *made = arena_allocate(&process->look_arena, size);
    if (!process_allocated(process, made))
        return NULL;
    *made = (v8_description){calls->count, calls->is_approximate, calls->is_partial};
    bool is_whole = !calls->is_partial;
    for (size_t at = 0; at < calls->count; at++) {
        made->calls[at] = describe_call(known, heap, calls->items[at]);
        jitlamp_source_frame *frame = &made->calls[at].source;
        frame->is_inlined = at + 1 < calls->count;
        is_whole &= frame->function &&
                    (frame->line || v8_builtin_id_of(heap, calls->items[at].shared) >= 0);
    }
    if (key && is_whole)
        remember(known, process, made, size, key);
    return made;
}

static const char *copy_for_look(process *process, const char *text)
{
    const char *copy = text ? arena_copy(&process->look_arena, text, strlen(text)) : NULL;
    process_allocated(process, copy || !text);
    return copy;
}

void v8_description_show(const v8_description *description, const v8_heap *heap, v8_object closure,
                         unsigned flags, language_walk *walk)
{
    flags |= LANGUAGE_FRAME_IS_NATIVE |
             (description->is_approximate ? LANGUAGE_FRAME_IS_APPROXIMATE : 0);
    if (description->is_partial) {
        language_stop(walk, "the record of what one has inlined cannot be read");
        language_add_frame(walk, walk->native->frames.count,
                           (language_call){.source.is_inlined = true}, flags);
    }
    for (size_t at = 0; at < description->count; at++) {
        jitlamp_source_frame frame = description->calls[at].source;
        const char *own =
            frame.is_inlined ? NULL : v8_string_text(heap, v8_closure_name(heap, closure));
        frame.function = own ? own : copy_for_look(walk->process, frame.function);
        frame.file = copy_for_look(walk->process, frame.file);
        language_add_frame(walk, walk->native->frames.count,
                           (language_call){frame, description->calls[at].start}, flags);
    }
}
