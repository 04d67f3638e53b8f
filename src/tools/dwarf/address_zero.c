#include "tools/dwarf/address_zero.h"

#include "tools/dwarf/identity.h"
#include "tools/elf/symbol_match.h"

enum {
    MOST_SYMBOLS = 256 /* every dropped function is compared with each */
};

bool address_zero_survey(dwarf_file *file)
{
    const elf_file *elf = file->elf;
    bool is_gold = elf->type != ET_REL && elf_find(elf, ".note.gnu.gold-version");
    if (!is_gold && !elf->has_code_at_zero)
        return true;
    elf_symbol symbol;
    for (uint32_t index = 1; index && elf_symbol_read(elf, index, &symbol); index++) {
        if (!elf_symbol_names_an_address(elf, &symbol))
            continue;
        uint64_t address = symbol.address - elf->shift;
        if (is_gold && !map_put(&file->kept_by_gold, hash_mix(address, symbol.size), 1))
            return false;
        if (!address && file->symbols_at_zero.count < MOST_SYMBOLS &&
            !VECTOR_PUSH(&file->symbols_at_zero, symbol))
            return false;
    }
    return true;
}

void address_zero_release(dwarf_file *file)
{
    if (file)
        map_release(&file->kept_by_gold);
}

bool address_zero_may_be_offset(const unit *unit, uint64_t start, uint64_t end)
{
    const map *kept = &unit->linked->kept_by_gold;
    return kept->count && !map_get(kept, hash_mix(start, end - start));
}

bool address_zero_holds(const unit *unit, const entry *entry, uint64_t size, jitlamp_error *fault)
{
    const dwarf_file *file = unit->linked;
    identity identity;
    if (!file->elf->has_code_at_zero || !identity_resolve(unit, entry, &identity, fault))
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
    return file->elf->has_code_at_zero && file->elf->symbol_table;
}
