/* With the table: until it is sealed, the room for a cell's count holds the bits of objects that
 * are yet to be taken. The queue has one object for each such cell, and neighbours are taken
 * together.
 *
 * With a lent word: it holds the object's position in the queue, and counts as a mark only if the
 * queue has that object there. So it need not be clear beforehand. */
#include "runtime/heap/census.h"

enum {
    CELL_BITS = 32,
    CENSUS_LOOK_AHEAD = 8
};

static bool has_lent_word(const census *census)
{
    return census->queue.is_kept;
}

void census_use_word(census *census, ptrdiff_t offset)
{
    census->queue.is_kept = true;
    census->word_offset = offset;
}

static void *word_of(const census *census, const void *object)
{
    return (char *)object + census->word_offset;
}

static uint32_t read_word(const census *census, const void *object)
{
    uint32_t word;
    memcpy(&word, word_of(census, object), sizeof word);
    return word;
}

static bool is_mark(const census *census, const void *object, uint32_t word)
{
    return word < census->queue.count && *queue_at(&census->queue, word) == object;
}

static bool add_by_word(census *census, const void *const *objects, size_t count)
{
    for (size_t at = 0; at < count; at++)
        __builtin_prefetch(word_of(census, objects[at]));
    for (size_t at = 0; at < count; at++) {
        uint32_t word = read_word(census, objects[at]);
        if (is_mark(census, objects[at], word))
            continue;
        if (!queue_push(&census->queue, objects[at]))
            return false;
        uint32_t position = census->count++;
        *queue_word_at(&census->queue, position) = word;
        memcpy(word_of(census, objects[at]), &position, sizeof position);
    }
    return true;
}

static bool add_by_page(census *census, const void *const *objects, size_t count)
{
    ranked *cells[CENSUS_BATCH];
    for (size_t at = 0; at < count; at++) {
        ranked *page = pages_find(&census->pages, objects[at]);
        if (!page && !(page = pages_make(&census->pages, objects[at])))
            return false;
        cells[at] = page + pages_bit(objects[at]) / CELL_BITS;
        __builtin_prefetch(cells[at]);
    }
    for (size_t at = 0; at < count; at++) {
        ranked *cell = cells[at];
        uint32_t bit = 1U << pages_bit(objects[at]) % CELL_BITS;
        if (cell->bits & bit)
            continue;
        if (!cell->before && !queue_push(&census->queue, objects[at]))
            return false;
        cell->bits |= bit;
        cell->before |= bit;
        census->count++;
    }
    return true;
}

bool census_add(census *census, const void *const *objects, size_t count)
{
    return (has_lent_word(census) ? add_by_word : add_by_page)(census, objects, count);
}

static inline ranked *cell_of(census *census, const void *member)
{
    return pages_find(&census->pages, member) + pages_bit(member) / CELL_BITS;
}

static size_t take_cell(census *census, const void *member, const void **objects)
{
    const object_queue *queue = &census->queue;
    if (queue->count - queue->taken > CENSUS_LOOK_AHEAD)
        __builtin_prefetch(cell_of(census, *queue_at(queue, queue->taken + CENSUS_LOOK_AHEAD)));
    ranked *cell = cell_of(census, member);
    uintptr_t start = (uintptr_t)member - 8 * (uintptr_t)(pages_bit(member) % CELL_BITS);
    size_t count = 0;
    for (uint32_t bits = cell->before; bits; bits &= bits - 1) {
        objects[count] = (const void *)(start + 8 * (uintptr_t)__builtin_ctz(bits));
        __builtin_prefetch(objects[count++]);
    }
    cell->before = 0;
    return count;
}

size_t census_take(census *census, const void *objects[CENSUS_BATCH])
{
    object_queue *queue = &census->queue;
    size_t count = 0;
    while (queue->taken < queue->count && count <= CENSUS_BATCH - CELL_BITS) {
        const void *object = queue_take(queue);
        __builtin_prefetch(object);
        if (has_lent_word(census))
            objects[count++] = object;
        else
            count += take_cell(census, object, objects + count);
    }
    return count;
}

void census_seal(census *census)
{
    pages_seal(&census->pages);
}

static bool number_by_word(census *census, const void *const *objects, size_t count,
                           uint32_t *numbers)
{
    for (size_t at = 0; at < count; at++)
        numbers[at] = read_word(census, objects[at]);
    for (size_t at = 0; at < count; at++)
        if (!is_mark(census, objects[at], numbers[at]))
            return false;
    return true;
}

static bool number_by_page(census *census, const void *const *objects, size_t count,
                           uint32_t *numbers)
{
    const ranked *cells[CENSUS_BATCH];
    for (size_t at = 0; at < count; at++) {
        const ranked *page = pages_find(&census->pages, objects[at]);
        if (!page)
            return false;
        cells[at] = page + pages_bit(objects[at]) / CELL_BITS;
        __builtin_prefetch(cells[at]);
    }
    for (size_t at = 0; at < count; at++)
        if ((numbers[at] = ranked_rank(cells[at], pages_bit(objects[at]) % CELL_BITS)) ==
            RANKED_ABSENT)
            return false;
    return true;
}

bool census_number(census *census, const void *const *objects, size_t count, uint32_t *numbers)
{
    return (has_lent_word(census) ? number_by_word : number_by_page)(census, objects, count,
                                                                     numbers);
}

census_run census_seek(const census *census, census_cursor *cursor, uint32_t number)
{
    census_run run = {cursor->of_page, number - number % QUEUE_CHUNK, 0};
    if (has_lent_word(census)) {
        uint32_t left = census->count - run.first;
        run.objects = queue_at(&census->queue, run.first);
        run.count = left < QUEUE_CHUNK ? left : QUEUE_CHUNK;
    } else {
        run.count = pages_seek(&census->pages, &cursor->pages, number, &run.first, cursor->of_page);
    }
    return run;
}

void census_release(census *census)
{
    /* Last first: two objects that were wrongly given the same word still leave it as it was. */
    object_queue *queue = &census->queue;
    for (uint32_t position = has_lent_word(census) ? queue->count : 0; position--;)
        memcpy(word_of(census, *queue_at(queue, position)), queue_word_at(queue, position),
               sizeof position);
    queue_release(queue);
    pages_release(&census->pages);
}
