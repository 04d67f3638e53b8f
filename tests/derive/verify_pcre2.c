/* Verifies the frames of PCRE2's code on many patterns and subjects, and prints the totals. */
#include "pcre2/describe.h"
#include "verifier.h"

#include <jitlamp/jit.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const patterns[] = {
    "abc",
    "(a|b)+(?C)c",
    "^(\\w+)@([\\w.-]+)\\.(com|org)$",
    "(?i)h[ae]llo\\s+w.*?d\\b",
    "(\\((?:[^()]++|(?1))*\\))",
    "(?<=\\d{2})(?!x)[a-f]{2,5}",
    "(*UTF)(*UCP)\\p{Lu}\\w*\\X\\R?",
    "(a*)*b",
    "(?i)(\\w+) \\1",
    "(?>x+|y)(?(?=z)z|w)",
    "(?m)^(?:\\d{1,3}\\.){3}\\d{1,3}$",
    "(*UTF)(?i)é+|[^\\x{100}-\\x{2000}]{3}(*SKIP)ß",
    "(?|(a)|(b))(?:\\h|\\v)*+\\K(*MARK:m)c",
    "(?:(?<n>o)|l)+?\\k<n>|\\bworld$",
};
static const char *const subjects[] = {
    "",
    "abababc",
    "someone@example.org",
    "Hello  wide world\r\n",
    "f((a)(b(c)))) 12abcde",
    "aaaaaaa",
    "Élan éÉ straße\n",
    "the The 10.0.0.1\n192.168.1.20",
    "xxxz yw b \t c loo",
};

typedef struct job {
    const pcre2_code *pattern;
    pcre2_match_data *data;
    pcre2_match_context *context;
} job;

static int on_callout(pcre2_callout_block *block, void *context)
{
    (void)block, (void)context;
    return 0;
}

static void match_all(void *context)
{
    const job *job = context;
    for (size_t at = 0; at < sizeof subjects / sizeof *subjects; at++)
        pcre2_jit_match(job->pattern, (PCRE2_SPTR)subjects[at], strlen(subjects[at]), 0, 0,
                        job->data, job->context);
}

static bool check(const char *text, tally *tally)
{
    int fault;
    size_t offset;
    subject subject = {0};
    pcre2_code *pattern =
        pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, &fault, &offset, NULL);
    if (!pattern || pcre2_jit_compile(pattern, PCRE2_JIT_COMPLETE) ||
        !pattern_find_code(pattern, &subject.range))
        abort();
    jitlamp_machine_code code = pattern_machine_code(&subject.range);
    jitlamp_derived *derived;
    void *before = malloc(subject.range.length);
    if (!before)
        abort();
    memcpy(before, (const void *)subject.range.start, subject.range.length);
    jitlamp_error error;
    if (jitlamp_derive(&code, &derived, &error) || derived->size != sizeof *derived ||
        pattern_publish(&subject.range, text, &error) ||
        jitlamp_jit_flush(JITLAMP_FLUSH_NEW, &error)) {
        fprintf(stderr, "%s: %s\n", text, error.message);
        exit(1);
    }
    bool is_identical = !memcmp(before, (const void *)subject.range.start, subject.range.length);
    job job = {pattern, pcre2_match_data_create(16, NULL), pcre2_match_context_create(NULL)};
    pcre2_set_callout(job.context, on_callout, NULL);
    subject.details = derived->details;
    verify(&subject, match_all, &job, tally);
    jitlamp_jit_clear();
    jitlamp_derived_destroy(derived);
    pcre2_match_context_free(job.context);
    pcre2_match_data_free(job.data);
    pcre2_code_free(pattern);
    free(before);
    return is_identical;
}

int main(void)
{
    tally tally = {0};
    size_t count = sizeof patterns / sizeof *patterns, identical = 0;
    for (size_t at = 0; at < count; at++)
        identical += check(patterns[at], &tally);
    tally_print(&tally);
    printf(", \"patterns\": %zu, \"identical\": %zu}\n", count, identical);
}
