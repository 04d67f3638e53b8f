/* Formats against snprintf, and selections against tables. */
#include "format/trace_text.h"
#include "format/trace_triggers.h"
#include "support/random.h"
#include "support/testing.h"

#include <fnmatch.h>
#include <math.h>
#include <stdio.h>

static const char *render(const char *format, const uint64_t *words, size_t count)
{
    static char text[TRACE_LINE_BYTES];
    trace_line line = {text, text + sizeof text - 1};
    line_message(&line, &(trace_event){.site = &(jitlamp_site_info){.format = format},
                                       .words = words,
                                       .word_count = count});
    *line.at = 0;
    return text;
}

#define PICK(seed, array) (array)[random_below(seed, sizeof(array) / sizeof *(array))]

TEST(random_formats_agree_with_snprintf)
{
    static const char *const widths[] = {"", "", "1", "7", "30"}, *const precisions[] = {
                                                                      "",   "",   ".",
                                                                      ".0", ".3", ".25"};
    static const char *const letters[] = {"d", "hhd", "hi", "ld", "zu", "u", "hhx", "llX",
                                          "o", "lo",  "f",  "e",  "G",  "a", "g"};
    static const uint64_t integers[] = {0,         1,         8,  255,          32768,
                                        INT32_MAX, INT64_MIN, -1, 1234567890123};
    static const double doubles[] = {0, -0.0, 1, -2.5, 1e-7, 1e300, INFINITY, -INFINITY, NAN};
    uint64_t seed = 1;
    for (int turn = 0; turn < 100000; turn++) {
        char format[64] = "<%", expected[512], *at = format + 2;
        for (const char *flag = "-+ #0"; *flag; flag++)
            if (!random_below(&seed, 4))
                *at++ = *flag;
        const char *width = PICK(&seed, widths), *precision = PICK(&seed, precisions);
        const char *letter = PICK(&seed, letters);
        snprintf(at, 32, "%s%s%s>%%%%", width, precision, letter);
        uint64_t word = PICK(&seed, integers);
        double real = PICK(&seed, doubles);
        if (strchr("feGag", *letter)) {
            snprintf(expected, sizeof expected, format, real);
            memcpy(&word, &real, sizeof word);
        } else {
            snprintf(expected, sizeof expected, format, word);
        }
        assert_string_equal(render(format, &word, 1), expected);
    }
}

TEST(a_hostile_format_is_only_text)
{
    static const uint64_t words[] = {16, 200, 1};
    assert_string_equal(render("%n %s %d", words, 3), "0x10 ? ?");
    assert_string_equal(render("%1$s %m %\33 %", words, 3), "%1$s %m %\\x1b %");
    assert_string_equal(render("%Id %Zu %m %w8d", (uint64_t[]){1, 2, 255}, 3), "1 2 %m -1");
    assert_string_equal(render("%lc%3lc%C", (uint64_t[]){'a', 'b', 0x20ac}, 3), "a  b\u20ac");
    assert_false(trace_signature_of("%Hf %s").has_strings);
    assert_int_equal(strlen(render("%99999999999d", words, 1)), 256);
    assert_string_equal(render("%*d|%-*d|", (uint64_t[]){-3, 1, 2, 4}, 4), "1  |4 |");
}

static const jitlamp_site_info sites[] = {
    {.component = "gc",
     .name = "mark",
     .groups = "memory, slow",
     .kind = JITLAMP_SITE_SPAN,
     .level = 1},
    {.component = "gc", .name = "sweep", .groups = "memory", .level = 5},
    {.component = "jit", .name = "a.b", .groups = "", .kind = JITLAMP_SITE_ASSERT},
    {.component = "jni", .name = "mark", .groups = "slower", .level = 9}};

TEST(selections_choose_these_sites)
{
    static const char *const table[][2] = {{"", "----"},
                                           {"*", "xxxx"},
                                           {"gc", "xx--"},
                                           {" gc : sweep , jni.* \r\n", "-x-x"},
                                           {"*:mark", "x--x"},
                                           {"j[!n]?", "--x-"},
                                           {"jit:a.b", "--x-"},
                                           {"!gc", "--xx"},
                                           {"*,!gc,gc:mark", "x-xx"},
                                           {"{level1}", "x-x-"},
                                           {"*{level=5}", "-x--"},
                                           {"*{level>=1,level<=5}", "xx--"},
                                           {"*{group=slow}", "x---"},
                                           {"*{group=slow*,kind=event}", "---x"},
                                           {"*{kind=span,kind=assert}", "x-x-"}};
    for (size_t row = 0; row < sizeof table / sizeof *table; row++) {
        char chosen[5] = "";
        assert_int_equal(selection_check(selection_of(table[row][0]), NULL), JITLAMP_OK);
        for (size_t at = 0; at < 4; at++)
            chosen[at] = selection_matches(selection_of(table[row][0]), &sites[at]) ? 'x' : '-';
        assert_string_equal(chosen, table[row][1]);
    }
}

TEST(random_globs_agree_with_fnmatch)
{
    static const char *const items[] = {"a", "b",    "-",    "*",     "*",
                                        "?", "[ab]", "[!a]", "[a-c]", "[b-]"};
    uint64_t seed = 1;
    for (int turn = 0; turn < 20000; turn++) {
        char glob[32], name[8] = "", *end = glob;
        for (uint64_t left = 1 + random_below(&seed, 5); left; left--)
            end = stpcpy(end, PICK(&seed, items));
        for (uint64_t at = 0, length = 1 + random_below(&seed, 6); at < length; at++)
            name[at] = "abc-"[random_below(&seed, 4)];
        jitlamp_site_info site = {.component = name, .name = "", .groups = ""};
        assert_int_equal(selection_matches(selection_of(glob), &site), !fnmatch(glob, name, 0));
    }
}

static void require_message(jitlamp_status status, const jitlamp_error *error, const char *part)
{
    assert_int_not_equal(status, JITLAMP_OK);
    if (!strstr(error->message, part))
        fail_msg("%s lacks %s", error->message, part);
}

TEST(a_mistake_is_refused_with_its_position)
{
    static const char *const table[][2] = {{"gc,,jit", "column 4: expected a component"},
                                           {"gc,", "column 4"},
                                           {"gc jit", "column 4: expected \",\""},
                                           {"gc::mark", "column 4: expected a name"},
                                           {"gc{level3", "column 10"},
                                           {"gc{levl3}", "column 4"},
                                           {"gc{level10}", "column 9"},
                                           {"gc{kind=exit}", "column 9"},
                                           {"g[c", "expected \"]\""},
                                           {"!", "column 2"}};
    jitlamp_error error;
    trigger_list list;
    for (size_t row = 0; row < sizeof table / sizeof *table; row++)
        require_message(selection_check(selection_of(table[row][0]), &error), &error,
                        table[row][1]);
    require_message(triggers_read("snap@gc;abort,delay@gc", &list, &error), &error, "column 20");
    require_message(triggers_read("snap@gc;abort@gc{", &list, &error), &error, "column 18");
}

TEST(a_term_that_matches_nothing_has_near_names)
{
    static const char *const table[][2] = {
        {"gc,gcc", "\"gcc\" matches no site; near names: \"gc\""},
        {"GC:Sweep", "names: \"gc:sweep\""},
        {"!swep*", "names: \"gc:sweep\""},
        {"mark", "names: \"gc:mark\", \"jni:mark\""},
        {"jni{level3}", "has level 9"}};
    const jitlamp_site_info *all[] = {&sites[0], &sites[1], &sites[2], &sites[3]};
    jitlamp_error error;
    for (size_t row = 0; row < sizeof table / sizeof *table; row++)
        require_message(selection_require_matches(selection_of(table[row][0]), all, 4, &error),
                        &error, table[row][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_formats_agree_with_snprintf),
        cmocka_unit_test(a_hostile_format_is_only_text),
        cmocka_unit_test(selections_choose_these_sites),
        cmocka_unit_test(random_globs_agree_with_fnmatch),
        cmocka_unit_test(a_mistake_is_refused_with_its_position),
        cmocka_unit_test(a_term_that_matches_nothing_has_near_names)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
