#include "tools/snapshot/formats/ruby/reader.h"

#include "base/status.h"
#include "tools/snapshot/formats/partial.h"
#include "tools/snapshot/formats/ruby/objects.h"

#include <inttypes.h>

enum {
    /* Other threads run while a dump is written, so a whole one may refer to objects that it lacks.
     */
    MOST_DANGLING = 16,
    MOST_DANGLING_SHARE = 100 /* one in so many */
};

typedef struct reading {
    source *source;
    ruby_heap heap;
    ruby_line line;
    uint64_t line_count;
    bool has_roots;
} reading;

/* The roots come first, unless the dump is only of recent objects. */
static bool recognises(const uint8_t *start, size_t size)
{
    static const char *const openings[] = {"{\"type\":\"ROOT\"", "{\"address\":\"0x"};
    for (size_t at = 0; at < sizeof openings / sizeof *openings; at++)
        if (size >= strlen(openings[at]) && !memcmp(start, openings[at], strlen(openings[at])))
            return true;
    return false;
}

static void add_roots(reading *reading, size_t first)
{
    ruby_heap *heap = &reading->heap;
    const char *kind = ruby_word_of(&reading->line, WORD_NAME);
    error_text name = {""};
    ERROR_APPEND(name, "(%.64s roots)", kind ? kind : "other");
    uint32_t group = builder_add_group(&heap->builder, ROOT_GROUP, "roots", name.text);
    for (size_t at = first; at < heap->references.count; at++)
        builder_add_root(&heap->builder, group, "root", heap->references.items[at]);
    reading->has_roots = true;
}

/* The line's references begin at `first`. Only an object's are kept. */
static void keep_line(reading *reading, size_t first)
{
    ruby_heap *heap = &reading->heap;
    const ruby_line *line = &reading->line;
    const char *type = ruby_word_of(line, WORD_TYPE);
    if (!type) {
        (void)FAIL(&heap->builder.failure, JITLAMP_ERROR_BAD_FILE,
                   "%s is damaged in line %" PRIu64 ": it has no \"type\"", reading->source->path,
                   reading->line_count);
    } else if (!strcmp(type, "ROOT")) {
        add_roots(reading, first);
    } else if (!strcmp(type, "SHAPE")) {
        ruby_classes_add_shape(&heap->classes, &heap->builder, line->numbers[NUMBER_SHAPE],
                               line->numbers[NUMBER_PARENT_SHAPE], ruby_word_of(line, WORD_NAME));
    } else if (strcmp(type, "NONE") != 0 && strcmp(type, "MOVED") != 0) { /* those are free slots */
        ruby_heap_keep(heap, line, heap->references.count - first);
        return;
    }
    heap->references.count = first;
}

static scan_result read_lines(reading *reading)
{
    ruby_heap *heap = &reading->heap;
    while (source_token(reading->source) != SOURCE_END && !heap->builder.failure.status) {
        size_t first = heap->references.count;
        reading->line_count++;
        scan_result result = ruby_line_scan(&reading->line, reading->source, &heap->references);
        if (result.outcome)
            return result;
        keep_line(reading, first);
    }
    return (scan_result){.outcome =
                             source_is_cut_short(reading->source) ? SCAN_CUT_SHORT : SCAN_DONE};
}

/* Nothing marks the end of a dump, so a cut between two lines shows only in what is missing. */
static jitlamp_status finish(reading *reading, bool is_cut, jitlamp_error *error)
{
    builder *builder = &reading->heap.builder;
    error_text where = partial_offset(reading->source, reading->source->end_offset);
    uint64_t dangling = builder->dangling;
    if (!is_cut && (!reading->heap.objects.count ||
                    dangling > MOST_DANGLING + builder->graph->edge_count / MOST_DANGLING_SHARE)) {
        ERROR_APPEND(where,
                     ", or has lost lines: %" PRIu64 " references lead to objects that it lacks",
                     dangling);
        is_cut = true;
    }
    if (is_cut)
        return builder_fail_cut(builder, where.text, error);
    if (dangling)
        builder_note(builder,
                     "The dump lacks the targets of %" PRIu64
                     " references: it was cut short, or the heap changed as it was written.",
                     dangling);
    return builder_finish(builder, error);
}

static jitlamp_status read_heap(reading *reading, jitlamp_error *error)
{
    const source *source = reading->source;
    scan_result result = read_lines(reading);
    char found = (char)result.found;
    if (source->failure.status)
        return source_fail(source, error);
    if (result.outcome == SCAN_NO_MEMORY)
        return FAIL_NO_MEMORY(error);
    if (result.outcome == SCAN_UNEXPECTED)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                    "%s is damaged %s, in line %" PRIu64 ": expected %s, and found %s",
                    source->path, partial_offset(source, result.offset).text, reading->line_count,
                    result.expected, status_quote(&found, 1).text);
    if (!result.outcome && !reading->has_roots && !reading->heap.builder.failure.status)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                    "%s has only some of a Ruby heap, and no roots: call ObjectSpace.dump_all "
                    "without `since:`",
                    source->path);
    ruby_heap_build(&reading->heap);
    return finish(reading, result.outcome == SCAN_CUT_SHORT, error);
}

/* Ruby takes any word on the C stack for a root, stale ones too. A path from there says nothing of
 * who holds an object, so it is the last resort. */
static void mark_user_roots(rules *rules, graph *graph)
{
    FOR_EACH_EDGE (edge, graph, graph->root)
        if (strcmp(node_name(graph, graph->targets[edge]), "(machine_context roots)") != 0)
            graph->node_traits[graph->targets[edge]] |= NODE_USER_ROOT;
    rules->has_user_roots = true;
}

static jitlamp_status read_file(source *source, graph *graph, rules *rules, jitlamp_error *error)
{
    reading reading = {
        .source = source,
        .heap = {.builder = {.graph = graph, .path = source->path},
                 .is_summary = source->options->flags & JITLAMP_SNAPSHOT_SUMMARY_ONLY}};
    source->may_rewind = false;
    graph->origin.format = FORMAT_RUBY;
    graph->origin.runtime = RUNTIME_RUBY;
    jitlamp_status status = read_heap(&reading, error);
    if (!status)
        mark_user_roots(rules, graph);
    ruby_heap_release(&reading.heap);
    ruby_line_release(&reading.line);
    return status;
}

const format ruby_format = {recognises, read_file, NULL};
