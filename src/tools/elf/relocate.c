#include "tools/elf/relocate.h"

#include "tools/elf/symbols.h"

typedef enum action {
    SET,
    SET_RELATIVE,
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
    {EM_X86_64, R_X86_64_PC32, 4, SET_RELATIVE},
    {EM_X86_64, R_X86_64_PLT32, 4, SET_RELATIVE},
    {EM_X86_64, R_X86_64_PC64, 8, SET_RELATIVE},
    {EM_X86_64, R_X86_64_DTPOFF32, 4, SET_THREAD_OFFSET},
    {EM_X86_64, R_X86_64_DTPOFF64, 8, SET_THREAD_OFFSET},
    {EM_AARCH64, R_AARCH64_ABS32, 4, SET},
    {EM_AARCH64, R_AARCH64_ABS64, 8, SET},
    {EM_AARCH64, R_AARCH64_PREL32, 4, SET_RELATIVE},
    {EM_AARCH64, R_AARCH64_PREL64, 8, SET_RELATIVE},
    {EM_AARCH64, R_AARCH64_TLS_DTPREL, 8, SET_THREAD_OFFSET},
    {EM_386, R_386_32, 4, SET},
    {EM_386, R_386_PC32, 4, SET_RELATIVE},
    {EM_386, R_386_TLS_LDO_32, 4, SET_THREAD_OFFSET},
    {EM_ARM, R_ARM_ABS32, 4, SET},
    {EM_ARM, R_ARM_REL32, 4, SET_RELATIVE},
    {EM_ARM, R_ARM_TLS_LDO32, 4, SET_THREAD_OFFSET},
    {EM_PPC64, R_PPC64_ADDR32, 4, SET},
    {EM_PPC64, R_PPC64_ADDR64, 8, SET},
    {EM_PPC64, R_PPC64_REL32, 4, SET_RELATIVE},
    {EM_PPC64, R_PPC64_REL64, 8, SET_RELATIVE},
    {EM_PPC64, R_PPC64_DTPREL64, 8, SET_THREAD_OFFSET},
    {EM_S390, R_390_32, 4, SET},
    {EM_S390, R_390_64, 8, SET},
    {EM_S390, R_390_PC32, 4, SET_RELATIVE},
    {EM_S390, R_390_PC64, 8, SET_RELATIVE},
    {EM_S390, R_390_TLS_LDO64, 8, SET_THREAD_OFFSET},
    {EM_RISCV, R_RISCV_32, 4, SET},
    {EM_RISCV, R_RISCV_64, 8, SET},
    {EM_RISCV, R_RISCV_32_PCREL, 4, SET_RELATIVE},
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

static void apply(const elf_file *file, const rule *rule, uint8_t *field, uint64_t value,
                  bool adds_in_place)
{
    cursor old = {field, field + rule->size, NULL, file->is_big_endian};
    if (rule->action == SUBTRACT)
        value = cursor_number(&old, rule->size) - value;
    else if (rule->action == ADD || adds_in_place)
        value += cursor_number(&old, rule->size);
    for (unsigned byte = 0; byte < rule->size; byte++, value >>= 8)
        field[file->is_big_endian ? rule->size - 1 - byte : byte] = (uint8_t)value;
}

static uint64_t value_of(const rule *rule, const elf_symbol *symbol, uint64_t addend,
                         uint64_t field_address)
{
    if (rule->action == SET_THREAD_OFFSET)
        return symbol->value + addend;
    if (rule->action != SET_RELATIVE)
        return symbol->address + addend;
    /* A jump to what is undefined must not seem to lead into the object, so it leads far away. */
    return symbol->section ? symbol->address + addend - field_address : (uint64_t)INT32_MIN;
}

relocation_failure relocate(const elf_file *file, const elf_section *section, uint8_t *bytes,
                            size_t size, uint64_t address)
{
    relocation_failure first = {RELOCATIONS_APPLIED, 0, 0};
    if (!section->relocations)
        return first;
    const elf_section *relocations = &file->sections[section->relocations];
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
        if (rule && offset <= size && size - offset >= rule->size &&
            elf_symbol_read(file, info >> type_bits, &symbol))
            apply(file, rule, bytes + offset, value_of(rule, &symbol, addend, address + offset),
                  relocations->type == SHT_REL);
        else if (!first.flaw)
            first = (relocation_failure){rule ? RELOCATION_OUT_OF_BOUNDS : RELOCATION_UNSUPPORTED,
                                         offset, type};
    }
    if (records.fault && !first.flaw)
        first.flaw = RELOCATIONS_CUT_SHORT;
    return first;
}
