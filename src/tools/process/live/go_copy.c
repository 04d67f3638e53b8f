/* The runtime has a `g` for each goroutine and each system stack, and an `m` for each thread. No
 * symbols can be read yet, so any likely pointer is tried as a g. It is believed if it leads to an
 * m that has this thread's id, and whose own g's lead back to it. */
#include "tools/process/live/go_copy.h"

#include "tools/process/live/native.h"

enum {
    R14 = 14, /* has the running g, except in C code */
    TLS_WORDS = 8,
    STACK_WORDS = 512,
    MOST_TRIES = 64,
    /* An m has the thread's id in one of two words, by the version of Go, and its goroutine a fixed
     * distance further on. */
    M_SYSTEM_G = 0,
    M_FIRST_ID = 8,
    M_LAST_ID = 9,
    M_ID_TO_GOROUTINE = 15,
    M_WORDS = M_LAST_ID + M_ID_TO_GOROUTINE + 1,
    SMALL_STACK = 32 << 10,
    LARGEST_STACK = 64 << 20
};

/* The start of a g. */
typedef struct go_g {
    address_range stack;
    uint64_t unused[4];
    uint64_t m;
    uint64_t saved_sp;
    uint64_t saved_pc;
} go_g;

typedef struct go_search {
    const process *process;
    task task;
    uint32_t own_id;
    size_t tries;
    /* What it has found: */
    uint64_t m;
    uint64_t system_g;
    uint64_t goroutine; /* 0 if the thread has none */
} go_search;

/* The note that has Go's build id lies in the same page as the program headers. */
bool go_copy_is_needed(const process *process)
{
    static const char note[] = "\4\0\0\0Go\0";
    uint8_t page[SMALLEST_PAGE];
    size_t size = task_read_memory((task){process->id, process->id},
                                   process->program_headers & -sizeof page, page, sizeof page);
    return native.cpu == &cpu_x86_64 && memmem(page, size, note, sizeof note);
}

static bool is_data(const go_search *search, uint64_t address)
{
    const region *region = address % 8 ? NULL : process_region_at(search->process, address);
    return region && region->flags & PF_W;
}

static bool read_g(const go_search *search, uint64_t address, go_g *g)
{
    return task_read_memory(search->task, address, g, sizeof *g) == sizeof *g;
}

static bool try_pointer(go_search *search, uint64_t pointer)
{
    go_g g;
    uint64_t m[M_WORDS];
    if (!is_data(search, pointer) || search->tries++ >= MOST_TRIES ||
        !read_g(search, pointer, &g) || !is_data(search, g.m) ||
        task_read_memory(search->task, g.m, m, sizeof m) != sizeof m)
        return false;
    size_t id = m[M_FIRST_ID] == search->own_id ? M_FIRST_ID : M_LAST_ID;
    search->m = g.m;
    search->system_g = m[M_SYSTEM_G];
    search->goroutine = m[id + M_ID_TO_GOROUTINE];
    return m[id] == search->own_id && read_g(search, search->system_g, &g) && g.m == search->m;
}

static bool try_words(go_search *search, const uint64_t *words, size_t count)
{
    for (size_t at = 0; at < count; at++)
        if (try_pointer(search, words[at]))
            return true;
    return false;
}

/* A thread that was not stopped shows neither r14 nor, without libc, its thread-local storage. But
 * the runtime's functions leave their g on the stack. */
static bool find_records(go_search *search, const stack_copy *copy, const thread *thread)
{
    uint64_t r14, local[TLS_WORDS];
    if (registers_get(&thread->registers, R14, &r14) && try_pointer(search, r14))
        return true;
    if (thread->thread_pointer &&
        task_read_memory(search->task, thread->thread_pointer - sizeof local, local,
                         sizeof local) == sizeof local &&
        try_words(search, local, TLS_WORDS))
        return true;
    size_t count = copy->size / 8;
    return try_words(search, (const uint64_t *)copy->bytes,
                     count < STACK_WORDS ? count : STACK_WORDS);
}

/* A switch saves the stack pointer in the g, but one for the vDSO leaves only a frame pointer. */
static uint64_t start_of_frames(const go_g *g, const registers *registers)
{
    uint64_t start =
        g->stack.end - g->stack.start > SMALL_STACK ? g->stack.end - SMALL_STACK : g->stack.start;
    uint64_t pointers[2] = {g->saved_sp};
    registers_get(registers, native.cpu->frame_pointer, &pointers[1]);
    for (size_t at = 0; at < 2; at++)
        if (pointers[at] >= g->stack.start && pointers[at] < start)
            start = pointers[at];
    return g->stack.end - start > LARGEST_STACK ? g->stack.end : start;
}

/* The collector may move the stack of a goroutine that waits, even if its thread is held. So the g
 * is read before its stack, and must be the same afterwards. */
static bool add_goroutine(stack_copy *copy, const go_search *search, const thread *thread)
{
    go_g g;
    uint64_t pointer = thread->registers.values[native.cpu->stack_pointer];
    if (!read_g(search, search->goroutine, &g) || g.m != search->m || g.stack.end < g.stack.start)
        return false;
    bool is_running = pointer >= g.stack.start && pointer < g.stack.end;
    if (!is_running && (copy->count == MOST_STACK_COPIES ||
                        !stack_copy_append(copy, search->task,
                                           start_of_frames(&g, &thread->registers), g.stack.end)))
        return false;
    copy->stack_count = copy->count;
    size_t offset = copy->size;
    return stack_copy_append(copy, search->task, search->goroutine, search->goroutine + sizeof g) &&
           copy->size - offset == sizeof g && !memcmp(copy->bytes + offset, &g, sizeof g);
}

void go_copy_add(stack_copy *copy, task task, const thread *thread)
{
    go_search search = {copy->process, task, .own_id = thread->own_id};
    if (!copy->is_go || !copy->count || !find_records(&search, copy, thread))
        return;
    size_t count = copy->count, size = copy->size;
    if ((!search.goroutine || add_goroutine(copy, &search, thread)) &&
        stack_copy_append(copy, task, search.m, search.m + M_WORDS * sizeof(uint64_t)) &&
        stack_copy_append(copy, task, search.system_g, search.system_g + sizeof(go_g))) {
        copy->system_g = search.system_g;
        return;
    }
    copy->count = copy->stack_count = count;
    copy->size = size;
}
