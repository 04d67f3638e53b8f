/* Most names recur in many units, so a name is looked up by its scope and its string's address
 * before any of its bytes are read. */
#include "tools/export/gdb_names.h"

#include "tools/dwarf/root.h"
#include "tools/export/gdb_spelling.h"
#include "tools/symbolize/demangle.h"

#include <xxhash.h>

enum {
    ROLES = ROLE_NAMESPACE | ROLE_TYPE | ROLE_FUNCTION | ROLE_INLINED | ROLE_VARIABLE |
            ROLE_ENUMERATOR | ROLE_IMPORT | ROLE_ALIAS,
    DEEPEST = 256,
    MOST_NAME_BYTES = 1 << 30,
    LANGUAGE_RUST = 0x1c
};

typedef struct shared_unit {
    once outlined;
    unit_header *header;
    outlined_unit value;
} shared_unit;

gdb_language gdb_language_of(const unit *unit)
{
    switch (unit->language) {
    case 0:
        return GDB_UNSTATED;
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
    case DW_LANG_C_plus_plus_17:
    case DW_LANG_C_plus_plus_20:
        return GDB_CXX;
    case LANGUAGE_RUST:
        return GDB_RUST;
    default:
        return unit_is_c(unit) || unit->language == DW_LANG_Mips_Assembler ? GDB_C : GDB_OTHER;
    }
}

static jitlamp_status outline_shared(void *context, jitlamp_error *error)
{
    shared_unit *shared = context;
    error->status = JITLAMP_OK;
    if (unit_open(&shared->value.unit, shared->header, error))
        outline_build(&shared->value.outline, &shared->value.unit, ROLES, error);
    unit_warn_of_fault(shared->header, error);
    return error->status;
}

static const outlined_unit *outlined(gdb_names *names, unit_header *header, jitlamp_error *fault)
{
    if (header == names->current.unit.header)
        return &names->current;
    map *by_header = &names->shared->by_header;
    pthread_mutex_lock(&names->shared->lock);
    shared_unit *shared = (shared_unit *)(uintptr_t)map_get(by_header, (uintptr_t)header);
    if (!shared && (shared = calloc(1, sizeof *shared))) {
        shared->header = header;
        if (!map_put(by_header, (uintptr_t)header, (uintptr_t)shared)) {
            free(shared);
            shared = NULL;
        }
    }
    pthread_mutex_unlock(&names->shared->lock);
    if (!shared) {
        (void)FAULT_NO_MEMORY(fault);
        return NULL;
    }
    return fault->status || once_run(&shared->outlined, outline_shared, shared, fault)
               ? NULL
               : &shared->value;
}

void gdb_shared_units_release(gdb_shared_units *units)
{
    for (size_t at = 0; at < units->by_header.capacity; at++) {
        shared_unit *shared = (shared_unit *)(uintptr_t)units->by_header.slots[at].value;
        if (!shared)
            continue;
        once_release(&shared->outlined);
        free(shared->value.outline.items);
        free(shared);
    }
    map_release(&units->by_header);
}

static uint32_t intern(gdb_names *names, uint32_t scope, const char *part, size_t length,
                       jitlamp_error *fault)
{
    const gdb_name *outer = &names->all.items[scope];
    size_t start = scope ? outer->length + 2 : 0;
    uint64_t hash = XXH3_64bits_withSeed(part, length, outer->hash);
    uint32_t index = (uint32_t)map_get(&names->by_text, hash);
    if (index || fault->status)
        return index;
    names->bytes += start + length;
    if (names->bytes > MOST_NAME_BYTES) {
        (void)FAIL(fault, JITLAMP_ERROR_NO_MEMORY,
                   "%s: its qualified names pass the limit of 1 GiB",
                   names->current.unit.linked->elf->path);
        return 0;
    }
    char *text = arena_allocate(&names->memory, start + length + 1);
    if (text && scope) {
        memcpy(text, outer->text, outer->length);
        text[start - 2] = text[start - 1] = ':';
    }
    if (text)
        memcpy(text + start, part, length);
    index = (uint32_t)names->all.count;
    gdb_name name = {text,
                     text ? XXH3_64bits(text, start + length) : 0,
                     (uint32_t)(start + length),
                     scope,
                     index,
                     index,
                     0,
                     false};
    if (!text || !VECTOR_PUSH(&names->all, name) || !map_put(&names->by_text, hash, index))
        return FAULT_NO_MEMORY(fault);
    return index;
}

uint32_t gdb_names_verbatim(gdb_names *names, const char *name, jitlamp_error *fault)
{
    return intern(names, 0, name, strlen(name), fault);
}

uint32_t gdb_names_demangled(gdb_names *names, const char *linkage_name, uint32_t usual,
                             jitlamp_error *fault)
{
    uint64_t key = hash_mix(UINT64_MAX, (uintptr_t)linkage_name);
    uint32_t index = (uint32_t)map_get(&names->by_source, key);
    if (index)
        return index;
    index = demangle_without_types(linkage_name, &names->scratch) &&
                    strcmp(names->scratch.items, names->all.items[usual].text) != 0
                ? gdb_names_verbatim(names, names->scratch.items, fault)
                : usual;
    return !index || map_put(&names->by_source, key, index) ? index : FAULT_NO_MEMORY(fault);
}

static uint32_t extend(gdb_names *names, uint32_t scope, const char *part, jitlamp_error *fault)
{
    bool is_rust = names->language == GDB_RUST;
    uint64_t key = hash_mix((uint64_t)scope << 1 | is_rust, (uintptr_t)part);
    uint32_t index = (uint32_t)map_get(&names->by_source, key);
    if (index)
        return index;
    text *spelt = &names->scratch;
    spelt->count = 0;
    if (is_rust ? !text_append(spelt, part, strlen(part)) : !gdb_spelling_append(spelt, part))
        return FAULT_NO_MEMORY(fault);
    size_t length = gdb_spelling_stem(spelt->items, spelt->count);
    index = intern(names, scope, spelt->items, spelt->count, fault);
    uint32_t stem = intern(names, scope, spelt->items, length, fault);
    uint32_t bare = intern(names, names->all.items[scope].bare, spelt->items, length, fault);
    if (fault->status)
        return 0;
    names->all.items[index].stem = stem;
    names->all.items[index].bare = names->all.items[stem].bare = bare;
    return map_put(&names->by_source, key, index) ? index : FAULT_NO_MEMORY(fault);
}

static uint64_t foreign_key(const gdb_names *names, const gdb_link *link)
{
    return hash_mix((uint64_t)link->node << 3 | names->language, (uintptr_t)link->owner);
}

/* The entry that encloses another. Its node is 0 at the top of a unit, and after a fault. */
static gdb_link enclosing(gdb_names *names, entry_position position, jitlamp_error *fault)
{
    gdb_link link = {.owner = outlined(names, position.header, fault)};
    uint32_t node =
        link.owner ? outline_find(&link.owner->outline, position.header, position.offset) : 0;
    link.node = node ? link.owner->outline.items[node].parent : 0;
    return link;
}

/* Fills in what a link adds to its children's names, and returns the next link outward. */
static gdb_link read_link(gdb_names *names, gdb_link *link, jitlamp_error *fault)
{
    const unit *unit = &link->owner->unit;
    entry entry;
    identity identity;
    if (!outline_read(&link->owner->outline, unit, link->node, &entry, fault) ||
        !identity_resolve(unit, &entry, &identity, fault))
        return (gdb_link){0};
    const char *name = identity.name && *identity.name ? identity.name : NULL;
    if (entry.abbrev->roles & ROLE_NAMESPACE)
        link->name = name ? name : "(anonymous namespace)";
    else if (entry.abbrev->tag == DW_TAG_enumeration_type)
        link->name = entry_number(&entry, SLOT_ENUM_CLASS, 0) ? name : NULL;
    else if (entry.abbrev->roles & ROLE_TYPE && name)
        link->name = name;
    else
        link->hides_scope = true;
    return link->hides_scope ? (gdb_link){0} : enclosing(names, identity.home, fault);
}

static uint32_t scope_of(gdb_names *names, entry_position home, jitlamp_error *fault)
{
    uint32_t known = 0;
    names->chain.count = 0;
    for (gdb_link link = enclosing(names, home, fault); link.node && !fault->status;) {
        known = link.owner == &names->current
                    ? names->local_scopes.items[link.node]
                    : (uint32_t)map_get(&names->foreign_scopes, foreign_key(names, &link));
        if (known)
            break;
        if (names->chain.count == DEEPEST)
            return FAULT_AT(fault, &home.header->file->sections[home.header->section], home.offset,
                            "scopes form a cycle, or are nested past the limit of %d", DEEPEST);
        gdb_link outer = read_link(names, &link, fault);
        if (!VECTOR_PUSH(&names->chain, link))
            return FAULT_NO_MEMORY(fault);
        link = outer;
    }
    uint32_t scope = known ? known - 1 : 0;
    while (names->chain.count && !fault->status) {
        const gdb_link *link = &names->chain.items[--names->chain.count];
        scope = link->name ? extend(names, scope, link->name, fault) : scope;
        if (link->owner == &names->current)
            names->local_scopes.items[link->node] = scope + 1;
        else if (!map_put(&names->foreign_scopes, foreign_key(names, link), scope + 1))
            return FAULT_NO_MEMORY(fault);
    }
    return scope;
}

uint32_t gdb_names_qualify(gdb_names *names, const identity *identity, const char *name,
                           jitlamp_error *fault)
{
    /* A unit that LTO made may be called C and hold C++, whose entries are in other units. */
    bool is_flat = names->language == GDB_C && identity->home.header == names->current.unit.header;
    if (names->language == GDB_C && !is_flat) {
        const outlined_unit *home = outlined(names, identity->home.header, fault);
        is_flat = !home || gdb_language_of(&home->unit) <= GDB_C;
    }
    uint32_t scope = is_flat ? 0 : scope_of(names, identity->home, fault);
    return fault->status ? 0 : extend(names, scope, name, fault);
}

void gdb_names_enter(gdb_names *names, const unit *unit, gdb_language language,
                     jitlamp_error *fault)
{
    outline *outline = &names->current.outline;
    names->current.unit = *unit;
    names->language = language;
    outline_build(outline, unit, ROLES, fault);
    if (!VECTOR_RESERVE(&names->local_scopes, outline->count + 1) ||
        (!names->all.count && !VECTOR_PUSH(&names->all, (gdb_name){.text = ""}))) {
        outline->count = 0;
        (void)FAULT_NO_MEMORY(fault);
        return;
    }
    memset(names->local_scopes.items, 0, outline->count * sizeof(uint32_t));
}

void gdb_names_release(gdb_names *names)
{
    free(names->all.items);
    arena_release(&names->memory);
    map_release(&names->by_text);
    map_release(&names->by_source);
    free(names->scratch.items);
    free(names->chain.items);
    free(names->current.outline.items);
    free(names->local_scopes.items);
    map_release(&names->foreign_scopes);
}
