/* The file's strings are the kept names, the contents of the host's strings, the names of weak
 * maps' entries, and the keys that were not kept. Only the first are in memory. Nodes and edges
 * count off the indices of the others, and a last look at the objects that had any writes them. */
#include "runtime/heap/document.h"

#include "format/heap_file.h"
#include "runtime/heap/recent_texts.h"
#include "runtime/heap/weak_entries.h"

/* Keys that one pass has left for the strings, or that another has written there. */
typedef struct key_tally {
    uint64_t count;
    uint64_t sum_of_ordinals;
} key_tally;

typedef struct document {
    uint32_t group_count;
    /* Indices among the strings. */
    uint64_t first_text;
    uint64_t first_weak_entry;
    uint64_t first_key;
    /* Sets of ordinals. */
    ranked *with_edges;
    ranked *with_text;
    ranked *with_keys;
    ranked *with_location;
    bool has_written_location;
    recent_texts *texts;
    key_tally keys;
    /* Beside the writer's targets. */
    uint8_t edge_types[CENSUS_BATCH];
    uint64_t edge_names[CENSUS_BATCH];
    decimal_table decimals;
} document;

static void put_text(writer *writer, const char *text)
{
    writer_put(writer, stpcpy(writer->output.next, text));
}

static void write_header(writer *writer)
{
    const tally *tally = &writer->surveyed;
    heap_file_header header = {
        .node_count = writer_first_script(writer) + scripts_count(&writer->scripts),
        .edge_count = 1 + tally->edges + tally->parts + tally->weak_entries + tally->locations,
        .resident_bytes = writer->options.resident_bytes,
        .time = writer->time,
        .has_stable_ids = writer_has_stable_ids(writer),
        .omits_strings = writer->omits_strings};
    char *out = heap_file_begin(writer->output.next, &header);
    const char *note = writer->options.note;
    if (note)
        out = stpcpy(text_escape(stpcpy(out, HEAP_FILE_NOTE "\""), note, strlen(note)), "\"");
    writer_put(writer, out);
}

/* Nodes. */

static inline void put_node(writer *writer, node_type type, uint64_t name, uint32_t id,
                            uint32_t size, uint64_t edge_count)
{
    writer_put(writer,
               heap_file_node(heap_file_comma(writer->output.next), &writer->document->decimals,
                              type, name, id, size, edge_count));
}

/* Objects have odd ids, as in V8. Where those are the host's, ours are even: from the bottom for
 * groups and scripts, and from the top for parts. */
static uint32_t id_of_subject(writer *writer)
{
    const subject *subject = &writer->subject;
    if (!writer_has_stable_ids(writer) || !subject->object)
        return id_of_ordinal(subject->ordinal);
    return subject->id ? 2 * subject->id + 3 : 2 * ++writer->document->group_count;
}

static uint32_t id_of_part(const writer *writer, uint32_t part)
{
    if (writer_has_stable_ids(writer))
        return UINT32_MAX - 1 - 2 * part;
    return id_of_ordinal(writer_end_of_objects(writer) + part);
}

static uint32_t id_of_script(writer *writer, uint32_t number)
{
    if (writer_has_stable_ids(writer))
        return 2 * ++writer->document->group_count;
    return id_of_ordinal(writer_first_script(writer) + number);
}

static inline uint32_t kept_number(writer *writer, const char *name)
{
    uint32_t number = names_number(&writer->names, name, false);
    if (number == NAMES_ABSENT)
        writer_fail_changed(writer);
    return number;
}

static void number_name(writer *writer, const char *name)
{
    writer->subject.name = kept_number(writer, name);
}

static void number_text(writer *writer, const char *bytes, size_t length)
{
    document *document = writer->document;
    uint32_t next_number = document->texts->count;
    uint32_t number = recent_texts_number(document->texts, bytes, length);
    writer->subject.name = document->first_text + number;
    if (number == next_number)
        ranked_add(document->with_text, writer->subject.ordinal);
}

static void write_node(writer *writer)
{
    const subject *subject = &writer->subject;
    uint32_t id = id_of_subject(writer);
    uint64_t edge_count = subject->edge_count + subject->part_count + subject->has_location;
    if (subject->has_location)
        ranked_add(writer->document->with_location, subject->ordinal);
    weak_entries *weak = writer->weak_entries;
    if (weak) {
        uint32_t name = subject->type == NODE_STRING ? NAME_STRING : (uint32_t)subject->name;
        weak_entries_label(weak, subject->ordinal, name, id);
        for (uint32_t link = weak_entries_of_key(weak, subject->ordinal); link;
             link = weak->entries[link - 1].next)
            edge_count++;
    }
    if (edge_count)
        ranked_add(writer->document->with_edges, subject->ordinal);
    put_node(writer, subject->type, subject->name, id, subject->size, edge_count);
}

static void write_nodes(writer *writer)
{
    static const pass nodes = {.name = number_name, .text = number_text, .finish = write_node};
    /* The first node has one edge, to the roots. */
    writer_put(writer,
               heap_file_node(stpcpy(writer->output.next, HEAP_FILE_NODES),
                              &writer->document->decimals, NODE_SYNTHETIC, NAME_EMPTY, 1, 0, 1));
    writer_run(writer, &nodes, NULL);
    for (uint32_t part = 0; part < writer->surveyed.parts && !writer->status; part++)
        put_node(writer, NODE_NATIVE, NAME_PART, id_of_part(writer, part), PART_BYTES, 0);
    for (uint32_t at = 0; at < scripts_count(&writer->scripts) && !writer->status; at++)
        put_node(writer, NODE_CODE, scripts_at(&writer->scripts, at)->name,
                 id_of_script(writer, at), 0, 0);
}

/* Edges. */

static inline char *spell_edge(const document *document, char *out, edge_type type, uint64_t name,
                               uint64_t ordinal)
{
    return heap_file_edge(heap_file_comma(out), &document->decimals, type, name, ordinal);
}

static void write_batch(writer *writer)
{
    _Static_assert(CENSUS_BATCH * (2 * DECIMAL_ROOM + 8) <= OUTPUT_RECORD_BYTES, "one record");
    const document *document = writer->document;
    size_t count = writer->target_count;
    uint32_t numbers[CENSUS_BATCH];
    writer->target_count = 0;
    if (writer->status || !census_number(&writer->census, writer->targets, count, numbers)) {
        writer_fail_changed(writer);
        return;
    }
    char *out = writer->output.next;
    for (size_t at = 0; at < count; at++)
        out = spell_edge(document, out, document->edge_types[at], document->edge_names[at],
                         ORDINAL_OF_OBJECTS + numbers[at]);
    writer_put(writer, out);
    writer_step(writer, count);
}

static inline void add_edge(writer *writer, edge_type type, uint64_t name, const void *target)
{
    size_t at = writer->target_count++;
    writer->targets[at] = target;
    writer->document->edge_types[at] = (uint8_t)type;
    writer->document->edge_names[at] = name;
    if (at + 1 == CENSUS_BATCH)
        write_batch(writer);
}

/* For an edge whose target is known only by its ordinal. */
static void put_edge(writer *writer, edge_type type, uint64_t name, uint64_t ordinal)
{
    if (writer->target_count)
        write_batch(writer);
    writer_put(writer, spell_edge(writer->document, writer->output.next, type, name, ordinal));
}

static void write_numbered(writer *writer, edge_type type, uint32_t number, const void *target)
{
    add_edge(writer, type, number, target);
}

static void write_field(writer *writer, edge_type type, const char *name, const void *target)
{
    add_edge(writer, type, kept_number(writer, name), target);
}

/* The key's number among the names. One that has none is counted. */
static uint32_t sort_key(writer *writer, const char *bytes, size_t length)
{
    uint32_t number = writer_may_keep_key(writer, length)
                          ? names_key_number(&writer->names, bytes, length, false)
                          : NAMES_ABSENT;
    if (number == NAMES_ABSENT) {
        writer->document->keys.count++;
        writer->document->keys.sum_of_ordinals += writer->subject.ordinal;
    }
    return number;
}

static void write_keyed(writer *writer, edge_type type, const char *bytes, size_t length,
                        const void *target)
{
    document *document = writer->document;
    uint64_t name = sort_key(writer, bytes, length);
    if (name == NAMES_ABSENT) {
        name = document->first_key + document->keys.count - 1;
        ranked_add(document->with_keys, writer->subject.ordinal);
    }
    add_edge(writer, type, name, target);
}

static void write_weak_entry(writer *writer, const void *key, const void *value)
{
    (void)key;
    uint64_t entry = writer->tally.weak_entries - 1;
    uint32_t ordinal = writer_ordinal_of(writer, value);
    if (entry >= writer->surveyed.weak_entries ||
        writer->weak_entries->entries[entry].value != ordinal)
        writer_fail_changed(writer);
    add_edge(writer, EDGE_INTERNAL, writer->document->first_weak_entry + entry, value);
}

static void find_script(writer *writer, const char *file, uint32_t line)
{
    (void)line;
    writer->subject.script = scripts_number(&writer->scripts, file);
    if (writer->subject.script == NAMES_ABSENT)
        writer_fail_changed(writer);
}

/* The edges that the host does not report: to an object's script and its parts, and from a weak
 * map's key. */
static void write_implied(writer *writer)
{
    const subject *subject = &writer->subject;
    if (subject->has_location)
        put_edge(writer, EDGE_INTERNAL, kept_number(writer, SCRIPT_EDGE_NAME),
                 (uint64_t)writer_first_script(writer) + subject->script);
    for (uint32_t left = subject->part_count; left; left--)
        put_edge(writer, EDGE_INTERNAL, NAME_PART,
                 writer_end_of_objects(writer) + writer->tally.parts - left);
    const weak_entries *weak = writer->weak_entries;
    for (uint32_t link = weak ? weak_entries_of_key(weak, subject->ordinal) : 0; link;
         link = weak->entries[link - 1].next)
        put_edge(writer, EDGE_INTERNAL, writer->document->first_weak_entry + link - 1,
                 weak->entries[link - 1].value);
}

/* Most objects are numbers or strings, which have no edges and are not asked again. */
static void write_edges(writer *writer)
{
    bool has_implied = writer->surveyed.parts || writer->surveyed.locations || writer->weak_entries;
    pass edges = {.field = write_field,
                  .key = write_keyed,
                  .numbered = write_numbered,
                  .weak_entry = write_weak_entry,
                  .location = find_script,
                  .finish = has_implied ? write_implied : NULL};
    writer_put(writer, heap_file_edge(stpcpy(writer->output.next, HEAP_FILE_EDGES),
                                      &writer->document->decimals, EDGE_ELEMENT, 1, 1));
    writer_run(writer, &edges, writer->document->with_edges);
    write_batch(writer);
    tally found = writer->tally;
    found.texts = writer->surveyed.texts;
    found.without_id = writer->surveyed.without_id;
    if (memcmp(&found, &writer->surveyed, sizeof found) != 0)
        writer_fail_changed(writer);
}

/* Locations. */

/* The file counts lines and columns from 0, and has no way to say that a line is unknown. */
static void write_location(writer *writer, const char *file, uint32_t line)
{
    find_script(writer, file, line);
    if (!line || writer->status)
        return;
    char *out = writer->output.next;
    out = writer->document->has_written_location ? heap_file_comma(out) : out;
    writer->document->has_written_location = true;
    uint32_t script = scripts_at(&writer->scripts, writer->subject.script)->id;
    writer_put(writer, heap_file_location(out, writer->subject.ordinal, script, line - 1, 0));
}

static void write_locations(writer *writer)
{
    put_text(writer, HEAP_FILE_LOCATIONS);
    if (writer->surveyed.locations) {
        writer_run(writer, &(pass){.location = write_location}, writer->document->with_location);
        if (writer->tally.locations != writer->surveyed.locations)
            writer_fail_changed(writer);
    }
}

/* Strings. */

static void write_text(writer *writer, const char *bytes, size_t length)
{
    char *out = text_escape(stpcpy(writer->output.next, HEAP_FILE_NEXT_STRING "\""), bytes, length);
    *out++ = '"';
    writer_put(writer, out);
}

static void write_key(writer *writer, edge_type type, const char *bytes, size_t length,
                      const void *target)
{
    (void)type, (void)target;
    if (sort_key(writer, bytes, length) == NAMES_ABSENT)
        write_text(writer, bytes, length);
    writer_step(writer, 1);
}

static void write_strings(writer *writer)
{
    document *document = writer->document;
    put_text(writer, HEAP_FILE_STRINGS "\"\"");
    for (uint32_t number = NAME_EMPTY + 1; number < names_count(&writer->names); number++) {
        const kept_name *name = names_at(&writer->names, number);
        char *out = stpcpy(writer->output.next, HEAP_FILE_NEXT_STRING "\"");
        writer_put(writer, stpcpy(text_escape_clean(out, name->text, name->length), "\""));
    }
    if (document->texts->count) {
        writer_run(writer, &(pass){.text = write_text}, document->with_text);
        if (writer->tally.texts != document->texts->count)
            writer_fail_changed(writer);
    }
    weak_entries_write_names(writer);
    key_tally promised = document->keys;
    if (promised.count) {
        document->keys = (key_tally){0};
        writer_run(writer, &(pass){.key = write_key}, document->with_keys);
        if (memcmp(&document->keys, &promised, sizeof promised) != 0)
            writer_fail_changed(writer);
    }
    put_text(writer, HEAP_FILE_END);
}

void document_write(writer *writer)
{
    weak_entries_gather(writer);
    document *document = writer->document = writer_take(writer, sizeof *document);
    if (!document)
        return;
    document->texts = writer_take(writer, sizeof *document->texts);
    document->with_edges = writer_take_ordinal_set(writer);
    document->with_text = writer_take_ordinal_set(writer);
    document->with_keys = writer_take_ordinal_set(writer);
    document->with_location = writer_take_ordinal_set(writer);
    decimal_fill(&document->decimals);
    writer_begin_output(writer);
    if (writer->status)
        return;
    write_header(writer);
    document->first_text = names_count(&writer->names);
    write_nodes(writer);
    document->first_weak_entry = document->first_text + document->texts->count;
    document->first_key = document->first_weak_entry + writer->surveyed.weak_entries;
    write_edges(writer);
    write_locations(writer);
    write_strings(writer);
    writer_report_end(writer);
    writer_end_output(writer);
}
