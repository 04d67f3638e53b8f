/* Each stretch is a row. An inlined call's scope stays open for as long as stretches are in it. */
#include "luajit/lines.h"

#include "format/luajit_bytecode.h"

static uint32_t line_of(const bytecode_location *location)
{
    return bytecode_line(location->source->prototype, location->position);
}

static void close_calls(lines *lines, size_t kept, uint32_t offset)
{
    while (lines->open_count > kept)
        lines->stretches[lines->open[--lines->open_count].scope - 1].end = offset;
}

static void open_call(lines *lines, const bytecode_location *site, source *callee, uint32_t offset)
{
    size_t index = lines->scope_count++;
    lines->stretches[index].start = offset;
    lines->scopes[index] =
        (jitlamp_scope){.name = source_name(callee),
                        .parent = lines->open_count ? lines->open[lines->open_count - 1].scope : 0,
                        .stretches = &lines->stretches[index],
                        .stretch_count = 1,
                        .file = callee->file,
                        .line = (uint32_t)callee->prototype->first_line,
                        .call_file = site->source->file,
                        .call_line = line_of(site)};
    lines->open[lines->open_count++] =
        (struct open_call){(uint32_t)lines->scope_count, callee, site->position};
}

/* Returns the innermost location that there is a scope for. */
static const bytecode_location *follow_calls(lines *lines, const stretch *stretch, uint32_t offset)
{
    const bytecode_location *calls = stretch->calls;
    size_t level = 0;
    while (level < lines->open_count && level + 1 < stretch->depth &&
           lines->open[level].site == calls[level].position &&
           lines->open[level].callee == calls[level + 1].source)
        level++;
    close_calls(lines, level, offset);
    for (; level + 1 < stretch->depth && lines->scope_count < MAX_SCOPES; level++)
        open_call(lines, &calls[level], calls[level + 1].source, offset);
    return stretch->depth ? &calls[level] : NULL;
}

static void add_row(lines *lines, const stretch *stretch, uint32_t offset)
{
    const bytecode_location *location = follow_calls(lines, stretch, offset);
    jitlamp_line row = {offset, location ? line_of(location) : 0, 0,
                        location ? location->source->file : NULL};
    const jitlamp_line *last = lines->row_count ? &lines->rows[lines->row_count - 1] : NULL;
    if (!last) /* an empty prologue, or a breakpoint on this line would move to the next */
        lines->rows[lines->row_count++] = row;
    if (!last || last->line != row.line || last->file != row.file)
        lines->rows[lines->row_count++] = row;
}

void lines_describe(lines *lines, sources *sources, const trace *trace, jitlamp_function *function)
{
    lines->row_count = lines->scope_count = 0;
    /* The last snapshot of a trace that ends is of where it leads, which has not run yet. */
    uint32_t count = trace->snapshot_count - (trace->snapshot_count > 1 && !trace->loop_offset);
    walk_begin(&lines->walk, sources, trace);
    for (uint32_t number = 0, done = 0; number < count && number < MAX_SNAPSHOTS; number++) {
        walk_advance(&lines->walk);
        uint32_t start = trace->snapshots[number].code_offset;
        uint32_t end = number + 1 < count ? trace->snapshots[number + 1].code_offset : UINT32_MAX;
        if (start >= done && start < end && start < trace->code_size) {
            add_row(lines, &lines->walk.current, start);
            done = start + 1;
        }
    }
    close_calls(lines, 0, trace->code_size);
    function->lines = lines->rows;
    function->line_count = lines->row_count;
    function->scopes = lines->scopes;
    function->scope_count = lines->scope_count;
}
