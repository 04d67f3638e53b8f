/* The workers' symbols are sorted by what they hold and never by who found them, so the bytes do
 * not depend on the number of threads. */
#include "tools/export/gdb_index.h"

#include "containers/keyed.h"
#include "tools/export/gdb_scan.h"
#include "tools/export/store.h"

#include <xxhash.h>

enum {
    VERSION = 8,
    HEADER_SIZE = 24
};

/* Offsets in the header. Each holds the offset of a part. */
enum index_part {
    PART_UNITS = 4,
    PART_TYPE_UNITS = 8,
    PART_ADDRESSES = 12,
    PART_TABLE = 16,
    PART_POOL = 20
};

typedef struct index_writer {
    text *out;
    bool is_out_of_memory;
} index_writer;

typedef struct listed_name {
    const char *text;
    uint32_t list; /* from the start of the pool */
} listed_name;

typedef struct tables {
    spans addresses;
    VECTOR(gdb_symbol) symbols;
    VECTOR(uint32_t) lists; /* each is a count and then its words */
    VECTOR(listed_name) names;
    map copies;
    map known_lists;
} tables;

static void put(index_writer *writer, uint64_t value, unsigned size)
{
    char bytes[8];
    store_number(bytes, value, size, false);
    writer->is_out_of_memory |= !text_append(writer->out, bytes, size);
}

static void begin_part(index_writer *writer, enum index_part part)
{
    if (!writer->is_out_of_memory)
        store_number(writer->out->items + part, writer->out->count, 4, false);
}

static void put_units(index_writer *writer, const dwarf_file *file)
{
    for (unsigned at = 0; at < HEADER_SIZE; at += 4)
        put(writer, at ? 0 : VERSION, 4);
    for (int wants_types = 0; wants_types < 2; wants_types++) {
        begin_part(writer, wants_types ? PART_TYPE_UNITS : PART_UNITS);
        for (size_t at = 0; at < file->units.count; at++) {
            const unit_header *header = &file->units.items[at];
            if (header_is_of_type(header) != wants_types)
                continue;
            put(writer, header->offset, 8);
            put(writer, wants_types ? header->type_offset : header->end - header->offset, 8);
            if (wants_types)
                put(writer, header->id, 8);
        }
    }
}

static void put_addresses(index_writer *writer, const spans *addresses)
{
    begin_part(writer, PART_ADDRESSES);
    for (size_t at = 0; at < addresses->count;) {
        span run = addresses->items[at++];
        while (at < addresses->count && addresses->items[at].start == run.end &&
               addresses->items[at].value == run.value)
            run.end = addresses->items[at++].end;
        put(writer, run.start, 8);
        put(writer, run.end, 8);
        put(writer, run.value, 4);
    }
}

static uint32_t hash_name(const char *name)
{
    uint32_t hash = 0;
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        hash = hash * 67 + (*at >= 'A' && *at <= 'Z' ? *at + 32U : *at) - 113;
    return hash;
}

/* Names that share a hash resume where the last one stopped, which keeps the time linear. */
static bool fill_table(char *table, size_t slots, const tables *tables)
{
    map last_slots = {0};
    bool is_whole = true;
    uint64_t offset = tables->lists.count * 4;
    for (size_t at = 0; at < tables->names.count && is_whole; at++) {
        listed_name name = tables->names.items[at];
        uint32_t hash = hash_name(name.text);
        size_t mask = slots - 1, step = ((size_t)hash * 17 & mask) | 1;
        uint64_t last = map_get(&last_slots, hash);
        size_t slot = last ? last - 1 : hash & mask;
        while (memcmp(table + slot * 8, "\0\0\0", 4) != 0)
            slot = (slot + step) & mask;
        store_number(table + slot * 8, offset | (uint64_t)name.list << 32, 8, false);
        offset += strlen(name.text) + 1;
        is_whole = map_put(&last_slots, hash, slot + 1);
    }
    map_release(&last_slots);
    return is_whole;
}

static void put_names(index_writer *writer, const tables *tables)
{
    size_t slots = tables->names.count ? 8 : 0, table = writer->out->count;
    while (slots * 3 < tables->names.count * 4)
        slots *= 2;
    begin_part(writer, PART_TABLE);
    for (size_t slot = 0; slot < slots; slot++)
        put(writer, 0, 8);
    if (!writer->is_out_of_memory)
        writer->is_out_of_memory = !fill_table(writer->out->items + table, slots, tables);
    begin_part(writer, PART_POOL);
    for (size_t at = 0; at < tables->lists.count; at++)
        put(writer, tables->lists.items[at], 4);
    for (size_t at = 0; at < tables->names.count; at++) {
        const char *name = tables->names.items[at].text;
        writer->is_out_of_memory |= !text_append(writer->out, name, strlen(name) + 1);
    }
}

static jitlamp_status write_index(const dwarf_file *file, const tables *tables, text *index,
                                  jitlamp_error *error)
{
    index_writer writer = {index, false};
    put_units(&writer, file);
    put_addresses(&writer, &tables->addresses);
    put_names(&writer, tables);
    if (index->count > UINT32_MAX)
        return FAIL(error, JITLAMP_ERROR_LIMIT, "gdb's index of %s would pass its limit of 4 GiB",
                    file->elf->path);
    return writer.is_out_of_memory ? FAIL_NO_MEMORY(error) : JITLAMP_OK;
}

static bool gather(tables *tables, const gdb_scan *scan)
{
    for (unsigned worker = 0; worker < scan->worker_count; worker++) {
        const gdb_symbols *symbols = &scan->workers[worker];
        for (size_t at = 0; at < symbols->addresses.count; at++)
            if (!VECTOR_PUSH(&tables->addresses, symbols->addresses.items[at]))
                return false;
        for (size_t at = 0; at < symbols->found.count; at++) {
            gdb_symbol symbol = symbols->found.items[at];
            symbol.key = (uint64_t)symbol.rank << 32 | symbol.word << 8 | symbol.word >> 24;
            if (!VECTOR_PUSH(&tables->symbols, symbol))
                return false;
        }
    }
    gdb_symbol *symbols = tables->symbols.items;
    if (!keyed_sort(symbols, tables->symbols.count, sizeof *symbols))
        return false;
    for (size_t at = 0; at < tables->symbols.count; at++)
        symbols[at].key = symbols[at].name_hash;
    return keyed_sort(symbols, tables->symbols.count, sizeof *symbols) &&
           spans_settle(&tables->addresses, SPAN_LOWEST);
}

/* Lists the units of one name. Equal lists are stored once. */
static bool add_name(tables *tables, const gdb_symbol *first, size_t count)
{
    if (!VECTOR_RESERVE(&tables->lists, count + 1))
        return false;
    uint32_t *list = tables->lists.items + tables->lists.count, length = 0, previous = 0;
    bool has_global_type = false;
    for (const gdb_symbol *symbol = first; symbol < first + count; symbol++) {
        if (symbol->sameness && map_get(&tables->copies, symbol->sameness))
            continue;
        if (symbol->sameness && !map_put(&tables->copies, symbol->sameness, 1))
            return false;
        if (symbol->word == previous || (symbol->rank == RANK_SCOPE && length))
            continue;
        previous = symbol->word;
        /* gdb skips every global type of a name but the first, and these are different types. */
        bool is_global_type = (symbol->word & ~GDB_UNIT_MASK) == GDB_TYPE;
        list[++length] = symbol->word | (is_global_type && has_global_type ? GDB_STATIC : 0);
        has_global_type |= is_global_type;
    }
    list[0] = length;
    uint64_t hash = XXH3_64bits(list, (length + 1) * sizeof *list);
    uint64_t known = map_get(&tables->known_lists, hash);
    if (!known) {
        known = tables->lists.count + 1;
        tables->lists.count += length + 1;
    }
    return map_put(&tables->known_lists, hash, known) &&
           VECTOR_PUSH(&tables->names, (listed_name){first->name, (uint32_t)(known - 1) * 4});
}

static bool merge(tables *tables, const gdb_scan *scan)
{
    if (!gather(tables, scan))
        return false;
    const gdb_symbol *symbols = tables->symbols.items;
    for (size_t start = 0, end = 0; start < tables->symbols.count; start = end) {
        while (end < tables->symbols.count && symbols[end].key == symbols[start].key)
            end++;
        if (!add_name(tables, symbols + start, end - start))
            return false;
    }
    return true;
}

static void warn_of_main(const gdb_scan *scan)
{
    for (unsigned worker = 0; worker < scan->worker_count; worker++)
        if (scan->workers[worker].main_name)
            search_warn(&scan->program->search,
                        "gdb's index cannot say that the program begins in %s, so gdb's `start` "
                        "will stop in main, and its language will be C until then: use `tbreak`, "
                        "`run` and `set language`",
                        scan->workers[worker].main_name);
}

jitlamp_status gdb_index_build(program *program, const export_request *request, text *index,
                               jitlamp_error *error)
{
    gdb_scan scan;
    tables tables = {0};
    jitlamp_status status = gdb_scan_run(&scan, program, request, error);
    if (!status && !merge(&tables, &scan))
        status = FAIL_NO_MEMORY(error);
    free(tables.symbols.items);
    map_release(&tables.copies);
    map_release(&tables.known_lists);
    status = status ? status : write_index(program->dwarf, &tables, index, error);
    if (!status)
        warn_of_main(&scan);
    free(tables.addresses.items);
    free(tables.lists.items);
    free(tables.names.items);
    gdb_scan_release(&scan);
    return status;
}

jitlamp_status gdb_index_build_alternate(const dwarf_file *file, text *index, jitlamp_error *error)
{
    return write_index(file, &(tables){0}, index, error);
}
