#include "tools/audit/cfi_link.h"

#include "tools/elf/symbols.h"

/* The two CPUs' numbers do not overlap. */
static uint64_t as_on_x86_64(uint64_t type)
{
    return type == R_AARCH64_PREL32   ? R_X86_64_PC32
           : type == R_AARCH64_PREL64 ? R_X86_64_PC64
           : type == R_AARCH64_ABS64  ? R_X86_64_64
                                      : type;
}

uint8_t *link_section(const elf_file *file, const elf_section *section)
{
    uint8_t *bytes = malloc(section->size + 1);
    if (!bytes)
        return NULL;
    memcpy(bytes, elf_cursor(file, section).at, section->size);
    if (file->type != ET_REL || !section->relocations)
        return bytes;
    for (cursor records = elf_cursor(file, &file->sections[section->relocations]);
         cursor_left(&records);) {
        uint64_t offset = cursor_number(&records, 8), info = cursor_number(&records, 8);
        uint64_t addend = cursor_number(&records, 8), type = as_on_x86_64(ELF64_R_TYPE(info));
        bool is_relative = type == R_X86_64_PC32 || type == R_X86_64_PLT32 || type == R_X86_64_PC64;
        size_t size = type == R_X86_64_64 || type == R_X86_64_PC64 ? 8 : 4;
        elf_symbol symbol;
        if (!(is_relative || type == R_X86_64_64 || type == R_X86_64_32) || section->size < size ||
            offset > section->size - size || !elf_symbol_read(file, ELF64_R_SYM(info), &symbol))
            continue;
        /* What is undefined is put far from every section. */
        uint64_t value =
            symbol.section ? symbol.address + addend - (is_relative ? section->address + offset : 0)
                           : (uint64_t)INT32_MIN;
        memcpy(bytes + offset, &value, size);
    }
    return bytes;
}
