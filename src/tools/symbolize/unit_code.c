#include "tools/symbolize/unit_code.h"

#include "tools/dwarf/identity.h"
#include "tools/dwarf/outline.h"
#include "tools/dwarf/ranges.h"
#include "tools/dwarf/root.h"

#include <xxhash.h>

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
    if (spans_settle(&code->functions, SPAN_SHORTEST))
        return !fault->status;
    code->functions.count = 0;
    return FAULT_NO_MEMORY(fault);
}

bool unit_code_load(unit_code *code, program *program, unit_header *header, jitlamp_error *fault)
{
    *code = (unit_code){0};
    unit *unit = &code->unit;
    if (!unit_open(unit, header, fault))
        return false;
    line_table_build(&code->lines, unit, fault);
    code->paths = calloc(code->lines.header.files.count + 1, sizeof *code->paths);
    if (!code->paths)
        return FAULT_NO_MEMORY(fault);
    unit_warn_of_fault(header, fault);
    unit_header *split = unit->split_name ? program_split(program, unit, fault) : NULL;
    if (fault->status || (split && !unit_open(unit, split, fault)))
        return false;
    outline outline = {0};
    outline_build(&outline, unit, ROLE_CODE, fault);
    unit_warn_of_fault(unit->header, fault);
    bool is_whole = !fault->status && list_functions(code, &outline, fault);
    free(outline.items);
    return is_whole;
}

void unit_code_release(unit_code *code)
{
    line_table_release(&code->lines);
    free((void *)code->paths);
    free(code->nodes);
    free(code->functions.items);
    free(code->scratch.items);
    map_release(&code->calls);
    map_release(&code->foreign_paths);
    arena_release(&code->memory);
}

static const char *path_of(unit_code *code, uint64_t file, jitlamp_error *fault)
{
    if (file >= code->lines.header.files.count)
        return NULL;
    if (!code->paths[file])
        code->paths[file] = line_header_path(&code->lines.header, file, &code->memory, fault);
    return code->paths[file];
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

/* After LTO or dwz, a function may be declared in another unit, which has its own list of files. */
static const char *declaring_path(unit_code *code, const identity *identity, jitlamp_error *fault)
{
    if (!identity->file_owner)
        return NULL;
    if (identity->file_owner == code->unit.header)
        return path_of(code, identity->file, fault);
    uint64_t key = XXH3_64bits((uint64_t[]){(uintptr_t)identity->file_owner, identity->file}, 16);
    const char *path = (const char *)(uintptr_t)map_get(&code->foreign_paths, key);
    unit owner;
    if (path || !unit_open(&owner, identity->file_owner, fault))
        return path;
    line_header header;
    if (line_header_read(&header, &owner, fault))
        path = line_header_path(&header, identity->file, &code->memory, fault);
    line_header_release(&header);
    if (path && !map_put(&code->foreign_paths, key, (uintptr_t)path))
        (void)FAULT_NO_MEMORY(fault);
    return path;
}

/* Adds a node's frame. The source location of an inlined call belongs to the frame before. */
static bool push_frame(unit_code *code, uint32_t node, uint64_t flags, frames *frames,
                       jitlamp_error *fault)
{
    entry entry;
    identity identity;
    if (!read_node(code, node, &entry, fault) ||
        !identity_resolve(&code->unit, &entry, &identity, fault))
        return false;
    detailed_frame frame = {.source.is_inlined = entry.abbrev->roles & ROLE_INLINED,
                            .unit_directory = code->lines.header.unit_directory};
    bool has_short_name = flags & JITLAMP_SYMBOLIZE_SHORT_NAMES && identity.name;
    frame.source.function =
        identity.linkage_name && !has_short_name ? identity.linkage_name : identity.name;
    if (flags & SYMBOLIZE_DETAILS) {
        frame.start_file = declaring_path(code, &identity, fault);
        frame.start_line = identity.line;
        frame.has_start_address =
            entry_address(&code->unit, &entry, SLOT_LOW_PC, &frame.start_address, fault);
    }
    if (frame.source.is_inlined) {
        jitlamp_source_frame *caller = &frames->items[frames->count - 1].source;
        caller->file = path_of(code, entry_number(&entry, SLOT_CALL_FILE, UINT64_MAX), fault);
        caller->line = (uint32_t)entry_number(&entry, SLOT_CALL_LINE, 0);
        caller->column = (uint32_t)entry_number(&entry, SLOT_CALL_COLUMN, 0);
        caller->discriminator = (uint32_t)entry_number(&entry, SLOT_DISCRIMINATOR, 0);
    }
    return VECTOR_PUSH(frames, frame) || FAULT_NO_MEMORY(fault);
}

const span *unit_code_frames(unit_code *code, uint64_t address, uint64_t flags, frames *frames,
                             jitlamp_error *fault)
{
    size_t first = frames->count;
    const span *function = spans_find(&code->functions, address);
    for (const span *within = function; within;) {
        uint32_t node = within->value;
        if (!push_frame(code, node, flags, frames, fault))
            break;
        const spans *calls = code->nodes[node].end > node + 1 ? calls_in(code, node, fault) : NULL;
        within = calls ? spans_find(calls, address) : NULL;
    }
    /* With a call missing, the line would be given to the wrong function. */
    if (fault->status) {
        frames->count = first;
        return NULL;
    }
    line_row row;
    if (!code->paths || !line_table_find(&code->lines, address, &row))
        return function;
    detailed_frame nameless = {.unit_directory = code->lines.header.unit_directory};
    if (frames->count == first && !VECTOR_PUSH(frames, nameless)) {
        (void)FAULT_NO_MEMORY(fault);
        return NULL;
    }
    jitlamp_source_frame *innermost = &frames->items[frames->count - 1].source;
    innermost->file = path_of(code, row.file, fault);
    innermost->line = row.line;
    innermost->column = row.column;
    innermost->discriminator = row.discriminator;
    return function;
}
