/* A function is listed for every unit that has code of it. A type or a variable is listed once for
 * each of its definitions, however many units repeat that definition. */
#include "tools/export/gdb_symbols.h"

#include "tools/dwarf/line_header.h"
#include "tools/dwarf/ranges.h"
#include "tools/dwarf/root.h"

#include <xxhash.h>

enum node_state {
    IS_LOCAL = 1 << 0,  /* it is a function, or is inside one */
    IS_DROPPED = 1 << 1 /* the nearest function has no code */
};

typedef struct gdb_visit {
    gdb_symbols *symbols;
    const unit *unit;
    uint32_t number;
    bool is_cxx;
    bool needs_addresses; /* the root states none */
    jitlamp_error *fault;
} gdb_visit;

static void list(gdb_visit *visit, uint32_t index, uint32_t kind, gdb_rank rank,
                 uint64_t definition)
{
    gdb_symbols *symbols = visit->symbols;
    if (!index || visit->fault->status)
        return;
    gdb_name *name = &symbols->names.all.items[index];
    gdb_symbol symbol = {0, name->text, name->hash, 0, kind | visit->number, rank};
    if ((kind & ~GDB_STATIC) == GDB_FUNCTION) {
        if (name->last_use == symbol.word)
            return;
        name->last_use = symbol.word;
    } else {
        symbol.sameness = hash_mix(hash_mix(name->hash, kind | rank), definition) | 1;
        uint64_t copy = map_get(&symbols->copies, symbol.sameness);
        if (copy && symbol.word < symbols->found.items[copy - 1].word)
            symbols->found.items[copy - 1].word = symbol.word;
        if (copy)
            return;
    }
    if (!VECTOR_PUSH(&symbols->found, symbol) ||
        (symbol.sameness && !map_put(&symbols->copies, symbol.sameness, symbols->found.count)))
        (void)FAULT_NO_MEMORY(visit->fault);
}

/* gdb 18 finds `a::b` only if the index has `a`, which may be a class that no unit defines. */
static void list_scopes(gdb_visit *visit, uint32_t index)
{
    gdb_name *all = visit->symbols->names.all.items;
    struct gdb_visit anywhere = *visit;
    anywhere.number = 0;
    for (index = all[index].scope; index && !all[index].is_listed_scope; index = all[index].scope) {
        all[index].is_listed_scope = true;
        list(&anywhere, index, GDB_OTHER_KIND, RANK_SCOPE, 0);
    }
}

static uint32_t list_entry(gdb_visit *visit, const identity *identity, uint32_t kind, gdb_rank rank,
                           uint64_t definition)
{
    gdb_names *names = &visit->symbols->names;
    const char *linkage = identity->linkage_name;
    /* gdb demangles a C++ name that it is asked for, so the mangled one is of no use. */
    if (linkage && (!visit->is_cxx || !identity->name || strncmp(linkage, "_Z", 2) != 0))
        list(visit, gdb_names_verbatim(names, linkage, visit->fault), kind, rank, definition);
    if (!identity->name || !*identity->name || visit->fault->status)
        return 0;
    uint32_t index = gdb_names_qualify(names, identity, identity->name, visit->fault);
    list(visit, index, kind, rank, definition);
    list_scopes(visit, index);
    return index;
}

static void list_function(gdb_visit *visit, const entry *entry)
{
    gdb_symbols *symbols = visit->symbols;
    identity identity;
    if (!identity_resolve(visit->unit, entry, &identity, visit->fault))
        return;
    uint32_t kind = GDB_FUNCTION | (identity.is_external ? 0 : GDB_STATIC);
    uint32_t index = list_entry(visit, &identity, kind, RANK_DEFINED, 0);
    const gdb_name *name = &symbols->names.all.items[index];
    /* `break f` stops in every f<T>, but gdb 13 looks in an index for just what was typed. */
    if (visit->is_cxx) {
        list(visit, name->stem, kind, RANK_DEFINED, 0);
        list(visit, name->bare, kind, RANK_DEFINED, 0);
    }
    if (index && entry_number(entry, SLOT_MAIN_SUBPROGRAM, 0) && strcmp(name->text, "main") != 0)
        symbols->main_name = name->text;
    if (visit->is_cxx && identity.linkage_name && index && name->bare != index)
        list(visit,
             gdb_names_demangled(&symbols->names, identity.linkage_name, index, visit->fault), kind,
             RANK_DEFINED, 0);
}

static void visit_inlined(gdb_visit *visit, const entry *entry)
{
    map *origins = &visit->symbols->origins;
    entry_position origin;
    if (entry_reference(visit->unit, entry, SLOT_ORIGIN, &origin, visit->fault)) {
        uint64_t key = hash_mix((uintptr_t)origin.header, origin.offset);
        if (map_get(origins, key))
            return;
        if (!map_put(origins, key, 1))
            (void)FAULT_NO_MEMORY(visit->fault);
    }
    list_function(visit, entry);
}

/* False if it has no code. */
static bool visit_function(gdb_visit *visit, const entry *entry)
{
    uint64_t address;
    if (!ranges_entry_address(visit->unit, entry, &address, visit->fault))
        return false;
    if (visit->needs_addresses)
        ranges_append(visit->unit, entry, visit->number, &visit->symbols->addresses, visit->fault);
    list_function(visit, entry);
    return true;
}

static uint64_t hash_definition(const gdb_visit *visit, const entry *entry)
{
    const gdb_symbols *symbols = visit->symbols;
    uint64_t file = entry_number(entry, SLOT_DECL_FILE, UINT64_MAX);
    uint64_t definition = file < symbols->file_hashes.count ? symbols->file_hashes.items[file] : 0;
    definition =
        hash_mix(definition, entry_number(entry, SLOT_DECL_LINE, 0) << 16 | entry->abbrev->tag);
    return hash_mix(definition, entry_number(entry, SLOT_BYTE_SIZE, 0));
}

static void visit_variable(gdb_visit *visit, const entry *entry)
{
    identity identity;
    if (entry->abbrev->tag == DW_TAG_member ||
        !identity_resolve(visit->unit, entry, &identity, visit->fault))
        return;
    uint32_t kind = GDB_VARIABLE | (identity.is_external ? 0 : GDB_STATIC);
    bool has_value = entry_has(entry, SLOT_LOCATION) || entry_has(entry, SLOT_CONST_VALUE);
    uint64_t address = 0;
    if (entry_storage(visit->unit, entry, &address, visit->fault) == STORAGE_DROPPED)
        has_value = false;
    if (!entry->abbrev->is_declaration)
        list_entry(visit, &identity, kind, has_value ? RANK_DEFINED : RANK_UNPLACED,
                   hash_mix(hash_definition(visit, entry), address));
    else if (identity.is_external)
        list_entry(visit, &identity, kind, has_value ? RANK_DEFINED : RANK_DECLARED, 0);
}

/* Such a class goes by the typedef's name. */
static bool names_a_nameless_class(const gdb_visit *visit, const entry *entry)
{
    unit owner = *visit->unit;
    entry_position position;
    struct entry type;
    return entry->abbrev->tag == DW_TAG_typedef &&
           entry_reference(&owner, entry, SLOT_TYPE, &position, visit->fault) &&
           entry_visit(&owner, position, &type, visit->fault) && type.abbrev->roles & ROLE_TYPE &&
           !entry_has(&type, SLOT_NAME) && entry_has(&type, SLOT_LINKAGE_NAME);
}

/* Also a namespace, its alias, or an enumerator. */
static void visit_type(gdb_visit *visit, uint32_t node, const entry *entry)
{
    const abbrev *abbrev = entry->abbrev;
    bool is_namespace = abbrev->roles & (ROLE_NAMESPACE | ROLE_ALIAS);
    identity identity;
    if ((abbrev->is_declaration && !is_namespace) || entry_has(entry, SLOT_SIGNATURE) ||
        !identity_resolve(visit->unit, entry, &identity, visit->fault))
        return;
    identity.linkage_name = NULL;
    if (is_namespace && !identity.name)
        identity.name = "(anonymous namespace)";
    unsigned tag = abbrev->tag;
    bool is_global = is_namespace ||
                     (visit->is_cxx && (tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
                                        tag == DW_TAG_union_type || tag == DW_TAG_enumerator ||
                                        tag == DW_TAG_enumeration_type));
    uint32_t kind = tag == DW_TAG_enumerator ? GDB_VARIABLE : GDB_TYPE;
    const outline *outline = &visit->symbols->names.current.outline;
    struct entry parent;
    if (tag == DW_TAG_enumerator &&
        outline_read(outline, visit->unit, outline->items[node].parent, &parent, visit->fault))
        entry = &parent;
    list_entry(visit, &identity, kind | (is_global ? 0 : GDB_STATIC), RANK_DEFINED,
               hash_definition(visit, entry));
    if (visit->is_cxx && names_a_nameless_class(visit, entry))
        list_entry(visit, &identity, kind, RANK_DEFINED, hash_definition(visit, entry));
}

static void note_import(gdb_symbols *symbols, const unit *unit, uint32_t node, jitlamp_error *fault)
{
    entry entry;
    entry_position target;
    if (outline_read(&symbols->names.current.outline, unit, node, &entry, fault) &&
        entry_reference(unit, &entry, SLOT_IMPORT, &target, fault) &&
        !VECTOR_PUSH(&symbols->imports, target.header))
        (void)FAULT_NO_MEMORY(fault);
}

/* Returns the state that its children inherit. */
static uint8_t visit_node(gdb_visit *visit, uint32_t node, uint8_t state)
{
    const outline *outline = &visit->symbols->names.current.outline;
    unsigned roles = outline_abbrev(outline, visit->unit, node)->roles;
    entry entry;
    if (roles & ROLE_IMPORT) {
        note_import(visit->symbols, visit->unit, node, visit->fault);
    } else if (roles & ROLE_FUNCTION) {
        bool has_code = roles & ROLE_CODE &&
                        outline_read(outline, visit->unit, node, &entry, visit->fault) &&
                        visit_function(visit, &entry);
        return has_code ? IS_LOCAL : IS_LOCAL | IS_DROPPED;
    } else if (roles & ROLE_INLINED) {
        if (roles & ROLE_CODE && !(state & IS_DROPPED) &&
            outline_read(outline, visit->unit, node, &entry, visit->fault))
            visit_inlined(visit, &entry);
    } else if (!state && outline_read(outline, visit->unit, node, &entry, visit->fault)) {
        if (roles & ROLE_VARIABLE)
            visit_variable(visit, &entry);
        else
            visit_type(visit, node, &entry);
    }
    return state;
}

/* A damaged line table only makes more types look alike. */
static bool hash_files(gdb_symbols *symbols, const unit *unit)
{
    jitlamp_error fault = {0};
    line_header header;
    symbols->file_hashes.count = 0;
    line_header_read(&header, unit, &fault);
    bool has_room = VECTOR_RESERVE(&symbols->file_hashes, header.files.count);
    for (size_t at = 0; has_room && at < header.files.count; at++) {
        line_file file = header.files.items[at];
        const char *directory = file.directory < header.directories.count
                                    ? header.directories.items[file.directory].name
                                    : NULL;
        uint64_t hash = directory ? XXH3_64bits(directory, strnlen(directory, 4096)) : 0;
        symbols->file_hashes.items[symbols->file_hashes.count++] =
            file.name ? XXH3_64bits_withSeed(file.name, strnlen(file.name, 4096), hash) : 0;
    }
    line_header_release(&header);
    return has_room && fault.status != JITLAMP_ERROR_NO_MEMORY;
}

static void list_root_addresses(gdb_visit *visit)
{
    unit root_unit = *visit->unit;
    unit_header *header = root_unit.file->is_split ? root_unit.header->partner : root_unit.header;
    spans *addresses = &visit->symbols->addresses;
    size_t before = addresses->count;
    entry root;
    if (header_is_of_type(visit->unit->header))
        return;
    if (entry_visit(&root_unit, (entry_position){header, header->offset + header->size}, &root,
                    visit->fault))
        ranges_append(&root_unit, &root, visit->number, addresses, visit->fault);
    visit->needs_addresses = addresses->count == before;
}

void gdb_symbols_collect(gdb_symbols *symbols, const unit *unit, gdb_language language,
                         uint32_t number, jitlamp_error *fault)
{
    gdb_visit visit = {symbols, unit, number, language == GDB_CXX, false, fault};
    const outline *outline = &symbols->names.current.outline;
    jitlamp_error damage = {0};
    symbols->imports.count = 0;
    map_release(&symbols->origins);
    gdb_names_enter(&symbols->names, unit, language, &damage);
    if (!VECTOR_RESERVE(&symbols->states, outline->count + 1) ||
        (outline->count > 2 && !header_is_of_type(unit->header) && !hash_files(symbols, unit))) {
        (void)FAULT_NO_MEMORY(fault);
        return;
    }
    list_root_addresses(&visit);
    uint8_t *states = symbols->states.items;
    states[0] = 0;
    for (uint32_t node = 1; node < outline->count && !fault->status; node++)
        states[node] = visit_node(&visit, node, states[outline->items[node].parent]);
    symbols->file_hashes.count = 0;
    if (!fault->status && damage.status)
        *fault = damage;
}

void gdb_symbols_find_imports(gdb_symbols *symbols, const unit *unit, jitlamp_error *fault)
{
    outline *outline = &symbols->names.current.outline;
    symbols->imports.count = 0;
    outline_build(outline, unit, ROLE_IMPORT, fault);
    for (uint32_t node = 1; node < outline->count && !fault->status; node++)
        note_import(symbols, unit, node, fault);
}

void gdb_symbols_release(gdb_symbols *symbols)
{
    gdb_names_release(&symbols->names);
    free(symbols->found.items);
    map_release(&symbols->copies);
    free(symbols->addresses.items);
    free((void *)symbols->imports.items);
    free(symbols->states.items);
    free(symbols->file_hashes.items);
    map_release(&symbols->origins);
}
