#include "tools/symbolize/variables.h"

#include "tools/dwarf/address_zero.h"
#include "tools/dwarf/identity.h"
#include "tools/dwarf/outline.h"
#include "tools/dwarf/ranges.h"
#include "tools/dwarf/root.h"
#include "tools/dwarf/scan.h"

enum {
    LONGEST_TYPE_CHAIN = 256
};

static void list_globals(scan *scan, void *context, unsigned worker, const unit *unit,
                         jitlamp_error *fault)
{
    (void)scan, (void)worker;
    variables *variables = context;
    outline outline = {0};
    if (!header_is_of_type(unit->header))
        outline_build(&outline, unit, ROLE_STORED, fault);
    for (size_t node = 1; node < outline.count && !fault->status; node++) {
        entry entry;
        uint64_t address;
        if (!outline_read(&outline, unit, node, &entry, fault) ||
            entry_storage(unit, &entry, &address, fault) != STORAGE_STATIC ||
            map_get(&variables->by_address, address) ||
            (!address && !address_zero_holds(unit, &entry, 0, fault)))
            continue;
        if (!VECTOR_PUSH(&variables->globals, (entry_position){unit->header, entry.offset}) ||
            !map_put(&variables->by_address, address, variables->globals.count))
            (void)FAULT_NO_MEMORY(fault);
    }
    free(outline.items);
}

/* Fills in the file and the line, and returns the name. */
static const char *declare(variables *variables, const unit *unit, const entry *entry,
                           variable *found, jitlamp_error *fault)
{
    identity identity;
    struct unit owner;
    if (!identity_resolve(unit, entry, &identity, fault))
        return NULL;
    arena_release(&variables->memory);
    if (identity.file_owner && unit_open(&owner, identity.file_owner, fault)) {
        line_header header;
        if (line_header_read(&header, &owner, fault))
            found->file = line_header_path(&header, identity.file, &variables->memory, fault);
        line_header_release(&header);
    }
    found->line = identity.line;
    return identity.name;
}

void variables_find_global(variables *variables, jitlamp_symbolizer *symbolizer, uint64_t address,
                           variable *found, jitlamp_error *fault)
{
    const symbol_table *table = symbolizer_symbols(symbolizer, fault);
    const loaded_symbol *symbol = table ? symbol_table_find(table, address) : NULL;
    if (!symbol)
        return;
    *found = (variable){.name = symbol->name,
                        .file = symbol->source,
                        .address = symbol->address,
                        .size = symbol->size};
    if (!variables->has_globals && (resolver_read_dwarf(&symbolizer->resolver, fault) ||
                                    scan_program(&symbolizer->program, 1, (progress_report){0},
                                                 list_globals, variables, fault)))
        return;
    variables->has_globals = true;
    uint64_t index = map_get(&variables->by_address,
                             resolver_dwarf_address(&symbolizer->resolver, symbol->address));
    if (!index)
        return;
    unit unit = {0};
    entry entry;
    entry_position position = variables->globals.items[index - 1];
    if (entry_visit(&unit, position, &entry, fault))
        declare(variables, &unit, &entry, found, fault);
    unit_warn_of_fault(position.header, fault);
}

static bool count_elements(const unit *unit, const entry *array, uint64_t *count,
                           jitlamp_error *fault)
{
    entry bounds = {.next = array->next};
    while (array->abbrev->nesting && entry_read(unit, bounds.next, &bounds, fault) &&
           bounds.abbrev->tag == DW_TAG_subrange_type) {
        if (bounds.classes[SLOT_ELEMENT_COUNT] == VALUE_CONSTANT)
            *count *= bounds.values[SLOT_ELEMENT_COUNT];
        else if (bounds.classes[SLOT_UPPER_BOUND] == VALUE_CONSTANT)
            *count *=
                bounds.values[SLOT_UPPER_BOUND] + 1 - entry_number(&bounds, SLOT_LOWER_BOUND, 0);
        else
            return false;
    }
    return !fault->status;
}

static bool size_of(unit unit, entry entry, uint64_t *size, jitlamp_error *fault)
{
    *size = 1;
    for (int links = 0; links < LONGEST_TYPE_CHAIN; links++) {
        unsigned tag = entry.abbrev->tag;
        if (entry.classes[SLOT_BYTE_SIZE] == VALUE_CONSTANT || tag == DW_TAG_pointer_type ||
            tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type) {
            *size *= entry_number(&entry, SLOT_BYTE_SIZE, unit.encoding.address_size);
            return true;
        }
        if (tag == DW_TAG_ptr_to_member_type ||
            (tag == DW_TAG_array_type && !count_elements(&unit, &entry, size, fault)))
            return false;
        entry_position next;
        if (!(entry_reference(&unit, &entry, SLOT_TYPE, &next, fault) ||
              entry_reference(&unit, &entry, SLOT_ORIGIN, &next, fault) ||
              entry_reference(&unit, &entry, SLOT_SIGNATURE, &next, fault)) ||
            !entry_visit(&unit, next, &entry, fault))
            return false;
    }
    return false;
}

static bool describe_local(variables *variables, const unit *unit, const outline *outline,
                           size_t node, variable *local, jitlamp_error *fault)
{
    entry entry;
    identity function;
    if (!outline_read(outline, unit, outline->items[node].parent, &entry, fault) ||
        !identity_resolve(unit, &entry, &function, fault) ||
        !outline_read(outline, unit, node, &entry, fault))
        return false;
    *local = (variable){.function = function.name,
                        .tag = entry_number(&entry, SLOT_TAG_OFFSET, 0),
                        .has_tag = entry_has(&entry, SLOT_TAG_OFFSET)};
    local->name = declare(variables, unit, &entry, local, fault);
    local->has_size = size_of(*unit, entry, &local->size, fault);
    if (entry.classes[SLOT_LOCATION] == VALUE_BLOCK) {
        cursor code = form_block(unit->section, entry.values[SLOT_LOCATION]);
        bool is_in_frame = cursor_byte(&code) == DW_OP_fbreg;
        local->address = (uint64_t)cursor_sleb(&code);
        local->has_address = is_in_frame && (!cursor_left(&code) || *code.at == DW_OP_deref);
    }
    return !fault->status;
}

static size_t function_at(const unit *unit, const outline *outline, uint64_t address,
                          jitlamp_error *fault)
{
    spans functions = {0};
    entry entry;
    for (uint32_t node = 1; node < outline->count && !fault->status; node++)
        if (outline_abbrev(outline, unit, node)->roles & ROLE_FUNCTION &&
            outline_read(outline, unit, node, &entry, fault))
            ranges_append(unit, &entry, node, &functions, fault);
    bool is_settled = spans_settle(&functions, SPAN_SHORTEST) || FAULT_NO_MEMORY(fault);
    const span *found = is_settled ? spans_find(&functions, address) : NULL;
    size_t node = found ? found->value : 0;
    free(functions.items);
    return node;
}

void variables_visit_locals(variables *variables, jitlamp_symbolizer *symbolizer, uint64_t address,
                            void (*visit)(void *context, const variable *local), void *context,
                            jitlamp_error *fault)
{
    if (resolver_read_dwarf(&symbolizer->resolver, fault))
        return;
    address = resolver_dwarf_address(&symbolizer->resolver, address);
    uint64_t until = UINT64_MAX;
    const span *within = unit_map_find(&symbolizer->resolver.units, address, &until, fault);
    if (!within)
        return;
    unit_header *header = &symbolizer->program.dwarf->units.items[within->value];
    unit unit;
    outline outline = {0};
    if (unit_open(&unit, header, fault)) {
        unit_header *split =
            unit.split_name ? program_split(&symbolizer->program, &unit, fault) : 0;
        if (!split || unit_open(&unit, split, fault))
            outline_build(&outline, &unit,
                          ROLE_FUNCTION | ROLE_INLINED | ROLE_VARIABLE | ROLE_PARAMETER, fault);
    }
    size_t function = function_at(&unit, &outline, address, fault);
    for (size_t node = function + 1;
         function && node < outline.count && outline.items[node].parent >= function; node++) {
        variable local;
        const abbrev *parent = outline_abbrev(&outline, &unit, outline.items[node].parent);
        if (outline_abbrev(&outline, &unit, node)->roles & (ROLE_VARIABLE | ROLE_PARAMETER) &&
            !parent->is_declaration &&
            describe_local(variables, &unit, &outline, node, &local, fault))
            visit(context, &local);
    }
    free(outline.items);
    unit_warn_of_fault(header, fault);
}

void variables_release(variables *variables)
{
    free(variables->globals.items);
    map_release(&variables->by_address);
    arena_release(&variables->memory);
}
