/* A header, and then three lists, with numbers in LEB128 and offsets as differences:
 *
 *     scope      depth, name, file pointer; for a call its line, call file pointer, call line and
 *                column; variable count, stretch count, stretches
 *     variable   name, index, type, line * 2 + is_parameter
 *     location   start, length, register * 8 + kind, value
 *
 * The host's scopes come in any order that has parents first. They are put in DWARF's order here,
 * once, so that every later reader is a plain loop. */
#include "runtime/code/scopes.h"

typedef struct header {
    type_table *types;
    uint32_t variable_count;
    uint32_t variables; /* offsets from the header's start */
    uint32_t locations;
    uint32_t end;
} header;

/* Scopes and variables are numbered from 1 here, so that 0 ends a chain. */
typedef struct tree_node {
    uint32_t first_child;
    uint32_t next_sibling;
    uint32_t first_variable;
    uint32_t variable_count;
    uint32_t depth;
    const char *file;
} tree_node;

typedef struct scope_tree {
    const jitlamp_function *description;
    tree_node *nodes; /* the function's, and then each scope's */
    uint32_t *next_variable;
} scope_tree;

static void link_tree(const scope_tree *tree)
{
    const jitlamp_function *description = tree->description;
    tree_node *nodes = tree->nodes;
    nodes[0].file = description->file;
    for (uint32_t number = 1; number <= description->scope_count; number++) {
        const jitlamp_scope *scope = &description->scopes[number - 1];
        const char *declared_in = scope->file ? scope->file : description->file;
        nodes[number].depth = nodes[scope->parent].depth + 1;
        nodes[number].file = scope->name ? declared_in : nodes[scope->parent].file;
    }
    for (uint32_t number = (uint32_t)description->scope_count; number; number--) {
        tree_node *parent = &nodes[description->scopes[number - 1].parent];
        nodes[number].next_sibling = parent->first_child;
        parent->first_child = number;
    }
    for (uint32_t number = (uint32_t)description->variable_count; number; number--) {
        tree_node *node = &nodes[description->variables[number - 1].scope];
        tree->next_variable[number] = node->first_variable;
        node->first_variable = number;
        node->variable_count++;
    }
}

/* The next scope in DWARF's order, or 0 after the last. */
static uint32_t scope_after(const scope_tree *tree, uint32_t number)
{
    if (tree->nodes[number].first_child)
        return tree->nodes[number].first_child;
    while (number && !tree->nodes[number].next_sibling)
        number = tree->description->scopes[number - 1].parent;
    return tree->nodes[number].next_sibling;
}

static void pack_stretch(buffer *out, uint32_t earlier_end, uint32_t start, uint32_t end)
{
    buffer_uleb(out, start - earlier_end);
    buffer_uleb(out, end - start);
}

static void pack_scope(packer *packer, const scope_tree *tree, uint32_t number)
{
    static const jitlamp_scope whole_function;
    const jitlamp_scope *scope = number ? &tree->description->scopes[number - 1] : &whole_function;
    const tree_node *node = &tree->nodes[number];
    buffer *out = packer->out;
    buffer_uleb(out, node->depth);
    buffer_string(out, scope->name);
    packer_path(packer, node->file);
    if (scope->name) {
        const char *file = scope->call_file ? scope->call_file : tree->nodes[scope->parent].file;
        bool is_known = file && scope->call_line;
        buffer_uleb(out, scope->line);
        packer_path(packer, is_known ? file : NULL);
        buffer_uleb(out, is_known ? scope->call_line : 0);
        buffer_uleb(out, is_known ? scope->call_column : 0);
    }
    buffer_uleb(out, node->variable_count);
    buffer_uleb(out, scope->stretch_count);
    for (size_t at = 0; at < scope->stretch_count; at++)
        pack_stretch(out, at ? scope->stretches[at - 1].end : 0, scope->stretches[at].start,
                     scope->stretches[at].end);
}

static void pack_variables(buffer *out, const scope_tree *tree, uint32_t scope)
{
    for (uint32_t number = tree->nodes[scope].first_variable; number;
         number = tree->next_variable[number]) {
        const jitlamp_variable *variable = &tree->description->variables[number - 1];
        buffer_string(out, variable->name);
        buffer_uleb(out, number - 1);
        buffer_uleb(out, variable->type);
        buffer_uleb(out, (uint64_t)variable->line << 1 | variable->is_parameter);
    }
}

/* Packs the last list, and then the header that lies at `start`. */
static void finish(buffer *out, size_t start, header *header, const jitlamp_location *locations,
                   size_t count)
{
    header->locations = (uint32_t)(out->size - start);
    size_t at = 0;
    for (uint32_t variable = 0; variable < header->variable_count; variable++) {
        size_t end = at;
        while (end < count && locations[end].variable == variable)
            end++;
        buffer_uleb(out, end - at);
        for (uint32_t earlier_end = 0; at < end; earlier_end = locations[at++].end) {
            pack_stretch(out, earlier_end, locations[at].start, locations[at].end);
            buffer_uleb(out, locations[at].reg << 3 | locations[at].kind);
            pack_signed(out, locations[at].value);
        }
    }
    header->end = (uint32_t)(out->size - start);
    if (!out->failed)
        memcpy(out->data + start, header, sizeof *header);
}

void scopes_pack(packer *packer, const jitlamp_function *description)
{
    buffer *out = packer->out;
    tree_node few[32];
    buffer memory = BUFFER_IN(few);
    size_t node_count = 1 + description->scope_count;
    scope_tree tree = {.description = description};
    tree.nodes = buffer_zeros(&memory, node_count * sizeof(tree_node) +
                                           (1 + description->variable_count) * sizeof(uint32_t));
    if (!tree.nodes) {
        out->failed = true;
        return;
    }
    tree.next_variable = (uint32_t *)(tree.nodes + node_count);
    link_tree(&tree);

    header header = {.variable_count = (uint32_t)description->variable_count};
    if (header.variable_count)
        header.types = types_pack(packer, description->types, description->type_count);
    size_t start = out->size;
    buffer_zeros(out, sizeof header);
    uint32_t number = 0;
    do
        pack_scope(packer, &tree, number);
    while ((number = scope_after(&tree, number)));
    header.variables = (uint32_t)(out->size - start);
    do
        pack_variables(out, &tree, number);
    while ((number = scope_after(&tree, number)));
    finish(out, start, &header, description->locations, description->location_count);
    buffer_release(&memory);
}

static header read_header(const uint8_t *packed)
{
    header header;
    memcpy(&header, packed, sizeof header);
    return header;
}

/* Appends the parts of the locations from `next` on that lie within a gap in one variable's.
 * Returns the first that may reach a later gap. */
static const jitlamp_location *fill_gap(buffer *merged, const jitlamp_location *next,
                                        const jitlamp_location *end, uint32_t variable,
                                        jitlamp_stretch gap)
{
    for (; next < end && next->variable == variable; next++) {
        jitlamp_location part = *next;
        part.start = part.start > gap.start ? part.start : gap.start;
        part.end = part.end < gap.end ? part.end : gap.end;
        if (part.start < part.end)
            buffer_append(merged, &part, sizeof part);
        if (next->end > gap.end)
            break;
    }
    return next;
}

/* Lists the function's own locations, with those of `details` wherever it has none. */
static void merge_locations(buffer *merged, scope_fields fields, const jitlamp_details *details)
{
    const jitlamp_location *next = details->locations, *end = next + details->location_count;
    for (uint32_t variable = 0; variable < fields.variable_count; variable++) {
        jitlamp_location own = {.variable = variable};
        for (size_t left = uleb_read(&fields.locations); left; left--) {
            uint32_t earlier_end = own.end;
            scopes_next_location(&fields.locations, &own);
            next = fill_gap(merged, next, end, variable, (jitlamp_stretch){earlier_end, own.start});
            buffer_append(merged, &own, sizeof own);
        }
        next = fill_gap(merged, next, end, variable, (jitlamp_stretch){own.end, UINT32_MAX});
    }
}

void scopes_pack_with(buffer *out, const uint8_t *packed, const jitlamp_details *details)
{
    header header = read_header(packed);
    size_t start = out->size;
    buffer_append(out, packed, header.locations);
    /* A variable with no locations takes one byte. */
    bool has_locations = header.end - header.locations > header.variable_count;
    if (!has_locations || !(details->flags & JITLAMP_DETAILS_KEEP_LOCATIONS)) {
        finish(out, start, &header, details->locations, details->location_count);
        return;
    }
    buffer merged = {0};
    merge_locations(&merged, scopes_unpack(packed), details);
    out->failed |= merged.failed;
    finish(out, start, &header, BUFFER_ITEMS(&merged, jitlamp_location),
           BUFFER_COUNT(&merged, jitlamp_location));
    buffer_release(&merged);
}

scope_fields scopes_unpack(const uint8_t *packed)
{
    header header = read_header(packed);
    return (scope_fields){.types = header.types,
                          .variable_count = header.variable_count,
                          .scopes = packed + sizeof header,
                          .variables = packed + header.variables,
                          .locations = packed + header.locations,
                          .end = packed + header.end};
}

void scopes_next_stretch(const uint8_t **in, jitlamp_stretch *stretch)
{
    stretch->start = stretch->end + (uint32_t)uleb_read(in);
    stretch->end = stretch->start + (uint32_t)uleb_read(in);
}

scope_row scopes_next_scope(const uint8_t **in)
{
    scope_row row; /* an initializer would cost more than all the rest */
    row.line = row.call_line = row.call_column = 0;
    row.call_file = NULL;
    row.depth = (uint32_t)uleb_read(in);
    row.name = read_string(in);
    row.file = read_pointer(in);
    if (*row.name) {
        row.line = (uint32_t)uleb_read(in);
        row.call_file = read_pointer(in);
        row.call_line = (uint32_t)uleb_read(in);
        row.call_column = (uint32_t)uleb_read(in);
    }
    row.variable_count = uleb_read(in);
    row.stretch_count = uleb_read(in);
    row.stretches = *in;
    jitlamp_stretch stretch = {0};
    for (size_t left = row.stretch_count; left; left--)
        scopes_next_stretch(in, &stretch);
    return row;
}

variable_row scopes_next_variable(const uint8_t **in)
{
    variable_row row = {.name = read_string(in)};
    row.index = (uint32_t)uleb_read(in);
    row.type = (uint32_t)uleb_read(in);
    uint64_t line = uleb_read(in);
    row.line = (uint32_t)(line >> 1);
    row.is_parameter = line & 1;
    return row;
}

void scopes_next_location(const uint8_t **in, jitlamp_location *location)
{
    jitlamp_stretch stretch = {location->start, location->end};
    scopes_next_stretch(in, &stretch);
    location->start = stretch.start;
    location->end = stretch.end;
    uint64_t kind_and_register = uleb_read(in);
    location->kind = (jitlamp_location_kind)(kind_and_register & 7);
    location->reg = (uint32_t)(kind_and_register >> 3);
    location->value = read_signed(in);
}

void scopes_visit_shared(const uint8_t *packed, void (*visit)(shared *))
{
    header header = read_header(packed);
    if (header.types)
        visit(header.types);
    for (const uint8_t *in = packed + sizeof header; in < packed + header.variables;) {
        scope_row row = scopes_next_scope(&in);
        if (row.file)
            visit(row.file);
        if (row.call_file)
            visit(row.call_file);
    }
}

static bool holds(const scope_row *row, uint32_t offset)
{
    const uint8_t *in = row->stretches;
    jitlamp_stretch stretch = {0};
    for (size_t left = row->stretch_count; left && stretch.end <= offset; left--)
        scopes_next_stretch(&in, &stretch);
    return stretch.start <= offset && offset < stretch.end;
}

size_t scopes_calls_at(const uint8_t *packed, uint32_t offset, size_t wanted, scope_row *call)
{
    scope_fields fields = scopes_unpack(packed);
    size_t count = 0;
    while (fields.scopes < fields.variables) {
        scope_row row = scopes_next_scope(&fields.scopes);
        if (*row.name && holds(&row, offset) && count++ == wanted && call)
            *call = row;
    }
    return count;
}

void scopes_variable_sizes(const uint8_t *packed, buffer *sizes)
{
    scope_fields fields = scopes_unpack(packed);
    uint32_t *size = buffer_zeros(sizes, fields.variable_count * sizeof *size);
    while (size && fields.variables < fields.locations) {
        variable_row row = scopes_next_variable(&fields.variables);
        size[row.index] = types_unpack(fields.types, row.type).byte_size;
    }
}
