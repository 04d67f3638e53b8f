#include "tools/dwarf/address_zero.h"

#include "tools/dwarf/identity.h"
#include "tools/elf/symbol_match.h"

enum {
    MOST_SYMBOLS = 256 /* every dropped function is compared with each */
};

bool address_zero_survey(dwarf_file *file)
{
    const elf_file *elf = file->elf;
    elf_symbol symbol;
    for (uint32_t index = 1; elf->has_code_at_zero && index && elf_symbol_read(elf, index, &symbol);
         index++)
        if (symbol.address == elf->shift && elf_symbol_names_an_address(elf, &symbol) &&
            file->symbols_at_zero.count < MOST_SYMBOLS &&
            !VECTOR_PUSH(&file->symbols_at_zero, symbol))
            return false;
    return true;
}

bool address_zero_holds(const unit *unit, const entry *entry, uint64_t size, jitlamp_error *fault)
{
    const dwarf_file *file = unit->linked;
    if (!file->elf->has_code_at_zero || !file->elf->symbol_table)
        return file->elf->has_code_at_zero;
    identity identity;
    if (!identity_resolve(unit, entry, &identity, fault))
        return false;
    const char *name = identity.linkage_name ? identity.linkage_name : identity.name;
    for (size_t at = 0; name && at < file->symbols_at_zero.count; at++) {
        const elf_symbol *symbol = &file->symbols_at_zero.items[at];
        /* A weak function that was overridden has the name too. */
        if (symbol_match_of(symbol->name, name) && (!size || !symbol->size || size == symbol->size))
            return true;
    }
    return false;
}

bool address_zero_may_hold_assembly(const unit *unit)
{
    const dwarf_file *file = unit->linked;
    if (unit->language != DW_LANG_Mips_Assembler)
        return false;
    for (size_t at = 0; at < file->symbols_at_zero.count; at++)
        if (file->symbols_at_zero.items[at].size)
            return false;
    return file->elf->has_code_at_zero;
}
