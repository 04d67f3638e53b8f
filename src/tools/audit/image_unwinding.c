/* What happens when an exception passes through a function is not in its code. .eh_frame says how
 * to leave the frame, and names a personality routine and an LSDA (language-specific data area).
 * The LSDA lists the call sites, the landing pad of each, and the types that it catches.
 *
 * These tables are packed, and full of addresses, so each FDE is reduced to hashes of its numbers
 * and a list of references. The references are compared like those in code. */
#include "containers/keyed.h"
#include "format/dwarf.h"
#include "tools/audit/image_steps.h"
#include "tools/dwarf/cfi_table.h"

#include <xxhash.h>

enum {
    SMALLEST_CALL_SITE = 4
};

typedef struct table_reader {
    image *image;
    size_t sorted_count; /* of the image's references */
    cfi_section bytes;   /* from the start of the record that is being read */
    unwind_record *record;
    text instructions;
    map seen_actions;
    bool is_out_of_memory;
} table_reader;

static cursor start_at(table_reader *reader, uint64_t address)
{
    static const uint8_t nothing[1];
    part rest = image_rest(reader->image, address);
    cursor bytes = {nothing, nothing, NULL, false};
    if (rest.bytes)
        bytes = (cursor){rest.bytes, rest.bytes + rest.size, NULL, false};
    reader->bytes = (cfi_section){.bytes = bytes, .address = address, .address_size = 8};
    return bytes;
}

/* A relocation says more than the bytes do. A null pointer leads to an empty name. */
static reference read_field(const table_reader *reader, const cfi_section *bytes, cursor *from,
                            unsigned encoding)
{
    uint64_t address = bytes->address + (uint64_t)(from->at - bytes->bytes.at);
    const uint8_t *first = from->at;
    reference field = {.target = cfi_read_pointer(bytes, from, encoding, 8, 0)};
    const reference *stated = image_reference_at(reader->image, reader->sorted_count, address);
    while (first < from->at && !*first)
        first++;
    if (stated)
        field = *stated;
    else if (first == from->at)
        field = (reference){.name = ""};
    field.address = address;
    field.width = 1;
    field.type = R_X86_64_64;
    field.is_guess = false;
    return field;
}

static uint64_t exact_target(const reference *reference)
{
    return reference->target + (uint64_t)reference->addend;
}

static void add_pointer(table_reader *reader, cursor *from, unsigned encoding)
{
    reference field = read_field(reader, &reader->bytes, from, encoding & ~DW_EH_PE_indirect);
    if (encoding & DW_EH_PE_indirect && !field.name) {
        table_reader other = {.image = reader->image};
        cursor slot = start_at(&other, exact_target(&field));
        field = read_field(reader, &other.bytes, &slot, DW_EH_PE_absptr);
    }
    image *image = reader->image;
    image_follow_stub(image, reader->sorted_count, &field);
    /* The second copy makes nameless data, such as a type's, begin a piece there. */
    reader->is_out_of_memory |=
        !VECTOR_PUSH(&image->unwind_pointers, field) || !VECTOR_PUSH(&image->references, field);
    reader->record->pointer_count++;
}

static uint64_t note(table_reader *reader, uint64_t number)
{
    reader->record->handlers = hash_mix(reader->record->handlers + 1, number);
    return number;
}

/* The parts of an LSDA that follow its call sites. Types are counted back from `types`. */
typedef struct action_tables {
    cursor actions;
    uint64_t types; /* an offset from the LSDA's start */
    unsigned type_encoding;
} action_tables;

static bool read_type(table_reader *reader, const action_tables *tables, uint64_t number)
{
    uint64_t size = cfi_pointer_size(tables->type_encoding & ~DW_EH_PE_indirect, 8);
    if (!size || number > tables->types / size)
        return false;
    cursor field = reader->bytes.bytes;
    cursor_skip(&field, tables->types - number * size);
    add_pointer(reader, &field, tables->type_encoding);
    return !field.fault;
}

/* A positive filter is a catch's type, 0 is a cleanup, and a negative one is a throw(...) list. */
static bool read_filter(table_reader *reader, const action_tables *tables, int64_t filter)
{
    if (filter >= 0)
        return !filter || read_type(reader, tables, (uint64_t)filter);
    cursor list = reader->bytes.bytes;
    cursor_skip(&list, tables->types);
    cursor_skip(&list, ~(uint64_t)filter);
    for (uint64_t number; (number = note(reader, cursor_uleb(&list)));)
        if (!read_type(reader, tables, number))
            return false;
    return !list.fault;
}

/* Call sites share their chains of actions, so each action is read once. */
static bool read_actions(table_reader *reader, const action_tables *tables, uint64_t number)
{
    while (number && !map_get(&reader->seen_actions, number) && !reader->is_out_of_memory) {
        reader->is_out_of_memory |= !map_put(&reader->seen_actions, number, 1);
        cursor action = tables->actions;
        cursor_skip(&action, number - 1);
        int64_t filter = (int64_t)note(reader, (uint64_t)cursor_sleb(&action));
        uint64_t link = (uint64_t)(action.at - tables->actions.at) + 1;
        uint64_t distance = note(reader, (uint64_t)cursor_sleb(&action));
        if (action.fault || !read_filter(reader, tables, filter))
            return false;
        number = distance ? link + distance : 0;
    }
    return true;
}

/* When clang splits a function, the call sites of one part are said to run on over the LSDAs of
 * the others, so they are read only until `next`. */
static bool read_lsda(table_reader *reader, uint64_t next)
{
    cursor lsda = start_at(reader, reader->record->lsda);
    const uint8_t *start = lsda.at;
    unsigned encoding = cursor_byte(&lsda);
    if (note(reader, encoding != DW_EH_PE_omit))
        add_pointer(reader, &lsda, encoding); /* what landing pads are counted from */
    action_tables tables = {.type_encoding = cursor_byte(&lsda)};
    if (tables.type_encoding != DW_EH_PE_omit) {
        tables.types = cursor_uleb(&lsda);
        tables.types += (uint64_t)(lsda.at - start);
    }
    encoding = cursor_byte(&lsda);
    cursor sites = cursor_take(&lsda, cursor_uleb(&lsda));
    tables.actions = lsda;
    map_release(&reader->seen_actions);
    while (cursor_left(&sites) &&
           (uint64_t)(sites.at - start) + SMALLEST_CALL_SITE <= next - reader->record->lsda) {
        for (int field = 0; field < 3; field++) /* its start, its size and its landing pad */
            note(reader, cfi_read_pointer(&reader->bytes, &sites, encoding, 8, 0));
        if (!read_actions(reader, &tables, note(reader, cursor_uleb(&sites))))
            return false;
    }
    return !sites.fault;
}

/* Steps over a record's length, and returns its id: for an FDE, the way back to its CIE. */
static uint64_t open_record(cursor *record)
{
    if (cursor_number(record, 4) == UINT32_MAX)
        cursor_skip(record, 8);
    return cursor_number(record, 4);
}

/* Adds the personality routine, and leaves the encoding of an FDE's pointer to its LSDA. */
static bool read_augmentation(table_reader *reader, uint64_t address, unsigned *lsda_encoding)
{
    cursor cie = start_at(reader, address);
    open_record(&cie);
    unsigned version = cursor_byte(&cie);
    const char *letters = cursor_string(&cie);
    cursor_skip(&cie, version >= 4 ? 2 : 0);
    for (int field = 0; field < 4; field++) /* two factors, the return column, the data's size */
        cursor_uleb(&cie);
    for (; *letters; letters++)
        if (*letters == 'P')
            add_pointer(reader, &cie, cursor_byte(&cie));
        else if (*letters == 'L')
            *lsda_encoding = cursor_byte(&cie);
        else if (*letters == 'R')
            cursor_skip(&cie, 1);
    return !cie.fault;
}

static bool read_fde_pointers(table_reader *reader, uint64_t address, const cfi_fde *fde)
{
    cursor record = start_at(reader, address);
    const uint8_t *start = record.at;
    uint64_t back = open_record(&record);
    unsigned encoding = DW_EH_PE_omit;
    if (!read_augmentation(reader, address + (uint64_t)(record.at - start) - 4 - back, &encoding))
        return false;
    if (encoding == DW_EH_PE_omit)
        return true;
    start_at(reader, address);
    for (int field = 0; field < 2; field++) /* its address and size */
        cfi_read_pointer(&reader->bytes, &record, fde->cie.address_encoding, 8, 0);
    cursor_uleb(&record);
    reference lsda = read_field(reader, &reader->bytes, &record, encoding);
    reader->record->lsda = lsda.name ? 0 : exact_target(&lsda);
    return !record.fault;
}

/* An assembler may put a function's first instructions in the CIE, and pads both with zeros. */
static uint64_t hash_of_rules(table_reader *reader, const cfi_fde *fde)
{
    text *all = &reader->instructions;
    all->count = 0;
    const cursor lists[] = {fde->cie.instructions, fde->instructions};
    for (int at = 0; at < 2; at++) {
        size_t size = cursor_left(&lists[at]);
        while (size && !lists[at].at[size - 1])
            size--;
        reader->is_out_of_memory |= !text_append(all, (const char *)lists[at].at, size);
    }
    const uint64_t header[] = {fde->cie.code_factor, (uint64_t)fde->cie.data_factor,
                               fde->cie.return_column, fde->cie.is_signal, fde->size};
    return XXH3_64bits_withSeed(all->items, all->count, XXH3_64bits(header, sizeof header));
}

/* Returns where the first record that cannot be read lies, or UINT64_MAX. */
static uint64_t read_fdes(table_reader *reader, const cfi_section *section)
{
    image *image = reader->image;
    for (uint64_t offset = 0; offset < cursor_left(&section->bytes) && !reader->is_out_of_memory;
         offset = cfi_record_end(section, offset)) {
        cfi_fde fde;
        cfi_record_kind kind = cfi_record_read(section, offset, &fde);
        if (kind == CFI_RECORD_DAMAGED || kind == CFI_RECORD_UNSUPPORTED)
            return offset;
        if (kind != CFI_RECORD_FDE || !fde.size)
            continue;
        unwind_record record = {.address = fde.address,
                                .rules = hash_of_rules(reader, &fde),
                                .first_pointer = image->unwind_pointers.count};
        reader->record = &record;
        bool is_read = !fde.cie.has_augmentation_data ||
                       read_fde_pointers(reader, section->address + offset, &fde);
        reader->record = NULL;
        if (!is_read)
            return offset;
        reader->is_out_of_memory |= !VECTOR_PUSH(&image->unwind_records, record);
    }
    return UINT64_MAX;
}

/* Returns the address of the first LSDA that cannot be read, or 0. */
static uint64_t read_lsdas(table_reader *reader)
{
    image *image = reader->image;
    unwind_record *records = image->unwind_records.items;
    size_t count = image->unwind_records.count;
    uint64_t *starts = calloc(count + 1, sizeof *starts), damaged = 0;
    for (size_t at = 0; starts && at < count; at++)
        starts[at] = records[at].lsda;
    reader->is_out_of_memory |= !starts || !keyed_sort(starts, count, sizeof *starts);
    for (size_t at = 0; starts && at < count && !damaged && !reader->is_out_of_memory; at++) {
        unwind_record *record = reader->record = &records[at];
        if (!record->lsda)
            continue;
        /* A record's pointers lie together, so its personality routine moves to the end. */
        size_t personality = record->first_pointer;
        record->first_pointer = image->unwind_pointers.count;
        if (record->pointer_count) {
            reference copy = image->unwind_pointers.items[personality];
            reader->is_out_of_memory |= !VECTOR_PUSH(&image->unwind_pointers, copy);
            record->pointer_count = 1;
        }
        size_t rank = keyed_rank(starts, count, sizeof *starts, record->lsda);
        if (!read_lsda(reader, rank < count ? starts[rank] : UINT64_MAX))
            damaged = record->lsda;
    }
    free(starts);
    return damaged;
}

jitlamp_status image_read_unwinding(image *image, jitlamp_error *error)
{
    const elf_file *elf = image->file.elf;
    if (!elf_find(elf, ".eh_frame"))
        return JITLAMP_OK;
    table_reader reader = {.image = image, .sorted_count = image->references.count};
    cfi_table table = {0};
    jitlamp_status status = cfi_table_open_eh_frame(&table, elf, error);
    uint64_t offset = status ? UINT64_MAX : read_fdes(&reader, &table.section);
    if (offset != UINT64_MAX)
        status = FAIL_AT(error, &table.contents, offset,
                         "the unwind record is damaged, or is of an unknown kind");
    uint64_t lsda = status ? 0 : read_lsdas(&reader);
    if (lsda)
        status = FAIL(error, JITLAMP_ERROR_BAD_FILE,
                      "%s: the exception table at 0x%" PRIx64 " is damaged, or is not in the "
                      "format that C++ uses",
                      elf->path, elf_own_address(elf, lsda));
    if (reader.is_out_of_memory || !keyed_sort(image->unwind_records.items,
                                               image->unwind_records.count, sizeof(unwind_record)))
        status = FAIL_NO_MEMORY(error);
    cfi_table_close(&table);
    free(reader.instructions.items);
    map_release(&reader.seen_actions);
    return status;
}
