#include "cli/process/thread_list.h"

#include "cli/escaped.h"

#include <stdio.h>

enum {
    LAST_START = 72 /* the column after which an item begins a new line */
};

static const thread *member(const process *process, const thread_group *group, size_t at)
{
    return &process->threads.items[group->threads[at]];
}

/* The end of the members from `first` on that have one name, and ids with no gap. */
static size_t end_of_run(const process *process, const thread_group *group, size_t first)
{
    const thread *start = member(process, group, first);
    size_t end = first + 1;
    while (end < group->count && member(process, group, end)->id == start->id + (end - first) &&
           !strcmp(thread_name(member(process, group, end)), thread_name(start)))
        end++;
    return end;
}

static size_t print_ids(uint32_t one, uint32_t other)
{
    return (size_t)(one == other ? printf("%u", one) : printf("%u-%u", one, other));
}

void print_thread_list(const process *process, const thread_group *group)
{
    size_t column =
        (size_t)(group->count > 1 ? printf("%zu threads: ", group->count) : printf("Thread "));
    for (size_t at = 0, end; at < group->count; at = end) {
        end = end_of_run(process, group, at);
        const thread *first = member(process, group, at);
        column += print_ids(first->id, member(process, group, end - 1)->id);
        bool is_last = end == group->count;
        bool ends_name =
            is_last || strcmp(thread_name(member(process, group, end)), thread_name(first)) != 0;
        if (ends_name && *thread_name(first))
            column += print_escaped(" \"", thread_name(first), "\"") + 3;
        if (is_last)
            return;
        printf("%c%s", ends_name ? ';' : ',', column > LAST_START ? "\n    " : " ");
        column = column > LAST_START ? 4 : column + 2;
    }
}
