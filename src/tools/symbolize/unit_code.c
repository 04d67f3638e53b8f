#include "tools/symbolize/unit_code.h"

#include "tools/dwarf/address_zero.h"
#include "tools/dwarf/identity.h"
#include "tools/dwarf/outline.h"
#include "tools/dwarf/ranges.h"
#include "tools/dwarf/root.h"
#include "tools/symbolize/folded.h"

static bool read_node(const unit_code *code, uint32_t node, entry *entry, jitlamp_error *fault)
{
    return entry_read(&code->unit, code->unit.header->offset + code->nodes[node].offset, entry,
                      fault);
}

/* DWARF 2 has room for one of a node's ranges, so the calls inlined into it may lie outside that
 * one. Their addresses are the node's too. */
static bool append_ranges(const unit_code *code, uint32_t node, const entry *own, spans *all,
                          jitlamp_error *fault)
{
    bool is_partial = code->unit.encoding.version == 2 && !entry_has(own, SLOT_RANGES);
    ranges_append(&code->unit, own, node, all, fault);
    entry entry;
    for (uint32_t inner = node + 1; is_partial && inner < code->nodes[node].end && !fault->status;)
        if (read_node(code, inner, &entry, fault) && entry.abbrev->roles & ROLE_INLINED &&
            ranges_append(&code->unit, &entry, node, all, fault))
            inner++;
        else
            inner = code->nodes[inner].end;
    return !fault->status;
}

static bool list_functions(unit_code *code, const outline *outline, jitlamp_error *fault)
{
    code->nodes = calloc(outline->count + 1, sizeof *code->nodes);
    if (!code->nodes)
        return FAULT_NO_MEMORY(fault);
    for (uint32_t node = (uint32_t)outline->count; node-- > 1;) {
        code_node *own = &code->nodes[node], *parent = &code->nodes[outline->items[node].parent];
        *own = (code_node){outline->items[node].offset, own->end ? own->end : node + 1};
        parent->end = parent->end ? parent->end : own->end;
    }
    entry entry;
    for (uint32_t node = 1; node < outline->count && !fault->status; node++)
        if (outline_abbrev(outline, &code->unit, node)->roles & ROLE_FUNCTION &&
            outline_read(outline, &code->unit, node, &entry, fault))
            append_ranges(code, node, &entry, &code->functions, fault);
    return !fault->status;
}

/* The functions are in the split unit, if there is one. Damage there costs only a warning. */
static void read_functions(unit_code *code, program *program, outline *outline,
                           jitlamp_error *fault)
{
    unit *unit = &code->unit;
    unit_header *header = unit->header;
    unit_header *split = unit->split_name ? program_split(program, unit, fault) : NULL;
    if (!fault->status && (!split || unit_open(unit, split, fault))) {
        outline_build(outline, unit, ROLE_CODE, fault);
        unit_warn_of_fault(unit->header, fault);
        if (!fault->status)
            list_functions(code, outline, fault);
    }
    unit_warn_of_fault(split ? split : header, fault);
}

static code_at_zero find_code_at_zero(const unit_code *code, jitlamp_error *fault)
{
    entry entry;
    identity identity;
    for (size_t at = 0; at < code->functions.count; at++) {
        const span *function = &code->functions.items[at];
        if (!function->start && read_node(code, function->value, &entry, fault) &&
            identity_resolve(&code->unit, &entry, &identity, fault))
            return (code_at_zero){function->end, identity.line};
    }
    return (code_at_zero){address_zero_may_hold_assembly(&code->unit), 0};
}

static bool read_lines(unit_code *code, const unit *unit, jitlamp_error *fault)
{
    code_at_zero zero = find_code_at_zero(code, fault);
    unit_warn_of_fault(unit->header, fault);
    line_table_build(&code->lines, unit, zero, fault);
    if (!unit_paths_init(&code->paths, code->unit.header, &code->lines.header))
        return FAULT_NO_MEMORY(fault);
    unit_warn_of_fault(unit->header, fault);
    return !fault->status;
}

bool unit_code_load(unit_code *code, program *program, unit_header *header, jitlamp_error *fault)
{
    *code = (unit_code){0};
    unit with_lines;
    if (!unit_open(&with_lines, header, fault))
        return false;
    code->unit = with_lines;
    outline outline = {0};
    read_functions(code, program, &outline, fault);
    if (!fault->status && read_lines(code, &with_lines, fault) &&
        !folded_settle(&code->functions, &code->unit, &outline, &code->lines, &code->paths, fault))
        (void)FAULT_NO_MEMORY(fault);
    free(outline.items);
    return !fault->status;
}

void unit_code_release(unit_code *code)
{
    line_table_release(&code->lines);
    unit_paths_release(&code->paths);
    free(code->nodes);
    free(code->functions.items);
    free(code->open.items);
    free(code->frames.items);
    free(code->scratch.items);
    map_release(&code->calls);
    compiler_folds_release(&code->folds);
    arena_release(&code->memory);
}

static const spans *calls_in(unit_code *code, uint32_t node, jitlamp_error *fault)
{
    spans *calls = (spans *)(uintptr_t)map_get(&code->calls, node);
    if (calls)
        return calls;
    spans *found = &code->scratch;
    found->count = 0;
    entry entry;
    for (uint32_t child = node + 1; child < code->nodes[node].end; child = code->nodes[child].end)
        if (!read_node(code, child, &entry, fault) ||
            (entry.abbrev->roles & ROLE_INLINED &&
             !append_ranges(code, child, &entry, found, fault)))
            return NULL;
    if (spans_settle(found, SPAN_SHORTEST))
        calls = arena_allocate(&code->memory, sizeof *calls + found->count * sizeof(span));
    if (!calls || !map_put(&code->calls, node, (uintptr_t)calls)) {
        (void)FAULT_NO_MEMORY(fault);
        return NULL;
    }
    *calls = (spans){(span *)(calls + 1), found->count, 0};
    if (found->count)
        memcpy(calls->items, found->items, found->count * sizeof(span));
    return calls;
}

/* Adds a node's frame. The source location of an inlined call belongs to the frame before. */
static bool push_frame(unit_code *code, uint32_t node, jitlamp_error *fault)
{
    frames *frames = &code->frames;
    entry entry;
    identity identity;
    if (!read_node(code, node, &entry, fault) ||
        !identity_resolve(&code->unit, &entry, &identity, fault))
        return false;
    detailed_frame frame = {.source.is_inlined = entry.abbrev->roles & ROLE_INLINED,
                            .unit_directory = code->lines.header.unit_directory};
    frame.source.function = identity.linkage_name ? identity.linkage_name : identity.name;
    frame.short_name = identity.name ? identity.name : identity.linkage_name;
    if (code->has_details) {
        frame.start_file = unit_paths_declaring(&code->paths, &identity, fault);
        frame.start_line = identity.line;
        frame.has_start_address =
            entry_address(&code->unit, &entry, SLOT_LOW_PC, &frame.start_address, fault);
        frame.start_address += frame.has_start_address ? code->unit.linked->elf->shift : 0;
    }
    if (frame.source.is_inlined) {
        jitlamp_source_frame *caller = &frames->items[frames->count - 1].source;
        caller->file =
            unit_paths_get(&code->paths, entry_number(&entry, SLOT_CALL_FILE, UINT64_MAX), fault);
        caller->line = (uint32_t)entry_number(&entry, SLOT_CALL_LINE, 0);
        caller->column = (uint32_t)entry_number(&entry, SLOT_CALL_COLUMN, 0);
        caller->discriminator = (uint32_t)entry_number(&entry, SLOT_DISCRIMINATOR, 0);
    }
    return VECTOR_PUSH(frames, frame) || FAULT_NO_MEMORY(fault);
}

static bool open_within(unit_code *code, const span *within, jitlamp_error *fault)
{
    uint32_t node = within->value;
    if (!push_frame(code, node, fault))
        return false;
    open_call call = {within->start, within->end, within,
                      code->nodes[node].end > node + 1 ? calls_in(code, node, fault) : NULL};
    if (code->open.count) {
        const open_call *caller = &code->open.items[code->open.count - 1];
        call.start = call.start > caller->start ? call.start : caller->start;
        call.end = call.end < caller->end ? call.end : caller->end;
    }
    return !fault->status && (VECTOR_PUSH(&code->open, call) || FAULT_NO_MEMORY(fault));
}

/* Closes the calls that do not hold the address, and opens those that do. */
static bool move_to(unit_code *code, uint64_t address, uint64_t *until, jitlamp_error *fault)
{
    for (;;) {
        const open_call *last = code->open.count ? &code->open.items[code->open.count - 1] : NULL;
        if (last && (address < last->start || address >= last->end)) {
            code->open.count--;
            continue;
        }
        code->frames.count = code->open.count;
        if (last && last->end < *until)
            *until = last->end;
        const spans *inner = last ? last->calls : &code->functions;
        const span *within = inner ? spans_seek(inner, address, until) : NULL;
        if (!within)
            return true;
        if (!open_within(code, within, fault))
            return false;
    }
}

const span *unit_code_frames(unit_code *code, uint64_t address, bool wants_details, frames *frames,
                             uint64_t *until, jitlamp_error *fault)
{
    if (wants_details != code->has_details)
        code->open.count = 0;
    code->has_details = wants_details;
    frames->count = 0;
    /* With a call missing, the line would be given to the wrong function. But a split unit that
     * cannot be read is like one that is missing, which leaves the program's own line table. */
    if (!move_to(code, address, until, fault)) {
        code->open.count = code->frames.count = 0;
        if (code->unit.file != code->unit.linked)
            unit_warn_of_fault(code->unit.header, fault);
    }
    if (fault->status ||
        !(VECTOR_RESERVE(frames, code->frames.count + 1) || FAULT_NO_MEMORY(fault)))
        return NULL;
    for (; frames->count < code->frames.count; frames->count++)
        frames->items[frames->count] = code->frames.items[frames->count];
    line_row row = {0};
    bool has_row = line_table_find(&code->lines, address, &row, until);
    if (has_row && !frames->count)
        frames->items[frames->count++] =
            (detailed_frame){.unit_directory = code->lines.header.unit_directory};
    if (frames->count) {
        jitlamp_source_frame *innermost = &frames->items[frames->count - 1].source;
        innermost->file = has_row ? unit_paths_get(&code->paths, row.file, fault) : NULL;
        innermost->line = row.line;
        innermost->column = row.column;
        innermost->discriminator = row.discriminator;
    }
    return code->open.count ? code->open.items[0].within : NULL;
}
