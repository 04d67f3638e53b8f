#include "tools/process/live/memory.h"

#include "containers/keyed.h"
#include "tools/process/live/capture.h"

#include <unistd.h>

enum {
    UNREADABLE = 1 /* in place of a page's bytes */
};

typedef struct copied_range {
    uint64_t start;
    uint64_t end;
    const uint8_t *bytes;
    uint32_t thread; /* its index */
    bool is_guess;
} copied_range;

/* Goroutines and interpreters' frames move between threads during a look, so only its own thread
 * may read these copies. */
typedef struct thread_view {
    uint64_t system_g;
    copied_range copies[MOST_PIECES];
    size_t count;
    map held_pages; /* from an address to its bytes */
} thread_view;

static thread_view *add_view(live_memory *memory, process *process, const capture_record *record)
{
    thread_view *view = arena_allocate(&process->look_arena, sizeof *view);
    if (!view || !map_put(&memory->views, record->thread.id, (uintptr_t)view))
        return NULL;
    view->system_g = record->system_g;
    return view;
}

static const thread_view *view_of(const live_memory *memory, const thread *thread)
{
    return thread ? (const thread_view *)map_get(&memory->views, thread->id) : NULL;
}

uint64_t live_memory_system_g(const live_memory *memory, const thread *thread)
{
    const thread_view *view = view_of(memory, thread);
    return view ? view->system_g : 0;
}

static bool take_record(live_memory *memory, process *process, const capture_record *record,
                        cursor *rest)
{
    thread thread = record->thread;
    bool is_go = record->system_g, has_view = is_go || record->held_page_count;
    thread_view *view = has_view ? add_view(memory, process, record) : NULL;
    if (has_view && !view)
        return false;
    for (size_t at = 0; at < record->piece_count && at < MOST_PIECES; at++) {
        address_range range = record->pieces[at];
        cursor bytes = cursor_take(rest, range.end - range.start);
        copied_range copy = {range.start, range.end, bytes.at, (uint32_t)process->threads.count,
                             .is_guess = at > 0};
        if (bytes.fault)
            break;
        if (is_go && at)
            view->copies[view->count++] = copy;
        else if (!VECTOR_PUSH(&memory->copies, copy))
            return false;
        if (!at || (is_go && at < record->stack_count))
            thread.copies[thread.copy_count++] = range;
        if (!at)
            thread.first_copy = bytes.at;
    }
    for (size_t at = 0; at < record->held_page_count && cursor_left(rest) >= sizeof(held_page);
         at++) {
        cursor page = cursor_take(rest, sizeof(held_page));
        uint64_t address = cursor_number(&page, sizeof address);
        if (!map_put(&view->held_pages, address, (uintptr_t)page.at))
            return false;
    }
    return VECTOR_PUSH(&process->threads, thread);
}

/* A copy with no known end may run on into another thread's stack, of which that thread's own copy
 * is the true one. So each copy ends where the next begins, unless the next is only a guess. */
static void settle_copies(live_memory *memory, process *process)
{
    copied_range *all = memory->copies.items;
    size_t kept = 0;
    for (size_t at = 0; at < memory->copies.count; at++) {
        if (kept && all[at].start < all[kept - 1].end) {
            if (all[at].is_guess)
                continue;
            all[kept - 1].end = all[at].start;
        }
        all[kept++] = all[at];
    }
    memory->copies.count = kept;
    for (size_t at = 0; at < kept; at++) {
        thread *thread = &process->threads.items[all[at].thread];
        if (all[at].is_guess)
            thread->copies[thread->copy_count++] = (address_range){all[at].start, all[at].end};
    }
}

static int compare_threads(const void *first, const void *second, void *context)
{
    const thread *one = first, *other = second;
    uint32_t leader = *(const uint32_t *)context;
    /* Ids wrap around, and the first thread stays first. */
    return (one->id - leader > other->id - leader) - (one->id - leader < other->id - leader);
}

bool live_memory_take_records(live_memory *memory, process *process)
{
    cursor rest = input_cursor(&memory->records);
    for (capture_record record; cursor_left(&rest) >= sizeof record;) {
        memcpy(&record, cursor_take(&rest, sizeof record).at, sizeof record);
        if (record.thread.id && !take_record(memory, process, &record, &rest))
            return false;
    }
    if (!keyed_sort(memory->copies.items, memory->copies.count, sizeof(copied_range)))
        return false;
    settle_copies(memory, process);
    if (process->threads.count)
        qsort_r(process->threads.items, process->threads.count, sizeof(thread), compare_threads,
                &process->id);
    return true;
}

/* A read of a device's registers can have effects. */
static bool is_device(const process *process, uint64_t address)
{
    const mapping *mapping = process_mapping_at(process, address);
    const char *path = mapping ? mapping->path : "";
    return !strncmp(path, "/sys/", 5) ||
           (!strncmp(path, "/dev/", 5) && strncmp(path, "/dev/shm/", 9) != 0 &&
            strncmp(path, "/dev/zero", 9) != 0 && strncmp(path, "/dev/huge", 9) != 0);
}

static void note_change(live_memory *memory, const target *target, process *process)
{
    jitlamp_error error;
    if (!memory->has_changed && !memory->expects_change && target_check_unchanged(target, &error))
        process_warn_of(process, &error);
    memory->has_changed = true;
}

/* `mem` belongs to the program that was opened, but would also read a guard. So it is used only in
 * a listed region. A heap may have grown since the list was made, and for that the kernel decides.
 * 0 if the program has gone. */
static ssize_t read_page(const target *target, const process *process, uint64_t address, void *room)
{
    const region *region = process_region_at(process, address);
    if (region && region->flags)
        return pread(target->memory, room, SMALLEST_PAGE, (off_t)address);
    if (task_read_memory(target->task, address, room, SMALLEST_PAGE) != SMALLEST_PAGE)
        return -1;
    return target_is_unchanged(target) ? SMALLEST_PAGE : 0;
}

static const uint8_t *page_at(live_memory *memory, const target *target, process *process,
                              uint64_t address)
{
    uint64_t kept = map_get(&memory->pages, address);
    if (kept || is_device(process, address))
        return kept > UNREADABLE ? (const uint8_t *)kept : NULL;
    uint8_t room[SMALLEST_PAGE];
    ssize_t count = read_page(target, process, address, room);
    if (!count)
        note_change(memory, target, process);
    kept = count == sizeof room ? (uintptr_t)arena_copy(&process->look_arena, room, sizeof room)
                                : UNREADABLE;
    process_allocated(process, kept && map_put(&memory->pages, address, kept));
    return kept > UNREADABLE ? (const uint8_t *)kept : NULL;
}

static cursor rest_of_copy(const copied_range *copy, uint64_t address)
{
    return (cursor){.at = copy->bytes + (address - copy->start),
                    .end = copy->bytes + (copy->end - copy->start)};
}

/* The bytes from an address to the end of its copy or its page. */
static cursor bytes_at(live_memory *memory, const target *target, process *process,
                       uint64_t address)
{
    const thread *viewer = process->point_of_view;
    address_range own = viewer && viewer->first_copy ? viewer->copies[0] : (address_range){0};
    if (address >= own.start && address < own.end)
        return (cursor){.at = viewer->first_copy + (address - own.start),
                        .end = viewer->first_copy + (own.end - own.start)};
    const thread_view *view = view_of(memory, viewer);
    for (size_t at = 0; view && at < view->count; at++)
        if (address >= view->copies[at].start && address < view->copies[at].end)
            return rest_of_copy(&view->copies[at], address);
    uint64_t offset = address % SMALLEST_PAGE, size = SMALLEST_PAGE - offset;
    const uint8_t *held =
        view ? (const uint8_t *)map_get(&view->held_pages, address - offset) : NULL;
    if (held)
        return (cursor){.at = held + offset, .end = held + SMALLEST_PAGE};
    const copied_range *all = memory->copies.items;
    size_t rank = keyed_rank(all, memory->copies.count, sizeof *all, address);
    if (rank && address < all[rank - 1].end)
        return rest_of_copy(&all[rank - 1], address);
    if (rank < memory->copies.count && all[rank].start - address < size)
        size = all[rank].start - address;
    const uint8_t *page = page_at(memory, target, process, address - offset);
    return page ? (cursor){.at = page + offset, .end = page + offset + size} : (cursor){0};
}

size_t live_memory_read(live_memory *memory, const target *target, process *process,
                        uint64_t address, void *bytes, size_t count)
{
    size_t done = 0;
    while (done < count) {
        cursor found = bytes_at(memory, target, process, address + done);
        if (!found.at)
            break;
        size_t part = cursor_left(&found) < count - done ? cursor_left(&found) : count - done;
        memcpy((char *)bytes + done, found.at, part);
        done += part;
    }
    return done;
}

void live_memory_release(live_memory *memory)
{
    input_close(&memory->records);
    free(memory->copies.items);
    map_release(&memory->pages);
    for (size_t at = 0; at < memory->views.capacity; at++)
        if (memory->views.slots[at].value)
            map_release(&((thread_view *)memory->views.slots[at].value)->held_pages);
    map_release(&memory->views);
    *memory = (live_memory){0};
}
