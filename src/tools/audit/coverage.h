/* How much of each variable's scope has a location. The bytes are counted by the rules of
 * `llvm-dwarfdump --statistics`, so that the figures can stand beside those that compilers' authors
 * publish. */
#ifndef JITLAMP_TOOLS_AUDIT_COVERAGE_H
#define JITLAMP_TOOLS_AUDIT_COVERAGE_H

#include "tools/audit/coverage_unit.h"
#include "tools/symbolize/demangle.h"

typedef struct coverage_report {
    program program;
    demangler demangler;
    coverage_totals totals;
    /* Those with the most bytes of scope that lack a location come first. Only these have names. */
    VECTOR(covered_function) worst;
} coverage_report;

/* A file with no debug info, or whose split debug info is missing, is refused. The report must not
 * move. Release it whatever the result.
 */
jitlamp_status coverage_measure(coverage_report *report, const char *path,
                                const jitlamp_program_options *options, unsigned threads,
                                size_t worst_count, jitlamp_error *error);
void coverage_release(coverage_report *report);

#endif
