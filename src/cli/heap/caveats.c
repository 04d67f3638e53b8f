#include "cli/heap/caveats.h"

#include "cli/heap/suspect_report.h"
#include "cli/sizes.h"
#include "tools/snapshot/query/shrunk.h"

enum {
    MUCH_OF_HEAP = 10, /* one part in so many */
    MANY_THREADS = 64,
    MANY_DIRECT_BUFFERS = 64,
    /* The code of large libraries takes some tens of megabytes. */
    MUCH_NATIVE_MEMORY = 50000000,
    MUCH_NATIVE_TIMES = 3 /* the heap */
};

typedef struct caveats {
    const snapshot *snapshot;
    json_t *sentences;
    const char *doubt; /* the first ground for not giving an all-clear, or NULL */
} caveats;

static void add(caveats *caveats, const char *doubt, json_t *sentence)
{
    json_push(caveats->sentences, sentence);
    caveats->doubt = caveats->doubt ? caveats->doubt : doubt;
}

static uint64_t unexplained_size(const snapshot *snapshot)
{
    uint64_t resident = snapshot->graph.origin.resident_size, heap = snapshot_total_size(snapshot);
    return resident > heap ? resident - heap : 0;
}

static void add_state_of_file(caveats *caveats)
{
    if (snapshot_is_shrunk(caveats->snapshot))
        add(caveats, "the file is shrunk",
            json_string("The file is shrunk, so counts and holders may be wrong, and a pile of "
                        "small objects may be missed. Give this command the whole snapshot."));
    if (heap_reader_note(caveats->snapshot))
        add(caveats, "the dump may not be whole",
            json_sprintf("%s So sizes may be wrong, and a leak may be missed.",
                         heap_reader_note(caveats->snapshot)));
}

static void add_native_memory(caveats *caveats)
{
    const snapshot *snapshot = caveats->snapshot;
    const origin *origin = &snapshot->graph.origin;
    const char *doubt = "most of the process's memory is outside the heap";
    uint64_t size = unexplained_size(snapshot), heap = snapshot_total_size(snapshot);
    bool is_much = size > MUCH_NATIVE_MEMORY && size > MUCH_NATIVE_TIMES * heap;
    if (size)
        add(caveats, is_much ? doubt : NULL,
            json_sprintf("The heap does not explain %s of the process's %s of resident memory. %s",
                         readable_size_of(size).text, readable_size_of(origin->resident_size).text,
                         is_much
                             ? "Small objects may hold a native library's memory: `jitlamp heap "
                               "diff` shows which of them multiply as resident memory grows."
                             : "That is code, native libraries' memory, and freed memory that "
                               "the allocator keeps. A leak there does not show here."));
    if (origin->runtime != RUNTIME_JAVA && origin->extra_size >= suspects_threshold(snapshot))
        add(caveats, origin->extra_size > heap / 2 ? doubt : NULL,
            json_sprintf("The file counts %s of native memory that belongs to no object, so it can "
                         "be in no suspect.",
                         readable_size_of(origin->extra_size).text));
}

static uint64_t count_of_class(const snapshot *snapshot, const char *name)
{
    const classes *classes = &snapshot->classes;
    uint64_t count = 0;
    for (size_t at = 0; at < classes->ranking.count; at++)
        if (!strcmp(class_name(classes, classes->ranking.items[at]), name))
            count += classes->rows.items[classes->ranking.items[at]].count;
    return count;
}

/* Small objects that stand for memory which is outside the heap. */
static void add_handles(caveats *caveats)
{
    /* Only a buffer that owns its memory has one of these; a slice has none. */
    uint64_t buffers = count_of_class(caveats->snapshot, "java.nio.DirectByteBuffer$Deallocator");
    uint64_t size = caveats->snapshot->graph.origin.extra_size;
    if (buffers >= MANY_DIRECT_BUFFERS ||
        (buffers && size >= suspects_threshold(caveats->snapshot)))
        add(caveats, "direct buffers hold memory outside it",
            json_sprintf(
                "There are %s direct buffers, with %s outside the heap that no suspect counts. "
                "`jitlamp heap paths FILE java.nio.DirectByteBuffer` shows what holds them.",
                phrase_of_count(buffers).text, readable_size_of(size).text));
    /* node has objects of the class Worker before any is started, but none of this one. */
    if (count_of_class(caveats->snapshot, "ReadableWorkerStdio"))
        add(caveats, "its worker threads are not in the file",
            json_string("Each worker thread has a heap of its own, which is not in this file. "
                        "`worker.getHeapSnapshot()` gives a snapshot of it."));
}

static void add_threads(caveats *caveats, uint32_t count)
{
    if (count >= MANY_THREADS && caveats->snapshot->graph.origin.runtime != RUNTIME_V8)
        add(caveats, "there are many threads",
            json_sprintf(
                "There are %s threads. They are no suspect in the heap, but their stacks are "
                "outside it. If no pool is meant to be so large, they have leaked.",
                phrase_of_count(count).text));
}

static void add_part_of_heap(caveats *caveats, uint64_t size, const char *words)
{
    const snapshot *snapshot = caveats->snapshot;
    if (size > snapshot->graph.size / MUCH_OF_HEAP)
        add(caveats, size > snapshot->graph.size / 2 ? "most of it has no strong path" : NULL,
            json_sprintf("%s, %.0f%% of the heap, %s", readable_size_of(size).text,
                         percent_of_heap(snapshot, size), words));
}

/* Returns the size of those that were taken for libraries' tables. */
static uint64_t add_set_aside(caveats *caveats, const suspect_vector *piles)
{
    uint64_t library_size = 0;
    for (size_t at = 0; at < piles->count; at++) {
        const suspect *pile = &piles->items[at];
        bool is_library = pile->verdict == VERDICT_LIBRARY;
        library_size += is_library ? pile->retained_size : 0;
        add(caveats, "some piles were set aside",
            json_sprintf("Set aside as %s: %s, kept alive by %s.",
                         is_library ? "a library's own table" : "loaded modules or code",
                         phrase_of_amount(caveats->snapshot, pile).text,
                         phrase_of_holder(caveats->snapshot, pile->cut.holders).text));
    }
    if (piles->count)
        add(caveats, NULL,
            json_string("What is set aside may date from start-up, or may be a leak. To settle it, "
                        "take another snapshot after more work: `jitlamp heap diff` shows whether "
                        "it grows."));
    return library_size;
}

/* NULL if the suspects speak for themselves. */
static json_t *json_of_headline(const caveats *caveats, const suspect_list *suspects)
{
    readable_size heap = readable_size_of(snapshot_total_size(caveats->snapshot));
    readable_size least = readable_size_of(suspects_threshold(caveats->snapshot));
    uint64_t total = 0;
    for (size_t at = 0; at < suspects->list.count; at++)
        total += suspects->list.items[at].retained_size;
    if (suspects->are_small)
        return json_sprintf(
            "These suspects are each under %s, but together they hold %s, %.0f%% of "
            "the heap.",
            least.text, readable_size_of(total).text, percent_of_heap(caveats->snapshot, total));
    if (suspects->list.count)
        return NULL;
    if (caveats->doubt)
        return json_sprintf("Not settled: this heap of %s has no suspect of %s or more, but %s.",
                            heap.text, least.text, caveats->doubt);
    return json_sprintf(
        "Nothing piles up: this heap of %s has no suspect of %s or more.\n"
        "For a slow leak, compare snapshots with `jitlamp heap diff`.%s",
        heap.text, least.text,
        caveats->snapshot->graph.origin.resident_size
            ? ""
            : "\nThe file does not give the size of the process. If that is far above the heap's, "
              "look for a leak in native memory.");
}

json_t *json_of_caveats(const snapshot *snapshot, const suspect_list *suspects)
{
    caveats caveats = {snapshot, json_array(), NULL};
    add_state_of_file(&caveats);
    add_threads(&caveats, suspects->owner_count);
    add_native_memory(&caveats);
    add_handles(&caveats);
    uint64_t library_size = add_set_aside(&caveats, &suspects->set_aside);
    add_part_of_heap(&caveats, suspects->soft_size,
                     "is held only by soft references, which are cleared when memory runs low. "
                     "`jitlamp heap paths` shows them.");
    add_part_of_heap(&caveats, suspects->unreachable_size,
                     "is unreachable. It waits for the collector, or the file lacks the references "
                     "that hold it.");
    uint64_t resident = snapshot->graph.origin.resident_size;
    return json_pack(
        "{so* sb so so so so* so* so}", "headline", json_of_headline(&caveats, suspects),
        "is_clear", !suspects->list.count && !caveats.doubt, "unreachable_size",
        json_of_count(suspects->unreachable_size), "soft_size", json_of_count(suspects->soft_size),
        "library_size", json_of_count(library_size), "resident_size",
        resident ? json_of_count(resident) : NULL, "unexplained_size",
        resident ? json_of_count(unexplained_size(snapshot)) : NULL, "caveats", caveats.sentences);
}
