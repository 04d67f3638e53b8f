/* The registry against its plain model, with and without a model debugger. */
#include "support/testing.h"
#include "support/walk.h"

static void walk_every_pattern(walk walk)
{
    for (walk.pattern = 0; walk.pattern < PATTERN_COUNT; walk.pattern++, walk.seed++) {
        model_begin();
        walk_run(walk);
        assert_int_equal(debugger.registered != 0, walk.company != COMPANY_NONE);
        model_end();
    }
}

TEST(every_call_keeps_the_invariants)
{
    for (company company = 0; company < COMPANY_COUNT; company++)
        walk_every_pattern((walk){
            .company = company, .seed = 100 * (uint64_t)company, .steps = 900, .check_every = 1});
}

TEST(they_hold_for_large_objects)
{
    for (company company = 0; company < COMPANY_COUNT; company++)
        if (company != COMPANY_ANNOUNCE_EACH)
            walk_every_pattern((walk){.company = company,
                                      .seed = 1000 + 100 * (uint64_t)company,
                                      .steps = 5500,
                                      .check_every = 199,
                                      .is_calm = true});
}

TEST(they_hold_where_one_object_cannot_take_everything)
{
    const walk walks[] = {{PATTERN_SCATTERED, COMPANY_NONE, 1, 12000, 199, true},
                          {PATTERN_INTERLEAVED, COMPANY_ATTACHED, 2, 12000, 199, true}};
    for (size_t index = 0; index < COUNT_OF(walks); index++) {
        model_begin();
        walk_run(walks[index]);
        model_end();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_call_keeps_the_invariants),
        cmocka_unit_test(they_hold_for_large_objects),
        cmocka_unit_test(they_hold_where_one_object_cannot_take_everything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
