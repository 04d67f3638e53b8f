/* Checks a file's unwind tables, both .eh_frame and .debug_frame, against its instructions. */
#ifndef JITLAMP_TOOLS_AUDIT_CHECK_UNWIND_H
#define JITLAMP_TOOLS_AUDIT_CHECK_UNWIND_H

#include "tools/audit/functions.h"

#include <jitlamp/code.h>

/* A function's first disagreement. */
typedef struct unwind_fault {
    uint64_t address;
    uint64_t entry;
    size_t instruction_count; /* of all its disagreements */
    jitlamp_frame_rule stated;
    jitlamp_frame_rule derived;
    bool is_in_debug_frame;
} unwind_fault;

typedef struct unwind_audit {
    VECTOR(unwind_fault) faults; /* in address order */
    size_t function_count;
    size_t tableless_count; /* of the functions that symbols name */
    size_t instruction_count;
    size_t agreed_count;
    size_t disputed_count;
} unwind_audit;

/* `audit` is all zeros. The caller frees its faults, whatever the result. */
jitlamp_status check_unwind(const code_file *file, unsigned threads, unwind_audit *audit,
                            jitlamp_error *error);

#endif
