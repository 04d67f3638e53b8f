/* A variable's scope is the nearest enclosing entry that has code. A constant, or a single
 * location, covers all of it. A list covers what its ranges share with the variable's own parent.
 */
#include "tools/audit/coverage_unit.h"

#include "containers/keyed.h"
#include "tools/dwarf/expression.h"
#include "tools/dwarf/locations.h"
#include "tools/dwarf/ranges.h"

enum {
    SCOPE_ROLES = ROLE_FUNCTION | ROLE_INLINED | ROLE_BLOCK,
    VARIABLE_ROLES = ROLE_VARIABLE | ROLE_PARAMETER,
    /* With these, a node's parent in the outline is its parent in the file. */
    PARENT_ROLES = ROLE_NAMESPACE | ROLE_TYPE | ROLE_HOLDER,
    NO_FUNCTION = UINT32_MAX >> 1,
    DROPPED_FUNCTION = NO_FUNCTION - 1
};

/* Where a range of a scope begins or ends. With running sums, a location costs two searches however
 * many ranges its scope has. */
typedef struct range_edge {
    uint64_t address;
    uint64_t open_ranges; /* from here on */
    uint64_t bytes_below;
} range_edge;

typedef struct open_scope {
    uint32_t node;
    uint32_t function; /* in the tally */
    uint64_t bytes;
    size_t first_edge;
    size_t edge_count;
    bool is_inlined;
} open_scope;

typedef struct coverage_visit {
    coverage_tally *tally;
    const unit *unit;
    location_lists lists;
    jitlamp_error *fault;
} coverage_visit;

void coverage_add(coverage *sum, const coverage *more)
{
    sum->scope_bytes += more->scope_bytes;
    sum->covered_bytes += more->covered_bytes;
    sum->entry_value_bytes += more->entry_value_bytes;
    sum->fully += more->fully;
    sum->partly += more->partly;
    sum->never += more->never;
}

/* Gives the scope the edges of the tally's ranges, and returns the bytes in them. */
static uint64_t add_edges(coverage_visit *visit, open_scope *scope)
{
    coverage_tally *tally = visit->tally;
    size_t count = 2 * tally->ranges.count;
    if (!count)
        return 0;
    if (!VECTOR_RESERVE(&tally->edges, count))
        return FAULT_NO_MEMORY(visit->fault);
    range_edge *edges = tally->edges.items + scope->first_edge;
    for (size_t at = 0; at < tally->ranges.count; at++) {
        edges[2 * at] = (range_edge){tally->ranges.items[at].start, 1, 0};
        edges[2 * at + 1] = (range_edge){tally->ranges.items[at].end, UINT64_MAX, 0};
    }
    if (!keyed_sort(edges, count, sizeof *edges))
        return FAULT_NO_MEMORY(visit->fault);
    for (range_edge *last = edges, *edge = edges + 1; edge < edges + count; last = edge++) {
        edge->open_ranges += last->open_ranges;
        edge->bytes_below = last->bytes_below + last->open_ranges * (edge->address - last->address);
    }
    tally->edges.count += count;
    scope->edge_count = count;
    return edges[count - 1].bytes_below;
}

static uint64_t bytes_below(const range_edge *edges, size_t count, uint64_t address)
{
    size_t rank = keyed_rank(edges, count, sizeof *edges, address);
    const range_edge *edge = edges + (rank ? rank - 1 : 0);
    return rank ? edge->bytes_below + edge->open_ranges * (address - edge->address) : 0;
}

static void cover_by_list(coverage_visit *visit, const open_scope *parent, const entry *entry,
                          coverage *variable)
{
    location_entry location;
    location_walk walk = location_walk_of(&visit->lists, entry, visit->fault);
    while (location_walk_next(&walk, &location, visit->fault)) {
        if (location.is_default) {
            variable->covered_bytes = variable->scope_bytes;
            variable->entry_value_bytes = 0;
            return;
        }
        if (location.start >= location.end || !parent->edge_count)
            continue;
        const range_edge *edges = visit->tally->edges.items + parent->first_edge;
        uint64_t bytes = bytes_below(edges, parent->edge_count, location.end) -
                         bytes_below(edges, parent->edge_count, location.start);
        variable->covered_bytes += bytes;
        if (bytes && expression_uses_entry_value(location.expression, visit->unit->encoding))
            variable->entry_value_bytes += bytes;
    }
}

static void count_variable(coverage_visit *visit, const open_scope *parent, const entry *entry)
{
    unsigned tag = entry->abbrev->tag;
    bool is_constant = entry_has(entry, SLOT_CONST_VALUE);
    bool is_local = tag == DW_TAG_variable && !entry_has(entry, SLOT_DECLARATION);
    if (!is_local && tag != DW_TAG_formal_parameter && !(tag == DW_TAG_member && is_constant))
        return;
    coverage variable = {.scope_bytes = parent->bytes};
    if (is_constant || entry->classes[SLOT_LOCATION] == VALUE_BLOCK)
        variable.covered_bytes = parent->bytes;
    else if (entry_has_location_list(entry))
        cover_by_list(visit, parent, entry, &variable);
    if (visit->fault->status)
        return;
    variable.never = !variable.covered_bytes;
    variable.fully = variable.covered_bytes >= variable.scope_bytes;
    variable.partly = !variable.never && !variable.fully;
    coverage_totals *totals = &visit->tally->totals;
    coverage_add(&totals->all, &variable);
    if (tag != DW_TAG_member)
        coverage_add(is_local ? &totals->locals : &totals->parameters, &variable);
    if (parent->function == DROPPED_FUNCTION || !parent->edge_count)
        coverage_add(&totals->codeless, &variable);
    else if (parent->function != NO_FUNCTION)
        coverage_add(&visit->tally->functions.items[parent->function].coverage, &variable);
}

static uint32_t add_function(coverage_visit *visit, const entry *entry)
{
    covered_function function = {.position = {visit->unit->header, entry->offset}};
    if (!ranges_entry_address(visit->unit, entry, &function.address, visit->fault))
        return DROPPED_FUNCTION;
    size_t index = visit->tally->functions.count;
    bool is_kept = VECTOR_PUSH(&visit->tally->functions, function) || FAULT_NO_MEMORY(visit->fault);
    return is_kept ? (uint32_t)index : NO_FUNCTION;
}

/* False for a declaration or an abstract function, whose variables belong to no code. */
static bool enter_code(coverage_visit *visit, const entry *entry, open_scope *scope)
{
    coverage_tally *tally = visit->tally;
    unsigned tag = entry->abbrev->tag;
    if (entry_has(entry, SLOT_DECLARATION) || entry_has(entry, SLOT_INLINE))
        return false;
    tally->ranges.count = 0;
    if (!ranges_append_stated(visit->unit, entry, &tally->ranges, visit->fault))
        return false;
    uint64_t bytes = add_edges(visit, scope);
    if (tag == DW_TAG_entry_point)
        return true;
    scope->bytes = bytes ? bytes : scope->bytes;
    if (tag == DW_TAG_subprogram) {
        tally->totals.function_bytes += bytes;
        scope->function = bytes ? add_function(visit, entry) : scope->function;
        scope->is_inlined = false;
    } else if (tag == DW_TAG_inlined_subroutine) {
        tally->totals.inlined_bytes += scope->is_inlined ? 0 : bytes;
        scope->is_inlined = true;
    }
    return true;
}

/* Returns the node's parent, or NULL if that was not entered. */
static const open_scope *leave_until(coverage_tally *tally, uint32_t parent)
{
    const open_scope *top = &tally->scopes.items[tally->scopes.count - 1];
    for (; top->node > parent; top--)
        tally->scopes.count--;
    tally->edges.count = top->first_edge + top->edge_count;
    return top->node == parent ? top : NULL;
}

static void visit_node(coverage_visit *visit, uint32_t node)
{
    coverage_tally *tally = visit->tally;
    const open_scope *parent = leave_until(tally, tally->outline.items[node].parent);
    if (!parent)
        return;
    const abbrev *abbrev = outline_abbrev(&tally->outline, visit->unit, node);
    entry entry;
    if (abbrev->roles & VARIABLE_ROLES) {
        if (parent->bytes && outline_read(&tally->outline, visit->unit, node, &entry, visit->fault))
            count_variable(visit, parent, &entry);
        return;
    }
    open_scope scope = {node, parent->function,  parent->bytes, tally->edges.count,
                        0,    parent->is_inlined};
    bool is_entered = abbrev->tag != DW_TAG_subroutine_type;
    if (abbrev->roles & SCOPE_ROLES)
        is_entered = !abbrev->is_declaration &&
                     outline_read(&tally->outline, visit->unit, node, &entry, visit->fault) &&
                     enter_code(visit, &entry, &scope);
    if (is_entered && abbrev->nesting && !VECTOR_PUSH(&tally->scopes, scope))
        (void)FAULT_NO_MEMORY(visit->fault);
}

void coverage_tally_unit(coverage_tally *tally, const unit *unit, jitlamp_error *fault)
{
    coverage_visit visit = {.tally = tally, .unit = unit, .fault = fault};
    if (header_is_of_type(unit->header) || !location_lists_open(&visit.lists, unit, fault))
        return;
    /* What lies before any damage still counts. */
    outline_build(&tally->outline, unit, SCOPE_ROLES | VARIABLE_ROLES | PARENT_ROLES, fault);
    unit_warn_of_fault(unit->header, fault);
    tally->scopes.count = 0;
    if (!VECTOR_PUSH(&tally->scopes, (open_scope){.function = NO_FUNCTION}))
        (void)FAULT_NO_MEMORY(fault);
    size_t kept = tally->functions.count;
    for (uint32_t node = 1; node < tally->outline.count && !fault->status; node++)
        visit_node(&visit, node);
    for (size_t at = kept; at < tally->functions.count; at++)
        if (coverage_missing_bytes(&tally->functions.items[at].coverage))
            tally->functions.items[kept++] = tally->functions.items[at];
    tally->functions.count = kept;
}

void coverage_tally_release(coverage_tally *tally)
{
    free(tally->functions.items);
    free(tally->outline.items);
    free(tally->scopes.items);
    free(tally->ranges.items);
    free(tally->edges.items);
}
