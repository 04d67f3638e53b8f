#include "tools/generated/code_log.h"

bool code_log_add(code_log *log, process *process, uint64_t start, uint64_t size, uint64_t offset)
{
    return size && size <= UINT32_MAX && start + size > start && log->entries.count < UINT32_MAX &&
           process_allocated(
               process,
               VECTOR_PUSH(&log->entries, (log_entry){start, offset, (uint32_t)size,
                                                      .is_late = offset >= log->late_offset}));
}

static log_entry *entry_of(const code_log *log, const span *range)
{
    return &log->entries.items[log->entries.count - 1 - range->value];
}

static void mark_overlaps(code_log *log)
{
    for (size_t at = 0; at < log->ranges.count; at++) {
        const span *range = &log->ranges.items[at];
        log_entry *entry = entry_of(log, range);
        entry->has_rival |= range->is_contested;
        entry->keeps_start |= range->start == entry->start;
    }
}

void code_log_index(code_log *log, process *process)
{
    size_t count = log->entries.count;
    if (!process_allocated(process, VECTOR_RESERVE(&log->ranges, count)))
        return;
    for (size_t at = 0; at < count; at++) {
        const log_entry *entry = &log->entries.items[at];
        log->ranges.items[log->ranges.count++] =
            (span){entry->start, entry->start + entry->size, (uint32_t)(count - 1 - at), false};
    }
    if (process_allocated(process, spans_settle(&log->ranges, SPAN_LOWEST)))
        mark_overlaps(log);
    else
        log->ranges.count = 0;
}

const log_entry *code_log_find(const code_log *log, uint64_t address)
{
    const span *range = spans_find(&log->ranges, address);
    const log_entry *entry = range ? entry_of(log, range) : NULL;
    return entry && entry->keeps_start && !entry->is_dead && !(entry->is_late && entry->has_rival)
               ? entry
               : NULL;
}

bool log_entry_is_code(const log_entry *entry, modules *modules)
{
    return modules_is_code(modules, entry->start) &&
           modules_is_code(modules, entry->start + entry->size - 1);
}

void code_log_release(code_log *log)
{
    free(log->entries.items);
    free(log->ranges.items);
}
