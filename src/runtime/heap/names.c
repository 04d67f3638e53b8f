#include "runtime/heap/names.h"

#include "base/memory.h"
#include "runtime/heap/text.h"

enum {
    FIRST_NAME_CAPACITY = 256
};

/* Where the text is in the table, or else where it would go. Keys can come from a program's users,
 * so the hash's seed is an address that they do not know. */
static uint32_t *probe_names(const name_table *names, const char *text, size_t length)
{
    for (uint64_t at = text_hash((uintptr_t)names, text, length);; at++) {
        uint32_t *entry = &names->table[at & (names->capacity - 1)];
        if (!*entry)
            return entry;
        const kept_name *name = names_at(names, *entry - 1);
        if (name->length == length && !memcmp(name->text, text, length))
            return entry;
    }
}

static const kept_name *find_name(const name_table *names, const char *text, size_t length)
{
    uint32_t entry = names->capacity ? *probe_names(names, text, length) : 0;
    return entry ? names_at(names, entry - 1) : NULL;
}

static bool grow_names(name_table *names)
{
    size_t capacity = names->capacity ? 2 * names->capacity : FIRST_NAME_CAPACITY;
    uint32_t *table = memory_allocate(capacity * sizeof *table);
    if (!table)
        return false;
    memory_release(names->table);
    names->table = memset(table, 0, capacity * sizeof *table);
    names->capacity = capacity;
    for (uint32_t number = 0; number < names_count(names); number++)
        *probe_names(names, names_at(names, number)->text, names_at(names, number)->length) =
            number + 1;
    return true;
}

static const kept_name *add_name(name_table *names, const char *text, size_t length)
{
    uint32_t number = names_count(names);
    if (number == NAMES_ABSENT - 1 || (number >= names->capacity / 2 && !grow_names(names)))
        return NULL;
    kept_name *name = blocks_take(&names->memory, sizeof *name + length + 1);
    if (!name || !buffer_reserve(&names->all, sizeof(kept_name *)))
        return NULL;
    name->number = number;
    name->length = (uint32_t)length;
    memcpy(name->text, text, length);
    buffer_pointer(&names->all, name);
    *probe_names(names, text, length) = number + 1;
    return name;
}

uint32_t names_search(name_table *names, const char *bytes, size_t length, bool adds,
                      name_guesses *guesses)
{
    const kept_name *name =
        length <= JITLAMP_HEAP_MAX_TEXT_BYTES ? find_name(names, bytes, length) : NULL;
    if (!name) {
        char clean[TEXT_MAX_CLEAN];
        size_t clean_length = (size_t)(text_clean(clean, bytes, length) - clean);
        if (length > JITLAMP_HEAP_MAX_TEXT_BYTES || clean_length != length)
            name = find_name(names, clean, clean_length);
        if (!name && adds)
            name = add_name(names, clean, clean_length);
    }
    if (!name)
        return NAMES_ABSENT;
    bool is_repeated = guesses->pointers[0] == bytes;
    *guesses = (name_guesses){{bytes, is_repeated ? NULL : guesses->pointers[0]},
                              {name, guesses->names[0]}};
    return name->number;
}

void names_release(name_table *names)
{
    buffer_release(&names->all);
    memory_release(names->table);
    blocks_release(&names->memory);
}
