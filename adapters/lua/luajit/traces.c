/* LuaJIT frees machine code only all at once. A trace that the collector takes leaves its code in
 * place and gives its number away, so entries are listed by address, and last until a flush. */
#include "luajit/traces.h"

#include "luajit/lines.h"
#include "luajit/x86_64.h"

#include <jitlamp/jit.h>
#include <stdlib.h>

struct traces {
    uintptr_t *entries;
    size_t count;
    size_t capacity;
    /* Read only for the ancestors of a trace that is being compiled, which are alive. */
    const trace *by_number[UINT16_MAX + 1];
    sources sources;
    lines lines;
};

traces *traces_create(void)
{
    traces *traces = calloc(1, sizeof *traces);
    if (traces)
        sources_open(&traces->sources, traces->by_number);
    return traces;
}

void traces_destroy(traces *traces)
{
    if (!traces)
        return;
    traces_remove_all(traces);
    free(traces->entries);
    free(traces);
}

static bool make_room(traces *traces)
{
    if (traces->count < traces->capacity)
        return true;
    size_t capacity = traces->capacity ? 2 * traces->capacity : 256;
    uintptr_t *entries = realloc(traces->entries, capacity * sizeof *entries);
    if (!entries)
        return false;
    traces->entries = entries;
    traces->capacity = capacity;
    return true;
}

void traces_add(traces *traces, const trace *trace)
{
    traces->by_number[trace->number] = trace;
    if (!make_room(traces))
        return;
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
    jitlamp_status status = jitlamp_jit_add(&function, NULL);
    /* LuaJIT does not report a flush that is made from within one of its events. */
    if (status == JITLAMP_ERROR_OVERLAP) {
        traces_remove_all(traces);
        status = jitlamp_jit_add(&function, NULL);
    }
    if (!status)
        traces->entries[traces->count++] = range.start;
}

void traces_remove_all(traces *traces)
{
    while (traces->count)
        jitlamp_jit_remove(traces->entries[--traces->count], NULL);
}
