/* Usage: verify_pcre2 [STEPS_A_CORE]
 * Verifies the frames of PCRE2's code on many patterns and subjects, and prints the totals. */
#include "pcre2/describe.h"
#include "verifier.h"

#include <jitlamp/jit.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char json[] =
    "(?(DEFINE)(?<s>\"(?:[^\"\\\\]|\\\\.)*\")(?<a>\\[(?:(?&v)(?:,(?&v))*)?\\])"
    "(?<o>\\{(?:(?&s):(?&v)(?:,(?&s):(?&v))*)?\\})(?<v>-?\\d+|true|null|(?&s)|(?&a)|(?&o)))^(?&v)$";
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
    /* Patterns of the kinds that programs use, with recursion and much backtracking. */
    "^(?:(\\w)(?1)?\\1|\\w?)$|^((.)(?2)\\3|.?)$",
    json,
    "<(\\w+)(?:\\s+\\w+=\"[^\"]*\")*>(?:[^<]+|(?R))*?</\\1>",
    "^(?<e>(?<t>\\d+|\\((?&e)\\))(?:[-+*/](?&t))*)$",
    "(?:https?|ftp|file|ssh|git|ws)://(?:[\\w-]+\\.)+\\w{2,}(?::\\d+)?(?:/[^\\s?#]*)*(?:\\?\\S*)?",
    "\\[(\\d\\d)/(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)/\\d{4}\\] \"(GET|PUT) (.*?)\"",
    "^(?=.*\\d)(?=.*[a-z])(?!.*(.)\\1\\1).{8,}$",
    "(?:^|,)(?:\"((?:[^\"]|\"\")*)\"|([^\",]*))(?=,|$)x",
    "(a(*THEN)x|b(*PRUNE)y|l(?1)?o(*ACCEPT)|d(*COMMIT)e|[(](?1)|o){1,3}+z",
    "(a|ab|abc|b|ba|(?:c|\\((?1)+\\)))+(?(R)!|(?1){2})$",
    "(*UTF)(*sr:\\w+)(*napla:\\s(\\w+?))\\s\\1\\X",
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
    "racecar",
    "{\"a\":[1,{\"b\":null}],\"c\":[true,\"x\",]}",
    "<p id=\"1\">a<b>c</b><i></p>",
    "(1+(2*3))-(4",
    "[10/Oct/2000] \"GET https://a.example.org:80/b/c?d\"",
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

/* Without a flush, a core has the pattern's name and no rules, and its reader derives them. */
static bool check(const char *text, bool flushes, tally *tally)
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
        (flushes && jitlamp_jit_flush(JITLAMP_FLUSH_NEW, &error))) {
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

int main(int argc, char **argv)
{
    if (argc > 1)
        verify_dump_cores(strtoul(argv[1], NULL, 10));
    tally tally = {0};
    size_t count = sizeof patterns / sizeof *patterns, identical = 0;
    for (size_t at = 0; at < count; at++)
        identical += check(patterns[at], at % 2, &tally);
    tally_print(&tally);
    printf(", \"patterns\": %zu, \"identical\": %zu}\n", count, identical);
}
