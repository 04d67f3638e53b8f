/* Memory other than the stack that is copied while a thread holds still. An interpreter keeps its
 * frames on the heap, and a moment later they are others. So a reader follows them in the tracer,
 * and every page that it touches there is kept as that thread's own. */
#ifndef JITLAMP_TOOLS_PROCESS_LIVE_HELD_PAGES_H
#define JITLAMP_TOOLS_PROCESS_LIVE_HELD_PAGES_H

#include "tools/process/live/task.h"

enum {
    MOST_HELD_PAGES = 16384, /* of one thread; a read of any further one fails */
    MOST_EXPECTED_PAGES = 32
};

typedef struct held_page {
    uint64_t address;
    uint8_t bytes[SMALLEST_PAGE];
} held_page;

/* Each read of another process costs as much as several pages do. A reader mostly needs the pages
 * that it needed the last time, so a sampler has those read in one call. */
typedef struct page_list {
    uint64_t addresses[MOST_EXPECTED_PAGES];
    size_t count;
} page_list;

/* Begin with `reader` set, which may be NULL, and use it for one thread after another. */
typedef struct held_pages {
    const thread_reader *reader;
    page_list expected; /* for the caller to set, or empty */
    size_t read_ahead;  /* how many of those have been read */
    task task;
    const thread *thread;
    uint8_t (*expected_bytes)[SMALLEST_PAGE];
    held_page *pages;
    size_t count;
    uint16_t *slots; /* a hash table of each page's index, plus one */
} held_pages;

/* `thread` has its registers, and the first copy of its stack. */
void held_pages_take(held_pages *held, const process *process, task task, const thread *thread);

/* Reads the expected pages. They are kept only if the reader asks for them. */
void held_pages_read_ahead(held_pages *held, task task);

/* The first of the pages that it has. */
page_list held_pages_list(const held_pages *held);

/* Leaves it with no pages. */
void held_pages_clear(held_pages *held);

void held_pages_release(held_pages *held);

#endif
