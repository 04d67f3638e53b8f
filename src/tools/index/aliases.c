#include "tools/index/aliases.h"

#include "containers/keyed.h"
#include "tools/dwarf/ranges.h"
#include "tools/elf/symbol_match.h"

enum {
    MOST_ALIASES = 32 /* more are functions that were folded, which have entries of their own */
};

bool aliases_build(aliases *aliases, const program *program)
{
    aliases->linker_folds = elf_linker_folds(program->dwarf->elf);
    if (!symbol_table_build(&aliases->table, program_fullest_symbols(program)))
        return false;
    const loaded_symbol *symbols = aliases->table.symbols.items;
    for (size_t first = 0, end = 0; first < aliases->table.symbols.count; first = end) {
        while (end < aliases->table.symbols.count && symbols[end].address == symbols[first].address)
            end++;
        /* A C++ function's only name is in the debug info, and is long to compare. */
        bool is_known = end - first == 1 && !symbols[first].is_local &&
                        !strncmp(symbols[first].name, "_Z", 2) && !strchr(symbols[first].name, '.');
        if (!is_known && end - first <= MOST_ALIASES &&
            !map_put(&aliases->firsts, symbols[first].address, first + 1))
            return false;
    }
    return true;
}

void aliases_release(aliases *aliases)
{
    symbol_table_release(&aliases->table);
    map_release(&aliases->firsts);
}

static bool is_later_part(const aliases *aliases, uint64_t address)
{
    const loaded_symbol *symbols = aliases->table.symbols.items;
    size_t rank = keyed_rank(symbols, aliases->table.symbols.count, sizeof *symbols, address);
    const char *name = rank && symbols[rank - 1].address == address ? symbols[rank - 1].name : "";
    const char *suffix = strchr(name, '.');
    return suffix && (strstr(suffix, ".__part.") || strstr(suffix, ".cold") ||
                      !strcmp(strrchr(suffix, '.'), ".eh"));
}

uint64_t aliases_find_entry_point(const aliases *aliases, const unit *unit, const entry *function,
                                  uint64_t first, jitlamp_error *fault)
{
    if (!entry_has(function, SLOT_RANGES) || !is_later_part(aliases, first))
        return first;
    spans ranges = {0};
    ranges_append(unit, function, 0, &ranges, fault);
    for (size_t at = ranges.count; at--;)
        first = is_later_part(aliases, ranges.items[at].start) ? first : ranges.items[at].start;
    free(ranges.items);
    return first;
}

/* Whether `own`, among the symbols from `first` on, surely names the function at its address. Most
 * units of C++ have such a symbol that the debug info does not spell, and asking compiler_folds
 * would walk each of them again. A local symbol shows that no rival has been stripped. */
static bool is_own_symbol(const symbol_table *table, const loaded_symbol *first,
                          const loaded_symbol *own, const char *linkage_name)
{
    if (linkage_name)
        return symbol_is_variant(own->name, linkage_name);
    const loaded_symbol *end = table->symbols.items + table->symbols.count;
    for (const loaded_symbol *other = first; other < end && other->address == own->address; other++)
        if (other != own && !symbol_is_variant(other->name, own->name))
            return false;
    return own->is_local;
}

/* The entry of a local C++ function has no mangled name, so compiler_folds cannot find it by one.
 */
static bool is_local_rival(const char *name, const found_symbol *function)
{
    return symbol_is_mangled(name) && !function->linkage_name &&
           !symbol_match_of(name, function->name);
}

/* A compiler names its copies of a function with a suffix, as in `parse.isra.0` and `sum.avx2`. */
static bool is_clone(const char *name, const found_symbol *function)
{
    return function->kind == JITLAMP_SYMBOL_FUNCTION &&
           symbol_match_of(name, function->linkage_name ? function->linkage_name : function->name);
}

void aliases_record(const aliases *aliases, symbol_records *records, compiler_folds *folds,
                    const unit *unit, found_symbol symbol, uint64_t layout_address,
                    jitlamp_error *fault)
{
    size_t first = map_get(&aliases->firsts, layout_address);
    const loaded_symbol *symbols = aliases->table.symbols.items;
    uint64_t address = elf_own_address(records->program->dwarf->elf, layout_address);
    for (size_t at = first - 1;
         first && at < aliases->table.symbols.count && symbols[at].address == layout_address;
         at++) {
        const char *name = symbols[at].name;
        /* Labels have no size. */
        if (!symbols[at].size || (strchr(name, '.') && !is_clone(name, &symbol)) ||
            !strcmp(name, symbol.name) ||
            (symbol.linkage_name && !strcmp(name, symbol.linkage_name)))
            continue;
        found_symbol alias = {symbol.kind, 0, name, NULL, symbol.path, symbol.line};
        if (symbol.kind == JITLAMP_SYMBOL_FUNCTION &&
            (aliases->linker_folds ||
             (!is_own_symbol(&aliases->table, &symbols[first - 1], &symbols[at],
                             symbol.linkage_name) &&
              (is_local_rival(name, &symbol) || compiler_folds_include(folds, unit, name, fault)))))
            alias = (found_symbol){.kind = symbol.kind, .name = name};
        records_add_instance(
            records, (instance_record){records_add_symbol(records, &alias, fault), address, 0, 0},
            fault);
    }
}
