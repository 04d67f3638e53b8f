#include "tools/elf/relocate.h"

#include "tools/elf/symbols.h"

#include <inttypes.h>

typedef enum action {
    SET,
    SET_THREAD_OFFSET,
    ADD,
    SUBTRACT
} action;

typedef struct rule {
    uint16_t machine;
    uint16_t type;
    uint8_t size;
    uint8_t action;
} rule;

static const rule rules[] = {
    {EM_X86_64, R_X86_64_32, 4, SET},
    {EM_X86_64, R_X86_64_64, 8, SET},
    {EM_X86_64, R_X86_64_32S, 4, SET},
    {EM_X86_64, R_X86_64_DTPOFF32, 4, SET_THREAD_OFFSET},
    {EM_X86_64, R_X86_64_DTPOFF64, 8, SET_THREAD_OFFSET},
    {EM_AARCH64, R_AARCH64_ABS32, 4, SET},
    {EM_AARCH64, R_AARCH64_ABS64, 8, SET},
    {EM_AARCH64, R_AARCH64_TLS_DTPREL, 8, SET_THREAD_OFFSET},
    {EM_386, R_386_32, 4, SET},
    {EM_386, R_386_TLS_LDO_32, 4, SET_THREAD_OFFSET},
    {EM_ARM, R_ARM_ABS32, 4, SET},
    {EM_ARM, R_ARM_TLS_LDO32, 4, SET_THREAD_OFFSET},
    {EM_PPC64, R_PPC64_ADDR32, 4, SET},
    {EM_PPC64, R_PPC64_ADDR64, 8, SET},
    {EM_PPC64, R_PPC64_DTPREL64, 8, SET_THREAD_OFFSET},
    {EM_S390, R_390_32, 4, SET},
    {EM_S390, R_390_64, 8, SET},
    {EM_S390, R_390_TLS_LDO64, 8, SET_THREAD_OFFSET},
    {EM_RISCV, R_RISCV_32, 4, SET},
    {EM_RISCV, R_RISCV_64, 8, SET},
    {EM_RISCV, R_RISCV_SET8, 1, SET},
    {EM_RISCV, R_RISCV_SET16, 2, SET},
    {EM_RISCV, R_RISCV_ADD8, 1, ADD},
    {EM_RISCV, R_RISCV_ADD16, 2, ADD},
    {EM_RISCV, R_RISCV_ADD32, 4, ADD},
    {EM_RISCV, R_RISCV_ADD64, 8, ADD},
    {EM_RISCV, R_RISCV_SUB8, 1, SUBTRACT},
    {EM_RISCV, R_RISCV_SUB16, 2, SUBTRACT},
    {EM_RISCV, R_RISCV_SUB32, 4, SUBTRACT},
    {EM_RISCV, R_RISCV_SUB64, 8, SUBTRACT},
};

static const rule *find_rule(uint16_t machine, uint64_t type)
{
    for (size_t at = 0; at < sizeof rules / sizeof *rules; at++)
        if (rules[at].machine == machine && rules[at].type == type)
            return &rules[at];
    return NULL;
}

static void apply(const elf_file *file, const rule *rule, uint8_t *place, uint64_t value,
                  bool adds_in_place)
{
    cursor old = {place, place + rule->size, NULL, file->is_big_endian};
    if (rule->action == SUBTRACT)
        value = cursor_number(&old, rule->size) - value;
    else if (rule->action == ADD || adds_in_place)
        value += cursor_number(&old, rule->size);
    for (unsigned byte = 0; byte < rule->size; byte++, value >>= 8)
        place[file->is_big_endian ? rule->size - 1 - byte : byte] = (uint8_t)value;
}

jitlamp_status relocate(const contents *contents, const elf_section *relocations, uint8_t *bytes,
                        size_t size, jitlamp_error *error)
{
    const elf_file *file = contents->file;
    uint64_t base = (uint64_t)(bytes - contents->data);
    unsigned word = file->is_64_bit ? 8 : 4, type_bits = file->is_64_bit ? 32 : 8;
    cursor records = elf_cursor(file, relocations);
    while (cursor_left(&records)) {
        uint64_t offset = cursor_number(&records, word), info = cursor_number(&records, word);
        uint64_t addend = relocations->type == SHT_RELA ? cursor_number(&records, word) : 0;
        uint64_t type = info & (((uint64_t)1 << type_bits) - 1);
        if (!type || records.fault)
            continue;
        const rule *rule = find_rule(file->machine, type);
        elf_symbol symbol;
        if (!rule)
            return FAIL_AT(error, contents, base + offset,
                           "relocation type %" PRIu64 " of ELF machine %u is not supported: link "
                           "the object first",
                           type, file->machine);
        if (offset > size || size - offset < rule->size ||
            !elf_symbol_read(file, info >> type_bits, &symbol))
            return FAIL_AT(error, contents, base + offset, "a relocation is out of bounds");
        uint64_t value = rule->action == SET_THREAD_OFFSET ? symbol.value : symbol.address;
        apply(file, rule, bytes + offset, value + addend, relocations->type == SHT_REL);
    }
    if (records.fault)
        return FAIL_AT(error, contents, base, "its relocations are cut short");
    return JITLAMP_OK;
}
