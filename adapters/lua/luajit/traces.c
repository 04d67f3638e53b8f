/* LuaJIT frees machine code only all at once. A trace that the collector takes leaves its code in
 * place and gives its number away, so entries are listed by address, and last until a flush.
 *
 * A flush is reported after the code is unmapped, and from within another event not at all. So
 * new code, of any state, can land where old entries still are. That shows them to be stale. */
#include "luajit/traces.h"

#include "luajit/lines.h"
#include "luajit/profiling.h"
#include "luajit/stubs.h"
#include "luajit/x86_64.h"

#include <jitlamp/jit.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct traces {
    traces *next;
    jitlamp_range *entries;
    size_t count;
    size_t capacity;
    interpreter interpreter;
    const uint8_t *const *stub_groups;             /* the compiler's; NULL until they are found */
    const uint8_t *added_groups[MOST_STUB_GROUPS]; /* those that are among the entries */
    /* Read only for traces that the one being compiled shows to be alive. */
    const trace *by_number[UINT16_MAX + 1];
    sources sources;
    lines lines;
};

/* For the list of states, and the entries of each. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static traces *all_states;

static void lock(void)
{
    pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

/* After jitlamp's own, so a fork takes the two locks in the order that an add does. */
__attribute__((constructor)) static void prepare_for_fork(void)
{
    pthread_atfork(lock, unlock, unlock);
}

static void remove_entries(traces *traces)
{
    while (traces->count)
        jitlamp_jit_remove(traces->entries[--traces->count].start, NULL);
    memset(traces->added_groups, 0, sizeof traces->added_groups);
}

void traces_remove_all(traces *traces)
{
    lock();
    remove_entries(traces);
    unlock();
}

traces *traces_create(const interpreter *interpreter)
{
    traces *traces = calloc(1, sizeof *traces);
    if (!traces)
        return NULL;
    traces->interpreter = *interpreter;
    sources_open(&traces->sources, traces->by_number);
    lock();
    traces->next = all_states;
    all_states = traces;
    unlock();
    return traces;
}

void traces_destroy(traces *traces)
{
    if (!traces)
        return;
    lock();
    remove_entries(traces);
    struct traces **link = &all_states;
    while (*link != traces)
        link = &(*link)->next;
    *link = traces->next;
    unlock();
    free(traces->entries);
    free(traces);
}

static bool make_room(traces *traces)
{
    if (traces->count < traces->capacity)
        return true;
    size_t capacity = traces->capacity ? 2 * traces->capacity : 256;
    jitlamp_range *entries = realloc(traces->entries, capacity * sizeof *entries);
    if (!entries)
        return false;
    traces->entries = entries;
    traces->capacity = capacity;
    return true;
}

static void remove_stale_states(jitlamp_range code)
{
    for (traces *state = all_states; state; state = state->next)
        for (size_t index = 0; index < state->count; index++) {
            jitlamp_range old = state->entries[index];
            if (old.start < code.start + code.length && code.start < old.start + old.length)
                remove_entries(state);
        }
}

static bool add_entry(traces *traces, const jitlamp_function *function)
{
    jitlamp_status status =
        make_room(traces) ? jitlamp_jit_add(function, NULL) : JITLAMP_ERROR_NO_MEMORY;
    if (status == JITLAMP_ERROR_OVERLAP) {
        remove_stale_states(function->ranges[0]);
        status = jitlamp_jit_add(function, NULL);
    }
    if (!status)
        traces->entries[traces->count++] = function->ranges[0];
    return !status;
}

static void add_new_stubs(traces *traces)
{
    for (size_t index = 0;
         traces->stub_groups && index < MOST_STUB_GROUPS && traces->stub_groups[index]; index++) {
        const uint8_t *group = traces->stub_groups[index];
        if (group == traces->added_groups[index])
            continue;
        jitlamp_range range = {(uintptr_t)group, stubs_group_size(group)};
        jitlamp_frame_rule rules[X86_64_MAX_RULES];
        jitlamp_function function = {.size = sizeof function,
                                     .name = "lj_exit_stubs",
                                     .ranges = &range,
                                     .range_count = 1,
                                     .frame = JITLAMP_FRAME_RULES,
                                     .rules = rules,
                                     .rule_count = x86_64_stub_rules(&traces->interpreter, rules)};
        if (add_entry(traces, &function))
            traces->added_groups[index] = group;
    }
}

void traces_add(traces *traces, const global *global, const trace *trace)
{
    profiling_describe(&traces->interpreter);
    if (!traces->stub_groups)
        traces->stub_groups = stubs_find_groups(&traces->interpreter, global, trace);
    traces->by_number[trace->number] = trace;
    jitlamp_range range = {(uintptr_t)trace->code, trace->code_size};
    jitlamp_frame_rule rules[X86_64_MAX_RULES];
    jitlamp_function function = {
        .size = sizeof function,
        .ranges = &range,
        .range_count = 1,
        .frame = JITLAMP_FRAME_RULES,
        .rules = rules,
        .rule_count = x86_64_frame_rules(trace, traces->by_number[trace_parent(trace)], rules)};
    sources_begin(&traces->sources, trace, &function);
    lines_describe(&traces->lines, &traces->sources, trace, &function);
    /* Either kind of entry can show this state's to be stale, and so remove the other kind. */
    lock();
    add_new_stubs(traces);
    add_entry(traces, &function);
    add_new_stubs(traces);
    unlock();
}
