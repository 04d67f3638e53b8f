/* A debugger attaches whenever it likes: between calls, or at any step of one. */
#include "runtime/emit/image.h"
#include "runtime/jit/list.h"
#include "support/scenario.h"
#include "support/testing.h"
#include "support/wrap.h"

#include <unistd.h>

static size_t moments_left; /* 0 for never */

static void pass_moment(bool is_torn)
{
    if (!moments_left)
        return;
    if (--moments_left)
        return;
    debugger.is_torn = is_torn;
    debugger_attach_inside_call();
}

static void in_allocator(void)
{
    pass_moment(false);
}

/* Every step that changes what a debugger reads. */
#define STEP(name, parameters, arguments)                                                          \
    WRAP(name);                                                                                    \
    void wrap_##name parameters                                                                    \
    {                                                                                              \
        pass_moment(true);                                                                         \
        real_##name arguments;                                                                     \
        pass_moment(true);                                                                         \
    }

STEP(list_insert, (jit_code_entry * entry), (entry))
STEP(list_remove, (jit_code_entry * entry), (entry))
STEP(image_erase, (image image, const code_function *function), (image, function))
STEP(image_split, (image image, unsigned section, uint64_t start), (image, section, start))
STEP(image_narrow, (image image, unsigned section, uint64_t start, uint64_t length),
     (image, section, start, length))

TEST(at_every_step_of_every_call)
{
    size_t nth = 0;
    do {
        require_context("attaching at moment %zu", ++nth);
        model_begin();
        moments_left = nth;
        allocator.on_call = in_allocator;
        scenario_run(70);
        size_t unspent = moments_left;
        moments_left = 0;
        assert_int_equal(debugger.is_attached, !unspent);
        model_end();
        moments_left = unspent;
    } while (!moments_left);
    moments_left = 0;
    assert_true(nth > 1000);
}

static void add_slots(size_t first, size_t end)
{
    for (size_t index = first; index < end; index++)
        model_add(place_at(index * SLOT_BYTES, SLOT_BYTES));
}

TEST(the_first_functions_are_announced_at_once_and_the_rest_in_batches)
{
    debugger_attach(0);
    add_slots(0, 256);
    assert_int_equal(debugger.registered, 256);
    add_slots(256, 319);
    assert_int_equal(model_unannounced(), 63);
    add_slots(319, 320);
    assert_int_equal(model_unannounced(), 0);
    assert_int_equal(debugger.registered, 257);
    assert_int_equal(debugger.unregistered, 0);
}

TEST(a_second_debugger_is_noticed_though_no_call_saw_the_first_one_leave)
{
    debugger_attach(0);
    add_slots(0, 263);
    assert_int_equal(model_unannounced(), 7);
    usleep(50 * 1000); /* the library takes a shorter absence for none */
    debugger_load_list();
    add_slots(263, 400); /* the model objects if the seven are merged away */
    assert_int_equal(debugger.unregistered, 0);
}

TEST(a_pause_is_not_taken_for_a_second_debugger)
{
    debugger_attach(0);
    add_slots(0, 263);
    usleep(50 * 1000);
    assert_int_equal(model_unannounced(), 7);
    model_flush(JITLAMP_FLUSH_NEW);
    assert_int_equal(model_unannounced(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(at_every_step_of_every_call),
        REGISTRY_TEST(the_first_functions_are_announced_at_once_and_the_rest_in_batches),
        REGISTRY_TEST(a_second_debugger_is_noticed_though_no_call_saw_the_first_one_leave),
        REGISTRY_TEST(a_pause_is_not_taken_for_a_second_debugger),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
