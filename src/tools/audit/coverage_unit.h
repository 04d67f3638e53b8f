/* The coverage of one unit's variables. */
#ifndef JITLAMP_TOOLS_AUDIT_COVERAGE_UNIT_H
#define JITLAMP_TOOLS_AUDIT_COVERAGE_UNIT_H

#include "tools/dwarf/outline.h"
#include "tools/dwarf/program.h"

/* Each variable adds the bytes of code in its scope, and those of them at which it has a location.
 */
typedef struct coverage {
    uint64_t scope_bytes;
    uint64_t covered_bytes;
    uint64_t entry_value_bytes; /* among the covered */
    uint64_t fully;             /* numbers of variables, by how they are covered */
    uint64_t partly;
    uint64_t never;
} coverage;

typedef struct coverage_totals {
    coverage parameters;
    coverage locals;
    coverage all; /* with the constant members of local types */
    /* The part of `all` in functions that the linker dropped, and in calls and blocks that have no
     * code. A variable there is charged with the scope around them, which can be vast. */
    coverage codeless;
    uint64_t function_bytes;
    uint64_t inlined_bytes;
} coverage_totals;

/* With the calls that were inlined into it, and without what is codeless. */
typedef struct covered_function {
    uint64_t address;
    coverage coverage;
    entry_position position;
    const char *name;
} covered_function;

/* One worker's results and scratch space. All zeros is an empty one. */
typedef struct coverage_tally {
    _Alignas(64) coverage_totals totals;
    VECTOR(covered_function) functions; /* those that lack some location */
    outline outline;
    VECTOR(struct open_scope) scopes;
    spans ranges;
    VECTOR(struct range_edge) edges;
} coverage_tally;

void coverage_tally_unit(coverage_tally *tally, const unit *unit, jitlamp_error *fault);
void coverage_tally_release(coverage_tally *tally);

void coverage_add(coverage *sum, const coverage *more);

static inline uint64_t coverage_missing_bytes(const coverage *coverage)
{
    return coverage->scope_bytes > coverage->covered_bytes
               ? coverage->scope_bytes - coverage->covered_bytes
               : 0;
}

#endif
