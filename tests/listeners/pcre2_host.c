/* Usage: pcre2_host ROUNDS.  Matches several patterns, whose frames are derived, for perf. */
#include "describe.h"

#include <jitlamp/jit.h>

#include <stdio.h>
#include <stdlib.h>

int main(__attribute__((unused)) int argc, char **argv)
{
    static const char *const sources[] = {"(\\w+)@(\\w+) \\d{7}", "(?i)\\bk(?:a|b|c)+\\d{3}\\b",
                                          "(?:([a-f]+)\\s)\\1\\d{7}", "\\((?:[^()]|(?R))*\\)\\d{7}",
                                          "(*UTF)\\p{Lu}\\p{Ll}+\\X"};
    enum {
        COUNT = sizeof sources / sizeof *sources
    };
    static char subject[20001];
    for (size_t at = 0, seed = 1; at < sizeof subject - 1; at++, seed = seed * 48271 % 2147483647)
        subject[at] = "abcdefk  ()12@"[seed % 14];
    jitlamp_jit_options options = {.size = sizeof options, .flags = JITLAMP_JIT_PERF_DUMP};
    if (jitlamp_jit_configure(&options, NULL))
        return 1;
    pcre2_code *patterns[COUNT];
    for (size_t at = 0; at < COUNT; at++) {
        int fault;
        size_t offset;
        jitlamp_range range;
        char name[16];
        snprintf(name, sizeof name, "regex_%zu", at);
        patterns[at] =
            pcre2_compile((PCRE2_SPTR)sources[at], PCRE2_ZERO_TERMINATED, 0, &fault, &offset, NULL);
        if (!patterns[at] || pcre2_jit_compile(patterns[at], PCRE2_JIT_COMPLETE) ||
            !pattern_find_code(patterns[at], &range) || pattern_publish(&range, name, NULL))
            return 1;
    }
    pcre2_match_data *data = pcre2_match_data_create(8, NULL);
    /* By default PCRE2 takes 32 KiB of the stack, and a sample ends at a page never touched. */
    pcre2_match_context *context = pcre2_match_context_create(NULL);
    pcre2_jit_stack_assign(context, NULL, pcre2_jit_stack_create(1 << 16, 1 << 20, NULL));
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--)
        for (size_t at = 0; at < COUNT; at++)
            pcre2_match(patterns[at], (PCRE2_SPTR)subject, sizeof subject - 1, 0, 0, data, context);
    pcre2_match_data_free(data);
    return 0;
}
