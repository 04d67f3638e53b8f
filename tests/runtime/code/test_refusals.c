/* Every refusal has its status, names its cause in one printable line, and changes nothing. */
#include "format/frame_rules.h"
#include "support/testing.h"

#define INVALID JITLAMP_ERROR_INVALID
#define LIMIT JITLAMP_ERROR_LIMIT
#define OVERLAP JITLAMP_ERROR_OVERLAP
#define FREE (CODE_BASE + 0x1000)

static jitlamp_error error;
static uint64_t digest;
static const jitlamp_range free_range = {FREE, 16};
static const placement two_ranges = {2, {{CODE_BASE + 64, 32}, {CODE_BASE + 128, 8}}};
static char long_text[JITLAMP_MAX_NAME_BYTES + 2];

static int add_neighbours(void **state)
{
    begin_test(state);
    model_add(placement_at(0, 32));
    model_add(two_ranges);
    digest = listed_digest();
    memset(long_text, 'x', sizeof long_text - 1);
    return 0;
}

static void check_refusal(jitlamp_status status, jitlamp_status expected, const char *cause)
{
    if (status != expected || error.status != expected || !strstr(error.message, cause))
        fail_msg("wanted %d, \"%s\"; got %d, \"%s\"", expected, cause, status, error.message);
    for (const char *at = error.message; *at; at++)
        assert_in_range(*at, ' ', '~');
    assert_int_equal(listed_digest(), digest);
    assert_false(jitlamp_jit_lookup(FREE, NULL, NULL));
    assert_int_equal(sample_lookup(CODE_BASE).id, 1);
    assert_int_equal(sample_lookup(CODE_BASE + 128).id, 2);
    error = (jitlamp_error){0};
}

static void check_add(jitlamp_status expected, const char *cause, jitlamp_function function)
{
    function.size = sizeof function;
    if (!function.name)
        function.name = "bad";
    if (!function.ranges && !function.range_count) {
        function.ranges = &free_range;
        function.range_count = 1;
    }
    assert_int_equal(jitlamp_jit_add(&function, NULL), expected);
    check_refusal(jitlamp_jit_add(&function, &error), expected, cause);
}

/* Fields that are left out are those of a good function. */
#define REFUSED(status, cause, ...) check_add(status, cause, (jitlamp_function){__VA_ARGS__})
#define ROWS(type, field, count, ...)                                                              \
    .field = (type[]){__VA_ARGS__}, .count = sizeof((type[]){__VA_ARGS__}) / sizeof(type)
#define RANGES(...) ROWS(jitlamp_range, ranges, range_count, __VA_ARGS__)
#define LINES(...) ROWS(jitlamp_line, lines, line_count, __VA_ARGS__)
#define RETURNS(...) ROWS(uint32_t, returns, return_count, __VA_ARGS__)
#define RULES(...) ROWS(jitlamp_frame_rule, rules, rule_count, __VA_ARGS__)
#define RULES_REFUSED(cause, ...)                                                                  \
    REFUSED(INVALID, cause, .frame = JITLAMP_FRAME_RULES, RULES(__VA_ARGS__))

TEST(bad_names)
{
    jitlamp_function nameless = {
        .size = sizeof nameless, .name_length = 3, .ranges = &free_range, .range_count = 1};
    check_refusal(jitlamp_jit_add(&nameless, &error), INVALID, "no name");
    REFUSED(INVALID, "no name", .name = "");
    REFUSED(LIMIT, "name is past the limit of 1048576", .name = long_text);
    REFUSED(LIMIT, "name is past the limit", .name = "x", .name_length = SIZE_MAX);
    REFUSED(INVALID, "function \"a\\\"\\x0a\\x00\\x1b\": range 0", .name = "a\"\n\0\x1b",
            .name_length = 5, RANGES({FREE, 0}));
    REFUSED(OVERLAP, "xx\"...: 0x100000000-0x100000001 overlaps function \"f1\"",
            .name = long_text + 1, RANGES({CODE_BASE, 1}));
}

TEST(bad_ranges)
{
    REFUSED(INVALID, "\"bad\": it has no range", .ranges = &free_range);
    REFUSED(INVALID, "ranges is NULL", .range_count = 1);
    REFUSED(LIMIT, "1025 ranges, and the limit is 1024", .ranges = &free_range,
            .range_count = JITLAMP_MAX_RANGES + 1);
    REFUSED(INVALID, "range 1 is empty", RANGES({FREE, 8}, {FREE + 8, 0}));
    REFUSED(INVALID, "range 0 starts at address 0", RANGES({0, 8}));
    REFUSED(INVALID, "past the end of memory", RANGES({UINTPTR_MAX - 3, 8}));
    REFUSED(INVALID, "past the end of memory", RANGES({UINTPTR_MAX - 9, 8}));
    REFUSED(LIMIT, "more code than the limit", RANGES({FREE, SIZE_MAX}));
    REFUSED(LIMIT, "more code than the limit", RANGES({FREE, JITLAMP_MAX_CODE_BYTES}, {8, 1}));
    REFUSED(OVERLAP, "its ranges 0 and 2 overlap", RANGES({FREE, 8}, {8, 8}, {FREE + 7, 8}));
}

TEST(overlaps)
{
    const char *first = "overlaps function \"f1\" at 0x100000000-0x100000020";
    REFUSED(OVERLAP, first, RANGES({CODE_BASE, 32}));
    REFUSED(OVERLAP, first, RANGES({CODE_BASE - 8, 9}));
    REFUSED(OVERLAP, first, RANGES({CODE_BASE + 31, 8}));
    REFUSED(OVERLAP, first, RANGES({CODE_BASE + 8, 1}));
    REFUSED(OVERLAP, first, RANGES({CODE_BASE - 8, 512}));
    REFUSED(OVERLAP, "\"f2\" at 0x100000080", RANGES({FREE, 8}, {CODE_BASE + 130, 1}));
}

TEST(bad_lines)
{
    REFUSED(INVALID, "lines[1] has offset 16, outside the function's 16 bytes", .file = "a",
            LINES({0, 1, 0, NULL}, {16, 2, 0, NULL}));
    REFUSED(INVALID, "lines[1] has offset 3, out of order after 4", .file = "a",
            LINES({4, 1, 0, NULL}, {3, 2, 0, NULL}));
    REFUSED(INVALID, "line 3 has no file", .line = 3);
    REFUSED(INVALID, "line 2 has no file", LINES({0, 1, 0, "a"}, {1, 2, 0, NULL}));
    REFUSED(INVALID, "path is empty", .file = "");
    REFUSED(INVALID, "path is empty", LINES({0, 1, 0, ""}));
    REFUSED(LIMIT, "path is past the limit of 65536",
            .file = long_text + JITLAMP_MAX_NAME_BYTES - JITLAMP_MAX_PATH_BYTES);
    REFUSED(LIMIT, "line 2147483648 is past the limit", .file = "a", .line = 1U << 31);
    REFUSED(LIMIT, "line 2147483648 is past the limit", LINES({0, 1U << 31, 0, "a"}));
    REFUSED(INVALID, "lines is NULL", .line_count = 1);
    REFUSED(LIMIT, "4194305 lines", .line_count = JITLAMP_MAX_ROWS + 1);
}

TEST(bad_frames)
{
    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange) */
    REFUSED(INVALID, "frame 4 is unknown", .frame = (jitlamp_frame_kind)4);
    REFUSED(INVALID, "returns need JITLAMP_FRAME_POINTER", RETURNS(8));
    REFUSED(INVALID, "returns[0] has offset 16", .frame = JITLAMP_FRAME_POINTER, RETURNS(16));
    REFUSED(INVALID, "out of order", .frame = JITLAMP_FRAME_POINTER, RETURNS(12, 8));
    REFUSED(INVALID, "returns is NULL", .return_count = 1);
    REFUSED(LIMIT, "4194305 returns", .return_count = JITLAMP_MAX_ROWS + 1);
    REFUSED(INVALID, "rules is NULL", .rule_count = 1);
    REFUSED(LIMIT, "4194305 rules", .rule_count = JITLAMP_MAX_ROWS + 1);
    REFUSED(INVALID, "rules need JITLAMP_FRAME_RULES", RULES({0, JITLAMP_RULE_CFA, 7, 8}));
    RULES_REFUSED("rules[0] has offset 16", {16, JITLAMP_RULE_CFA, 7, 8});
    RULES_REFUSED("out of order", {4, JITLAMP_RULE_CFA, 7, 8}, {0, JITLAMP_RULE_CFA, 7, 8});
    RULES_REFUSED("rules[0]: its register number is too high", {0, JITLAMP_RULE_CFA, 96, 8});
    const jitlamp_frame_rule pointer = {0, JITLAMP_RULE_CFA, REGISTER_POINTER_AT_CFA, 8};
    RULES_REFUSED("rules[0]: its register number is too high", pointer, pointer, pointer);
    RULES_REFUSED("rules[0]: its register number is too high", pointer,
                  {0, JITLAMP_RULE_CFA, 7, 8});
    RULES_REFUSED("negative value must be a multiple of 4", {0, JITLAMP_RULE_CFA, 7, -2});
    RULES_REFUSED("slot must be at a multiple of 4", {0, JITLAMP_RULE_SAVED, 3, -6});
    RULES_REFUSED("its value is no register", {0, JITLAMP_RULE_IN_REGISTER, 3, 96});
    RULES_REFUSED("its value is no register", {0, JITLAMP_RULE_IN_REGISTER, 3, -1});
    RULES_REFUSED("nothing was remembered", {0, JITLAMP_RULE_RECALL, 0, 0});
    RULES_REFUSED("its kind is unknown", {.offset = 1});
}

TEST(debug_info_past_the_limit_is_refused_before_it_is_written)
{
    static jitlamp_range ranges[JITLAMP_MAX_RANGES];
    for (size_t index = 0; index < COUNT_OF(ranges); index++)
        ranges[index] = (jitlamp_range){FREE + 2 * index, 1};
    REFUSED(LIMIT, "debug info is past the limit", .name = long_text + 1, .ranges = ranges,
            .range_count = COUNT_OF(ranges));
    assert_in_range(allocator.peak_bytes, 0, 8 * JITLAMP_MAX_NAME_BYTES);
}

TEST(the_size_field)
{
    struct {
        jitlamp_function function;
        uint64_t later_field;
    } newer = {{.name = "new", .ranges = &free_range, .range_count = 1}, 1};
    check_refusal(jitlamp_jit_add(NULL, &error), INVALID, "the jitlamp_function is NULL");
    const size_t wrong[] = {0, offsetof(jitlamp_function, types) - 1, 4097};
    for (size_t index = 0; index < COUNT_OF(wrong); index++) {
        newer.function.size = wrong[index];
        check_refusal(jitlamp_jit_add(&newer.function, &error), INVALID,
                      "set it to sizeof(jitlamp_function)");
    }
    newer.function.size = sizeof newer;
    check_refusal(jitlamp_jit_add(&newer.function, &error), INVALID, "sets a field at byte");
    newer.later_field = 0;
    error.status = JITLAMP_ERROR_BUSY;
    assert_int_equal(jitlamp_jit_add(&newer.function, &error), JITLAMP_OK);
    assert_int_equal(error.status, JITLAMP_ERROR_BUSY);
}

TEST(bad_removes)
{
    jitlamp_status missing = JITLAMP_ERROR_NOT_FOUND;
    model_add(placement_at(0x1000, 16));
    model_remove(FREE);
    check_refusal(jitlamp_jit_remove(FREE, &error), missing, "at 0x100001000: it was removed");
    check_refusal(jitlamp_jit_remove(0, &error), missing, "no function is at 0x0");
    check_refusal(jitlamp_jit_remove(CODE_BASE + 1, &error), missing, "inside function \"f1\"");
    check_refusal(jitlamp_jit_remove(CODE_BASE + 128, &error), missing,
                  "whose entry point is 0x100000040");
}

static void check_move(jitlamp_status expected, const char *cause, placement place)
{
    check_refusal(jitlamp_jit_move(CODE_BASE + 64, place.ranges, place.count, &error), expected,
                  cause);
}

TEST(bad_moves)
{
    const char *shape = "\"f2\": a move must keep the number of ranges and the length of each";
    check_refusal(jitlamp_jit_move(FREE, &free_range, 1, &error), JITLAMP_ERROR_NOT_FOUND,
                  "no function is at");
    check_refusal(jitlamp_jit_move(CODE_BASE, NULL, 1, &error), INVALID, "ranges is NULL");
    check_move(INVALID, "no range", (placement){0});
    check_move(INVALID, shape, (placement){1, {{FREE, 32}}});
    check_move(INVALID, shape, (placement){2, {{FREE, 32}, {8, 9}}});
    check_move(INVALID, shape, (placement){3, {{FREE, 32}, {8, 8}, {16, 8}}});
    check_move(OVERLAP, "its ranges 0 and 1", (placement){2, {{FREE, 32}, {FREE + 8, 8}}});
    check_move(OVERLAP, "function \"f1\"", (placement){2, {{FREE, 32}, {CODE_BASE + 31, 8}}});
}

TEST(bad_options)
{
    check_refusal(jitlamp_jit_configure(NULL, &error), INVALID, "jitlamp_jit_options is NULL");
    check_refusal(jitlamp_jit_configure(&(jitlamp_jit_options){.size = 8}, &error), INVALID,
                  "the size field is 8");
    jitlamp_jit_options options = {.size = sizeof options,
                                   .flags = JITLAMP_JIT_ASSUME_DEBUGGER | 1ULL << 40};
    check_refusal(jitlamp_jit_configure(&options, &error), INVALID, "0x10000000000 are unknown");
    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange) */
    check_refusal(jitlamp_jit_flush((jitlamp_flush_kind)2, &error), INVALID,
                  "flush kind 2 is unknown");
    model_add(placement_at(512, 16)); /* the model objects if this is announced */
}

TEST(bad_allocators)
{
    jitlamp_allocator empty = {0};
    check_refusal(jitlamp_set_allocator(&empty, &error), INVALID, "sizeof(jitlamp_allocator)");
    empty.size = sizeof empty;
    check_refusal(jitlamp_set_allocator(&empty, &error), INVALID, "needs allocate and release");
    check_refusal(jitlamp_set_allocator(NULL, &error), JITLAMP_ERROR_BUSY, "allocator first");

    model_clear();
    assert_int_equal(jitlamp_set_allocator(NULL, NULL), JITLAMP_OK);
    size_t calls = allocator.calls;
    assert_int_equal(model_add(two_ranges), JITLAMP_OK);
    assert_int_equal(allocator.calls, calls);
}

#define REFUSAL_TEST(test) cmocka_unit_test_setup_teardown(test, add_neighbours, end_test)

int main(void)
{
    const struct CMUnitTest tests[] = {
        REFUSAL_TEST(bad_names),
        REFUSAL_TEST(bad_ranges),
        REFUSAL_TEST(overlaps),
        REFUSAL_TEST(bad_lines),
        REFUSAL_TEST(bad_frames),
        REFUSAL_TEST(debug_info_past_the_limit_is_refused_before_it_is_written),
        REFUSAL_TEST(the_size_field),
        REFUSAL_TEST(bad_removes),
        REFUSAL_TEST(bad_moves),
        REFUSAL_TEST(bad_options),
        REFUSAL_TEST(bad_allocators),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
