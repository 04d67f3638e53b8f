/* Fails the Nth allocation for every N. The model requires of a call that fails that it says so and
 * leaves every listed byte alone, and at the end that nothing has leaked. */
#include "support/scenario.h"
#include "support/testing.h"

static size_t calls_before_failing;

static void in_allocator(void)
{
    if (allocator.calls < allocator.fail_from)
        calls_before_failing = model.calls;
}

/* `prepare` runs before allocations are numbered. */
static void sweep(void (*prepare)(void), size_t functions, bool keeps_failing)
{
    size_t reported = 0;
    calls_before_failing = 0;
    for (size_t nth = 1, calls = 1; nth <= calls; nth++) {
        require_context("allocation %zu fails%s", nth, keeps_failing ? ", and all after it" : "");
        model_begin();
        model.repeated_calls = calls_before_failing;
        prepare();
        allocator.on_call = in_allocator;
        size_t before = allocator.calls;
        allocator.fail_from = before + nth;
        allocator.fail_through = keeps_failing ? SIZE_MAX : before + nth;
        scenario_run(functions);
        calls = allocator.calls - before;
        reported += model.out_of_memory != 0;
        if (!keeps_failing)
            assert_in_range(model.out_of_memory, 0, 1);

        allocator.fail_through = 0;
        assert_int_equal(model_add(placement_at(0x100000, 16)), JITLAMP_OK);
        assert_int_equal(model_flush(JITLAMP_FLUSH_SAFE), JITLAMP_OK);
        model_end();
    }
    assert_true(reported > 2 * functions);
}

static void alone(void)
{
}

static void attach(void)
{
    debugger_attach(0);
}

/* Past the functions that are announced singly. */
static void attach_and_reach_batches(void)
{
    debugger_attach(0);
    model.check_every = 16;
    for (size_t index = 0; index < 256; index++)
        model_add(placement_at(0x200000 + index * SLOT_BYTES, 16));
}

TEST(with_no_debugger)
{
    sweep(alone, 70, false);
    sweep(alone, 70, true);
}

TEST(with_single_announcements)
{
    sweep(attach, 20, false);
    sweep(attach, 20, true);
}

TEST(with_batches)
{
    sweep(attach_and_reach_batches, 70, false);
    sweep(attach_and_reach_batches, 20, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_no_debugger),
        cmocka_unit_test(with_single_announcements),
        cmocka_unit_test(with_batches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
