/* The work as something that jitlamp_jit_flush can run: one block, with a copy of every list. */
#include "base/status.h"
#include "derive/input.h"

#include <stdlib.h>
#include <string.h>

typedef struct postponed {
    jitlamp_deferred deferred;
    jitlamp_machine_code code;
    jitlamp_derived *derived;
    uint64_t lists[];
} postponed;

/* The input was checked when it was copied, and only the ranges can have changed since. */
static void note_failure(const jitlamp_machine_code *code, jitlamp_status status)
{
    jitlamp_note note = {.kind = JITLAMP_NOTE_NO_FRAME,
                         .reason = status == JITLAMP_ERROR_NO_MEMORY
                                       ? "memory ran out"
                                       : "the function's ranges do not fit what was to be derived"};
    for (size_t at = 0; at < code->range_count; at++)
        note.end += (uint32_t)code->ranges[at].length;
    code->on_note(code->context, code->ranges[0].start, &note);
}

static const jitlamp_details *run(jitlamp_deferred *self, const jitlamp_range *ranges,
                                  size_t range_count)
{
    postponed *work = (postponed *)self;
    jitlamp_derived_destroy(work->derived);
    work->derived = NULL;
    work->code.ranges = ranges;
    work->code.range_count = range_count;
    jitlamp_status status = jitlamp_derive(&work->code, &work->derived, NULL);
    if (status && work->code.on_note)
        note_failure(&work->code, status);
    return work->derived ? work->derived->details : NULL;
}

static void release(jitlamp_deferred *self)
{
    jitlamp_derived_destroy(((postponed *)self)->derived);
    free(self);
}

/* With no block, it only counts. */
static const void *keep(postponed *block, size_t *words, const void *list, size_t bytes)
{
    size_t start = *words;
    *words += list ? (bytes + 7) / 8 : 0;
    return block && list ? memcpy(block->lists + start, list, bytes) : list;
}

#define KEEP(field, count)                                                                         \
    code->field = keep(block, &words, code->field, code->count * sizeof *code->field)

static size_t keep_lists(postponed *block, jitlamp_machine_code *code)
{
    size_t words = 0;
    KEEP(data, data_count);
    KEEP(entries, entry_count);
    KEEP(entry_rules, entry_rule_count);
    KEEP(calls, call_count);
    KEEP(jumps, jump_count);
    KEEP(escaped, escaped_count);
    KEEP(variable_sizes, variable_count);
    KEEP(bindings, binding_count);
    return words;
}

jitlamp_status jitlamp_derive_later(const jitlamp_machine_code *given, jitlamp_deferred **deferred,
                                    jitlamp_error *error)
{
    jitlamp_machine_code code;
    jitlamp_status status = machine_code_check(given, &code, error);
    if (status)
        return status;
    if (!deferred || code.bytes || code.claims)
        return FAIL(error, JITLAMP_ERROR_INVALID,
                    "work that is put off needs a pointer for its result, and no bytes or claims");
    postponed *work = malloc(sizeof *work + keep_lists(NULL, &code) * sizeof *work->lists);
    if (!work)
        return FAIL_NO_MEMORY(error);
    keep_lists(work, &code);
    *work = (postponed){{run, release}, code, NULL};
    *deferred = &work->deferred;
    return JITLAMP_OK;
}
