#include "tools/dwarf/compiler_folds.h"

#include "tools/dwarf/identity.h"
#include "tools/dwarf/outline.h"

#include <xxhash.h>

static uint64_t hash_of(const char *name)
{
    return XXH3_64bits(name, strlen(name));
}

static bool is_from_lto(const unit *unit, jitlamp_error *fault)
{
    static const char mark[] = "GNU GIMPLE";
    entry root;
    const char *producer = entry_read(unit, unit->root, &root, fault)
                               ? entry_string(unit, &root, SLOT_PRODUCER, fault)
                               : NULL;
    return producer && !strncmp(producer, mark, strlen(mark));
}

static void list_codeless(map *hashes, const unit *unit, jitlamp_error *fault)
{
    entry entry;
    identity identity;
    outline outline = {0};
    outline_build(&outline, unit, ROLE_FUNCTION, fault);
    for (size_t node = 1; node < outline.count && !fault->status; node++) {
        const abbrev *abbrev = outline_abbrev(&outline, unit, node);
        if (abbrev->roles & ROLE_CODE || abbrev->is_declaration ||
            !outline_read(&outline, unit, node, &entry, fault) ||
            !identity_resolve(unit, &entry, &identity, fault))
            continue;
        const char *name = identity.linkage_name ? identity.linkage_name : identity.name;
        if (name && !map_put(hashes, hash_of(name), 1))
            (void)FAULT_NO_MEMORY(fault);
    }
    free(outline.items);
}

bool compiler_folds_include(compiler_folds *folds, const unit *unit, const char *symbol,
                            jitlamp_error *fault)
{
    if (folds->unit != unit->header) {
        compiler_folds_release(folds);
        folds->is_from_lto = is_from_lto(unit, fault);
        if (!folds->is_from_lto)
            list_codeless(&folds->codeless, unit, fault);
        folds->unit = fault->status == JITLAMP_ERROR_NO_MEMORY ? NULL : unit->header;
    }
    return folds->is_from_lto || map_get(&folds->codeless, hash_of(symbol));
}

void compiler_folds_release(compiler_folds *folds)
{
    map_release(&folds->codeless);
    *folds = (compiler_folds){0};
}
