/* lldb trusts an index to be complete, so this takes the very entries that lldb's scan takes,
 * even where another choice would be better. The tests compare the two, record for record. */
#include "tools/export/lldb_select.h"

#include "tools/dwarf/root.h"

enum {
    LONGEST_CHAIN = 64,
    /* Every entry that can be a parent, so that a node's parent is its true one. */
    ROLES = ~(ROLE_PARAMETER | ROLE_ENUMERATOR)
};

/* What an entry says, together with the entries that it completes or is an instance of. */
typedef struct facts {
    const char *names[2]; /* plain, and linkage */
    bool is_settled[2];
    bool has_address;
    bool has_value;
    bool is_method;
    bool has_near_names[2]; /* within one reference */
} facts;

typedef struct unit_methods {
    once listed;
    unit_header *header;
    map offsets;
} unit_methods;

static bool is_in_class(const outline *outline, const unit *unit, uint32_t node)
{
    unsigned tag = outline_abbrev(outline, unit, outline->items[node].parent)->tag;
    return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

static jitlamp_status list_methods(void *context, jitlamp_error *fault)
{
    unit_methods *methods = context;
    unit unit;
    outline outline = {0};
    fault->status = JITLAMP_OK;
    if (unit_open(&unit, methods->header, fault))
        outline_build(&outline, &unit, ROLES, fault);
    /* Damage is reported when the scan comes to this unit. */
    bool has_memory = fault->status != JITLAMP_ERROR_NO_MEMORY;
    for (uint32_t node = 1; node < outline.count && has_memory; node++)
        if (outline_abbrev(&outline, &unit, node)->tag == DW_TAG_subprogram &&
            is_in_class(&outline, &unit, node))
            has_memory = map_put(&methods->offsets, outline.items[node].offset, 1);
    free(outline.items);
    fault->status = JITLAMP_OK;
    return has_memory ? JITLAMP_OK : FAIL_NO_MEMORY(fault);
}

static bool is_foreign_method(lldb_methods *all, entry_position position, jitlamp_error *fault)
{
    pthread_mutex_lock(&all->lock);
    unit_methods *methods = (void *)(uintptr_t)map_get(&all->units, (uintptr_t)position.header);
    if (!methods && (methods = calloc(1, sizeof *methods))) {
        methods->header = position.header;
        if (!map_put(&all->units, (uintptr_t)position.header, (uintptr_t)methods)) {
            free(methods);
            methods = NULL;
        }
    }
    pthread_mutex_unlock(&all->lock);
    if (!methods)
        return FAULT_NO_MEMORY(fault);
    return !fault->status && !once_run(&methods->listed, list_methods, methods, fault) &&
           map_get(&methods->offsets, position.offset - position.header->offset);
}

void lldb_methods_release(lldb_methods *all)
{
    for (size_t at = 0; at < all->units.capacity; at++) {
        unit_methods *methods = (void *)(uintptr_t)all->units.slots[at].value;
        if (!methods)
            continue;
        once_release(&methods->listed);
        map_release(&methods->offsets);
        free(methods);
    }
    map_release(&all->units);
}

static bool follows_origin(const unit *unit, const entry *entry, slot slot)
{
    const step *step = unit->abbrevs->steps + entry->abbrev->first_step;
    while (step->slot != slot && step->slot != SLOT_ORIGIN)
        step++;
    return step->slot == SLOT_ORIGIN;
}

/* Where two entries of a chain differ on a name, DWARF means the nearer. lldb keeps whichever name
 * it has read last. lldb 19 reads the farther entry in place of the reference to it, and lldb 20
 * after the whole of the nearer one. */
static void absorb(facts *facts, lldb_rules rules, const unit *unit, const entry *entry,
                   jitlamp_error *fault)
{
    for (int kind = 0; kind < 2; kind++) {
        slot slot = kind ? SLOT_LINKAGE_NAME : SLOT_NAME;
        if (facts->is_settled[kind] || !entry_has(entry, slot))
            continue;
        facts->names[kind] = entry_string(unit, entry, slot, fault);
        facts->is_settled[kind] = rules == LLDB_RULES_STANDARD ||
                                  (rules == LLDB_RULES_19 && follows_origin(unit, entry, slot));
    }
    facts->has_address |= entry_has(entry, SLOT_LOW_PC) || entry_has(entry, SLOT_HIGH_PC) ||
                          entry_has(entry, SLOT_RANGES) || entry_has(entry, SLOT_ENTRY_PC);
    facts->has_value |= entry_has(entry, SLOT_LOCATION) || entry_has(entry, SLOT_CONST_VALUE);
}

static bool gather(lldb_selector *selector, const unit *home, const entry *first, facts *facts,
                   jitlamp_error *fault)
{
    bool seeks_class = selector->rules != LLDB_RULES_STANDARD &&
                       first->abbrev->roles & (ROLE_FUNCTION | ROLE_INLINED);
    const unit *unit = home;
    const entry *entry = first;
    struct unit foreign;
    struct entry next;
    foreign.header = NULL;
    for (int links = 0; links < LONGEST_CHAIN; links++) {
        absorb(facts, selector->rules, unit, entry, fault);
        for (int kind = 0; kind < 2 && links <= 1; kind++)
            facts->has_near_names[kind] = facts->names[kind];
        entry_position target;
        if (!entry_reference(unit, entry, SLOT_ORIGIN, &target, fault))
            return !fault->status;
        entry = &next;
        unit = target.header == home->header ? home : &foreign;
        if (unit == home ? !entry_read(home, target.offset, &next, fault)
                         : !entry_visit(&foreign, target, &next, fault))
            return false;
        if (!seeks_class || facts->is_method)
            continue;
        const outline *outline = &selector->outline;
        facts->is_method =
            unit == home
                ? is_in_class(outline, home, outline_find(outline, home->header, target.offset))
                : is_foreign_method(selector->methods, target, fault);
    }
    return FAULT_AT(fault, home->section, first->offset, "the entry's references form a cycle");
}

static lldb_name measure(const char *text)
{
    lldb_name name = {text, strlen(text), 0};
    for (size_t at = 0; at < name.length; at += 8) {
        uint64_t word = 0;
        memcpy(&word, text + at, name.length - at < 8 ? name.length - at : 8);
        name.hash = hash_mix(name.hash, word);
    }
    return name;
}

static void add(lldb_selector *selector, lldb_record record, lldb_table table, const char *text,
                jitlamp_error *fault)
{
    if (!text || fault->status)
        return;
    uint64_t known = map_get(&selector->known, (uintptr_t)text);
    if (!known) {
        if (!*text)
            return;
        known = selector->names.count + 1;
        if (known > UINT32_MAX || !VECTOR_PUSH(&selector->names, measure(text)) ||
            !map_put(&selector->known, (uintptr_t)text, known)) {
            (void)FAULT_NO_MEMORY(fault);
            return;
        }
    }
    record.name = (uint32_t)(known - 1);
    record.table = (uint8_t)table;
    if (!VECTOR_PUSH(&selector->records, record))
        (void)FAULT_NO_MEMORY(fault);
}

/* lldb checks each function that .debug_names offers against its linkage name, or else its name,
 * and seeks those through only one reference. An inlined method's are two away, on the declaration
 * in its class, and gcc's LTO puts those of other functions as far. */
static bool is_named_too_far(const facts *facts)
{
    return facts->names[1] ? !facts->has_near_names[1]
                           : facts->names[0] && !facts->has_near_names[0];
}

/* Before DWARF 5, a static member has the tag of any member. lldb 20 takes one that has a value for
 * a global, but not from .debug_names. */
static bool is_static_member(const outline *outline, const unit *unit, uint32_t node)
{
    const abbrev *abbrev = outline_abbrev(outline, unit, node);
    return abbrev->tag == DW_TAG_member && abbrev->roles & ROLE_STORED &&
           unit->encoding.version < 5 && is_in_class(outline, unit, node);
}

/* A function's table may yet change. Under the standard's rules, any table but none will do. */
static lldb_table table_of(const abbrev *abbrev, lldb_rules rules, bool is_global)
{
    bool is_standard = rules == LLDB_RULES_STANDARD;
    switch (abbrev->tag) {
    case DW_TAG_subprogram:
    case DW_TAG_inlined_subroutine:
        return LLDB_TABLE_BASE_NAMES;
    case DW_TAG_label:
        return is_standard ? LLDB_TABLE_BASE_NAMES : LLDB_TABLE_NONE;
    case DW_TAG_variable:
        return is_global || (is_standard && abbrev->roles & ROLE_STORED) ? LLDB_TABLE_GLOBALS
                                                                         : LLDB_TABLE_NONE;
    case DW_TAG_namespace:
    case DW_TAG_imported_declaration:
        return LLDB_TABLE_NAMESPACES;
    case DW_TAG_array_type:
    case DW_TAG_base_type:
    case DW_TAG_class_type:
    case DW_TAG_constant:
    case DW_TAG_enumeration_type:
    case DW_TAG_string_type:
    case DW_TAG_structure_type:
    case DW_TAG_subroutine_type:
    case DW_TAG_typedef:
    case DW_TAG_union_type:
    case DW_TAG_unspecified_type:
        return LLDB_TABLE_TYPES;
    default:
        return is_standard && abbrev->roles & ROLE_TYPE ? LLDB_TABLE_TYPES : LLDB_TABLE_NONE;
    }
}

static void select_node(lldb_selector *selector, const unit *unit, uint32_t node, lldb_table table,
                        jitlamp_error *fault)
{
    const outline *outline = &selector->outline;
    bool is_own = selector->rules != LLDB_RULES_STANDARD;
    entry entry;
    facts facts = {.is_method = is_in_class(outline, unit, node)};
    if (!outline_read(outline, unit, node, &entry, fault) ||
        (table == LLDB_TABLE_TYPES && entry_number(&entry, SLOT_DECLARATION, 0)) ||
        !gather(selector, unit, &entry, &facts, fault))
        return;
    const char *name = facts.names[0], *linkage_name = facts.names[1];
    lldb_record record = {.offset = outline->items[node].offset, .tag = entry.abbrev->tag};
    lldb_table linkage_table = table;
    uint64_t address;
    if (table == LLDB_TABLE_BASE_NAMES) {
        if (!facts.has_address || (is_own && !name))
            return;
        selector->needs_scan |= is_named_too_far(&facts);
        linkage_table = LLDB_TABLE_FULL_NAMES;
        table = facts.is_method ? LLDB_TABLE_METHODS : table;
        if (is_own && !facts.is_method && !linkage_name)
            add(selector, record, linkage_table, name, fault);
    } else if (table == LLDB_TABLE_GLOBALS) {
        if (!name || !facts.has_value ||
            !(selector->is_global.items[node] || entry_storage(unit, &entry, &address, fault)))
            return;
    } else if (table == LLDB_TABLE_NAMESPACES) {
        linkage_name = NULL;
        if (!name && !is_own && record.tag == DW_TAG_namespace)
            name = "(anonymous namespace)";
    }
    add(selector, record, table, name, fault);
    bool is_repeat = name && linkage_name && !strcmp(name, linkage_name);
    if (is_repeat && is_own)
        is_repeat = table != LLDB_TABLE_TYPES && (name == linkage_name || *name != '_');
    if (!is_repeat)
        add(selector, record, linkage_table, linkage_name, fault);
}

void lldb_select(lldb_selector *selector, const unit *unit, jitlamp_error *fault)
{
    const outline *outline = &selector->outline;
    selector->records.count = 0;
    selector->needs_scan = false;
    jitlamp_error damage;
    damage.status = JITLAMP_OK;
    outline_build(&selector->outline, unit, ROLES, &damage);
    if (!VECTOR_RESERVE(&selector->is_global, outline->count))
        (void)FAULT_NO_MEMORY(fault);
    bool *is_global = selector->is_global.items;
    for (uint32_t node = 0; node < outline->count && !fault->status; node++) {
        const abbrev *abbrev = outline_abbrev(outline, unit, node);
        if (!node) {
            is_global[0] = abbrev->tag == DW_TAG_compile_unit || abbrev->tag == DW_TAG_partial_unit;
            continue;
        }
        is_global[node] = is_global[outline->items[node].parent] &&
                          !(abbrev->roles & (ROLE_FUNCTION | ROLE_INLINED | ROLE_BLOCK));
        lldb_table table = table_of(abbrev, selector->rules, is_global[node]);
        if (is_global[node] && is_static_member(outline, unit, node)) {
            selector->needs_scan = true;
            table = selector->rules == LLDB_RULES_20 ? LLDB_TABLE_GLOBALS : table;
        }
        /* A declaration in a class is the commonest entry of all, and has no code. */
        if (table && !(abbrev->is_declaration && abbrev->roles == ROLE_FUNCTION &&
                       is_in_class(outline, unit, node)))
            select_node(selector, unit, node, table, fault);
    }
    if (damage.status && !fault->status)
        *fault = damage;
}

void lldb_selector_release(lldb_selector *selector)
{
    free(selector->outline.items);
    free(selector->is_global.items);
    free(selector->names.items);
    free(selector->records.items);
    map_release(&selector->known);
}
