#include "tools/elf/relocate.h"

#include "tools/elf/symbols.h"

typedef enum action {
    SET,
    SET_RELATIVE,
    SET_THREAD_OFFSET,
    SET_BIASED_THREAD_OFFSET, /* from 0x8000 bytes into the block, or 0x800 on RISC-V */
    ADD,
    SUBTRACT
} action;

typedef struct rule {
    uint16_t machine;
    uint16_t type;
    uint8_t size; /* in bytes, or one of the two below */
    uint8_t action;
} rule;

enum {
    SIX_BITS = 0x80, /* the low ones of a byte, as in DW_CFA_advance_loc */
    ULEB = 0x81      /* which keeps the length that it has */
};

/* The types that <elf.h> lacks, or lacked until lately. */
enum {
    BPF_ABS64 = 2,
    BPF_ABS32 = 3,
    HEXAGON_32 = 6,
    LOONGARCH_32_PCREL = 99,
    LOONGARCH_ADD6 = 105,
    LOONGARCH_SUB6 = 106,
    LOONGARCH_ADD_ULEB = 107,
    LOONGARCH_SUB_ULEB = 108,
    MSP430_32 = 1,
    RISCV_SET_ULEB = 60,
    RISCV_SUB_ULEB = 61
};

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
    {EM_PPC64, R_PPC64_DTPREL64, 8, SET_BIASED_THREAD_OFFSET},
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
    {EM_RISCV, R_RISCV_SET32, 4, SET},
    {EM_RISCV, R_RISCV_SET6, SIX_BITS, SET},
    {EM_RISCV, R_RISCV_SUB6, SIX_BITS, SUBTRACT},
    {EM_RISCV, RISCV_SET_ULEB, ULEB, SET},
    {EM_RISCV, RISCV_SUB_ULEB, ULEB, SUBTRACT},
    {EM_RISCV, R_RISCV_TLS_DTPREL32, 4, SET_BIASED_THREAD_OFFSET},
    {EM_RISCV, R_RISCV_TLS_DTPREL64, 8, SET_BIASED_THREAD_OFFSET},
    {EM_LOONGARCH, R_LARCH_32, 4, SET},
    {EM_LOONGARCH, R_LARCH_64, 8, SET},
    {EM_LOONGARCH, LOONGARCH_32_PCREL, 4, SET_RELATIVE},
    {EM_LOONGARCH, R_LARCH_TLS_DTPREL64, 8, SET_THREAD_OFFSET},
    {EM_LOONGARCH, LOONGARCH_ADD6, SIX_BITS, ADD},
    {EM_LOONGARCH, R_LARCH_ADD8, 1, ADD},
    {EM_LOONGARCH, R_LARCH_ADD16, 2, ADD},
    {EM_LOONGARCH, R_LARCH_ADD32, 4, ADD},
    {EM_LOONGARCH, R_LARCH_ADD64, 8, ADD},
    {EM_LOONGARCH, LOONGARCH_ADD_ULEB, ULEB, ADD},
    {EM_LOONGARCH, LOONGARCH_SUB6, SIX_BITS, SUBTRACT},
    {EM_LOONGARCH, R_LARCH_SUB8, 1, SUBTRACT},
    {EM_LOONGARCH, R_LARCH_SUB16, 2, SUBTRACT},
    {EM_LOONGARCH, R_LARCH_SUB32, 4, SUBTRACT},
    {EM_LOONGARCH, R_LARCH_SUB64, 8, SUBTRACT},
    {EM_LOONGARCH, LOONGARCH_SUB_ULEB, ULEB, SUBTRACT},
    {EM_PPC, R_PPC_ADDR32, 4, SET},
    {EM_PPC, R_PPC_REL32, 4, SET_RELATIVE},
    {EM_PPC, R_PPC_DTPREL32, 4, SET_BIASED_THREAD_OFFSET},
    {EM_MIPS, R_MIPS_32, 4, SET},
    {EM_MIPS, R_MIPS_64, 8, SET},
    {EM_MIPS, R_MIPS_TLS_DTPREL32, 4, SET_BIASED_THREAD_OFFSET},
    {EM_MIPS, R_MIPS_TLS_DTPREL64, 8, SET_BIASED_THREAD_OFFSET},
    {EM_SPARC, R_SPARC_32, 4, SET},
    {EM_SPARC, R_SPARC_UA32, 4, SET},
    {EM_SPARC, R_SPARC_TLS_DTPOFF32, 4, SET_THREAD_OFFSET},
    {EM_SPARCV9, R_SPARC_32, 4, SET},
    {EM_SPARCV9, R_SPARC_UA32, 4, SET},
    {EM_SPARCV9, R_SPARC_64, 8, SET},
    {EM_SPARCV9, R_SPARC_UA64, 8, SET},
    {EM_SPARCV9, R_SPARC_TLS_DTPOFF64, 8, SET_THREAD_OFFSET},
    {EM_68K, R_68K_32, 4, SET},
    {EM_68K, R_68K_TLS_LDO32, 4, SET_BIASED_THREAD_OFFSET},
    {EM_CSKY, R_CKCORE_ADDR32, 4, SET},
    {EM_QDSP6, HEXAGON_32, 4, SET},
    {EM_BPF, BPF_ABS32, 4, SET},
    {EM_BPF, BPF_ABS64, 8, SET},
    {EM_MSP430, MSP430_32, 4, SET},
};

static const rule *find_rule(uint16_t machine, uint64_t type)
{
    for (size_t at = 0; at < sizeof rules / sizeof *rules; at++)
        if (rules[at].machine == machine && rules[at].type == type)
            return &rules[at];
    return NULL;
}

/* False if the field runs past its section's end. */
static bool apply(const rule *rule, cursor field, uint64_t value, bool adds_in_place)
{
    uint8_t *bytes = (uint8_t *)field.at;
    uint64_t old = rule->size == ULEB
                       ? cursor_uleb(&field)
                       : cursor_number(&field, rule->size == SIX_BITS ? 1 : rule->size);
    if (field.fault)
        return false;
    if (rule->action == SUBTRACT)
        value = old - value;
    else if (rule->action == ADD || adds_in_place)
        value += old;
    if (rule->size == SIX_BITS)
        value = (old & 0xc0) | (value & 0x3f);
    size_t size = (size_t)(field.at - bytes);
    for (size_t at = 0; at < size; at++, value >>= rule->size == ULEB ? 7 : 8)
        if (rule->size == ULEB)
            bytes[at] = (uint8_t)((bytes[at] & 0x80) | (value & 0x7f));
        else
            bytes[field.is_big_endian ? size - 1 - at : at] = (uint8_t)value;
    return true;
}

static uint64_t value_of(const rule *rule, const elf_symbol *symbol, uint64_t addend,
                         uint64_t field_address)
{
    if (rule->action == SET_THREAD_OFFSET)
        return symbol->value + addend;
    if (rule->action == SET_BIASED_THREAD_OFFSET)
        return symbol->value + addend - (rule->machine == EM_RISCV ? 0x800 : 0x8000);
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
        /* MIPS 64 has the symbol first and the type in the last byte, in either byte order. */
        if (file->machine == EM_MIPS && file->is_64_bit && !file->is_big_endian)
            info = info << 32 | __builtin_bswap32((uint32_t)(info >> 32));
        uint64_t type = info & (((uint64_t)1 << type_bits) - 1);
        if (!type || records.fault)
            continue;
        const rule *rule = find_rule(file->machine, type);
        elf_symbol symbol;
        cursor field = {bytes, bytes + size, NULL, file->is_big_endian};
        cursor_skip(&field, offset);
        bool is_applied = rule && elf_symbol_read(file, info >> type_bits, &symbol) &&
                          apply(rule, field, value_of(rule, &symbol, addend, address + offset),
                                relocations->type == SHT_REL);
        if (!is_applied && !first.flaw)
            first = (relocation_failure){rule ? RELOCATION_OUT_OF_BOUNDS : RELOCATION_UNSUPPORTED,
                                         offset, type};
    }
    if (records.fault && !first.flaw)
        first.flaw = RELOCATIONS_CUT_SHORT;
    return first;
}
