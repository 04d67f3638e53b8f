#include "support/model.h"

#include "support/allocator.h"
#include "support/require.h"

#include <string.h>

enum {
    MAX_FUNCTIONS = 1 << 17
};

model_state model;
static placement placements[MAX_FUNCTIONS]; /* by id */
static uint32_t last_id;

/* The call in progress. */
static struct call {
    placement coming;
    uint32_t leaving;
    bool is_flush;
    bool is_safe_flush;
    bool is_clear;
    bool may_fail;
    bool was_attached;
    uint64_t digest;
} call;

/* The live range that equals a symbol, or NULL. Symbols mostly come in order, so the range after
 * the last one is tried before a search. */
static inline const span *live_range(const span *symbol)
{
    static size_t at;
    if (++at >= model.live.count || model.live.items[at].start != symbol->start)
        at = spans_from(&model.live, symbol->start);
    if (at == model.live.count)
        return NULL;
    const span *range = &model.live.items[at];
    bool is_equal = range->start == symbol->start && range->end == symbol->end &&
                    range->id == symbol->id && range->is_entry == symbol->is_entry;
    return is_equal ? range : NULL;
}

static bool is_reused(const spans *sections)
{
    for (size_t index = 0; index < call.coming.count; index++) {
        jitlamp_range range = call.coming.ranges[index];
        if (spans_overlap(sections, range.start, range.start + range.length))
            return true;
    }
    return false;
}

/* Unloading live code can break a debugger, so it needs a reason, or a host that gdb has alone. */
static void check_unloading(const spans *sections, const spans *symbols)
{
    if (!sections->count)
        return; /* an object with no code, which only makes gdb set its breakpoints again */
    size_t live = 0;
    for (size_t index = 0; index < symbols->count; index++)
        live += symbols->items[index].id != call.leaving && live_range(&symbols->items[index]);
    bool has_freed = live < symbols->count;
    REQUIRE(has_freed || call.is_clear || is_reused(sections) || call.is_safe_flush ||
            (!debugger.is_lldb && !debugger.has_threads));
}

void model_begin(void)
{
    allocator_install();
    model = (model_state){.check_every = 1};
    debugger = (debugger_state){.on_unregister = check_unloading};
    last_id = 0;
}

void model_end(void)
{
    allocator.on_call = NULL;
    model_clear();
    debugger_detach();
    spans_release(&model.live);
}

typedef struct view {
    size_t live;
    size_t stale;
} view;

/* Where the debugger has a name for live code, it is the right one. */
static view debugger_view(void)
{
    spans symbols = {0};
    view view = {0};
    debugger_check_sections();
    debugger_read_symbols(&symbols);
    for (size_t index = 0; index < symbols.count; index++) {
        const span *symbol = &symbols.items[index];
        if (live_range(symbol)) {
            view.live++;
        } else {
            REQUIRE(!spans_overlap(&model.live, symbol->start, symbol->end));
            view.stale++;
        }
    }
    spans_release(&symbols);
    return view;
}

void model_check(void)
{
    static uint64_t seen_in[MAX_FUNCTIONS * MAX_PLACED_RANGES];
    static uint64_t round;
    round++;
    spans symbols = {0};
    REQUIRE(listed_read_all(&symbols).symbols == model.live.count);
    for (size_t index = 0; index < symbols.count; index++) {
        const span *range = live_range(&symbols.items[index]);
        REQUIRE(range);
        uint64_t *seen = &seen_in[range - model.live.items];
        REQUIRE(*seen != round);
        *seen = round;
    }
    spans_release(&symbols);
    if (!debugger.is_attached || debugger_is_in_command())
        return;
    view view = debugger_view();
    REQUIRE(view.live == model.live.count);
    /* With no memory to write an object again, a freed name stays until there is some. */
    REQUIRE(!view.stale || (allocator.fail_through && allocator.calls >= allocator.fail_from));
}

static void check_address(uintptr_t address)
{
    const span *range = spans_overlap(&model.live, address, address + 1);
    sample_found found = sample_lookup(address);
    REQUIRE(found.id == (range ? range->id : 0));
    if (!range)
        return;
    const jitlamp_range *ranges = placements[range->id].ranges;
    uint64_t offset = address - range->start;
    REQUIRE(found.entry == ranges->start);
    for (; ranges->start != range->start; ranges++)
        offset += ranges->length;
    REQUIRE(found.offset == offset);
}

static void check_edges(const placement *where)
{
    for (size_t index = 0; index < where->count; index++) {
        jitlamp_range range = where->ranges[index];
        check_address(range.start - 1);
        check_address(range.start);
        check_address(range.start + range.length - 1);
        check_address(range.start + range.length);
    }
}

static void leave(uint32_t id)
{
    for (size_t index = 0; index < placements[id].count; index++) {
        size_t at = spans_from(&model.live, placements[id].ranges[index].start);
        span *items = model.live.items;
        memmove(items + at, items + at + 1, (--model.live.count - at) * sizeof *items);
    }
}

static void enter(uint32_t id, const placement *where)
{
    placements[id] = *where;
    for (size_t index = 0; index < where->count; index++) {
        jitlamp_range range = where->ranges[index];
        span item = {range.start, range.start + range.length, id, index == 0};
        size_t at = spans_from(&model.live, item.start);
        spans_append(&model.live, item);
        span *items = model.live.items;
        memmove(items + at + 1, items + at, (model.live.count - 1 - at) * sizeof *items);
        items[at] = item;
    }
}

static jitlamp_status predict_overlap(const placement *where, uint32_t ignored)
{
    for (size_t index = 0; index < where->count; index++) {
        uint64_t start = where->ranges[index].start;
        uint64_t end = start + where->ranges[index].length;
        for (const jitlamp_range *own = where->ranges; own < where->ranges + index; own++)
            if (own->start < end && start < own->start + own->length)
                return JITLAMP_ERROR_OVERLAP;
        for (size_t at = spans_from(&model.live, start);
             at < model.live.count && model.live.items[at].start < end; at++)
            if (model.live.items[at].id != ignored)
                return JITLAMP_ERROR_OVERLAP;
    }
    return JITLAMP_OK;
}

static uint32_t id_at(uintptr_t entry)
{
    const span *range = spans_overlap(&model.live, entry, entry + 1);
    return range && range->is_entry && range->start == entry ? range->id : 0;
}

placement model_placement_of(uintptr_t address)
{
    const span *range = spans_overlap(&model.live, address, address + 1);
    return placements[range ? range->id : 0];
}

static void begin_call(struct call what)
{
    call = what;
    call.was_attached = debugger.is_attached;
    /* No call of these tests makes as many allocations as this. */
    call.may_fail =
        allocator.calls < allocator.fail_through && allocator.fail_from < allocator.calls + 200;
    call.digest = call.may_fail ? listed_digest() : 0;
}

static void check_out_of_memory(const jitlamp_error *error)
{
    REQUIRE(call.may_fail && allocator.calls >= allocator.fail_from);
    REQUIRE(error->status == JITLAMP_ERROR_NO_MEMORY && strstr(error->message, "out of memory"));
    /* A flush keeps the progress that it has made. */
    REQUIRE(call.is_flush || listed_digest() == call.digest);
    model.out_of_memory++;
}

/* `id` is the function that the call puts at call.coming, or 0. */
static jitlamp_status end_call(uint32_t id, jitlamp_status expected, jitlamp_status status,
                               const jitlamp_error *error)
{
    placement old = placements[call.leaving];
    if (status == JITLAMP_ERROR_NO_MEMORY)
        check_out_of_memory(error);
    else
        REQUIRE(status == expected && error->status == expected);
    if (!status)
        leave(call.leaving);
    if (!status && id)
        enter(id, &call.coming);
    if (++model.calls > model.repeated_calls) {
        check_edges(&old);
        check_edges(&call.coming);
        if (model.calls % model.check_every == 0 || call.was_attached != debugger.is_attached)
            model_check();
    }
    debugger.is_torn = false;
    call = (struct call){0};
    return status;
}

jitlamp_status model_add(placement where)
{
    jitlamp_error error = {0};
    REQUIRE(++last_id < MAX_FUNCTIONS);
    begin_call((struct call){.coming = where});
    jitlamp_status status = sample_add(last_id, &where, &error);
    return end_call(last_id, predict_overlap(&where, 0), status, &error);
}

jitlamp_status model_move(uintptr_t entry, placement where)
{
    jitlamp_error error = {0};
    uint32_t id = id_at(entry);
    begin_call((struct call){.coming = where, .leaving = id});
    jitlamp_status status = jitlamp_jit_move(entry, where.ranges, where.count, &error);
    return end_call(id, id ? predict_overlap(&where, id) : JITLAMP_ERROR_NOT_FOUND, status, &error);
}

jitlamp_status model_remove(uintptr_t entry)
{
    jitlamp_error error = {0};
    uint32_t id = id_at(entry);
    begin_call((struct call){.leaving = id});
    jitlamp_status status = jitlamp_jit_remove(entry, &error);
    REQUIRE(status != JITLAMP_ERROR_NO_MEMORY);
    return end_call(0, id ? JITLAMP_OK : JITLAMP_ERROR_NOT_FOUND, status, &error);
}

jitlamp_status model_flush(jitlamp_flush_kind kind)
{
    jitlamp_error error = {0};
    begin_call((struct call){.is_flush = true, .is_safe_flush = kind == JITLAMP_FLUSH_SAFE});
    jitlamp_status status = jitlamp_jit_flush(kind, &error);
    if (!status && debugger.is_attached && (call.is_safe_flush || !debugger_is_in_command())) {
        view view = debugger_view();
        REQUIRE(view.live == model.live.count);
        REQUIRE(!view.stale);
        size_t notifications = debugger.registered + debugger.unregistered;
        REQUIRE(jitlamp_jit_flush(kind, NULL) == JITLAMP_OK);
        REQUIRE(debugger.registered + debugger.unregistered == notifications);
    }
    return end_call(0, JITLAMP_OK, status, &error);
}

void model_clear(void)
{
    call = (struct call){.is_clear = true};
    jitlamp_jit_clear();
    call.is_clear = debugger.is_torn = false;
    model.live.count = 0;
    REQUIRE(allocator.blocks == 0 && allocator.bytes == 0);
    REQUIRE(listed_count().objects == 0 && debugger_object_count() == 0);
}
