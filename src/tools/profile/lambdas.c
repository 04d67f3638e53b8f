#include "tools/profile/lambdas.h"

#include "tools/dwarf/identity.h"
#include "tools/dwarf/root.h"
#include "tools/symbolize/symbolizer.h"

enum {
    LONGEST_TYPE_CHAIN = 8 /* gcc writes a constant pointer to a constant closure */
};

/* A generic lambda's name goes on with its template arguments. */
static bool lacks_start_line(const code_name *name, size_t source)
{
    const char *function = name->sources[source].function;
    return !name->start_lines[source] && function &&
           !strncmp(function, "operator()", strlen("operator()"));
}

/* Template parameters, and the types that the parameters need, may come before it. */
static bool move_to_first_parameter(const unit *unit, entry *entry, jitlamp_error *fault)
{
    for (int depth = entry->abbrev->nesting > 0; depth > 0; depth += entry->abbrev->nesting) {
        if (!entry_read(unit, entry->next, entry, fault))
            return false;
        if (depth == 1 && entry->abbrev->tag == DW_TAG_formal_parameter)
            return true;
    }
    return false;
}

/* `node` is that of an inlined call. 0 if the line is unknown. */
static uint32_t line_of_closure(const unit_code *code, uint32_t node, jitlamp_error *fault)
{
    unit unit = code->unit;
    entry entry;
    identity function;
    if (!entry_read(&unit, unit.header->offset + code->nodes[node].offset, &entry, fault) ||
        !identity_resolve(&unit, &entry, &function, fault) ||
        !entry_visit(&unit, function.home, &entry, fault) ||
        !move_to_first_parameter(&unit, &entry, fault))
        return 0;
    entry_position type;
    for (int links = 0;
         links < LONGEST_TYPE_CHAIN && entry_reference(&unit, &entry, SLOT_TYPE, &type, fault) &&
         entry_visit(&unit, type, &entry, fault);
         links++)
        if (entry.abbrev->tag == DW_TAG_structure_type)
            return entry_has(&entry, SLOT_NAME) ? 0
                                                : (uint32_t)entry_number(&entry, SLOT_DECL_LINE, 0);
    return 0;
}

/* Returns the address's unit, with its `count` calls open there; or NULL. An address table may have
 * answered for it so far. */
static const unit_code *open_calls(resolver *resolver, uint64_t address, size_t count,
                                   jitlamp_error *fault)
{
    if (resolver_read_dwarf(resolver, fault))
        return NULL;
    code_run run;
    frames frames = {0};
    resolver_locate(resolver, address, &run, fault);
    resolver_find(resolver, &run, address, true, &frames, fault);
    free(frames.items);
    const unit_code *code = fault->status || run.unit == NO_UNIT ? NULL : resolver->code[run.unit];
    return code && code->open.count == count ? code : NULL;
}

void lambdas_find_start_lines(jitlamp_symbolizer *symbolizer, uint64_t address, code_name *name)
{
    size_t count = name->start_lines ? name->source_count : 0;
    const unit_code *code = NULL;
    jitlamp_error fault = {0};
    for (size_t at = 0; at < count; at++) {
        if (!lacks_start_line(name, at))
            continue;
        code = code ? code : open_calls(&symbolizer->resolver, address, count, &fault);
        uint32_t line =
            code ? line_of_closure(code, code->open.items[count - 1 - at].within->value, &fault)
                 : 0;
        name->start_lines[at] = line ? line : name->sources[at].line;
    }
}
