#include "tools/process/live/live.h"

#include "base/status.h"
#include "tools/process/live/capture.h"
#include "tools/process/live/files.h"
#include "tools/process/live/go_copy.h"
#include "tools/process/live/maps.h"
#include "tools/process/live/memory.h"
#include "tools/process/live/native.h"
#include "tools/process/live/probe.h"
#include "tools/process/live/refusal.h"

#include <limits.h>
#include <pthread.h>
#include <unistd.h>

typedef struct live {
    target target;
    live_memory memory;
    uint64_t main_stack;
    int sizes_file; /* its `statm`, or -1 until that is needed */
    bool is_go;
    bool is_fork;
} live;

static size_t read_memory(process *process, uint64_t address, void *bytes, size_t count)
{
    live *live = process->state;
    return live_memory_read(&live->memory, &live->target, process, address, bytes, count);
}

static size_t read_latest(process *process, uint64_t address, void *bytes, size_t count)
{
    const live *live = process->state;
    return task_read_memory(live->target.task, address, bytes, count);
}

static const char *explain_absence(const process *process, uint64_t address)
{
    const live *live = process->state;
    if (!process_region_at(process, address))
        return "is not mapped";
    return live->memory.has_changed ? "went with the process's program" : "cannot be read";
}

static jitlamp_status open_file(process *process, const mapping *first, elf_file **file,
                                jitlamp_error *error)
{
    const live *live = process->state;
    return live_files_open(&live->target, process, first, file, error);
}

static void release(void *state)
{
    live *live = state;
    live_memory_release(&live->memory);
    target_close(&live->target);
    if (live->sizes_file >= 0)
        close(live->sizes_file);
    free(live);
}

/* The regions are read again, for the libraries and the code that a thread may have reached since
 * the process was opened. */
static jitlamp_status capture(live *live, process *process, const thread_reader *reader,
                              const map *incomplete, jitlamp_error *error)
{
    target *target = &live->target;
    capture_request request = {process, target->threads.items, target->threads.count, incomplete,
                               .copy = {0}};
    live_aim_copy(process, reader, &request.copy);
    jitlamp_status status = refuse_if_traced(target->task, error);
    if (status)
        return status;
    live_memory_release(&live->memory);
    status = capture_threads(&request, &live->memory.records, error);
    jitlamp_status change = target_check_unchanged(target, error);
    if (change || status)
        return change ? change : status;
    if (!live_memory_take_records(&live->memory, process))
        return FAIL_NO_MEMORY(error);
    if (!process->threads.count)
        return refuse_exited(process->id, " during the look", error);
    return maps_read(target, process, &live->main_stack, error);
}

jitlamp_status live_capture(process *process, const thread_reader *reader, const map *incomplete,
                            jitlamp_error *error)
{
    /* The tracer would inherit a cancellation, and act on it. */
    int could_cancel;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &could_cancel);
    jitlamp_status status = capture(process->state, process, reader, incomplete, error);
    pthread_setcancelstate(could_cancel, NULL);
    return status;
}

bool live_was_left_in_queue(const thread *thread)
{
    return thread->capture == THREAD_UNSTOPPED && thread->reason == probe_keeps_its_turn;
}

static bool is_fork(uint32_t id)
{
    task_identity identity;
    return task_read_identity((task){id, id}, &identity) && identity.is_fork &&
           identity.exit_signal >= 0;
}

jitlamp_status live_open(process *process, uint32_t id, const char *sysroot, jitlamp_error *error)
{
    static const process_backend backend = {.noun = "the process",
                                            .read = read_memory,
                                            .read_latest = read_latest,
                                            .explain_absence = explain_absence,
                                            .open_file = open_file,
                                            .release = release};
    live *live = calloc(1, sizeof *live);
    *process = (struct process){.backend = &backend,
                                .state = live,
                                .is_live = true,
                                .cpu = native.cpu,
                                .signature_bits = native_signature_bits()};
    if (!live)
        return FAIL_NO_MEMORY(error);
    live->sizes_file = -1;
    live->is_fork = is_fork(id);
    jitlamp_status status = target_open(&live->target, process, id, error);
    status = status ? status : maps_read(&live->target, process, &live->main_stack, error);
    if (status)
        return status;
    process->root = sysroot ? sysroot : live_files_root(&live->target, process);
    live->is_go = go_copy_is_needed(process);
    return JITLAMP_OK;
}

uint64_t live_system_g(const process *process, const thread *thread)
{
    const live *live = process->state;
    return live_memory_system_g(&live->memory, thread);
}

void live_forget(process *process)
{
    live *live = process->state;
    live_memory_release(&live->memory);
    live->memory.expects_change = true;
    arena_release(&process->look_arena);
    process->threads.count = 0;
    process->point_of_view = NULL;
}

/* After a vfork, the old program's memory lives on in the parent, and so can still be read. */
bool live_is_unchanged(const process *process)
{
    const live *live = process->state;
    return target_is_unchanged(&live->target) && (!live->is_fork || is_fork(process->id));
}

/* `statm` has the sizes of all memory, of what is resident and shared, of the program's code, an
 * unused one, and that of writable memory. */
uint64_t live_sum_of_regions(const process *process)
{
    live *live = process->state;
    char line[160], *at = line;
    if (live->sizes_file < 0)
        live->sizes_file = task_open(live->target.task, "statm");
    if (task_read_again(live->sizes_file, line, sizeof line) <= 0 || *line == '0')
        task_read(live->target.task, "statm", line, sizeof line); /* that thread has ended */
    uint64_t sizes[6];
    for (size_t field = 0; field < 6; field++)
        sizes[field] = strtoull(at, &at, 10);
    return hash_mix(sizes[0], sizes[5]);
}

bool live_read_regions(process *process)
{
    live *live = process->state;
    return !maps_read(&live->target, process, &live->main_stack, NULL);
}

bool live_has_mapping(const process *process, const mapping *mapping)
{
    const live *live = process->state;
    char path[PATH_MAX];
    ssize_t length = readlink(maps_link_to(&live->target, mapping).text, path, sizeof path);
    return length == (ssize_t)strlen(mapping->path) && !memcmp(path, mapping->path, (size_t)length);
}

void live_aim_copy(const process *process, const thread_reader *reader, stack_copy *copy)
{
    const live *live = process->state;
    copy->process = process;
    copy->main_stack = live->main_stack;
    copy->is_go = live->is_go;
    copy->held.reader = reader && reader->read ? reader : NULL;
}

input live_pack(const thread *thread, const stack_copy *copy)
{
    capture_record record = capture_record_of(thread, copy);
    size_t held = copy->held.count * sizeof(held_page), size = sizeof record + copy->size + held;
    uint8_t *bytes = malloc(size);
    if (!bytes)
        return (input){0};
    memcpy(bytes, &record, sizeof record);
    if (copy->size)
        memcpy(bytes + sizeof record, copy->bytes, copy->size);
    if (held)
        memcpy(bytes + size - held, copy->held.pages, held);
    return (input){bytes, size, NULL};
}

thread *live_unpack(process *process, input packed)
{
    live *live = process->state;
    live_forget(process);
    live->memory.records = packed;
    return process_allocated(process,
                             packed.data && live_memory_take_records(&live->memory, process))
               ? process->threads.items
               : NULL;
}
