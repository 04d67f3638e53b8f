#include "tools/process/live/held_pages.h"

#include "containers/map.h"

#include <sys/mman.h>

enum {
    SLOT_COUNT = 2 * MOST_HELD_PAGES
};

static const size_t mapped_bytes =
    MOST_HELD_PAGES * sizeof(held_page) + SLOT_COUNT * sizeof(uint16_t);

static uint16_t *slot_for(const held_pages *held, uint64_t address)
{
    size_t at = hash_mix(0, address) % SLOT_COUNT;
    while (held->slots[at] && held->pages[held->slots[at] - 1].address != address)
        at = (at + 1) % SLOT_COUNT;
    return &held->slots[at];
}

static const uint8_t *page_at(held_pages *held, uint64_t address)
{
    uint16_t *slot = slot_for(held, address);
    if (!*slot && held->count < MOST_HELD_PAGES &&
        task_read_memory(held->task, address, held->pages[held->count].bytes, SMALLEST_PAGE) ==
            SMALLEST_PAGE) {
        held->pages[held->count++].address = address;
        *slot = (uint16_t)held->count;
    }
    return *slot ? held->pages[*slot - 1].bytes : NULL;
}

static size_t read_and_keep(process *process, uint64_t address, void *bytes, size_t count)
{
    held_pages *held = process->state;
    address_range stack = held->thread->copies[0];
    if (address >= stack.start && address < stack.end && count <= stack.end - address) {
        memcpy(bytes, held->thread->first_copy + (address - stack.start), count);
        return count;
    }
    size_t done = 0;
    for (size_t part; done < count; done += part) {
        uint64_t offset = (address + done) % SMALLEST_PAGE;
        const uint8_t *page = page_at(held, address + done - offset);
        if (!page)
            break;
        part = SMALLEST_PAGE - offset < count - done ? SMALLEST_PAGE - offset : count - done;
        memcpy((char *)bytes + done, page + offset, part);
    }
    return done;
}

/* The tracer is a fork of a program with threads, so it must not call malloc. */
static bool reserve(held_pages *held)
{
    if (held->pages)
        return true;
    held_page *pages = mmap(NULL, mapped_bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        return false;
    held->pages = pages;
    held->slots = (uint16_t *)(pages + MOST_HELD_PAGES);
    return true;
}

void held_pages_take(held_pages *held, const process *process, task task, const thread *thread)
{
    static const process_backend backend = {.read = read_and_keep};
    held_pages_clear(held);
    if (!held->reader || !reserve(held))
        return;
    held->task = task;
    held->thread = thread;
    struct process view = *process;
    view.backend = &backend;
    view.state = held;
    view.point_of_view = thread;
    held->reader->read(held->reader->context, &view, thread);
}

/* The newest first, so that the search for each still passes the slots that it passed before. */
void held_pages_clear(held_pages *held)
{
    while (held->count)
        *slot_for(held, held->pages[--held->count].address) = 0;
}

void held_pages_release(held_pages *held)
{
    if (held->pages)
        munmap(held->pages, mapped_bytes);
}
