#include "tools/snapshot/formats/hprof/roots.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    LONGEST_LABEL = 512
};

static void add_classes(java_classes *classes, const hprof_contents *contents, builder *builder)
{
    for (size_t at = 0; at < contents->roots.count; at++) {
        const root_record *root = &contents->roots.items[at];
        uint64_t number = map_get(&classes->by_address, root->address);
        if (root->tag == HPROF_ROOT_STICKY_CLASS && number && number <= classes->list.count)
            classes->list.items[number - 1].is_permanent = true;
    }
    uint32_t group = builder_add_group(builder, ROOT_GROUP, "classes", "(classes)");
    for (size_t at = 0; at < classes->list.count; at++)
        if (classes->list.items[at].is_permanent)
            builder_add_root(builder, group, "class", classes->list.items[at].address);
}

static void add_thread(java_roots *roots, builder *builder, root_record root)
{
    uint64_t serial = cursor_number(&root.body, 4);
    java_thread thread = {root.address,
                          builder_add_group(builder, ROOT_GROUP, "thread", "(thread)"),
                          (uint32_t)cursor_number(&root.body, 4)};
    builder_add_root(builder, thread.group, "thread object", root.address);
    builder_check(builder, VECTOR_PUSH(&roots->threads, thread) &&
                               map_put(&roots->thread_numbers, serial, roots->threads.count));
}

/* A trace has its serial number, its thread's, a count, and the frames' ids from the innermost. */
static cursor find_frame(const hprof_contents *contents, const java_thread *thread, uint64_t depth)
{
    cursor trace = hprof_find(contents, &contents->traces, thread->trace);
    cursor_skip(&trace, 4 + 4 + 4 + depth * contents->id_size);
    uint64_t id = cursor_number(&trace, contents->id_size);
    return trace.fault ? trace : hprof_find(contents, &contents->frames, id);
}

/* A frame has its id, its method's name and signature, its file, its class's serial number and its
 * line. The group is named as in a stack trace: Shop.main(Shop.java:12). */
static uint32_t add_frame(java_roots *roots, hprof_contents *contents, builder *builder,
                          const java_thread *thread, cursor record)
{
    unsigned id_size = contents->id_size;
    cursor_skip(&record, id_size);
    uint64_t method_id = cursor_number(&record, id_size);
    cursor_skip(&record, id_size);
    java_frame frame = {.file_id = cursor_number(&record, id_size)};
    uint64_t class_serial = cursor_number(&record, 4);
    int32_t line = (int32_t)cursor_number(&record, 4); /* less than 1 if it is unknown */
    if (record.fault)
        return thread->group;
    char owner[LONGEST_LABEL], method[LONGEST_LABEL], position[LONGEST_LABEL] = "",
                                                      label[4 * LONGEST_LABEL];
    snprintf(owner, sizeof owner, "%s",
             hprof_class_name(contents, builder, &contents->classes_by_serial, class_serial));
    snprintf(method, sizeof method, "%s", hprof_string(contents, builder, method_id));
    frame.line = frame.file_id && line > 0 ? (uint32_t)line : 0;
    if (frame.line)
        snprintf(position, sizeof position, "%s:%" PRIu32,
                 hprof_string(contents, builder, frame.file_id), frame.line);
    snprintf(label, sizeof label, "%s.%s(%s)", owner, method, position);
    frame.group = builder_add_group(builder, thread->group, "frame", label);
    builder_check(builder, VECTOR_PUSH(&roots->frames, frame));
    return frame.group;
}

/* The group for a root that names a thread, or ROOT_GROUP if the dump lacks that thread. */
static uint32_t group_in_thread(java_roots *roots, hprof_contents *contents, builder *builder,
                                root_record root)
{
    uint64_t serial = cursor_number(&root.body, 4), depth = cursor_number(&root.body, 4);
    uint64_t number = map_get(&roots->thread_numbers, serial), key = serial << 32 | depth;
    if (!number)
        return ROOT_GROUP;
    const java_thread *thread = &roots->threads.items[number - 1];
    if (root.body.fault)
        return thread->group;
    uint32_t group = (uint32_t)map_get(&roots->frame_groups, key);
    if (!group) {
        group = add_frame(roots, contents, builder, thread, find_frame(contents, thread, depth));
        builder_check(builder, !group || map_put(&roots->frame_groups, key, group));
    }
    return group;
}

static const char *edge_name_of(hprof_tag tag)
{
    switch (tag) {
    case HPROF_ROOT_JNI_GLOBAL:
        return "JNI global";
    case HPROF_ROOT_JNI_LOCAL:
        return "JNI local";
    case HPROF_ROOT_FRAME:
        return "local";
    case HPROF_ROOT_NATIVE_STACK:
        return "native stack";
    case HPROF_ROOT_THREAD_BLOCK:
        return "thread block";
    case HPROF_ROOT_MONITOR:
        return "monitor";
    default:
        return "root";
    }
}

void java_roots_add(java_roots *roots, java_classes *classes, hprof_contents *contents,
                    builder *builder)
{
    add_classes(classes, contents, builder);
    for (size_t at = 0; at < contents->roots.count; at++)
        if (contents->roots.items[at].tag == HPROF_ROOT_THREAD)
            add_thread(roots, builder, contents->roots.items[at]);
    uint32_t others = builder_add_group(builder, ROOT_GROUP, "others", "(JVM roots)");
    for (size_t at = 0; at < contents->roots.count && !builder->failure.status; at++) {
        root_record root = contents->roots.items[at];
        if (root.tag == HPROF_ROOT_THREAD ||
            (root.tag == HPROF_ROOT_STICKY_CLASS && java_class_at(classes, root.address)))
            continue;
        bool names_thread = root.tag != HPROF_ROOT_JNI_GLOBAL && cursor_left(&root.body);
        uint32_t group =
            names_thread ? group_in_thread(roots, contents, builder, root) : ROOT_GROUP;
        builder_add_root(builder, group == ROOT_GROUP ? others : group, edge_name_of(root.tag),
                         root.address);
    }
}

/* Thread's own fields follow those of a subclass, which may also have one called `name`. */
static const char *thread_name(const builder *builder, uint64_t address)
{
    enum {
        MOST_FIELDS = 64
    };
    const graph *graph = builder->graph;
    uint32_t node = builder_find(builder, address);
    if (node == NO_NODE)
        return NULL;
    uint32_t first = graph->first_edge[node], end = graph->first_edge[node + 1];
    for (uint32_t edge = end; edge-- > first && end - edge <= MOST_FIELDS;) {
        uint32_t target = graph->targets[edge];
        if (edge_kind_of(graph, edge) == EDGE_PROPERTY && !strcmp(edge_name(graph, edge), "name"))
            return node_kind_of(graph, target) == NODE_STRING ? node_name(graph, target) : NULL;
    }
    return NULL;
}

void java_roots_describe(const java_roots *roots, hprof_contents *contents, builder *builder)
{
    for (size_t at = 0; at < roots->threads.count && !builder->failure.status; at++) {
        const java_thread *thread = &roots->threads.items[at];
        const char *name = thread_name(builder, thread->address);
        char label[LONGEST_LABEL];
        if (name && *name && snprintf(label, sizeof label, "(thread \"%s\")", name) > 0)
            builder->graph->node_names.low[thread->group] = builder_name(builder, label);
    }
    for (size_t at = 0; at < roots->frames.count; at++) {
        const java_frame *frame = &roots->frames.items[at];
        builder_add_location(builder, frame->group, hprof_string(contents, builder, frame->file_id),
                             frame->line);
    }
}

void java_roots_release(java_roots *roots)
{
    free(roots->threads.items);
    free(roots->frames.items);
    map_release(&roots->thread_numbers);
    map_release(&roots->frame_groups);
}
