#include "tools/symbolize/symbol_names.h"

#include <string.h>
#include <xxhash.h>

bool symbol_names_build(map *names, const symbol_table *table)
{
    for (size_t at = names->count ? 0 : table->symbols.count; at; at--) {
        const char *name = table->symbols.items[at - 1].name;
        if (!map_put(names, XXH3_64bits(name, strlen(name)), at))
            return false;
    }
    return true;
}

const loaded_symbol *symbol_names_find(const map *names, const symbol_table *table,
                                       const char *name, size_t length)
{
    uint64_t found = map_get(names, XXH3_64bits(name, length));
    const loaded_symbol *symbol = found ? &table->symbols.items[found - 1] : NULL;
    return symbol && !strncmp(symbol->name, name, length) ? symbol : NULL;
}
