/* A lookup counts itself into one of two epochs. What was removed before the epoch last changed is
 * freed once the earlier epoch is empty, so a steady stream of lookups delays nothing for long. */
#include "runtime/code/map.h"

#include "base/status.h"
#include "runtime/code/scopes.h"

#include <inttypes.h>

static range_map all_ranges;

static atomic_uint epoch;
static atomic_size_t readers[2];
static atomic_uint forks; /* between the first process and this one */
static code_function *retired_in_epoch;
static code_function *retired_earlier;

range_map *code_map(void)
{
    return &all_ranges;
}

static quoted quote_name(const code_function *function)
{
    function_fields fields;
    function_unpack(function, &fields);
    return status_quote(fields.name, fields.name_length);
}

jitlamp_status code_map_check_free(const jitlamp_function *description,
                                   const code_function *ignored, jitlamp_error *error)
{
    for (size_t index = 0; index < description->range_count; index++) {
        uint64_t start = description->ranges[index].start;
        uint64_t end = start + description->ranges[index].length;
        const range_node *other = range_map_seek(&all_ranges, start);
        while (other && other->start < end && range_function(other) == ignored)
            other = range_next(other);
        if (other && other->start < end)
            return FAIL(error, JITLAMP_ERROR_OVERLAP,
                        "function %s: 0x%" PRIx64 "-0x%" PRIx64
                        " overlaps function %s at 0x%" PRIx64 "-0x%" PRIx64,
                        status_quote(description->name, description->name_length).text, start, end,
                        quote_name(range_function(other)).text, other->start, range_end(other));
    }
    return JITLAMP_OK;
}

static range_node *if_it_holds(range_node *range, uintptr_t address)
{
    return range && range->start <= address ? range : NULL;
}

jitlamp_status code_map_find(uintptr_t entry, code_function **function, jitlamp_error *error)
{
    range_node *range = if_it_holds(range_map_seek(&all_ranges, entry), entry);
    if (!range)
        return FAIL(error, JITLAMP_ERROR_NOT_FOUND,
                    "no function is at 0x%" PRIxPTR ": it was removed or moved, or never added",
                    entry);
    *function = range_function(range);
    if ((*function)->start != entry)
        return FAIL(error, JITLAMP_ERROR_NOT_FOUND,
                    "0x%" PRIxPTR " is inside function %s, whose entry point is 0x%" PRIx64, entry,
                    quote_name(*function).text, (*function)->start);
    return JITLAMP_OK;
}

void code_map_insert(code_function *function)
{
    FOR_EACH_RANGE (range, function)
        range_map_insert(&all_ranges, range);
}

void code_map_remove(code_function *function)
{
    FOR_EACH_RANGE (range, function)
        range_map_remove(&all_ranges, range);
}

void code_map_exchange(code_function *old, code_function *function)
{
    FOR_EACH_RANGE (range, old) {
        range_map_exchange(&all_ranges, range, function);
        function = range_after(function);
    }
}

/* With no lookup in progress, the second round frees what the first one moved. */
static void reclaim(void)
{
    while (retired_in_epoch || retired_earlier) {
        unsigned next = atomic_load(&epoch) + 1;
        if (atomic_load(&readers[next % 2]))
            return;
        for (code_function *function; (function = range_chain_pop(&retired_earlier));)
            function_destroy(function);
        retired_earlier = retired_in_epoch;
        retired_in_epoch = NULL;
        atomic_store(&epoch, next);
    }
}

void code_map_retire(code_function *function)
{
    range_chain_push(&retired_in_epoch, function);
    reclaim();
}

void code_map_clear(void)
{
    for (range_node *range; (range = range_map_from(&all_ranges, 0));) {
        code_map_remove(range_function(range));
        code_map_retire(range_function(range));
    }
    reclaim();
}

void code_map_forget_readers(void)
{
    atomic_store(&readers[0], 0);
    atomic_store(&readers[1], 0);
    atomic_fetch_add(&forks, 1);
}

static atomic_size_t *enter_epoch(void)
{
    for (;;) {
        unsigned seen = atomic_load(&epoch);
        atomic_size_t *count = &readers[seen % 2];
        atomic_fetch_add(count, 1);
        if (atomic_load(&epoch) == seen)
            return count;
        atomic_fetch_sub(count, 1);
    }
}

static jitlamp_place describe_place(const range_node *range, uintptr_t address)
{
    const code_function *function = range_function(range);
    function_fields fields;
    function_unpack(function, &fields);
    jitlamp_place place = {.size = sizeof place,
                           .name = fields.name,
                           .name_length = fields.name_length,
                           .entry = function->start,
                           .offset = (uint32_t)(address - range->start)};
    for (const range_node *earlier = function; earlier != range; earlier = range_after(earlier))
        place.offset += earlier->length;

    place.internal = fields.scopes;
    if (fields.scopes)
        place.inlined_count = scopes_calls_at(fields.scopes, place.offset, SIZE_MAX, NULL);

    code_line_row found = {0};
    while (line_reader_next(&fields.lines) && fields.lines.row.offset <= place.offset)
        found = fields.lines.row;
    if (found.line) {
        place.line = found.line;
        place.column = found.column;
        place.file = found.file->bytes;
    }
    return place;
}

bool code_map_lookup(uintptr_t address, jitlamp_place_visitor *visit, void *context)
{
    atomic_size_t *count = enter_epoch();
    unsigned forks_before = atomic_load(&forks);
    const range_node *range = if_it_holds(range_map_from(&all_ranges, address), address);
    if (range && visit) {
        jitlamp_place place = describe_place(range, address);
        visit(context, &place);
    }
    /* If the visitor forked, the child has forgotten this lookup with all the others. */
    if (atomic_load(&forks) == forks_before)
        atomic_fetch_sub(count, 1);
    return range != NULL;
}
