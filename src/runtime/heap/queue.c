#include "runtime/heap/queue.h"

#include "base/memory.h"

static queue_chunk **chunks(const object_queue *queue)
{
    return BUFFER_ITEMS(&queue->chunks, queue_chunk *);
}

bool queue_add_chunk(object_queue *queue)
{
    if (!buffer_reserve(&queue->chunks, sizeof(queue_chunk *)))
        return false;
    size_t words = queue->is_kept ? QUEUE_CHUNK * sizeof(uint32_t) : 0;
    queue_chunk *chunk = queue->spare ? queue->spare : memory_allocate(sizeof *chunk + words);
    queue->spare = NULL;
    if (chunk)
        buffer_pointer(&queue->chunks, chunk);
    return chunk != NULL;
}

void queue_drop_chunk(object_queue *queue)
{
    queue_chunk **finished = &chunks(queue)[queue->taken / QUEUE_CHUNK - 1];
    memory_release(queue->spare);
    queue->spare = *finished;
    *finished = NULL;
}

void queue_release(object_queue *queue)
{
    for (size_t at = 0; at < BUFFER_COUNT(&queue->chunks, queue_chunk *); at++)
        memory_release(chunks(queue)[at]);
    memory_release(queue->spare);
    buffer_release(&queue->chunks);
}
