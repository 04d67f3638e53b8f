/* A function's scopes, variables and locations as they are kept. The readers are signal-safe. */
#ifndef JITLAMP_CODE_SCOPES_H
#define JITLAMP_CODE_SCOPES_H

#include "runtime/code/types.h"

typedef struct scope_row {
    uint32_t depth;    /* 0 for the function itself, which has no stretches */
    const char *name;  /* empty unless it is an inlined call */
    source_file *file; /* of the function that it is or lies in; may be NULL */
    uint32_t line;
    source_file *call_file; /* NULL if unknown, and then the line is 0 */
    uint32_t call_line;
    uint32_t call_column;
    size_t stretch_count;
    const uint8_t *stretches;
    size_t variable_count;
} scope_row;

typedef struct variable_row {
    const char *name;
    uint32_t index; /* in the host's array */
    uint32_t type;
    uint32_t line;
    bool is_parameter;
} variable_row;

/* Three lists, each of which ends where the next starts. A reader moves the pointers on. */
typedef struct scope_fields {
    const type_table *types; /* NULL if there are no variables */
    uint32_t variable_count;
    const uint8_t *scopes;    /* the function, and then each scope before those inside it */
    const uint8_t *variables; /* in the order of their scopes */
    const uint8_t *locations; /* for each variable in the host's order: a count, and the rows */
    const uint8_t *end;
} scope_fields;

void scopes_pack(packer *packer, const jitlamp_function *description) INTERNAL(scopes_pack);

/* Copies `packed` with the locations of `details`. */
void scopes_pack_with(buffer *out, const uint8_t *packed, const jitlamp_details *details)
    INTERNAL(scopes_pack_with);

scope_fields scopes_unpack(const uint8_t *packed) INTERNAL(scopes_unpack);
scope_row scopes_next_scope(const uint8_t **in) INTERNAL(scopes_next_scope);
variable_row scopes_next_variable(const uint8_t **in) INTERNAL(scopes_next_variable);

/* Each moves the row that it is given, which starts as zeros, on to the next. */
void scopes_next_stretch(const uint8_t **in, jitlamp_stretch *stretch)
    INTERNAL(scopes_next_stretch);
void scopes_next_location(const uint8_t **in, jitlamp_location *location)
    INTERNAL(scopes_next_location);

void scopes_visit_shared(const uint8_t *packed, void (*visit)(shared *))
    INTERNAL(scopes_visit_shared);

/* Counts the inlined calls that hold `offset`, and fills in the one that has `wanted` around it. */
size_t scopes_calls_at(const uint8_t *packed, uint32_t offset, size_t wanted, scope_row *call)
    INTERNAL(scopes_calls_at);

/* Appends each variable's size, as uint32_t, in the host's order. */
void scopes_variable_sizes(const uint8_t *packed, buffer *sizes) INTERNAL(scopes_variable_sizes);

#endif
