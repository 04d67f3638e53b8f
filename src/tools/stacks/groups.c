#include "tools/stacks/groups.h"

#include "containers/keyed.h"

#include <xxhash.h>

/* A group, before the groups are put in order. */
typedef struct draft {
    uint64_t rank;
    uint64_t first_thread;
    uint64_t count;
} draft;

/* A core lists its threads in any order, so they are taken in that of their ids. */
typedef struct member {
    uint64_t id;
    uint32_t thread;
    uint32_t first_alike; /* the first thread of its group */
} member;

typedef struct grouper {
    const report *report;
    member *members;
    map by_hash; /* from the hash of a stack to its first thread, plus one */
    VECTOR(draft) drafts;
    uint32_t *group_of;
} grouper;

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_mix(hash, text ? XXH3_64bits(text, strlen(text)) : 0);
}

static uint64_t hash_language(const language_stack *stack)
{
    uint64_t hash = hash_text(0, stack->stop);
    for (size_t at = 0; at < stack->notes.count; at++)
        hash = hash_text(hash, stack->notes.items[at].text);
    for (size_t at = 0; at < stack->frames.count; at++) {
        const language_frame *frame = &stack->frames.items[at];
        hash = hash_text(hash_text(hash, frame->source.function), frame->source.file);
        hash = hash_mix(hash_mix(hash, frame->native), frame->source.line);
    }
    return hash;
}

static uint64_t hash_stack(const report *report, size_t thread)
{
    const native_stack *stack = &report->stacks[thread];
    uint64_t hash = report->process.threads.items[thread].capture == THREAD_KERNEL_WORKER;
    hash = hash_mix(hash, cause_thread_key(&report->cause, thread));
    for (size_t at = 0; at < stack->frames.count; at++)
        hash = hash_mix(hash, stack->frames.items[at].pc);
    return hash_mix(hash_text(hash, stack->stop), hash_language(&report->language_stacks[thread]));
}

static bool are_alike(const native_stack *one, const native_stack *other)
{
    bool is_alike = one->frames.count == other->frames.count && !one->stop == !other->stop &&
                    (!one->stop || !strcmp(one->stop, other->stop));
    for (size_t at = 0; is_alike && at < one->frames.count; at++)
        is_alike = one->frames.items[at].pc == other->frames.items[at].pc;
    return is_alike;
}

static bool stands_alone(const report *report, size_t thread)
{
    return (!thread && report_has_signal(report)) ||
           report->cause.threads[thread].handled.info.number;
}

static bool add_thread(grouper *grouper, member *member)
{
    uint32_t thread = member->thread;
    const report *report = grouper->report;
    uint64_t hash = hash_stack(report, thread);
    uint64_t first = stands_alone(report, thread) ? 0 : map_get(&grouper->by_hash, hash);
    if (first && are_alike(&report->stacks[first - 1], &report->stacks[thread])) {
        member->first_alike = (uint32_t)first - 1;
        grouper->group_of[thread] = grouper->group_of[first - 1];
        grouper->drafts.items[grouper->group_of[thread]].count++;
        return true;
    }
    member->first_alike = thread;
    grouper->group_of[thread] = (uint32_t)grouper->drafts.count;
    return VECTOR_PUSH(&grouper->drafts, (draft){.first_thread = thread, .count = 1}) &&
           (stands_alone(report, thread) || map_put(&grouper->by_hash, hash, thread + 1));
}

static bool put_in_order(grouper *grouper, arena *arena, thread_groups *made)
{
    size_t count = grouper->drafts.count, thread_count = grouper->report->process.threads.count;
    draft *drafts = grouper->drafts.items;
    for (size_t at = 0; at < count; at++)
        drafts[at].rank = at == grouper->group_of[0] ? 0 : drafts[at].count;
    thread_group *groups = arena_allocate(arena, (count + 1) * sizeof *groups);
    uint32_t *threads = arena_allocate(arena, (thread_count + 1) * sizeof *threads);
    if (!groups || !threads || !keyed_sort(drafts, count, sizeof *drafts))
        return false;
    for (size_t at = 0, used = 0; at < count; used += drafts[at++].count) {
        groups[at].threads = threads + used;
        grouper->group_of[drafts[at].first_thread] = (uint32_t)at;
    }
    for (size_t at = 0; at < thread_count; at++) {
        uint32_t thread = grouper->members[at].thread;
        grouper->group_of[thread] = grouper->group_of[grouper->members[at].first_alike];
        thread_group *group = &groups[grouper->group_of[thread]];
        threads[(size_t)(group->threads - threads) + group->count++] = thread;
    }
    *made = (thread_groups){groups, count, grouper->group_of};
    return true;
}

bool thread_groups_make(report *report, thread_groups *made)
{
    arena *arena = &report->process.arena;
    size_t count = report->process.threads.count;
    grouper grouper = {report, .members = calloc(count + 1, sizeof(member)),
                       .group_of = arena_allocate(arena, (count + 1) * sizeof(uint32_t))};
    bool has_memory = grouper.members && grouper.group_of;
    for (uint32_t thread = 0; has_memory && thread < count; thread++)
        grouper.members[thread] = (member){report->process.threads.items[thread].id, thread, 0};
    has_memory = has_memory && keyed_sort(grouper.members, count, sizeof(member));
    for (size_t at = 0; has_memory && at < count; at++)
        has_memory = add_thread(&grouper, &grouper.members[at]);
    has_memory = has_memory && put_in_order(&grouper, arena, made);
    map_release(&grouper.by_hash);
    free(grouper.drafts.items);
    free(grouper.members);
    return has_memory;
}
