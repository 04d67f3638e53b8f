#include "runtime/jit/rewrite.h"

#include "base/sort.h"
#include "runtime/emit/join.h"
#include "runtime/emit/units.h"
#include "runtime/emit/writer.h"

enum {
    /* gdb keeps a section's index in a short, and lldb searches an object's sections in a line. */
    MAX_RUNS = 4096,
    SPLIT_PIECES = 8,
    /* A gap this small is padding. */
    PADDING_BYTES = 15,
    /* Sections cost every debugger time, so past these counts wider gaps are bridged too. Code
     * that lands in a bridged gap forces a reload, which is why announced objects wait longer. */
    FEW_RUNS = 64,
    FEW_ANNOUNCED_RUNS = 1024,
    /* Joining keeps each part's units, and a unit for each function takes memory. So an object of
     * this many functions is written afresh, unless its parts' units are full. */
    COMPACT_OBJECT_FUNCTIONS = 512
};

_Static_assert(JITLAMP_MAX_RANGES <= MAX_RUNS, "one function must always fit");

static object_writer shared_writer;
static buffer functions;
static buffer ranges;
static buffer runs;
static buffer slots;
static buffer parts;

void change_replace(change *change, jit_object *object)
{
    if (object->is_leaving)
        return;
    object->is_leaving = true;
    object->next_in_change = change->leaving;
    change->leaving = object;
}

void change_vacate(change *change, range_node *section)
{
    if (section_is_vacated(section) || !buffer_reserve(&change->vacated, sizeof(range_node *)))
        return;
    section_slot_of(section)->is_vacated = true;
    buffer_pointer(&change->vacated, section);
}

void change_discard(change *change)
{
    FOR_EACH_VACATED (section, change)
        section_slot_of(*section)->is_vacated = false;
    buffer_release(&change->vacated);
    for (; change->leaving; change->leaving = change->leaving->next_in_change)
        change->leaving->is_leaving = change->leaving->is_in_use = false;
    while (change->coming) {
        jit_object *object = change->coming;
        change->coming = object->next_in_change;
        object_destroy(object);
    }
}

static bool can_bridge(const range_node *lower, const range_node *upper, bool only_padding)
{
    uint64_t start = range_end(lower);
    uint64_t gap = upper->start - start;
    if (gap == 0)
        return true;
    bool is_narrow = only_padding ? gap <= PADDING_BYTES : !gap_has_whole_page(start, upper->start);
    if (!is_narrow || range_next(lower) != upper)
        return false;
    const range_node *section = section_first(start, upper->start);
    while (section && (section_object(section)->is_leaving || section_is_vacated(section)))
        section = section_next(section, upper->start);
    return !section;
}

/* Gives up, and returns false, past `limit` runs. */
static bool find_runs(object_plan *plan, bool only_padding, size_t limit)
{
    runs.size = 0;
    code_run run = {plan->ranges[0]->start, range_end(plan->ranges[0])};
    for (size_t index = 1; index < plan->range_count; index++) {
        const range_node *range = plan->ranges[index];
        if (range_end(range) - run.start > UINT32_MAX ||
            !can_bridge(plan->ranges[index - 1], range, only_padding)) {
            buffer_append(&runs, &run, sizeof run);
            if (BUFFER_COUNT(&runs, code_run) >= limit)
                return false;
            run.start = range->start;
        }
        run.end = range_end(range);
    }
    buffer_append(&runs, &run, sizeof run);
    plan->runs = BUFFER_ITEMS(&runs, code_run);
    plan->run_count = BUFFER_COUNT(&runs, code_run);
    return true;
}

static jitlamp_status plan_object(const change *change, const code_function *const *members,
                                  size_t count, object_plan *plan)
{
    ranges.size = 0;
    for (size_t index = 0; index < count; index++)
        FOR_EACH_RANGE (range, members[index])
            buffer_pointer(&ranges, range);
    if (ranges.failed)
        return JITLAMP_ERROR_NO_MEMORY;
    *plan = (object_plan){.cpu = HOST_CPU,
                          .ranges = BUFFER_ITEMS(&ranges, const range_node *),
                          .range_count = BUFFER_COUNT(&ranges, const range_node *)};
    sort_ranges(BUFFER_ITEMS(&ranges, const range_node *), plan->range_count);
    size_t few = change->announces ? FEW_ANNOUNCED_RUNS : FEW_RUNS;
    if (!find_runs(plan, true, few) && !find_runs(plan, change->keeps_gaps, MAX_RUNS))
        return JITLAMP_ERROR_LIMIT;
    /* So one rewrite pays for many cuts. */
    if (change->keeps_spares)
        plan->spare_sections = count < 8 * (size_t)MAX_RUNS ? (count + 6) / 8 : MAX_RUNS;
    return runs.failed ? JITLAMP_ERROR_NO_MEMORY : JITLAMP_OK;
}

static bool can_join(const jit_object *object, bool needs_full_units)
{
    const image_index *index = image_index_of(object_image(object));
    return !object->erased && !object->is_stale && index->offset_count &&
           (!needs_full_units || object->live == index->unit_count * FUNCTIONS_PER_UNIT);
}

/* Makes the object from the leaving ones' bytes. NULL if it has to be written afresh. */
static jit_object *join_leaving(const change *change, const object_plan *plan, size_t count)
{
    if (change->added || !change->leaving)
        return NULL;
    /* A debugger reads what is announced at once, and takes longer over many units. */
    bool needs_full_units = change->announces || count >= COMPACT_OBJECT_FUNCTIONS;
    size_t functions_in_parts = 0;
    parts.size = 0;
    for (const jit_object *object = change->leaving; object; object = object->next_in_change) {
        if (!can_join(object, needs_full_units))
            return NULL;
        elf_image part = object_image(object);
        buffer_append(&parts, &part, sizeof part);
        functions_in_parts += object->live;
    }
    const elf_image *images = BUFFER_ITEMS(&parts, elf_image);
    object_writer outline = {.lists_offsets = count < LARGE_OBJECT_FUNCTIONS};
    if (functions_in_parts != count || parts.failed ||
        !join_measure(&outline, plan, images, BUFFER_COUNT(&parts, elf_image)))
        return NULL;
    jit_object *object = object_create(&outline, plan, &slots);
    if (!object || join_fill(object_image(object), plan, images, BUFFER_COUNT(&parts, elf_image)))
        return object;
    object_destroy(object);
    return NULL;
}

/* `object` stays NULL if memory ran out. */
static jitlamp_status write_afresh(const object_plan *plan, size_t count, jit_object **object)
{
    shared_writer.lists_offsets = count < LARGE_OBJECT_FUNCTIONS;
    jitlamp_status status = writer_build(&shared_writer, plan);
    /* Each unit repeats the types that it uses, so a small one that has any is never joined. */
    if (shared_writer.has_types && count < FUNCTIONS_PER_UNIT)
        shared_writer.offsets.size = 0;
    if (!status)
        *object = object_create(&shared_writer, plan, &slots);
    writer_reset(&shared_writer, buffer_recycle);
    return status;
}

/* Writes one object, or as many as the limits ask for. The depth is at most log2(count). */
/* NOLINTNEXTLINE(misc-no-recursion) */
static jitlamp_status write_objects(change *change, const code_function *const *members,
                                    size_t count, bool is_full)
{
    object_plan plan;
    jit_object *object = NULL;
    jitlamp_status status = plan_object(change, members, count, &plan);
    if (!status)
        object = join_leaving(change, &plan, count);
    if (!status && !object)
        status = write_afresh(&plan, count, &object);

    if (status == JITLAMP_ERROR_LIMIT && count > 1) {
        status = write_objects(change, members, count / 2, true);
        return status ? status
                      : write_objects(change, members + count / 2, count - count / 2, true);
    }
    if (!object)
        return status ? status : JITLAMP_ERROR_NO_MEMORY;
    object->live = (uint32_t)count;
    object->is_full = is_full;
    object->next_in_change = change->coming;
    change->coming = object;
    return JITLAMP_OK;
}

/* In address order, once each: the added function may lie in a leaving object's section. */
static size_t collect_functions(const change *change)
{
    for (const jit_object *object = change->leaving; object; object = object->next_in_change)
        object_collect(object, &functions);
    FOR_EACH_VACATED (section, change)
        section_collect(*section, &functions);
    if (change->added)
        buffer_pointer(&functions, change->added);

    const code_function **members = BUFFER_ITEMS(&functions, const code_function *);
    size_t found = BUFFER_COUNT(&functions, const code_function *);
    size_t count = 0;
    sort_ranges(members, found);
    for (size_t index = 0; index < found; index++)
        if (!count || members[count - 1] != members[index])
            members[count++] = members[index];
    return count;
}

static void reset_buffers(void (*reset)(buffer *))
{
    reset(&functions);
    reset(&ranges);
    reset(&runs);
    reset(&parts);
}

jitlamp_status change_prepare(change *change)
{
    size_t left = collect_functions(change);
    const code_function *const *members = BUFFER_ITEMS(&functions, const code_function *);
    jitlamp_status status = functions.failed ? JITLAMP_ERROR_NO_MEMORY : JITLAMP_OK;
    size_t piece = change->splits ? left / SPLIT_PIECES + 1 : 0;
    while (left && !status) {
        /* gdb disables a breakpoint whose function is missing when an object arrives, so what it
         * reloads comes back in one piece. */
        bool takes_all = change->reloads || left < 2 * (size_t)LARGE_OBJECT_FUNCTIONS;
        size_t count = takes_all ? left : LARGE_OBJECT_FUNCTIONS;
        if (piece && piece < count)
            count = piece;
        status = write_objects(change, members, count, false);
        members += count;
        left -= count;
    }
    reset_buffers(buffer_recycle);
    if (status)
        change_discard(change);
    return status;
}

jitlamp_status rewrite_try(const code_function *function)
{
    object_plan plan;
    jitlamp_status status = plan_object(&(change){0}, &function, 1, &plan);
    if (!status)
        status = writer_build(&shared_writer, &plan);
    writer_reset(&shared_writer, buffer_recycle);
    reset_buffers(buffer_recycle);
    return status;
}

jit_object *rewrite_unlisted(const code_function *function)
{
    change change = {0};
    write_objects(&change, &function, 1, false);
    reset_buffers(buffer_recycle);
    return change.coming;
}

void rewrite_release(void)
{
    reset_buffers(buffer_release);
    buffer_release(&slots);
    objects_release_spares();
    writer_reset(&shared_writer, buffer_release);
}
