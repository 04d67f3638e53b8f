#include "tools/process/live/live.h"

#include "base/status.h"
#include "tools/process/live/capture.h"
#include "tools/process/live/files.h"
#include "tools/process/live/maps.h"
#include "tools/process/live/memory.h"
#include "tools/process/live/native.h"
#include "tools/process/live/refusal.h"

#include <pthread.h>

typedef struct live {
    target target;
    live_memory memory;
    uint64_t main_stack;
} live;

static size_t read_memory(process *process, uint64_t address, void *bytes, size_t count)
{
    live *live = process->state;
    return live_memory_read(&live->memory, &live->target, process, address, bytes, count);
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
    free(live);
}

/* The regions are read again, for the libraries and the code that a thread may have reached since
 * the process was opened. */
static jitlamp_status capture(live *live, process *process, const thread_reader *reader,
                              jitlamp_error *error)
{
    target *target = &live->target;
    capture_request request = {process, live->main_stack, target->threads.items,
                               target->threads.count, reader && reader->read ? reader : NULL};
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

jitlamp_status live_capture(process *process, const thread_reader *reader, jitlamp_error *error)
{
    /* The tracer would inherit a cancellation, and act on it. */
    int could_cancel;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &could_cancel);
    jitlamp_status status = capture(process->state, process, reader, error);
    pthread_setcancelstate(could_cancel, NULL);
    return status;
}

jitlamp_status live_open(process *process, uint32_t id, const char *sysroot, jitlamp_error *error)
{
    static const process_backend backend = {.noun = "the process",
                                            .read = read_memory,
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
    jitlamp_status status = target_open(&live->target, process, id, error);
    status = status ? status : maps_read(&live->target, process, &live->main_stack, error);
    if (!status)
        process->root = sysroot ? sysroot : live_files_root(&live->target, process);
    return status;
}

uint64_t live_system_g(const process *process, const thread *thread)
{
    const live *live = process->state;
    return live_memory_system_g(&live->memory, thread);
}
