#include "tools/tracer/host.h"

#include "base/status.h"
#include "tools/process/live/live.h"
#include "tools/tracer/lease.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_NOTE_BYTES = 4096,
    PATIENCE_MILLISECONDS = 5000,
    CLEAN_UP_MILLISECONDS = 1000, /* for the watchdog of a command that has just been killed */
    MOST_CLAIMS = 3
};

/* Commands keep out of each other's way by locks on two bytes of the `mem` file. */
enum {
    LOCK_OF_RUNS,
    LOCK_OF_CLAIMS
};

static uint64_t host_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t host_milliseconds(void)
{
    return host_nanoseconds() / 1000000;
}

void host_pause(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

uint64_t host_unique_number(void)
{
    return hash_mix((uint64_t)getpid(), host_nanoseconds()) >> 1 | 1;
}

size_t host_read(const host *host, uint64_t address, void *bytes, size_t count)
{
    ssize_t done = pread(host->memory, bytes, count, (off_t)address);
    return done < 0 ? 0 : (size_t)done;
}

bool host_has_ended(const host *host)
{
    return target_check_unchanged(&host->target, NULL) != JITLAMP_OK;
}

bool host_refresh(const host *host, host_copy *copy)
{
    static trace_mailbox now;
    size_t size = offsetof(trace_mailbox, request);
    copy->is_gone = copy->is_gone || host_read(host, copy->address, &now, size) != size ||
                    (uintptr_t)now.state.self != copy->address;
    if (!copy->is_gone)
        memcpy(&copy->mailbox, &now, size);
    return !copy->is_gone;
}

typedef struct write_target {
    const host *host;
    host_copy *copy;
} write_target;

static bool is_still_loaded(void *context)
{
    const write_target *target = context;
    return host_refresh(target->host, target->copy);
}

void host_post(const host *host, host_copy *copy, uint64_t address, const void *bytes, size_t count)
{
    copy->is_gone = lease_write(host->memory, address, bytes, count, is_still_loaded,
                                &(write_target){host, copy}) != LEASE_WRITTEN;
    atomic_thread_fence(memory_order_seq_cst);
}

typedef struct copy_search {
    host *host;
    bool has_library; /* of this version, whether or not it has sites */
    bool has_memory;
} copy_search;

static bool is_known(const host *host, uint64_t address)
{
    for (size_t at = 0; at < host->copies.count; at++)
        if (host->copies.items[at]->address == address &&
            host_refresh(host, host->copies.items[at]))
            return true;
    return false;
}

static void add_copy(copy_search *search, const module *file, uint64_t address)
{
    host *host = search->host;
    host_copy found = {.address = address};
    search->has_library = true;
    if (is_known(host, address) || !host_refresh(host, &found))
        return;
    found.path = process_format(&host->process, "%s", module_name(file));
    host_copy *copy = arena_copy(&host->process.arena, &found, sizeof found);
    search->has_memory &= copy && VECTOR_PUSH(&host->copies, copy);
}

static void note_incompatible(host *host, const module *file)
{
    if (!host->incompatible)
        host->incompatible = process_format(&host->process, "%s", module_name(file));
}

static void read_notes(copy_search *search, const module *file)
{
    cursor entries = file->headers.segments;
    for (elf_segment segment; elf_segment_read(&file->headers.file, &entries, &segment);) {
        if (segment.type != PT_NOTE)
            continue;
        uint8_t bytes[MOST_NOTE_BYTES];
        uint64_t start = file->bias + segment.address;
        size_t size = segment.file_size < sizeof bytes ? segment.file_size : sizeof bytes;
        cursor notes = {.at = bytes, .end = bytes + host_read(search->host, start, bytes, size)};
        for (elf_note note; elf_note_read(&notes, segment.alignment, &note);) {
            if (!elf_note_is_from(&note, MAILBOX_NOTE_NAME))
                continue;
            if (note.type != MAILBOX_VERSION) {
                note_incompatible(search->host, file);
                continue;
            }
            uint64_t position = start + (uint64_t)(note.data.at - bytes);
            add_copy(search, file, position + (uint64_t)(int32_t)cursor_number(&note.data, 4));
            return;
        }
    }
}

static void search_modules(void *context, modules *modules)
{
    for (size_t at = 0; at < modules->files.count; at++) {
        const module *file = modules->files.items[at];
        if (file->has_headers)
            read_notes(context, file);
    }
}

jitlamp_status host_with_modules(host *host, void (*use)(void *context, modules *modules),
                                 void *context, jitlamp_error *error)
{
    process process;
    modules modules = {0};
    jitlamp_program_options options = {.size = sizeof options};
    jitlamp_status status = live_open(&process, host->process.id, NULL, error);
    status = status ? status : modules_open(&modules, &process, NULL, &options, error);
    status = status ? status : target_check_unchanged(&host->target, error);
    if (!status)
        use(context, &modules);
    if (!status && process.is_out_of_memory)
        status = FAIL_NO_MEMORY(error);
    modules_close(&modules);
    process_close(&process);
    return status;
}

jitlamp_status host_find_copies(host *host, jitlamp_error *error)
{
    copy_search search = {.host = host, .has_memory = true};
    const char *known = host->incompatible;
    jitlamp_status status = host_with_modules(host, search_modules, &search, error);
    if (status || !search.has_memory)
        return status ? status : FAIL_NO_MEMORY(error);
    if (host->copies.count && host->incompatible != known)
        HOST_WARN(host, "%s has another version of jitlamp, whose sites are out of reach",
                  host->incompatible);
    if (host->copies.count)
        return JITLAMP_OK;
    if (host->incompatible)
        return FAIL(error, JITLAMP_ERROR_INVALID,
                    "process %u has another version of jitlamp in %s; rebuild it with "
                    "version " JITLAMP_VERSION ", or restart it under `jitlamp trace record`",
                    host->process.id, host->incompatible);
    return FAIL(error, JITLAMP_ERROR_NOT_FOUND,
                search.has_library ? "process %u has libjitlamp, but no sites"
                                   : "process %u has no sites, since it does not use libjitlamp's "
                                     "tracepoints, or uses those of 0.1",
                host->process.id);
}

/* To the kernel, the emulator is the process's program. Only x86-64 has switches in code. */
static const char *find_emulator(task task)
{
    char program[PATH_MAX] = "";
    if (readlink(task_path_of(task, "exe").text, program, sizeof program - 1) < 0)
        return NULL;
    return !fnmatch("qemu-x86_64*", basename(program), 0)      ? "qemu-user"
           : !fnmatch("*/valgrind/*-amd64-linux*", program, 0) ? "valgrind"
                                                               : NULL;
}

jitlamp_status host_open(host *host, uint32_t id, host_warner *warn, jitlamp_error *error)
{
    *host = (struct host){.warn = warn, .memory = -1};
    jitlamp_status status = target_open(&host->target, &host->process, id, error);
    if (status)
        return status;
    host->emulator = find_emulator(host->target.task);
    task_path path = task_path_of(host->target.task, "mem");
    if ((host->memory = open(path.text, O_RDWR | O_CLOEXEC)) < 0)
        return file_failure("write", path.text, error);
    return host_find_copies(host, error);
}

void host_close(host *host)
{
    if (host->memory >= 0)
        close(host->memory);
    free((void *)host->copies.items);
    target_close(&host->target);
    process_close(&host->process);
}

/* False if another command has it. */
static bool set_lock(const host *host, short type, off_t byte)
{
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    return !fcntl(host->memory, F_OFD_SETLK, &lock) || errno != EAGAIN;
}

jitlamp_status host_lock_for_run(host *host, jitlamp_error *error)
{
    for (uint64_t start = host_milliseconds(); host_milliseconds() - start < CLEAN_UP_MILLISECONDS;
         host_pause())
        if (set_lock(host, F_WRLCK, LOCK_OF_RUNS))
            return JITLAMP_OK;
    return FAIL(error, JITLAMP_ERROR_BUSY,
                "another `jitlamp trace record` is tracing process %u; end that one first",
                host->process.id);
}

static bool has_claim(host *host, host_copy *copy)
{
    if (!set_lock(host, F_WRLCK, LOCK_OF_CLAIMS))
        return false;
    if (copy->mailbox.state.claim != copy->claim)
        host_post(host, copy, MAILBOX_FIELD(copy, state.claim), &copy->claim, sizeof copy->claim);
    /* The lists may have been read before the flag, so they are read once more. */
    return host_refresh(host, copy) && !copy->mailbox.state.is_busy && host_refresh(host, copy) &&
           copy->mailbox.state.claim == copy->claim;
}

static jitlamp_status take_claim(host *host, host_copy *copy, jitlamp_error *error)
{
    copy->claim = host_unique_number();
    for (uint64_t start = host_milliseconds(); !has_claim(host, copy) && !copy->is_gone;
         host_pause())
        if (host_milliseconds() - start > PATIENCE_MILLISECONDS)
            return FAIL(error, JITLAMP_ERROR_BUSY,
                        "the tracer of process %u stays locked; the process, or another command "
                        "that is tracing it, may be stopped or deadlocked",
                        host->process.id);
    return JITLAMP_OK;
}

static void drop_claim(host *host, host_copy *copy)
{
    if (host_refresh(host, copy) && copy->mailbox.state.claim == copy->claim)
        host_post(host, copy, MAILBOX_FIELD(copy, state.claim), &(uint64_t){0}, sizeof copy->claim);
    copy->claim = 0;
    set_lock(host, F_UNLCK, LOCK_OF_CLAIMS);
}

jitlamp_status host_with_claim(host *host, host_copy *copy, claimed_work *work, void *context,
                               jitlamp_error *error)
{
    jitlamp_status refusal = JITLAMP_OK, status = JITLAMP_ERROR_BUSY;
    for (int try = 0; try < MOST_CLAIMS && status == JITLAMP_ERROR_BUSY && !refusal; try++) {
        refusal = take_claim(host, copy, error);
        status = refusal || copy->is_gone ? refusal : work(host, copy, context, error);
        drop_claim(host, copy);
    }
    return copy->is_gone ? JITLAMP_OK : status;
}

static bool is_still_claimed(void *context)
{
    const write_target *target = context;
    uint64_t claim = 0;
    host_read(target->host, MAILBOX_FIELD(target->copy, state.claim), &claim, sizeof claim);
    return claim == target->copy->claim;
}

static jitlamp_status refuse_lapsed_claim(const host *host, jitlamp_error *error)
{
    return FAIL(error, JITLAMP_ERROR_BUSY,
                "the sites of process %u kept changing before they could all be reached",
                host->process.id);
}

jitlamp_status host_check_claim(const host *host, const host_copy *copy, jitlamp_error *error)
{
    return is_still_claimed(&(write_target){host, (host_copy *)copy})
               ? JITLAMP_OK
               : refuse_lapsed_claim(host, error);
}

jitlamp_status host_write(const host *host, host_copy *copy, uint64_t address, const void *bytes,
                          size_t count, jitlamp_error *error)
{
    lease_result result = lease_write(host->memory, address, bytes, count, is_still_claimed,
                                      &(write_target){host, copy});
    if (result != LEASE_FAILED)
        return result == LEASE_REFUSED ? refuse_lapsed_claim(host, error) : JITLAMP_OK;
    return FAIL(error, JITLAMP_ERROR_SYSTEM,
                "cannot patch the site at %#" PRIx64 " in process %u: %s; the kernel refuses for "
                "shared code, and under proc_mem.force_override, so use flags for switches, as "
                "-DJITLAMP_TRACE_FLAG_BUILD does",
                address, host->process.id, strerror(errno));
}
