#include "tools/symbolize/function_name.h"

#include "tools/elf/symbol_match.h"

enum {
    MOST_ALIASES = 4096
};

/* The symbols at one address. */
typedef struct alias_survey {
    const loaded_symbol *last; /* the one that stands for them all */
    const loaded_symbol *best; /* the one that matches the DWARF's name best */
    symbol_match match;
    bool is_ambiguous; /* another function's symbol matches as well */
    bool has_others;   /* not all are variants of the last */
} alias_survey;

static bool are_variants(const loaded_symbol *one, const loaded_symbol *other)
{
    return symbol_match_of(one->name, other->name) >= MATCH_CLONE;
}

static alias_survey survey(const symbol_table *table, const loaded_symbol *last, const char *name)
{
    alias_survey found = {last, last, symbol_match_of(last->name, name), false, false};
    for (const loaded_symbol *alias = last; alias > table->symbols.items &&
                                            alias[-1].address == last->address &&
                                            last - alias < MOST_ALIASES;) {
        alias--;
        if (!alias->size || are_variants(alias, last))
            continue;
        found.has_others = true;
        symbol_match match = symbol_match_of(alias->name, name);
        if (match > found.match)
            found = (alias_survey){last, alias, match, false, true};
        else if (match == MATCH_MANGLED && match == found.match)
            found.is_ambiguous |= !are_variants(alias, found.best);
    }
    return found;
}

bool function_name_has_rivals(const symbol_table *symbols, const loaded_symbol *symbol)
{
    return survey(symbols, symbol, symbol->name).has_others;
}

/* Whether `symbol`, which does not match the function's name, may be another function. */
static bool may_be_folded(const described_function *function, const alias_survey *all,
                          const loaded_symbol *symbol, jitlamp_error *fault)
{
    /* gold leaves out the symbol of a local function that it folds. No operator's name matches. */
    if (!all->has_others)
        return function->linker_folds && function->is_contested &&
               strncmp(function->name, "operator", strlen("operator")) != 0;
    /* GNU as writes an entry for each alias. */
    bool is_assembly = function->code->unit.language == DW_LANG_Mips_Assembler;
    return function->linker_folds || (all->match && function->is_contested && !is_assembly) ||
           (symbol_is_mangled(all->best->name) && symbol_is_mangled(symbol->name)) ||
           compiler_folds_include(&function->code->folds, &function->code->unit, symbol->name,
                                  fault);
}

const loaded_symbol *function_name_choose(const described_function *function, jitlamp_error *fault)
{
    const loaded_symbol *symbol = function->symbol;
    if (!symbol)
        return NULL;
    alias_survey all = survey(function->symbols, symbol, function->name), usable = all;
    /* Beside a debug file, other tools let only a library's exported names replace the DWARF's. */
    if (function->exported->symbols.count) {
        symbol = function->exported_symbol;
        if (symbol)
            usable = survey(function->exported, symbol, function->name);
    }
    if (!symbol || !symbol->size || (all.is_ambiguous && all.match == MATCH_MANGLED))
        return NULL;
    bool is_outmatched = usable.match < all.match;
    if (usable.match && !is_outmatched && (!usable.best->is_local || symbol->is_local))
        return usable.best;
    if (!may_be_folded(function, &all, symbol, fault))
        return symbol;
    return usable.match && !is_outmatched ? usable.best : NULL;
}
