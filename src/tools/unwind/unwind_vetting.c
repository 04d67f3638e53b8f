#include "tools/unwind/unwind_vetting.h"

#include <dwarf.h>
#include <stdlib.h>

enum {
    HIGHEST_REGISTER = 255,
    MOST_REMEMBERED = 64,
    LONGEST_LEB = 10,
    OPERAND_MASK = 0x3f,
    /* A form is the encoding of addresses, with these. */
    ENCODING_MASK = 0xff,
    HAS_DATA = 0x100,
    IS_SOUND = 0x200
};

typedef struct record {
    uint64_t start;
    uint64_t link_offset;
    uint64_t link;
    unsigned link_size;
    bool is_common;
    cursor body;
} record;

/* r is a register, n any other number, b a block, a an address, and a digit that many bytes. */
static const char *const operands[OPERAND_MASK + 1] = {
    [DW_CFA_nop] = "",
    [DW_CFA_set_loc] = "a",
    [DW_CFA_advance_loc1] = "1",
    [DW_CFA_advance_loc2] = "2",
    [DW_CFA_advance_loc4] = "4",
    [DW_CFA_offset_extended] = "rn",
    [DW_CFA_restore_extended] = "r",
    [DW_CFA_undefined] = "r",
    [DW_CFA_same_value] = "r",
    [DW_CFA_register] = "rr",
    [DW_CFA_remember_state] = "",
    [DW_CFA_restore_state] = "",
    [DW_CFA_def_cfa] = "rn",
    [DW_CFA_def_cfa_register] = "r",
    [DW_CFA_def_cfa_offset] = "n",
    [DW_CFA_def_cfa_expression] = "b",
    [DW_CFA_expression] = "rb",
    [DW_CFA_offset_extended_sf] = "rn",
    [DW_CFA_def_cfa_sf] = "rn",
    [DW_CFA_def_cfa_offset_sf] = "n",
    [DW_CFA_val_offset] = "rn",
    [DW_CFA_val_offset_sf] = "rn",
    [DW_CFA_val_expression] = "rb",
    [DW_CFA_AARCH64_negate_ra_state] = "",
    [DW_CFA_GNU_args_size] = "n",
    [DW_CFA_GNU_negative_offset_extended] = "rn",
};

/* libdw would take the rest of a longer one for instructions. */
static uint64_t read_leb(cursor *from)
{
    const uint8_t *start = from->at;
    uint64_t value = cursor_uleb(from);
    return from->at - start > LONGEST_LEB ? cursor_fail(from) : value;
}

static void skip_address(cursor *from, unsigned encoding)
{
    static const uint8_t sizes[8] = {8, 0, 2, 4, 8};
    bool is_known = (encoding & 0x70) < DW_EH_PE_aligned;
    if (is_known && sizes[encoding & 7])
        cursor_skip(from, sizes[encoding & 7]);
    else if (is_known && (encoding & 7) == DW_EH_PE_uleb128)
        read_leb(from);
    else
        cursor_fail(from);
}

static void skip_operand(cursor *program, char kind, unsigned encoding)
{
    if (kind == 'a')
        skip_address(program, encoding);
    else if (kind == 'b')
        cursor_skip(program, read_leb(program));
    else if (kind != 'r' && kind != 'n')
        cursor_skip(program, (unsigned)(kind - '0'));
    else if (read_leb(program) > HIGHEST_REGISTER && kind == 'r')
        cursor_fail(program);
}

static void mend_program(vetted_table *table, cursor program, unsigned encoding)
{
    for (unsigned depth = 0; cursor_left(&program);) {
        uint8_t *start = table->bytes + (program.at - table->bytes);
        unsigned opcode = cursor_byte(&program);
        const char *kinds = opcode <= OPERAND_MASK                      ? operands[opcode]
                            : (opcode & ~OPERAND_MASK) == DW_CFA_offset ? "n"
                                                                        : "";
        depth += opcode == DW_CFA_remember_state;
        depth -= depth && opcode == DW_CFA_restore_state;
        if (!kinds || depth > MOST_REMEMBERED)
            cursor_fail(&program);
        for (; kinds && *kinds; kinds++)
            skip_operand(&program, *kinds, encoding);
        if (program.fault)
            *start = DW_CFA_high_user;
    }
}

static unsigned read_augmentation(cursor *body, const char *letters)
{
    if (*letters != 'z')
        return letters[strspn(letters, "S")] ? 0 : IS_SOUND;
    unsigned form = IS_SOUND | HAS_DATA;
    cursor data = cursor_take(body, read_leb(body));
    /* Those after an unknown letter cannot be found. */
    for (letters++; *letters && strchr("RPLS", *letters); letters++) {
        unsigned encoding = *letters == 'S' ? 0 : cursor_byte(&data);
        if (*letters == 'R')
            form = IS_SOUND | HAS_DATA | encoding;
        else if (*letters == 'P')
            skip_address(&data, encoding);
    }
    return data.fault || strchr(letters, 'R') ? 0 : form;
}

static void mend_common(vetted_table *table, record record, process *process)
{
    cursor *body = &record.body;
    if (!cursor_left(body))
        return;
    unsigned version = cursor_byte(body);
    const char *letters = cursor_string(body);
    if (version >= 4 && cursor_number(body, 2) != sizeof(uint64_t))
        cursor_fail(body);
    read_leb(body); /* the factors */
    read_leb(body);
    skip_operand(body, version == 1 ? '1' : 'r', 0);
    unsigned form = read_augmentation(body, letters);
    if (!form || body->fault) {
        table->bytes[record.link_offset + record.link_size] = 0; /* no such version */
        return;
    }
    mend_program(table, *body, form & ENCODING_MASK);
    process_allocated(process, map_put(&table->commons, record.start, form));
}

static void mend_entry(vetted_table *table, record record)
{
    cursor *body = &record.body;
    uint64_t common = table->is_eh_frame ? record.link_offset - record.link : record.link;
    unsigned form = (unsigned)map_get(&table->commons, common);
    skip_address(body, form & ENCODING_MASK);
    skip_address(body, form & ENCODING_MASK);
    cursor_skip(body, form & HAS_DATA ? read_leb(body) : 0);
    if (form && !body->fault) {
        mend_program(table, *body, form & ENCODING_MASK);
    } else {
        /* It becomes its own CIE, which it cannot be. */
        uint64_t itself = table->is_eh_frame ? record.link_offset - record.start : record.start;
        memcpy(table->bytes + record.link_offset, &itself, record.link_size);
    }
    table->entries[record.start / 8] |= 1 << record.start % 8;
}

/* False past the last whole record. */
static bool read_record(const vetted_table *table, cursor *rest, record *record)
{
    uint64_t length;
    do {
        record->start = (uint64_t)(rest->at - table->bytes);
        length = cursor_number(rest, 4);
    } while (!length && !rest->fault);
    record->link_size = length == UINT32_MAX ? 8 : 4;
    record->body = cursor_take(rest, length == UINT32_MAX ? cursor_number(rest, 8) : length);
    record->link_offset = (uint64_t)(record->body.at - table->bytes);
    record->link = cursor_number(&record->body, record->link_size);
    record->is_common =
        record->link == (table->is_eh_frame ? 0 : UINT64_MAX >> (64 - 8 * record->link_size));
    return !record->body.fault;
}

/* In .debug_frame, a CIE may follow its FDEs. */
void vetted_table_mend(vetted_table *table, process *process)
{
    const cursor all = {table->bytes, table->bytes + table->size, NULL, false};
    table->entries = calloc(table->size / 8 + 1, 1);
    if (!process_allocated(process, table->entries)) {
        table->size = 0;
        return;
    }
    record record;
    for (cursor rest = all; read_record(table, &rest, &record);)
        if (record.is_common)
            mend_common(table, record, process);
    for (cursor rest = all; read_record(table, &rest, &record);)
        if (!record.is_common)
            mend_entry(table, record);
    table->size = record.start;
}

bool vetted_table_fits(const vetted_table *table, cursor index, uint64_t index_address)
{
    /* Linkers write no other version or encodings. */
    static const uint8_t usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                    DW_EH_PE_datarel | DW_EH_PE_sdata4};
    if (cursor_left(&index) < sizeof usual || memcmp(index.at, usual, sizeof usual) != 0)
        return false;
    cursor_skip(&index, sizeof usual + 4);
    int32_t previous = INT32_MIN;
    for (uint64_t left = cursor_number(&index, 4); left && !index.fault; left--) {
        int32_t code = (int32_t)cursor_number(&index, 4), entry = (int32_t)cursor_number(&index, 4);
        uint64_t offset = index_address + (uint64_t)(int64_t)entry - table->address;
        if (code < previous || offset >= table->size ||
            !(table->entries[offset / 8] >> offset % 8 & 1))
            return false;
        previous = code;
    }
    return !index.fault;
}

void vetted_table_release(vetted_table *table)
{
    map_release(&table->commons);
    free(table->entries);
}
