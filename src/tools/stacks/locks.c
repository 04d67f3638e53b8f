/* A waiting thread's registers give the address of a futex, which is a word within the lock. The
 * layouts of glibc's locks are part of its ABI, and these parts are the same on both CPUs. Most of
 * its functions have no names without debug info, so a lock is mainly told by how the thread waits
 * and by what lies around the word. */
#include "tools/stacks/locks.h"

#include "tools/process/live/sleeping.h"
#include "tools/stacks/globals.h"

#include <linux/futex.h>

enum {
    HIGHEST_THREAD_ID = 1 << 22,
    CONTENDED = 2, /* the word of a plain lock that has waiters */

    MUTEX_TYPE_BITS = 3,
    MUTEX_RECURSIVE = 1,
    MUTEX_CHECKS_ERRORS = 2,
    MUTEX_ROBUST = 16,
    MUTEX_INHERITS = 32, /* priority */
    MUTEX_CEILING = 64,
    MUTEX_SHARED = 128,
    MUTEX_KNOWN_BITS =
        MUTEX_TYPE_BITS | MUTEX_ROBUST | MUTEX_INHERITS | MUTEX_CEILING | MUTEX_SHARED | 256 | 512,

    RWLOCK_WRITE_PHASE = 1,
    RWLOCK_READERS_WAIT = 4,
    RWLOCK_READER_SHIFT = 3,

    X86_64_THREAD_ID = 720, /* in a struct pthread */
    STREAM_LOCK = 136,      /* the pointer in a FILE */
    DEEPEST_PARKING = 3
};

typedef struct mutex {
    uint32_t word;
    uint32_t count;
    uint32_t owner;
    uint32_t users;
    uint32_t kind;
    uint32_t spins;
    uint64_t robust_list[2];
} mutex;

typedef struct rwlock {
    uint32_t readers;
    uint32_t writers;
    uint32_t phase_futex;
    uint32_t writers_futex;
    uint32_t padding[2];
    uint32_t writer;
    uint32_t is_shared;
} rwlock;

typedef struct stream_lock {
    uint32_t word;
    uint32_t count;
    uint64_t owner; /* its struct pthread */
} stream_lock;

static bool read_lock(const lock_reader *reader, uint64_t address, void *lock, size_t size)
{
    process *process = reader->evidence->process;
    return reader->rereading ? sleeping_read(process, reader->rereading, address, lock, size)
                             : process_read(process, address, lock, size);
}

/* Locks hold the id in the struct pthread. gcore from outside a PID namespace gives another. */
static uint32_t id_in_locks(process *process, const thread *thread)
{
    uint64_t self;
    uint32_t id;
    bool has_struct = !process->is_live && process->cpu->machine == EM_X86_64 &&
                      process_read_word(process, thread->thread_pointer, &self) &&
                      self == thread->thread_pointer &&
                      process_read(process, self + X86_64_THREAD_ID, &id, sizeof id);
    return has_struct && id && id < HIGHEST_THREAD_ID ? id : thread->own_id;
}

/* A kernel worker has a copy of the thread pointer of the thread that it serves. */
static void list_threads(lock_reader *reader)
{
    process *process = reader->evidence->process;
    for (size_t at = 0; !reader->has_threads && at < process->threads.count; at++) {
        const thread *thread = &process->threads.items[at];
        if (thread->capture != THREAD_KERNEL_WORKER)
            process_allocated(
                process,
                map_put(&reader->by_id, id_in_locks(process, thread), at + 1) &&
                    map_put(&reader->by_pointer, thread->thread_pointer / SMALLEST_PAGE, at + 1));
    }
    reader->has_threads = true;
}

/* On AArch64 the id's place varies, so it can only be looked for. */
static bool are_ids_comparable(process *process, const thread *waiter)
{
    uint32_t words[LARGEST_THREAD_STRUCT / 4];
    if (process->is_live || process->cpu->machine == EM_X86_64 || !waiter->thread_pointer)
        return true;
    bool is_read =
        process_read(process, waiter->thread_pointer - sizeof words, words, sizeof words);
    for (size_t at = 0; is_read && at < sizeof words / sizeof *words; at++)
        if (words[at] == waiter->own_id)
            return true;
    return false;
}

static thread_wait owned_by(const lock_reader *reader, thread_wait wait, size_t owner)
{
    wait.owner_state = OWNER_THREAD;
    wait.owner = owner;
    wait.owner_id = reader->evidence->process->threads.items[owner].id;
    return wait;
}

static thread_wait with_owner(lock_reader *reader, size_t waiter, thread_wait wait, uint32_t id)
{
    process *process = reader->evidence->process;
    if (!id || id >= HIGHEST_THREAD_ID)
        return wait;
    list_threads(reader);
    uint64_t found = map_get(&reader->by_id, id);
    if (found)
        return owned_by(reader, wait, found - 1);
    if (are_ids_comparable(process, &process->threads.items[waiter])) {
        wait.owner_state = wait.is_shared ? OWNER_ELSEWHERE : OWNER_GONE;
        wait.owner_id = id;
    }
    return wait;
}

/* 0 unless it is a mutex that is held. The kernel hands some kinds over by writing the word, before
 * the new owner runs. */
static uint32_t mutex_owner(const mutex *mutex)
{
    bool is_word_an_id = mutex->kind & (MUTEX_ROBUST | MUTEX_INHERITS);
    bool is_listed = mutex->robust_list[0] || mutex->robust_list[1];
    uint32_t owner = mutex->owner;
    /* It is marked in this way from the death of one owner until the next has repaired it. */
    if (mutex->kind & MUTEX_ROBUST && owner == INT32_MAX)
        owner = mutex->word & FUTEX_TID_MASK;
    else if (!mutex->users || mutex->users >= HIGHEST_THREAD_ID)
        return 0;
    if (!mutex->word || mutex->kind & ~(uint32_t)MUTEX_KNOWN_BITS || owner >= HIGHEST_THREAD_ID ||
        (is_listed && !(mutex->kind & MUTEX_ROBUST)) ||
        (is_word_an_id && (mutex->word & FUTEX_TID_MASK) != owner))
        return 0;
    return owner;
}

static bool waits_as_mutex_does(const futex_wait *futex, uint32_t kind)
{
    if (futex->operation == FUTEX_LOCK_PI || futex->operation == FUTEX_LOCK_PI2)
        return kind & MUTEX_INHERITS;
    if (kind & MUTEX_INHERITS || (futex->operation == FUTEX_WAIT_BITSET && !futex->is_timed))
        return false;
    if (kind & MUTEX_ROBUST)
        return futex->expected & FUTEX_WAITERS;
    return (kind & MUTEX_CEILING ? futex->expected & 3 : futex->expected) == CONTENDED;
}

static bool checks_owner(uint32_t kind)
{
    uint32_t type = kind & MUTEX_TYPE_BITS;
    return type == MUTEX_RECURSIVE || type == MUTEX_CHECKS_ERRORS ||
           kind & (MUTEX_ROBUST | MUTEX_INHERITS);
}

static thread_wait read_mutex(lock_reader *reader, size_t thread, const futex_wait *futex)
{
    mutex mutex;
    if (futex->address % 8 || !read_lock(reader, futex->address, &mutex, sizeof mutex) ||
        !waits_as_mutex_does(futex, mutex.kind) ||
        !(mutex_owner(&mutex) || futex->sleepers & SLEEPER_MUTEX))
        return (thread_wait){0};
    thread_wait wait = {.kind = WAIT_MUTEX,
                        .is_timed = futex->is_timed,
                        .is_unchecked = !checks_owner(mutex.kind),
                        .is_shared = mutex.kind & MUTEX_SHARED,
                        .address = futex->address};
    return with_owner(reader, thread, wait, mutex_owner(&mutex));
}

/* Whether the futex lies in one of glibc's innermost frames. */
static bool is_parked(const evidence *evidence, size_t thread, uint64_t futex)
{
    const native_stack *stack = &evidence->stacks[thread];
    for (size_t at = 0; at + 1 < stack->frames.count && at < DEEPEST_PARKING; at++) {
        const native_frame *frame = &stack->frames.items[at];
        if (evidence_module(evidence, frame) != evidence_module(evidence, stack->frames.items))
            break;
        if (futex >= frame->stack_pointer && futex < frame[1].stack_pointer)
            return true;
    }
    return false;
}

/* The kernel refuses a priority-inheriting mutex that would deadlock, or whose owner has exited.
 * glibc then parks the thread for ever, on a word in its own frame. All that may be left of the
 * mutex is a register with its address, or that of its kind. */
static thread_wait read_refused_mutex(lock_reader *reader, size_t thread, const futex_wait *futex)
{
    const registers *registers = &reader->evidence->process->threads.items[thread].registers;
    thread_wait wait = {0};
    if (!is_parked(reader->evidence, thread, futex->address))
        return wait;
    if (reader->evidence->process->threads.items[thread].capture == THREAD_UNSTOPPED)
        return (thread_wait){.needs_registers = true};
    for (uint64_t at = 0, value; at < 2UL * MOST_REGISTERS; at++) {
        if (!registers_get(registers, at / 2, &value))
            continue;
        futex_wait refused = {.address = value - at % 2 * offsetof(mutex, kind),
                              .operation = FUTEX_LOCK_PI};
        thread_wait found = read_mutex(reader, thread, &refused);
        if (found.kind && wait.kind && found.address != wait.address)
            return (thread_wait){0};
        wait = found.kind ? found : wait;
    }
    return wait;
}

static thread_wait read_rwlock(lock_reader *reader, size_t thread, const futex_wait *futex)
{
    bool is_reader = futex->sleepers & SLEEPER_READER;
    uint64_t offset = futex->address % 8 ? offsetof(rwlock, writers_futex)
                      : is_reader && futex->expected & RWLOCK_READERS_WAIT
                          ? offsetof(rwlock, readers)
                          : offsetof(rwlock, phase_futex);
    thread_wait wait = {.kind = is_reader ? WAIT_READ_LOCK : WAIT_WRITE_LOCK,
                        .is_timed = futex->is_timed,
                        .address = futex->address - offset};
    rwlock lock;
    if (!read_lock(reader, wait.address, &lock, sizeof lock))
        return wait;
    wait.is_shared = lock.is_shared;
    if (lock.readers & RWLOCK_WRITE_PHASE)
        return with_owner(reader, thread, wait, lock.writer);
    if (lock.readers >> RWLOCK_READER_SHIFT)
        wait.owner_state = OWNER_READERS;
    return wait;
}

static thread_wait read_stream_lock(lock_reader *reader, const futex_wait *futex)
{
    process *process = reader->evidence->process;
    stream_lock lock;
    if (!read_lock(reader, futex->address, &lock, sizeof lock) || !lock.word ||
        lock.word > CONTENDED || lock.owner < SMALLEST_PAGE)
        return (thread_wait){0};
    list_threads(reader);
    bool is_x86_64 = process->cpu->machine == EM_X86_64;
    for (uint64_t next = 0; next < 2; next++) {
        uint64_t found = map_get(&reader->by_pointer, lock.owner / SMALLEST_PAGE + next);
        if (found && process->threads.items[found - 1].thread_pointer - lock.owner <=
                         (is_x86_64 ? 0 : LARGEST_THREAD_STRUCT))
            return owned_by(reader,
                            (thread_wait){.kind = WAIT_STREAM_LOCK,
                                          .is_unchecked = true,
                                          .address = futex->address},
                            found - 1);
    }
    return (thread_wait){0};
}

/* A thread's id is also the futex that the kernel clears and wakes when it ends. */
static thread_wait read_join(lock_reader *reader, const futex_wait *futex)
{
    process *process = reader->evidence->process;
    uint32_t word;
    list_threads(reader);
    uint64_t found = map_get(&reader->by_id, futex->expected);
    if (!found || !read_lock(reader, futex->address, &word, sizeof word) || word != futex->expected)
        return (thread_wait){0};
    uint64_t pointer = process->threads.items[found - 1].thread_pointer;
    if (pointer && futex->address - pointer + LARGEST_THREAD_STRUCT > 2UL * LARGEST_THREAD_STRUCT)
        return (thread_wait){0};
    return owned_by(reader, (thread_wait){.kind = WAIT_JOIN, .is_timed = futex->is_timed},
                    found - 1);
}

thread_wait lock_reader_read(lock_reader *reader, size_t thread)
{
    futex_wait futex = futex_wait_of(reader->evidence, thread, &reader->sleepers);
    /* A condition variable takes its mutex again with a plain wait, and uses no other itself. */
    if (!futex.address || (futex.sleepers & SLEEPER_OTHER && futex.operation == FUTEX_WAIT_BITSET))
        return (thread_wait){0};
    if (futex.sleepers & (SLEEPER_READER | SLEEPER_WRITER))
        return read_rwlock(reader, thread, &futex);
    thread_wait wait = {0};
    bool is_plain = futex.operation == FUTEX_WAIT && futex.expected == CONTENDED;
    if (is_plain && futex.is_private && !(futex.sleepers & SLEEPER_MUTEX))
        wait = read_stream_lock(reader, &futex);
    if (wait.kind || futex.sleepers & SLEEPER_PRIVATE_LOCK)
        return wait;
    wait = read_mutex(reader, thread, &futex);
    if (!wait.kind && futex.expected && !futex.is_private)
        wait = read_join(reader, &futex);
    if (!wait.kind && !futex.expected && !futex.is_timed && futex.operation == FUTEX_WAIT_BITSET)
        wait = read_refused_mutex(reader, thread, &futex);
    /* With no name to vouch for it, another runtime's lock could pass for an abandoned mutex. */
    return wait.kind && wait.owner_state != OWNER_THREAD && futex.sleepers & SLEEPER_UNNAMED
               ? (thread_wait){0}
               : wait;
}

thread_wait lock_reader_read_again(lock_reader *reader, size_t thread)
{
    reader->rereading = &reader->evidence->process->threads.items[thread];
    thread_wait wait = lock_reader_read(reader, thread);
    reader->rereading = NULL;
    return wait;
}

static const char *name_stream(const evidence *evidence, size_t thread, uint64_t lock)
{
    static const char *const streams[][2] = {
        {"stdout", "_IO_2_1_stdout_"}, {"stderr", "_IO_2_1_stderr_"}, {"stdin", "_IO_2_1_stdin_"}};
    const module *libc = evidence_module(evidence, evidence->stacks[thread].frames.items);
    for (size_t at = 0; at < sizeof streams / sizeof *streams; at++) {
        uint64_t stream = global_address(libc, streams[at][1]), pointer;
        if (stream && process_read_word(evidence->process, stream + STREAM_LOCK, &pointer) &&
            pointer == lock)
            return streams[at][0];
    }
    return NULL;
}

void lock_reader_name(lock_reader *reader, size_t thread, thread_wait *wait)
{
    const evidence *evidence = reader->evidence;
    if (!wait->address)
        return;
    const char *name = (const char *)map_get(&reader->names, wait->address);
    if (!name) {
        name = wait->kind == WAIT_STREAM_LOCK ? name_stream(evidence, thread, wait->address)
                                              : global_name(evidence->modules, wait->address);
        name = name ? name : "";
        process_allocated(evidence->process,
                          map_put(&reader->names, wait->address, (uintptr_t)name));
    }
    wait->name = *name ? name : NULL;
    if (!strncmp(name, "_rtld_global+", 13) || !strncmp(name, "_rtld_local+", 12) ||
        !strncmp(name, "_dl_load_", 9))
        wait->kind = WAIT_LOADER_LOCK;
}

void lock_reader_release(lock_reader *reader)
{
    map_release(&reader->by_id);
    map_release(&reader->by_pointer);
    map_release(&reader->sleepers);
    map_release(&reader->names);
}
