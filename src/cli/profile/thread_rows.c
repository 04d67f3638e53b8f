/* A tree has a few hundred threads at most, so each is simply compared with every other. */
#include "cli/profile/thread_rows.h"

#include "cli/messages.h"

static const profile_thread *thread_at(const profile_summary *summary, size_t at)
{
    return &summary->tree->threads.items[summary->threads.items[at].number];
}

/* Adds up the threads that have the same names as the one at `index`. */
static thread_row add_up_namesakes(const profile_summary *summary, size_t index)
{
    const profile_thread *wanted = thread_at(summary, index);
    thread_row row = {.group.number = CALL_TREE_NONE};
    map processes = {0};
    for (size_t at = 0; at < summary->threads.count; at++) {
        const profile_thread *thread = thread_at(summary, at);
        if (thread->name != wanted->name || thread->process_name != wanted->process_name)
            continue;
        if (row.group.number == CALL_TREE_NONE)
            row.group.number = summary->threads.items[at].number;
        profile_weight_add(&row.group.weight, summary->threads.items[at].weight);
        row.has_uncounted |= !thread->process_id;
        if (thread->process_id && !map_get(&processes, thread->process_id)) {
            require_memory(map_put(&processes, thread->process_id, 1));
            row.process_count++;
        }
    }
    map_release(&processes);
    return row;
}

static int compare_rows(const void *left, const void *right)
{
    const thread_row *one = left, *other = right;
    return stack_group_compare(&one->group, &other->group);
}

thread_rows thread_rows_of(const profile_summary *summary)
{
    thread_rows rows = {0};
    for (size_t at = 0; at < summary->threads.count; at++) {
        thread_row alone = {.group = summary->threads.items[at]};
        thread_row sum = add_up_namesakes(summary, at);
        thread_row row = sum.process_count > 1 ? sum : alone;
        if (row.group.number == alone.group.number)
            require_memory(VECTOR_PUSH(&rows, row));
    }
    if (rows.count)
        qsort(rows.items, rows.count, sizeof *rows.items, compare_rows);
    return rows;
}
