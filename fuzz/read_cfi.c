/* A libFuzzer target: takes its input as an ELF file, or else as the plain bytes of each kind of
 * unwind table. It runs every FDE, looks up each one's address, and evaluates the rules that it
 * finds. */
#include "tools/dwarf/cfi_table.h"

#include <stdlib.h>

enum {
    MOST_FDES = 64
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool read_register(void *context, uint64_t number, uint64_t *value)
{
    (void)context;
    *value = number << 12;
    return number < CFI_REGISTERS;
}

static bool read_memory(void *context, uint64_t address, unsigned size, uint64_t *value)
{
    (void)context;
    if (size < 1 || size > 8)
        abort();
    *value = cfi_truncate(~address, size);
    return address % 3;
}

static void look_up(cfi_table *table, uint64_t address)
{
    cfi_fde fde;
    cfi_row row;
    uint64_t next;
    cfi_table_find_next_start(table, address, &next);
    if (cfi_table_find_row(table, address, &fde, &row))
        return;
    if (address < row.start || address >= row.end || row.start < fde.address ||
        row.end > fde.address + fde.size)
        abort();
    cfi_frame frame = {read_register,
                       read_memory,
                       NULL,
                       0,
                       fde.cie.address_size,
                       table->section.bytes.is_big_endian};
    uint64_t cfa = cfi_evaluate_cfa(&row.rules.cfa, &frame).value;
    for (unsigned number = 0; number < CFI_REGISTERS; number++)
        cfi_evaluate_register(&row.rules.registers[number], number, cfa, &frame);
}

static void explore(cfi_table *table)
{
    const cfi_section *section = &table->section;
    uint64_t offset = 0;
    look_up(table, 0x1100);
    for (unsigned count = 0; count < MOST_FDES && offset < cursor_left(&section->bytes); count++) {
        cfi_fde fde;
        if (cfi_record_read(section, offset, &fde) == CFI_RECORD_FDE) {
            look_up(table, fde.address);
            look_up(table, fde.address + fde.size - 1);
            look_up(table, fde.address + fde.size);
        }
        offset = cfi_record_end(section, offset);
    }
    cfi_table_close(table);
}

static void explore_file(const uint8_t *data, size_t size)
{
    uint8_t *copy = malloc(size);
    elf_file *file;
    jitlamp_error error;
    if (!copy || elf_adopt("input", (input){memcpy(copy, data, size), size, NULL}, &file, &error))
        return;
    cfi_table table;
    (void)cfi_table_open_eh_frame(&table, file, &error);
    explore(&table);
    (void)cfi_table_open_debug_frame(&table, file, &error);
    explore(&table);
    elf_close(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size >= SELFMAG && !memcmp(data, ELFMAG, SELFMAG)) {
        explore_file(data, size);
        return 0;
    }
    /* The size of the input chooses the target. */
    cfi_section section = {.bytes = {data, data + size, NULL, size % 7 == 1},
                           .address = 0x2000,
                           .text_base = 0x1000,
                           .machine = size % 3 ? EM_AARCH64 : EM_SPARCV9,
                           .address_size = size % 5 == 1 ? 4 : 8};
    cfi_table table;
    cfi_table_open_memory(&table, &section, section.address, size / 4);
    explore(&table);
    cfi_table_open_bytes(&table, &section);
    explore(&table);
    section.is_debug_frame = true;
    cfi_table_open_bytes(&table, &section);
    explore(&table);
    return 0;
}
