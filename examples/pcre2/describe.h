/* Names and whole backtraces for the code of PCRE2's JIT, with PCRE2 unpatched. */
#ifndef JITLAMP_EXAMPLES_PCRE2_DESCRIBE_H
#define JITLAMP_EXAMPLES_PCRE2_DESCRIBE_H

#include <jitlamp/derive.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* Finds the code for PCRE2_JIT_COMPLETE. False if there is none, or this PCRE2 is not known. */
bool pattern_find_code(const pcre2_code *pattern, jitlamp_range *range);

/* PCRE2 backtracks by jumping to addresses that it has stored, which have to be guessed. */
jitlamp_machine_code pattern_machine_code(const jitlamp_range *range);

/* Call jitlamp_jit_remove with the range's start before pcre2_code_free. */
jitlamp_status pattern_publish(const jitlamp_range *range, const char *name, jitlamp_error *error);

#endif
