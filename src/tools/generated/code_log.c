#include "tools/generated/code_log.h"

enum {
    /* A log that keeps growing is sorted again only once it has grown by this much, and by a part
     * of its length. */
    FEW_ENTRIES = 1024,
    UNINDEXED_PART = 16
};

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
    return &log->entries.items[log->indexed - 1 - range->value];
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
    if (log->indexed && count - log->indexed < FEW_ENTRIES + count / UNINDEXED_PART)
        return;
    log->indexed = count;
    log->ranges.count = 0;
    if (!process_allocated(process, VECTOR_RESERVE(&log->ranges, count)))
        return;
    for (size_t at = 0; at < count; at++) {
        log_entry *entry = &log->entries.items[at];
        entry->keeps_start = false;
        log->ranges.items[log->ranges.count++] =
            (span){entry->start, entry->start + entry->size, (uint32_t)(count - 1 - at), false};
    }
    if (process_allocated(process, spans_settle(&log->ranges, SPAN_LOWEST)))
        mark_overlaps(log);
    else
        log->ranges.count = 0;
}

/* The newest entry that covers an address, of those that are not in the index. */
static const log_entry *find_unindexed(const code_log *log, uint64_t address)
{
    for (size_t at = log->entries.count; at-- > log->indexed;)
        if (address - log->entries.items[at].start < log->entries.items[at].size)
            return &log->entries.items[at];
    return NULL;
}

const log_entry *code_log_find(const code_log *log, uint64_t address)
{
    const log_entry *entry = find_unindexed(log, address);
    const span *range = entry ? NULL : spans_find(&log->ranges, address);
    if (range && entry_of(log, range)->keeps_start)
        entry = entry_of(log, range);
    if (!entry || entry->is_dead || (entry->is_late && entry->has_rival))
        return NULL;
    const log_entry *over_start = find_unindexed(log, entry->start);
    return !over_start || over_start == entry ? entry : NULL;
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
