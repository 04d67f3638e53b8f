#include "runtime/heap/survey.h"

#include "base/status.h"

/* Ids are about twice an ordinal, and have 32 bits. */
#define MAX_NODES 2000000000U

enum {
    /* Keys are kept while they take no more than this, and a share for each object. */
    KEY_BUDGET = 1 << 20,
    KEY_BUDGET_AN_OBJECT = 1,
    BYTES_TO_KEEP_A_KEY = 64 /* besides its text */
};

static const char *const fixed_names[] = {
    [NAME_EMPTY] = "",           [NAME_ROOTS] = "(GC roots)", [NAME_OMITTED] = "(omitted)",
    [NAME_PART] = "(continued)", [NAME_STRING] = "string",    [NAME_KEY] = "key",
    [NAME_VALUE] = "value",
};

static __attribute__((cold)) void refuse_count(writer *writer)
{
    WRITER_FAIL(writer, JITLAMP_ERROR_LIMIT, "the heap has more than %u objects", MAX_NODES);
}

static void add_targets(writer *writer)
{
    size_t count = writer->target_count;
    writer->target_count = 0;
    if (!writer->status && !census_add(&writer->census, writer->targets, count))
        writer_fail_memory(writer);
    if (writer->census.count > MAX_NODES)
        refuse_count(writer);
    writer_step(writer, count);
}

static inline void discover(writer *writer, const void *object)
{
    writer->targets[writer->target_count++] = object;
    if (writer->target_count == CENSUS_BATCH)
        add_targets(writer);
}

static inline void keep_name(writer *writer, const char *name)
{
    if (names_number(&writer->names, name, true) == NAMES_ABSENT)
        writer_fail_memory(writer);
}

static void follow_field(writer *writer, edge_type type, const char *name, const void *target)
{
    (void)type;
    keep_name(writer, name);
    discover(writer, target);
}

static void follow_key(writer *writer, edge_type type, const char *bytes, size_t length,
                       const void *target)
{
    (void)type;
    discover(writer, target);
    size_t budget = KEY_BUDGET + KEY_BUDGET_AN_OBJECT * (size_t)writer->census.count;
    if (!writer_may_keep_key(writer, length) || writer->kept_key_bytes >= budget)
        return;
    uint32_t next_number = names_count(&writer->names);
    uint32_t number = names_key_number(&writer->names, bytes, length, true);
    if (number == NAMES_ABSENT)
        writer_fail_memory(writer);
    else if (number == next_number)
        writer->kept_key_bytes += BYTES_TO_KEEP_A_KEY + length;
}

static void follow_numbered(writer *writer, edge_type type, uint32_t number, const void *target)
{
    (void)type, (void)number;
    discover(writer, target);
}

/* The key has been followed, by its weak edge. */
static void follow_weak_entry(writer *writer, const void *key, const void *value)
{
    (void)key;
    discover(writer, value);
    buffer *maps = &writer->weak_maps;
    size_t count = BUFFER_COUNT(maps, const void *);
    if (!count || BUFFER_ITEMS(maps, const void *)[count - 1] != writer->subject.object)
        buffer_pointer(maps, writer->subject.object);
    if (maps->failed)
        writer_fail_memory(writer);
}

static void keep_script(writer *writer, const char *file, uint32_t line)
{
    (void)line;
    keep_name(writer, SCRIPT_EDGE_NAME);
    if (!scripts_add(&writer->scripts, &writer->names, file))
        writer_fail_memory(writer);
}

void survey_run(writer *writer)
{
    static const pass survey = {.name = keep_name,
                                .field = follow_field,
                                .key = follow_key,
                                .numbered = follow_numbered,
                                .weak_entry = follow_weak_entry,
                                .location = keep_script};
    for (size_t at = 0; at < sizeof fixed_names / sizeof *fixed_names; at++)
        keep_name(writer, fixed_names[at]);
    writer_begin_pass(writer, &survey);
    writer_visit(writer, NULL, 0);
    for (size_t count = 1; count && !writer->status;) {
        const void *objects[CENSUS_BATCH];
        add_targets(writer);
        count = census_take(&writer->census, objects);
        for (size_t at = 0; at < count; at++)
            writer_visit(writer, objects[at], 0);
    }

    const tally *tally = &writer->tally;
    if (writer->census.count + tally->parts + scripts_count(&writer->scripts) > MAX_NODES)
        refuse_count(writer);
    if (tally->weak_entries > MAX_NODES)
        WRITER_FAIL(writer, JITLAMP_ERROR_LIMIT, "weak maps have more than %u entries", MAX_NODES);
    if (!writer->status && !scripts_assign_ids(&writer->scripts))
        writer_fail_memory(writer);
    if (writer->status)
        return;
    census_seal(&writer->census);
    writer->surveyed = *tally;
    writer->step_count = 2 * (uint64_t)writer_end_of_objects(writer) + tally->holders +
                         2 * tally->edges + tally->texts + tally->locations +
                         2 * tally->weak_entries;
}
