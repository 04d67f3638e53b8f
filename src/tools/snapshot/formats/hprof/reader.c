/* The file is walked for its addresses and classes, again for its objects, and unless this is a
 * summary once more for the text of its strings. That costs less memory than keeping each
 * reference's address until its target is known. */
#include "tools/snapshot/formats/hprof/reader.h"

#include "base/status.h"
#include "tools/snapshot/formats/hprof/objects.h"
#include "tools/snapshot/formats/hprof/roots.h"
#include "tools/snapshot/formats/partial.h"

typedef struct reading {
    source *source;
    input input;
    unsigned passes;
    java_heap heap;
    java_roots roots;
} reading;

/* Android's version, 1.0.3, has records of its own. */
static bool recognises(const uint8_t *start, size_t size)
{
    static const char first[] = "JAVA PROFILE 1.0.1", second[] = "JAVA PROFILE 1.0.2";
    return size >= sizeof first &&
           (!memcmp(start, first, sizeof first) || !memcmp(start, second, sizeof second));
}

static hprof_walk begin_pass(const reading *reading, unsigned pass)
{
    return hprof_walk_begin(&reading->input, reading->source, pass, reading->passes);
}

static void build_graph(reading *reading, bool wants_text)
{
    java_heap *heap = &reading->heap;
    builder *builder = &heap->builder;
    hprof_contents *contents = &heap->contents;
    java_classes_read(&heap->classes, contents, builder);
    heap->sizes = java_sizes_find(&heap->classes, contents, builder);
    java_roots_add(&reading->roots, &heap->classes, contents, builder);
    if (!builder_begin(builder, contents->addresses, contents->address_count,
                       contents->most_references))
        return;
    hprof_contents_release_addresses(contents);
    if (wants_text)
        java_texts_begin(&heap->texts, &heap->classes, contents, builder);
    hprof_walk walk = begin_pass(reading, 1);
    java_objects_add(heap, &walk);
    if (!wants_text || builder->failure.status || builder->added != builder->graph->node_count)
        return;
    walk = begin_pass(reading, 2);
    java_texts_read(&heap->texts, &walk, builder);
    java_roots_describe(&reading->roots, contents, builder);
}

static jitlamp_status read_input(reading *reading, bool is_summary, jitlamp_error *error)
{
    const source *source = reading->source;
    builder *builder = &reading->heap.builder;
    hprof_walk walk = begin_pass(reading, 0);
    if (!hprof_contents_gather(&reading->heap.contents, &walk))
        return FAIL_NO_MEMORY(error);
    if (walk.ending == HPROF_DAMAGED)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s is damaged %s: %s", source->path,
                    partial_offset(source, (uint64_t)(walk.record - reading->input.data)).text,
                    walk.damage);
    bool is_cut = walk.ending == HPROF_CUT_SHORT || source_is_cut_short(source);
    error_text where = partial_offset(source, reading->input.size);
    if (is_cut && !reading->heap.contents.address_count)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s is cut short %s, before its first object",
                    source->path, where.text);
    build_graph(reading, !is_summary && !is_cut);
    return is_cut ? builder_fail_cut(builder, where.text, error) : builder_finish(builder, error);
}

static jitlamp_status read_file(source *source, graph *graph, rules *rules, jitlamp_error *error)
{
    (void)rules;
    bool is_summary = source->options->flags & JITLAMP_SNAPSHOT_SUMMARY_ONLY;
    reading reading = {.source = source,
                       .passes = is_summary ? 2 : 3,
                       .heap.builder = {.graph = graph, .path = source->path}};
    graph->origin.format = FORMAT_HPROF;
    graph->origin.runtime = RUNTIME_JAVA;
    jitlamp_status status = source_map(source, &reading.input, error);
    if (status)
        return status;
    graph->origin.time = hprof_time_of(&reading.input);
    status = read_input(&reading, is_summary, error);
    if (input_check(&reading.input, error))
        status = JITLAMP_ERROR_BAD_FILE;
    java_roots_release(&reading.roots);
    java_texts_release(&reading.heap.texts);
    java_classes_release(&reading.heap.classes);
    hprof_contents_release(&reading.heap.contents);
    builder_release(&reading.heap.builder);
    input_close(&reading.input);
    return status;
}

const format hprof_format = {recognises, read_file, NULL};
