/* lldb trusts the index for each unit that it lists, and scans any other unit itself. So a unit
 * that cannot be listed truly is left out, which costs time but no answers. */
#include "tools/export/debug_names.h"

#include "containers/keyed.h"
#include "tools/export/lldb_hash.h"
#include "tools/export/lldb_names.h"
#include "tools/export/store.h"

enum {
    DW_IDX_compile_unit = 1,
    DW_IDX_type_unit = 2,
    DW_IDX_die_offset = 3,
    /* Fewer than 42 tags are ever selected, so each abbreviation's code takes one byte. */
    TAG_LIMIT = 0x80
};

typedef enum list {
    LIST_COMPILE,
    LIST_LOCAL_TYPE,
    LIST_FOREIGN_TYPE, /* in a .dwo file; its entries also name the skeleton that leads there */
    LIST_COUNT,
    LIST_NONE = LIST_COUNT
} list;

typedef struct listing {
    list list;
    uint32_t compile_unit;
    uint32_t type_unit;
} listing;

typedef struct name_row {
    uint64_t key; /* the bucket, and then the hash */
    uint64_t name;
} name_row;

typedef struct builder {
    const dwarf_file *dwarf;
    lldb_names found;
    listing *listings; /* for each unit */
    VECTOR(uint64_t) lists[LIST_COUNT];
    unsigned index_size; /* of a unit's number */
    unsigned offset_size;
    uint8_t codes[LIST_COUNT][TAG_LIMIT];
    uint8_t code_count;
    text abbrevs;
    uint64_t
        *entry_offsets; /* for each name: the size of its entries, and later where the next goes */
    VECTOR(name_row) rows;
    uint64_t pool_size;
} builder;

static char *put(const builder *builder, char *at, uint64_t value, unsigned size)
{
    return store_number(at, value, size, builder->dwarf->elf->is_big_endian);
}

static list list_of(const lldb_unit *unit, const unit_header *listed_skeleton)
{
    /* lldb finds Objective-C's methods under names that are not made here. */
    if (!unit->is_whole || unit->is_objective_c || unit->needs_scan)
        return LIST_NONE;
    if (!header_is_of_type(unit->header))
        return LIST_COMPILE;
    if (!unit->header->file->is_split)
        return LIST_LOCAL_TYPE;
    /* In a package, lldb takes a listed type unit only if that names its .dwo. gcc's do not. */
    return unit->skeleton && unit->skeleton == listed_skeleton ? LIST_FOREIGN_TYPE : LIST_NONE;
}

static bool list_units(builder *builder)
{
    const unit_header *skeleton = NULL;
    map signatures = {0};
    bool has_memory = true;
    for (size_t at = 0; at < builder->found.units.count && has_memory; at++) {
        const lldb_unit *unit = &builder->found.units.items[at];
        const unit_header *header = unit->skeleton ? unit->skeleton : unit->header;
        list list = list_of(unit, skeleton);
        builder->listings[at].list = list;
        if (list == LIST_NONE)
            continue;
        skeleton = list == LIST_COMPILE ? header : skeleton;
        builder->offset_size = header->encoding.offset_size == 8 ? 8 : builder->offset_size;
        bool is_foreign = list == LIST_FOREIGN_TYPE;
        uint64_t number = is_foreign ? map_get(&signatures, unit->header->id) : 0;
        if (!number) {
            number = builder->lists[list].count + 1;
            has_memory = VECTOR_PUSH(&builder->lists[list],
                                     is_foreign ? unit->header->id : header->offset) &&
                         (!is_foreign || map_put(&signatures, unit->header->id, number));
        }
        builder->listings[at].compile_unit = (uint32_t)builder->lists[LIST_COMPILE].count - 1;
        builder->listings[at].type_unit = (uint32_t)number - 1;
    }
    map_release(&signatures);
    size_t count = builder->found.units.count;
    builder->index_size = count <= UINT8_MAX ? 1 : count <= UINT16_MAX ? 2 : 4;
    return has_memory;
}

static bool add_abbrev(builder *builder, list list, unsigned tag)
{
    int form = builder->index_size == 1   ? DW_FORM_data1
               : builder->index_size == 2 ? DW_FORM_data2
                                          : DW_FORM_data4;
    builder->codes[list][tag] = ++builder->code_count;
    const char start[] = {(char)builder->code_count, (char)tag};
    const char type_unit[] = {DW_IDX_type_unit, (char)form};
    const char compile_unit[] = {DW_IDX_compile_unit, (char)form};
    const char end[] = {DW_IDX_die_offset, DW_FORM_ref4, 0, 0};
    text *abbrevs = &builder->abbrevs;
    return text_append(abbrevs, start, 2) &&
           (list == LIST_COMPILE || text_append(abbrevs, type_unit, 2)) &&
           (list == LIST_LOCAL_TYPE || text_append(abbrevs, compile_unit, 2)) &&
           text_append(abbrevs, end, 4);
}

static bool measure_entries(builder *builder)
{
    for (size_t index = 0; index < builder->found.units.count; index++) {
        const lldb_unit *unit = &builder->found.units.items[index];
        list list = builder->listings[index].list;
        unsigned size = 1 + builder->index_size * (list == LIST_FOREIGN_TYPE ? 2 : 1) + 4;
        for (size_t at = 0; list != LIST_NONE && at < unit->record_count; at++) {
            const lldb_record *record = &unit->records[at];
            if (!builder->codes[list][record->tag] && !add_abbrev(builder, list, record->tag))
                return false;
            builder->entry_offsets[record->name] += size;
        }
    }
    return text_append(&builder->abbrevs, "", 1);
}

/* There are as many buckets as rows, but at least one. */
static bool order_rows(builder *builder)
{
    case_folding folding = {0};
    bool has_memory = VECTOR_RESERVE(&builder->rows, builder->found.names.count);
    for (size_t name = 0; name < builder->found.names.count && has_memory; name++) {
        if (!builder->entry_offsets[name])
            continue;
        const char *text = builder->found.names.items[name].text;
        builder->rows.items[builder->rows.count++] =
            (name_row){lldb_hash_folded(&folding, text), name};
        builder->pool_size += builder->entry_offsets[name] + 1;
    }
    if (folding.has_failed)
        search_warn(builder->dwarf->search, "the C.UTF-8 locale is missing, so lldb will not find "
                                            "names that hold capital letters outside ASCII");
    case_folding_release(&folding);
    name_row *rows = builder->rows.items;
    for (size_t at = 0; at < builder->rows.count; at++)
        rows[at].key |= rows[at].key % builder->rows.count << 32;
    return has_memory && keyed_sort(rows, builder->rows.count, sizeof *rows);
}

static char *write_header(const builder *builder, char *at, uint64_t size, uint64_t bucket_count)
{
    unsigned offset_size = builder->offset_size;
    if (offset_size == 8)
        at = put(builder, at, UINT32_MAX, 4);
    at = put(builder, at, size - (offset_size == 8 ? 12 : 4), offset_size);
    at = put(builder, at, 5, 2) + 2;
    for (list list = 0; list < LIST_COUNT; list++)
        at = put(builder, at, builder->lists[list].count, 4);
    at = put(builder, at, bucket_count, 4);
    at = put(builder, at, builder->rows.count, 4);
    at = put(builder, at, builder->abbrevs.count, 4);
    at = put(builder, at, 0, 4); /* no augmentation */
    for (list list = 0; list < LIST_COUNT; list++)
        for (size_t index = 0; index < builder->lists[list].count; index++)
            at = put(builder, at, builder->lists[list].items[index],
                     list == LIST_FOREIGN_TYPE ? 8 : offset_size);
    return at;
}

static bool write_rows(builder *builder, char *buckets, uint64_t bucket_count, text *more_strings)
{
    const contents *strings = &builder->dwarf->sections[SECTION_STR];
    size_t count = builder->rows.count;
    char *hashes = buckets + 4 * bucket_count, *texts = hashes + 4 * count;
    char *entries = texts + builder->offset_size * count;
    uint64_t next_entry = 0;
    for (size_t at = 0; at < count; at++) {
        const name_row *row = &builder->rows.items[at];
        const lldb_name *name = &builder->found.names.items[row->name];
        if (!at || row[-1].key >> 32 != row->key >> 32)
            put(builder, buckets + 4 * (row->key >> 32), at + 1, 4);
        uint64_t offset = (uintptr_t)name->text - (uintptr_t)strings->data;
        if (offset >= strings->size) {
            offset = strings->size + more_strings->count;
            if (!text_append(more_strings, name->text, name->length + 1))
                return false;
        }
        hashes = put(builder, hashes, row->key, 4);
        texts = put(builder, texts, offset, builder->offset_size);
        entries = put(builder, entries, next_entry, builder->offset_size);
        uint64_t size = builder->entry_offsets[row->name] + 1;
        builder->entry_offsets[row->name] = next_entry;
        next_entry += size;
    }
    return true;
}

static void write_entries(builder *builder, char *pool)
{
    for (size_t index = 0; index < builder->found.units.count; index++) {
        const lldb_unit *unit = &builder->found.units.items[index];
        listing listing = builder->listings[index];
        if (listing.list == LIST_FOREIGN_TYPE)
            listing.type_unit += (uint32_t)builder->lists[LIST_LOCAL_TYPE].count;
        for (size_t at = 0; listing.list != LIST_NONE && at < unit->record_count; at++) {
            const lldb_record *record = &unit->records[at];
            char *next = pool + builder->entry_offsets[record->name];
            *next++ = (char)builder->codes[listing.list][record->tag];
            if (listing.list != LIST_COMPILE)
                next = put(builder, next, listing.type_unit, builder->index_size);
            if (listing.list != LIST_LOCAL_TYPE)
                next = put(builder, next, listing.compile_unit, builder->index_size);
            builder->entry_offsets[record->name] =
                (uint64_t)(put(builder, next, record->offset, 4) - pool);
        }
    }
}

static jitlamp_status build(builder *builder, text *names, text *more_strings, jitlamp_error *error)
{
    const char *path = builder->dwarf->elf->path;
    builder->listings = calloc(builder->found.units.count + 1, sizeof *builder->listings);
    builder->entry_offsets = calloc(builder->found.names.count + 1, sizeof *builder->entry_offsets);
    if (!builder->listings || !builder->entry_offsets || !list_units(builder) ||
        !measure_entries(builder) || !order_rows(builder))
        return FAIL_NO_MEMORY(error);
    if (!builder->lists[LIST_COMPILE].count)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                    "cannot write .debug_names for %s: lldb would lose names in each of its units, "
                    "as it does those of inlined C++ methods; --lldb-cache loses none",
                    path);
    uint64_t wide = builder->offset_size, count = builder->rows.count;
    uint64_t bucket_count = count ? count : 1;
    uint64_t size =
        (wide == 8 ? 44 : 36) +
        wide * (builder->lists[LIST_COMPILE].count + builder->lists[LIST_LOCAL_TYPE].count) +
        8 * builder->lists[LIST_FOREIGN_TYPE].count + 4 * bucket_count + (4 + 2 * wide) * count +
        builder->abbrevs.count + builder->pool_size;
    if (!VECTOR_RESERVE(names, size + 1))
        return FAIL_NO_MEMORY(error);
    memset(names->items, 0, size + 1);
    names->count = size;
    char *buckets = write_header(builder, names->items, size, bucket_count);
    if (!write_rows(builder, buckets, bucket_count, more_strings))
        return FAIL_NO_MEMORY(error);
    const contents *sections = builder->dwarf->sections;
    uint64_t reach =
        size | sections[SECTION_INFO].size | (sections[SECTION_STR].size + more_strings->count);
    if (wide == 4 && reach > UINT32_MAX)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                    "cannot write .debug_names for %s: it passes 32-bit DWARF's limit of 4 GiB",
                    path);
    char *pool = names->items + size - builder->pool_size;
    memcpy(pool - builder->abbrevs.count, builder->abbrevs.items, builder->abbrevs.count);
    write_entries(builder, pool);
    return JITLAMP_OK;
}

static void warn_of_scanning(const builder *builder)
{
    uint64_t total = 0, scanned = 0;
    size_t count = 0;
    for (size_t at = 0; at < builder->found.units.count; at++) {
        const lldb_unit *unit = &builder->found.units.items[at];
        total += unit->header->end - unit->header->offset;
        scanned += unit->needs_scan ? unit->header->end - unit->header->offset : 0;
        count += unit->needs_scan;
    }
    if (count)
        search_warn(
            builder->dwarf->search,
            "lldb will still scan %zu of %zu units (%.0f%% of the debug info), because with "
            ".debug_names it would lose names in them, as it does those of inlined C++ "
            "methods; --lldb-cache covers every unit",
            count, builder->found.units.count, 100.0 * (double)scanned / (double)total);
}

jitlamp_status debug_names_build(program *program, const export_request *request, text *names,
                                 text *more_strings, jitlamp_error *error)
{
    const dwarf_file *dwarf = program->dwarf;
    /* Nor can they be left out: lldb would skip one that shares its offset with a listed unit. */
    if (dwarf->units.count > dwarf->info_unit_count)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                    "cannot write .debug_names for %s: it cannot list the type units of DWARF 4; "
                    "use --lldb-cache, or compile with -gdwarf-5",
                    dwarf->elf->path);
    builder builder = {.dwarf = dwarf, .offset_size = 4};
    jitlamp_status status =
        lldb_names_collect(&builder.found, program, request, LLDB_RULES_STANDARD, error);
    status = status ? status : build(&builder, names, more_strings, error);
    if (!status)
        warn_of_scanning(&builder);
    lldb_names_release(&builder.found);
    for (list list = 0; list < LIST_COUNT; list++)
        free(builder.lists[list].items);
    free(builder.listings);
    free(builder.entry_offsets);
    free(builder.rows.items);
    free(builder.abbrevs.items);
    return status;
}
