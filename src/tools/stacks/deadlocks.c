/* Each thread waits for at most one other, so following the owners from any thread ends, or enters
 * one cycle. Each thread is visited once.
 *
 * A core is of one moment, so a cycle in it is a deadlock. A live process is not: its threads were
 * read in turn, and its locks after that, so a thread that has since got its lock seems to wait for
 * itself. There a cycle counts only if the kernel shows that all its threads slept on their
 * futexes, without running once, from before their locks were read again until after. */
#include "tools/stacks/deadlocks.h"

#include "tools/process/live/sleeping.h"

#include <unistd.h>

enum {
    /* A thread that was stopped must get a CPU before it sleeps again. */
    PAUSE_MICROSECONDS = 2000,
    MOST_PAUSES = 250 /* for all cycles together */
};

typedef struct finder {
    lock_reader *reader;
    process *process;
    thread_wait *waits;
    uint64_t *switches; /* for each thread */
    unsigned pauses;
    enum {
        THREADS_UNCOUNTED,
        THREADS_SAME,
        THREADS_NEW
    } census;
    VECTOR(deadlock) found;
} finder;

static sleep_state ask_kernel(finder *finder, size_t thread)
{
    lock_reader *reader = finder->reader;
    return sleeping_state(finder->process, &finder->process->threads.items[thread],
                          futex_wait_of(reader->evidence, thread, &reader->sleepers).address);
}

static uint64_t count_switches(const finder *finder, size_t thread)
{
    return sleeping_count_switches(finder->process, &finder->process->threads.items[thread]);
}

static sleep_state worse(sleep_state one, sleep_state other)
{
    return one > other ? one : other;
}

static sleep_state check_once(finder *finder, const deadlock *cycle)
{
    sleep_state state = SLEEP_ON_FUTEX;
    for (size_t at = 0; at < cycle->count; at++) {
        size_t thread = cycle->threads[at];
        finder->switches[thread] = count_switches(finder, thread);
        state = worse(state, ask_kernel(finder, thread));
    }
    for (size_t at = 0; at < cycle->count; at++) {
        const thread_wait *before = &finder->waits[cycle->threads[at]];
        thread_wait now = lock_reader_read_again(finder->reader, cycle->threads[at]);
        if (now.owner_state != before->owner_state || now.owner_id != before->owner_id)
            return SLEEP_ELSEWHERE;
    }
    for (size_t at = 0; at < cycle->count && state == SLEEP_ON_FUTEX; at++) {
        size_t thread = cycle->threads[at];
        state = ask_kernel(finder, thread);
        if (count_switches(finder, thread) != finder->switches[thread])
            state = worse(state, SLEEP_RUNNING);
    }
    return state;
}

static bool is_steady(finder *finder, const deadlock *cycle)
{
    sleep_state state = check_once(finder, cycle);
    for (; state == SLEEP_RUNNING && finder->pauses < MOST_PAUSES; finder->pauses++) {
        usleep(PAUSE_MICROSECONDS);
        state = check_once(finder, cycle);
    }
    return state == SLEEP_ON_FUTEX;
}

/* The owner may be a thread that began after the others were read. In a PID namespace, its id
 * cannot be asked about from here. */
static bool is_owner_gone(finder *finder, const thread_wait *wait)
{
    if (finder->process->own_id == finder->process->id)
        return sleeping_has_ended(finder->process, wait->owner_id);
    if (!finder->census)
        finder->census = sleeping_has_no_new_threads(finder->process) ? THREADS_SAME : THREADS_NEW;
    return finder->census == THREADS_SAME;
}

static void forget_owner(thread_wait *wait)
{
    if (wait->kind == WAIT_JOIN)
        return;
    wait->owner_state = OWNER_UNKNOWN;
    wait->owner_id = 0;
}

/* A lock records only the thread that took it. A program that uses a mutex as a semaphore has
 * another thread unlock it, and until then its memory is just like that of a deadlock. */
static bool is_certain(const finder *finder, const size_t *threads, size_t count)
{
    bool has_other_threads = count < finder->process->threads.count;
    for (size_t at = 0; at < count; at++) {
        const thread_wait *wait = &finder->waits[threads[at]];
        if (wait->is_unchecked && (has_other_threads || wait->is_shared))
            return false;
    }
    return true;
}

static bool add(finder *finder, size_t first, size_t count)
{
    size_t *threads = arena_allocate(&finder->process->arena, count * sizeof *threads);
    if (!process_allocated(finder->process, threads))
        return false;
    threads[0] = first;
    for (size_t at = 1; at < count; at++)
        threads[at] = finder->waits[threads[at - 1]].owner;
    deadlock cycle = {threads, count, is_certain(finder, threads, count)};
    if (!finder->process->is_live || is_steady(finder, &cycle))
        return process_allocated(finder->process, VECTOR_PUSH(&finder->found, cycle));
    for (size_t at = 0; at < count; at++)
        forget_owner(&finder->waits[threads[at]]);
    return false;
}

/* It is given from its thread with the lowest id, so that it reads the same in every report. */
static void add_cycle(finder *finder, size_t member)
{
    const thread *threads = finder->process->threads.items;
    size_t first = member, count = 1;
    for (size_t at = finder->waits[member].owner; at != member; at = finder->waits[at].owner) {
        first = threads[at].id < threads[first].id ? at : first;
        count++;
    }
    add(finder, first, count);
}

static void find_cycles(finder *finder, size_t *visits)
{
    for (size_t start = 0; start < finder->process->threads.count; start++) {
        size_t at = start;
        for (; !visits[at] && finder->waits[at].owner_state == OWNER_THREAD &&
               !finder->waits[at].is_timed;
             at = finder->waits[at].owner)
            visits[at] = start + 1;
        if (visits[at] == start + 1)
            add_cycle(finder, at);
    }
}

static void find_abandoned_locks(finder *finder)
{
    map reported = {0};
    for (size_t at = 0; at < finder->process->threads.count; at++) {
        thread_wait *wait = &finder->waits[at];
        bool is_absent = wait->owner_state == OWNER_GONE || wait->owner_state == OWNER_ELSEWHERE;
        if (is_absent && finder->process->is_live && !is_owner_gone(finder, wait))
            forget_owner(wait);
        if (wait->owner_state == OWNER_GONE && !wait->is_timed &&
            !map_get(&reported, wait->address) && add(finder, at, 1))
            process_allocated(finder->process, map_put(&reported, wait->address, 1));
    }
    map_release(&reported);
}

/* In a live process, a timed wait may have got its lock since, and nothing can confirm it. */
static void forget_own_locks(finder *finder)
{
    for (size_t at = 0; finder->process->is_live && at < finder->process->threads.count; at++) {
        thread_wait *wait = &finder->waits[at];
        if (wait->is_timed && (wait->owner_state == OWNER_THREAD ? wait->owner == at
                                                                 : wait->owner_state == OWNER_GONE))
            forget_owner(wait);
    }
}

deadlocks deadlocks_find(lock_reader *reader, thread_wait *waits)
{
    process *process = reader->evidence->process;
    finder finder = {reader, process, waits,
                     .switches = calloc(process->threads.count, sizeof(uint64_t))};
    size_t *visits = calloc(process->threads.count, sizeof *visits);
    if (process_allocated(process, visits && finder.switches)) {
        forget_own_locks(&finder);
        find_cycles(&finder, visits);
        find_abandoned_locks(&finder);
    }
    deadlocks all = {0};
    if (finder.found.count)
        all.items =
            arena_copy(&process->arena, finder.found.items, finder.found.count * sizeof *all.items);
    if (finder.found.count && process_allocated(process, all.items))
        all.count = finder.found.count;
    free(finder.found.items);
    free(finder.switches);
    free(visits);
    return all;
}
