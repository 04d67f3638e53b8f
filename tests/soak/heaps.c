/* Each worker's heap is a list. A snapshot's note says which snapshot it is, and how long the list
 * was; cell N has 16 + N bytes. */
#include "soak.h"

#include <jitlamp/heap.h>

#include <stdio.h>
#include <unistd.h>

enum {
    MOST_CELLS = 8000
};

typedef struct heap {
    uint64_t number;
    unsigned length;
    char path[32];
    char note[48];
    uint32_t cells[MOST_CELLS]; /* each holds its index, but while it is lent */
} heap;

static heap heaps[WORKERS];

static jitlamp_status roots(void *context, jitlamp_heap_writer *writer)
{
    jitlamp_heap_field(writer, JITLAMP_HEAP_VARIABLE, "first", ((heap *)context)->cells);
    return JITLAMP_OK;
}

static jitlamp_status describe(void *context, jitlamp_heap_writer *writer, const void *object)
{
    const heap *heap = context;
    size_t index = (size_t)((const uint32_t *)object - heap->cells);
    jitlamp_heap_object(writer, JITLAMP_HEAP_OBJECT, "Cell", 16 + index, 1 + index);
    if (index + 1 < heap->length)
        jitlamp_heap_field(writer, JITLAMP_HEAP_PROPERTY, "next", &heap->cells[index + 1]);
    return JITLAMP_OK;
}

static jitlamp_heap_options renew(heap *heap, worker *worker)
{
    heap->length = 1 + pick(worker, MOST_CELLS >> pick(worker, 8));
    for (uint32_t at = 0; at < heap->length; at++)
        heap->cells[at] = at;
    snprintf(heap->path, sizeof heap->path, "%u.heapsnapshot", worker->number);
    snprintf(heap->note, sizeof heap->note, "%lu %u", ++heap->number, heap->length);
    return (jitlamp_heap_options){.size = sizeof(jitlamp_heap_options),
                                  .flags = pick(worker, 2) ? JITLAMP_HEAP_LEND_WORD : 0,
                                  .roots = roots,
                                  .describe = describe,
                                  .context = heap,
                                  .path = heap->path,
                                  .note = heap->note};
}

void heaps_write(worker *worker)
{
    heap *heap = &heaps[worker->number];
    jitlamp_heap_options options = renew(heap, worker);
    jitlamp_error error;
    if (disk_allowed(jitlamp_heap_write(&options, &error), &error))
        progress->snapshots[worker->number] = heap->number;
    for (uint32_t at = 0; at < heap->length; at++)
        REQUIRE(heap->cells[at] == at);
}

void heaps_fork(worker *worker)
{
    heap *heap = &heaps[worker->number];
    jitlamp_heap_options options = renew(heap, worker);
    jitlamp_heap_child *child;
    jitlamp_error error;
    must(jitlamp_heap_fork(&options, &child, &error), &error);
    heap->length = 0; /* which the child must not see */
    jitlamp_heap_wait_kind how = pick(worker, 3);
    jitlamp_status status;
    do
        usleep(pick(worker, 1000));
    while ((status = jitlamp_heap_wait(child, how, &error)) == JITLAMP_ERROR_BUSY);
    if ((how != JITLAMP_HEAP_CANCEL || status != JITLAMP_ERROR_CANCELLED) &&
        disk_allowed(status, &error))
        progress->snapshots[worker->number] = heap->number;
}
