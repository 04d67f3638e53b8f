#include "tools/process/live/held_pages.h"

#include "containers/map.h"

#include <sys/mman.h>
#include <sys/uio.h>

enum {
    SLOT_COUNT = 2 * MOST_HELD_PAGES
};

static const size_t mapped_bytes = (size_t)MOST_EXPECTED_PAGES * SMALLEST_PAGE +
                                   MOST_HELD_PAGES * sizeof(held_page) +
                                   SLOT_COUNT * sizeof(uint16_t);

static uint16_t *slot_for(const held_pages *held, uint64_t address)
{
    size_t at = hash_mix(0, address) % SLOT_COUNT;
    while (held->slots[at] && held->pages[held->slots[at] - 1].address != address)
        at = (at + 1) % SLOT_COUNT;
    return &held->slots[at];
}

static bool read_page(const held_pages *held, uint64_t address, uint8_t *room)
{
    for (size_t at = 0; at < held->read_ahead; at++)
        if (held->expected.addresses[at] == address)
            return memcpy(room, held->expected_bytes[at], SMALLEST_PAGE);
    return task_read_memory(held->task, address, room, SMALLEST_PAGE) == SMALLEST_PAGE;
}

static const uint8_t *page_at(held_pages *held, uint64_t address)
{
    uint16_t *slot = slot_for(held, address);
    if (!*slot && held->count < MOST_HELD_PAGES &&
        read_page(held, address, held->pages[held->count].bytes)) {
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
    void *room = mmap(NULL, mapped_bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED)
        return false;
    held->expected_bytes = room;
    held->pages = (held_page *)(held->expected_bytes + MOST_EXPECTED_PAGES);
    held->slots = (uint16_t *)(held->pages + MOST_HELD_PAGES);
    return true;
}

/* The call ends at the first page that cannot be read. */
void held_pages_read_ahead(held_pages *held, task task)
{
    size_t count = held->expected.count;
    held->read_ahead = 0;
    if (!count || !reserve(held))
        return;
    struct iovec to = {held->expected_bytes, count * SMALLEST_PAGE}, from[MOST_EXPECTED_PAGES];
    for (size_t at = 0; at < count; at++)
        from[at] = (struct iovec){(void *)held->expected.addresses[at], SMALLEST_PAGE};
    ssize_t size = process_vm_readv((pid_t)task.thread, &to, 1, from, count, 0);
    held->read_ahead = size > 0 ? (size_t)size / SMALLEST_PAGE : 0;
}

page_list held_pages_list(const held_pages *held)
{
    page_list list = {0};
    for (; list.count < held->count && list.count < MOST_EXPECTED_PAGES; list.count++)
        list.addresses[list.count] = held->pages[list.count].address;
    return list;
}

void held_pages_take(held_pages *held, const process *process, task task, const thread *thread)
{
    static const process_backend backend = {.read = read_and_keep};
    held_pages_clear(held);
    if (!held->reader || !reserve(held))
        return;
    held_pages_read_ahead(held, task);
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
        munmap(held->expected_bytes, mapped_bytes);
}
