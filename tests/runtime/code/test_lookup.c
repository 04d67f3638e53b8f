/* What a lookup says of each address, and for how long it stays true. */
#include "support/testing.h"

static void copy_place(void *context, const jitlamp_place *place)
{
    *(jitlamp_place *)context = *place;
}

/* With one thread, the strings last until the next change. */
static jitlamp_place look_up(uintptr_t address)
{
    jitlamp_place place = {0};
    REQUIRE(jitlamp_jit_lookup(address, copy_place, &place));
    assert_int_equal(place.size, sizeof place);
    return place;
}

static void check_source(uintptr_t address, const char *file, uint32_t line, uint32_t column)
{
    jitlamp_place place = look_up(address);
    assert_string_equal(place.file ? place.file : "none", file);
    assert_int_equal(place.line, line);
    assert_int_equal(place.column, column);
}

static void add(jitlamp_function function)
{
    function.size = sizeof function;
    assert_int_equal(jitlamp_jit_add(&function, NULL), JITLAMP_OK);
}

TEST(rows_count_through_the_ranges_and_follow_a_move)
{
    char file[] = "own";
    jitlamp_range ranges[] = {{0x2000, 8}, {0x1000, 8}};
    jitlamp_line lines[] = {
        {2, 99, 9, NULL}, {2, 11, 5, NULL}, {4, 0, 0, NULL}, {6, 3, 1, "other"}, {10, 9, 0, NULL}};
    add((jitlamp_function){.name = "f",
                           .ranges = ranges,
                           .range_count = 2,
                           .file = file,
                           .line = 10,
                           .lines = lines,
                           .line_count = COUNT_OF(lines)});
    memset(lines, 0, sizeof lines);
    file[0] = 'X';
    for (int round = 0; round < 2; round++) {
        uintptr_t hot = ranges[0].start;
        uintptr_t cold = ranges[1].start;
        check_source(hot + 1, "own", 10, 0);
        check_source(hot + 2, "own", 11, 5);
        check_source(hot + 5, "none", 0, 0);
        check_source(hot + 7, "other", 3, 1);
        check_source(cold + 1, "other", 3, 1);
        check_source(cold + 2, "own", 9, 0);
        assert_int_equal(look_up(cold + 7).entry, hot);
        assert_int_equal(look_up(cold + 7).offset, 15);
        assert_false(jitlamp_jit_lookup(hot - 1, NULL, NULL));
        assert_false(jitlamp_jit_lookup(cold + 8, NULL, NULL));
        ranges[0].start = cold + 4;
        ranges[1].start = hot - 4;
        assert_int_equal(jitlamp_jit_move(hot, ranges, 2, NULL), JITLAMP_OK);
    }
}

TEST(a_move_may_overlap_the_old_place)
{
    for (int attached = 0; attached < 2; attached++) {
        for (uintptr_t index = 0; index < 20; index++)
            model_add(placement_at(index * 40, 32));
        if (attached)
            debugger_attach(0);
        assert_int_equal(model_move(CODE_BASE + 80, placement_at(80, 32)), JITLAMP_OK);
        assert_int_equal(model_move(CODE_BASE + 80, placement_at(88, 32)), JITLAMP_OK);
        assert_int_equal(model_move(CODE_BASE + 88, placement_at(89, 32)), JITLAMP_ERROR_OVERLAP);
        assert_int_equal(model_move(CODE_BASE + 88, placement_at(72, 32)), JITLAMP_OK);
        model_clear();
    }
}

TEST(a_name_keeps_every_byte)
{
    char name[256];
    for (size_t at = 0; at < sizeof name; at++)
        name[at] = (char)at;
    add((jitlamp_function){.name = name,
                           .name_length = sizeof name,
                           .ranges = &(jitlamp_range){1, 1},
                           .range_count = 1});
    jitlamp_place place = look_up(1);
    assert_int_equal(place.name_length, sizeof name);
    assert_memory_equal(place.name, name, sizeof name);
    assert_int_equal(place.name[sizeof name], 0);
}

TEST(each_limit_can_be_reached)
{
    static char text[JITLAMP_MAX_NAME_BYTES + 1];
    static jitlamp_range ranges[JITLAMP_MAX_RANGES];
    memset(text, 'x', JITLAMP_MAX_NAME_BYTES);
    const char *path = text + JITLAMP_MAX_NAME_BYTES - JITLAMP_MAX_PATH_BYTES;
    jitlamp_range last = {UINTPTR_MAX - 2 - JITLAMP_MAX_CODE_BYTES, JITLAMP_MAX_CODE_BYTES};
    jitlamp_line line = {JITLAMP_MAX_CODE_BYTES - 1, INT32_MAX, UINT32_MAX, path};
    add((jitlamp_function){
        .name = text, .ranges = &last, .range_count = 1, .lines = &line, .line_count = 1});
    check_source(UINTPTR_MAX - 3, path, INT32_MAX, UINT32_MAX);
    assert_int_equal(look_up(last.start).name_length, JITLAMP_MAX_NAME_BYTES);
    assert_false(jitlamp_jit_lookup(UINTPTR_MAX, NULL, NULL));

    for (size_t index = 0; index < COUNT_OF(ranges); index++)
        ranges[index] = (jitlamp_range){CODE_BASE - index * 0x10000, 2};
    add((jitlamp_function){.name = "many", .ranges = ranges, .range_count = COUNT_OF(ranges)});
    assert_int_equal(look_up(ranges[1023].start + 1).offset, 2047);
}

TEST(functions_that_fill_more_than_a_section_can_be_merged)
{
    for (uintptr_t index = 0; index < 8; index++)
        model_add(placement_at(index * JITLAMP_MAX_CODE_BYTES, JITLAMP_MAX_CODE_BYTES));
    assert_int_equal(listed_count().objects, 1);
    assert_int_equal(listed_count().sections, 8);
}

static void clear_under_the_reader(void *context, const jitlamp_place *place)
{
    (void)context;
    jitlamp_jit_clear();
    assert_false(jitlamp_jit_lookup(place->entry, NULL, NULL));
    assert_string_equal(place->name, "f1");
    assert_string_equal(place->file, "s0");
}

TEST(a_place_outlasts_its_function_until_the_visit_returns)
{
    model_add(placement_at(0, 16));
    assert_true(jitlamp_jit_lookup(CODE_BASE, clear_under_the_reader, NULL));
    assert_int_not_equal(allocator.blocks, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        REGISTRY_TEST(rows_count_through_the_ranges_and_follow_a_move),
        REGISTRY_TEST(a_move_may_overlap_the_old_place),
        REGISTRY_TEST(a_name_keeps_every_byte),
        REGISTRY_TEST(each_limit_can_be_reached),
        REGISTRY_TEST(functions_that_fill_more_than_a_section_can_be_merged),
        REGISTRY_TEST(a_place_outlasts_its_function_until_the_visit_returns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
