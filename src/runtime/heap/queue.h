/* A queue of objects, in chunks so that growing copies nothing. Each slot may also hold a word. */
#ifndef JITLAMP_HEAP_QUEUE_H
#define JITLAMP_HEAP_QUEUE_H

#include "base/buffer.h"

enum {
    QUEUE_CHUNK = 2048
};

typedef struct queue_chunk {
    const void *objects[QUEUE_CHUNK];
    uint32_t words[];
} queue_chunk;

/* All zeros is an empty queue that has no words, and that drops what has been taken. */
typedef struct object_queue {
    bool is_kept; /* every slot stays, and has a word */
    uint32_t count;
    uint32_t taken;
    buffer chunks; /* queue_chunk pointers */
    queue_chunk *spare;
} object_queue;

bool queue_add_chunk(object_queue *queue) INTERNAL(queue_add_chunk);
void queue_drop_chunk(object_queue *queue) INTERNAL(queue_drop_chunk);
void queue_release(object_queue *queue) INTERNAL(queue_release);

static inline queue_chunk *queue_chunk_of(const object_queue *queue, uint32_t position)
{
    return BUFFER_ITEMS(&queue->chunks, queue_chunk *)[position / QUEUE_CHUNK];
}

static inline const void **queue_at(const object_queue *queue, uint32_t position)
{
    return &queue_chunk_of(queue, position)->objects[position % QUEUE_CHUNK];
}

static inline uint32_t *queue_word_at(const object_queue *queue, uint32_t position)
{
    return &queue_chunk_of(queue, position)->words[position % QUEUE_CHUNK];
}

static inline bool queue_push(object_queue *queue, const void *object)
{
    if (queue->count % QUEUE_CHUNK == 0 && !queue_add_chunk(queue))
        return false;
    *queue_at(queue, queue->count++) = object;
    return true;
}

/* The queue must not be empty. */
static inline const void *queue_take(object_queue *queue)
{
    const void *object = *queue_at(queue, queue->taken++);
    if (queue->taken % QUEUE_CHUNK == 0 && !queue->is_kept)
        queue_drop_chunk(queue);
    return object;
}

#endif
