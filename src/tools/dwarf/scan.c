#include "tools/dwarf/scan.h"

#include "containers/keyed.h"
#include "tools/dwarf/root.h"
#include "tools/system/workers.h"

enum {
    TASK_BYTES = 64 << 10, /* tiny units are claimed together */
    LARGE_SHARE = 16
};

typedef VECTOR(unit_header *) unit_list;

typedef struct task {
    uint64_t rank; /* at first, its bytes */
    size_t first;  /* in the round */
    size_t end;
} task;

struct scan {
    program *program;
    unit_visitor *visit;
    void *context;
    progress progress;
    unit_list round;
    VECTOR(task) tasks;
    pthread_mutex_t lock;
    map imported;
    unit_list pending;
};

static void visit_header(scan *scan, unsigned worker, unit_header *header, jitlamp_error *fault)
{
    unit unit;
    if (unit_open(&unit, header, fault))
        scan->visit(scan, scan->context, worker, &unit, fault);
    unit_warn_of_fault(header, fault);
    unit_forget(header);
}

static void visit_split(scan *scan, unsigned worker, unit_header *split, jitlamp_error *fault)
{
    const dwarf_file *file = split->file;
    visit_header(scan, worker, split, fault);
    for (size_t at = 0; !file->is_package && at < file->units.count && !fault->status; at++)
        if (header_is_of_type(&file->units.items[at]))
            visit_header(scan, worker, &file->units.items[at], fault);
    progress_add(&scan->progress, worker,
                 file->is_package ? split->end - split->offset : file->elf->input.size);
}

static jitlamp_status run_task(void *context, unsigned worker, size_t number, jitlamp_error *fault)
{
    scan *scan = context;
    fault->status = JITLAMP_OK;
    const task *task = &scan->tasks.items[number];
    uint64_t bytes = 0;
    for (size_t at = task->first; at < task->end && !fault->status; at++) {
        unit_header *header = scan->round.items[at];
        unit unit;
        if (unit_open(&unit, header, fault)) {
            unit_header *split = unit.split_name ? program_split(scan->program, &unit, fault) : 0;
            if (split)
                visit_split(scan, worker, split, fault);
            else if (!fault->status)
                scan->visit(scan, scan->context, worker, &unit, fault);
        }
        unit_warn_of_fault(header, fault);
        unit_forget(header);
        bytes += header->end - header->offset;
    }
    progress_add(&scan->progress, worker, bytes);
    return fault->status;
}

/* A task that is a good part of the whole goes first, so that no worker is left alone with it at
 * the end. The rest keep the file's order, in which its pages come and go once. */
static jitlamp_status run_round(scan *scan, unsigned workers, jitlamp_error *error)
{
    scan->tasks.count = 0;
    uint64_t bytes = 0, total = 0;
    for (size_t at = 0, first = 0; at < scan->round.count; at++) {
        const unit_header *header = scan->round.items[at];
        uint64_t size = header_may_be_skeleton(header) ? TASK_BYTES : header->end - header->offset;
        bool is_last = at + 1 == scan->round.count;
        const unit_header *next = scan->round.items[at + !is_last];
        bytes += size;
        if (bytes < TASK_BYTES && !is_last && next->end - next->offset < TASK_BYTES)
            continue;
        if (!VECTOR_PUSH(&scan->tasks, (task){bytes, first, at + 1}))
            return FAIL_NO_MEMORY(error);
        first = at + 1;
        total += bytes;
        bytes = 0;
    }
    for (size_t at = 0; at < scan->tasks.count; at++) {
        uint64_t *rank = &scan->tasks.items[at].rank;
        *rank = *rank * workers * LARGE_SHARE > total ? ~*rank : UINT64_MAX;
    }
    if (!keyed_sort(scan->tasks.items, scan->tasks.count, sizeof(task)))
        return FAIL_NO_MEMORY(error);
    return workers_run(workers, scan->tasks.count, run_task, scan, error);
}

static jitlamp_status add_units(scan *scan, const dwarf_file *file, bool takes_types_only,
                                jitlamp_error *error)
{
    for (size_t at = 0; file && at < file->units.count; at++) {
        unit_header *header = &file->units.items[at];
        if ((!takes_types_only || header_is_of_type(header)) && !VECTOR_PUSH(&scan->round, header))
            return FAIL_NO_MEMORY(error);
    }
    return JITLAMP_OK;
}

jitlamp_status scan_program(program *program, unsigned workers, progress_report report,
                            unit_visitor *visit, void *context, jitlamp_error *error)
{
    scan scan = {
        .program = program, .visit = visit, .context = context, .lock = PTHREAD_MUTEX_INITIALIZER};
    progress_start(&scan.progress, program, report);
    jitlamp_status status = dwarf_file_require_all(program->dwarf, error);
    status = status ? status : add_units(&scan, program->dwarf, false, error);
    status = status ? status : run_round(&scan, workers, error);
    scan.round.count = 0;
    status = status ? status : add_units(&scan, program->package.dwarf, true, error);
    status = status ? status : run_round(&scan, workers, error);
    while (!status && scan.pending.count) {
        free((void *)scan.round.items);
        scan.round = scan.pending;
        scan.pending = (unit_list){0};
        status = run_round(&scan, workers, error);
    }
    progress_stop(&scan.progress, !status);
    const input *input = &program->dwarf->elf->input;
    input_forget(input, input->data, input->size);
    free((void *)scan.round.items);
    free((void *)scan.pending.items);
    free(scan.tasks.items);
    map_release(&scan.imported);
    return status;
}

void scan_import(scan *scan, unit_header *header, jitlamp_error *fault)
{
    if (header->file != scan->program->alternate)
        return;
    pthread_mutex_lock(&scan->lock);
    if (!map_get(&scan->imported, header->offset) &&
        !(map_put(&scan->imported, header->offset, 1) && VECTOR_PUSH(&scan->pending, header)))
        (void)FAULT_NO_MEMORY(fault);
    pthread_mutex_unlock(&scan->lock);
}
