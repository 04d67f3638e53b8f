/* Matches a subject with PCRE2's JIT. Each callout, written (?C), calls `on_callout`.
 * Try: gdb -ex 'break on_callout' -ex run -ex bt --args pcre2-match '(a|b)+(?C)c' abc */
#include "describe.h"

#include <jitlamp/jit.h>

#include <stdio.h>

static int on_callout(pcre2_callout_block *block, void *context)
{
    (void)context;
    printf("callout at offset %zu\n", block->current_position);
    return 0;
}

static int match(const pcre2_code *pattern, const char *subject)
{
    pcre2_match_data *data = pcre2_match_data_create_from_pattern(pattern, NULL);
    pcre2_match_context *context = pcre2_match_context_create(NULL);
    int groups = PCRE2_ERROR_NOMEMORY;
    if (data && context) {
        pcre2_set_callout(context, on_callout, NULL);
        groups =
            pcre2_match(pattern, (PCRE2_SPTR)subject, PCRE2_ZERO_TERMINATED, 0, 0, data, context);
    }
    pcre2_match_context_free(context);
    pcre2_match_data_free(data);
    puts(groups > 0 ? "match" : "no match");
    return groups > 0 ? 0 : 1;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: pcre2-match PATTERN SUBJECT\n", stderr);
        return 2;
    }
    int fault;
    size_t offset;
    jitlamp_range range;
    pcre2_code *pattern =
        pcre2_compile((PCRE2_SPTR)argv[1], PCRE2_ZERO_TERMINATED, 0, &fault, &offset, NULL);
    if (!pattern || pcre2_jit_compile(pattern, PCRE2_JIT_COMPLETE) ||
        !pattern_find_code(pattern, &range)) {
        fputs(pattern ? "this needs PCRE2 10.42, with its JIT\n" : "the pattern is not valid\n",
              stderr);
        pcre2_code_free(pattern);
        return 2;
    }
    char name[256];
    snprintf(name, sizeof name, "regex /%s/", argv[1]);
    jitlamp_error error;
    if (pattern_publish(&range, name, &error))
        fprintf(stderr, "%s\n", error.message);
    int status = match(pattern, argv[2]);
    jitlamp_jit_remove(range.start, NULL);
    pcre2_code_free(pattern);
    return status;
}
