/* A process, running or dead: its memory, its mappings and its threads. The layers above read a
 * process only through this interface, so they serve a core and a live process alike. A back end,
 * in core/ or live/, fills in the struct and reads the memory.
 *
 * A report is most needed when its process is damaged, so reading goes on after any damage, and
 * after a failed allocation too. Both are recorded here, and are looked at once, at the end. */
#ifndef JITLAMP_TOOLS_PROCESS_PROCESS_H
#define JITLAMP_TOOLS_PROCESS_PROCESS_H

#include "containers/vector.h"
#include "tools/elf/file.h"
#include "tools/process/cpu.h"
#include "tools/system/arena.h"

enum {
    MOST_WARNINGS = 32,
    MOST_STACK_COPIES = 4,
    THREAD_NAME_BYTES = 16,
    SMALLEST_PAGE = 4096
};

typedef struct address_range {
    uint64_t start;
    uint64_t end;
} address_range;

/* A range of memory with one protection. */
typedef struct region {
    uint64_t start;
    uint64_t end;
    uint32_t flags; /* PF_R, PF_W and PF_X */
} region;

/* A range of memory that a file backs. */
typedef struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    const char *path; /* as the kernel gives it, perhaps with " (deleted)"; it goes with the list */
} mapping;

/* How much is known of a thread. */
typedef enum thread_capture {
    THREAD_STOPPED,       /* it was not running, so all its registers are known */
    THREAD_UNSTOPPED,     /* it was left in a system call, and only some registers are known */
    THREAD_KERNEL_WORKER, /* it runs no code of the process, as io_uring's workers do not */
    THREAD_UNREAD         /* it has no registers */
} thread_capture;

typedef struct thread {
    uint32_t id;                  /* as the user's `ps` shows it */
    uint32_t own_id;              /* as gettid gives it, which differs in a PID namespace */
    char name[THREAD_NAME_BYTES]; /* empty if it is unknown */
    const char *runtime_name;     /* its language's own name for it, or NULL */
    thread_capture capture;
    const char *reason; /* for THREAD_UNSTOPPED and THREAD_UNREAD, a clause that says why */
    registers registers;
    system_call call;
    uint64_t thread_pointer; /* the base of its thread-local storage; 0 if it is unknown */
    /* In a live process, the parts of its stacks that were copied while it held still. It may have
     * changed any other part since. */
    address_range copies[MOST_STACK_COPIES];
    size_t copy_count;
    const uint8_t *first_copy; /* the bytes of copies[0], which has the stack pointer */
} thread;

/* Empty if it has none. */
static inline const char *thread_name(const thread *thread)
{
    return thread->runtime_name ? thread->runtime_name : thread->name;
}

static inline bool thread_has_copy_of(const thread *thread, uint64_t address)
{
    for (size_t at = 0; at < thread->copy_count; at++)
        if (address >= thread->copies[at].start && address < thread->copies[at].end)
            return true;
    return false;
}

/* What a report lacks, and why. */
typedef struct warnings {
    const char *messages[MOST_WARNINGS]; /* not escaped */
    size_t count;                        /* may be above the most that are kept */
} warnings;

typedef struct process process;

/* Reads memory while a live thread holds still. Whatever it reads is kept, and from that thread's
 * point of view it then reads the same for good. It runs in the tracer, which may be a fork: it
 * must be quick, allocate nothing, and use its `process` only to read memory and look up regions.
 */
typedef struct thread_reader {
    void (*read)(const void *context, process *process, const thread *thread);
    const void *context;
} thread_reader;

typedef struct process_backend {
    const char *noun; /* for messages: "the core" or "the process" */
    /* Returns how many of the bytes it could read, from the first on. */
    size_t (*read)(process *process, uint64_t address, void *bytes, size_t count);
    /* NULL unless memory can change. `read` gives the bytes that it first saw, and this the latest.
     */
    size_t (*read_latest)(process *process, uint64_t address, void *bytes, size_t count);
    /* Why an address cannot be read, in words that follow it in a sentence. */
    const char *(*explain_absence)(const process *process, uint64_t address);
    /* Opens the ELF file whose first mapping this is. The caller checks that it is the same build.
     */
    jitlamp_status (*open_file)(process *process, const mapping *first, elf_file **file,
                                jitlamp_error *error);
    void (*release)(void *state);
} process_backend;

/* All zeros to begin. Open it with core_open or live_open, and close it whatever the result. */
struct process {
    const process_backend *backend;
    void *state; /* the back end's */
    bool is_live;
    const char *root;           /* goes before a path in the process; may be NULL */
    const char *core_directory; /* NULL unless it is a core in a file */
    const struct input *core;   /* NULL unless it is a core */
    uint64_t memory_size;       /* no more can be read, which bounds any walk over damaged data */

    const cpu *cpu;
    VECTOR(region) regions;   /* by address; gcore leaves out those of a file's code */
    VECTOR(mapping) mappings; /* by address */
    /* Memory reads as this thread saw it, unless it is NULL. A coroutine may move to another thread
     * during a look, and each of the two then has a copy of its stack, from a different moment. */
    const thread *point_of_view;
    VECTOR(thread) threads; /* the one that got the signal is first */

    uint32_t id;        /* 0 if it is unknown */
    uint32_t own_id;    /* as getpid gives it */
    uint32_t user;      /* its real user id */
    int64_t start_time; /* in nanoseconds since 1970; 0 if it is unknown, as in a core */
    int64_t dump_time;  /* likewise, when its core was last written; 0 if it is unknown */
    /* Likewise, a time by which it had made its last exec. 0 unless it is live, and the program
     * before that may have had the same addresses. */
    int64_t latest_exec_time;
    const char *command; /* its arguments, with spaces between them; a core has only the start */
    char main_thread_name[THREAD_NAME_BYTES]; /* from a core, which has no other thread's */
    signal_info signal;
    bool has_signal_details; /* more than its number */
    uint64_t entry;          /* the program's entry point */
    uint64_t program_headers;
    uint64_t program_name; /* the address of the path that was given to exec */
    uint64_t vdso;
    uint64_t signature_bits; /* in a return address, with pointer authentication */

    arena arena; /* for whatever lasts as long as the process is open */
    /* For what has been worked out about its code. A profiler empties it when that changes. */
    arena code_arena;
    /* For what describes one look at its threads. A profiler empties it after each sample. */
    arena look_arena;
    warnings warnings;
    bool is_out_of_memory;
};

void process_close(process *process);

/* For a back end: takes the addresses that the auxiliary vector gives. False if
 * it is cut short. */
bool process_read_auxiliary_vector(process *process, cursor vector);

/* Each is NULL if there is none. */
const region *process_region_at(const process *process, uint64_t address);
const mapping *process_mapping_at(const process *process, uint64_t address);

/* False unless every byte can be read. */
static inline bool process_read(process *process, uint64_t address, void *bytes, size_t count)
{
    return process->backend->read(process, address, bytes, count) == count;
}

static inline bool process_read_latest(process *process, uint64_t address, void *bytes,
                                       size_t count)
{
    const process_backend *backend = process->backend;
    return (backend->read_latest ? backend->read_latest : backend->read)(process, address, bytes,
                                                                         count) == count;
}

static inline bool process_read_word(process *process, uint64_t address, uint64_t *word)
{
    return process_read(process, address, word, sizeof *word);
}

/* Fills as much of `room` as can be read, and returns a cursor for that much. */
static inline cursor process_read_some(process *process, uint64_t address, void *room, size_t size)
{
    uint8_t *bytes = room;
    return (cursor){bytes, bytes + process->backend->read(process, address, room, size), NULL,
                    false};
}

/* The string at an address, in the arena. NULL unless it ends within `most` readable bytes, which
 * is at most SMALLEST_PAGE. */
const char *process_read_string(process *process, uint64_t address, size_t most);

static inline const char *process_explain_absence(const process *process, uint64_t address)
{
    return process->backend->explain_absence(process, address);
}

/* Where a path in the process leads on this machine. It is in the arena of the look. */
const char *process_local_path(process *process, const char *path);

void process_warn(process *process, const char *format, ...) __attribute__((format(printf, 2, 3)));
void process_warn_of(process *process, const jitlamp_error *error);

/* A string in the arena. Empty when memory has run out. */
const char *process_format(process *process, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The same in the other two arenas. */
const char *process_format_for_code(process *process, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
const char *process_format_for_look(process *process, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Passes on whether an allocation succeeded, and remembers a failure. */
static inline bool process_allocated(process *process, bool has_memory)
{
    process->is_out_of_memory |= !has_memory;
    return has_memory;
}

#endif
