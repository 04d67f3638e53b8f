#include "runtime/heap/weak_entries.h"

#include "base/decimal.h"

static void mark_entry(writer *writer, const void *key, const void *value)
{
    weak_entries *all = writer->weak_entries;
    uint32_t key_ordinal = writer_ordinal_of(writer, key);
    ranked_add(all->keys, key_ordinal);
    ranked_add(all->labelled, key_ordinal);
    ranked_add(all->labelled, writer_ordinal_of(writer, value));
}

static void mark_maps(writer *writer)
{
    weak_entries *all = writer->weak_entries;
    writer_begin_pass(writer, &(pass){.weak_entry = mark_entry});
    for (size_t at = 0; at < BUFFER_COUNT(&writer->weak_maps, const void *); at++) {
        const void *map = BUFFER_ITEMS(&writer->weak_maps, const void *)[at];
        uint32_t ordinal = map ? writer_ordinal_of(writer, map) : ORDINAL_OF_ROOTS;
        ranked_add(all->maps, ordinal);
        ranked_add(all->labelled, ordinal);
        writer_visit(writer, map, ordinal);
    }
    buffer_release(&writer->weak_maps);
}

static void link_entry(writer *writer, const void *key, const void *value)
{
    weak_entries *all = writer->weak_entries;
    uint64_t link = writer->tally.weak_entries;
    uint32_t rank = ranked_rank(all->keys, writer_ordinal_of(writer, key));
    if (rank == RANKED_ABSENT || link > writer->surveyed.weak_entries) {
        writer_fail_changed(writer);
        return;
    }
    all->entries[link - 1] = (weak_entry){writer_ordinal_of(writer, value), all->lists[rank]};
    all->lists[rank] = (uint32_t)link;
}

static void run_over_maps(writer *writer, const pass *pass)
{
    writer_run(writer, pass, writer->weak_entries->maps);
    if (writer->tally.weak_entries != writer->surveyed.weak_entries)
        writer_fail_changed(writer);
}

void weak_entries_gather(writer *writer)
{
    weak_entries *all = writer->surveyed.weak_entries ? writer_take(writer, sizeof *all) : NULL;
    if (!all)
        return;
    all->maps = writer_take_ordinal_set(writer);
    all->keys = writer_take_ordinal_set(writer);
    all->labelled = writer_take_ordinal_set(writer);
    if (writer->status)
        return;
    writer->weak_entries = all;
    mark_maps(writer);

    size_t cells = RANKED_CELLS(writer_end_of_objects(writer));
    all->lists = writer_take(writer, ranked_seal(all->keys, cells, 0) * sizeof *all->lists);
    size_t label_bytes = ranked_seal(all->labelled, cells, 0) * sizeof(uint32_t);
    all->names = writer_take(writer, label_bytes);
    all->ids = writer_has_stable_ids(writer) ? writer_take(writer, label_bytes) : NULL;
    all->entries = writer_take(writer, writer->surveyed.weak_entries * sizeof *all->entries);
    run_over_maps(writer, &(pass){.weak_entry = link_entry});
}

typedef struct label {
    uint32_t name;
    uint32_t id;
} label;

static label label_of(writer *writer, uint32_t ordinal)
{
    const weak_entries *all = writer->weak_entries;
    uint32_t rank = ranked_rank(all->labelled, ordinal);
    if (rank != RANKED_ABSENT)
        return (label){all->names[rank], all->ids ? all->ids[rank] : id_of_ordinal(ordinal)};
    writer_fail_changed(writer);
    return (label){0};
}

/* DevTools' pattern for an entry's name does not match across the end of a line. */
static bool has_line_end(const char *text)
{
    for (; *text; text++)
        if (*text == '\n' || *text == '\r' ||
            (text[0] == '\xe2' && text[1] == '\x80' && (text[2] == '\xa8' || text[2] == '\xa9')))
            return true;
    return false;
}

static char *write_label(writer *writer, char *out, const void *object)
{
    label label = label_of(writer, writer_ordinal_of(writer, object));
    const kept_name *name = names_at(&writer->names, label.name);
    if (!has_line_end(name->text))
        out = text_escape_clean(out, name->text, name->length);
    return decimal_write(stpcpy(out, " @"), label.id);
}

static void write_name(writer *writer, const void *key, const void *value)
{
    char *out = write_label(writer, stpcpy(writer->output.next, ",\n\"1 / part of key ("), key);
    out = write_label(writer, stpcpy(out, ") -> value ("), value);
    out = stpcpy(out, ") pair in WeakMap (table @");
    out = decimal_write(out, label_of(writer, writer->subject.ordinal).id);
    writer_put(writer, stpcpy(out, ")\""));
    writer_step(writer, 1);
}

void weak_entries_write_names(writer *writer)
{
    if (writer->weak_entries)
        run_over_maps(writer, &(pass){.weak_entry = write_name});
}
