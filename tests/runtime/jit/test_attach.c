/* A debugger attaches whenever it likes: between calls, or at any step of one. */
#include "runtime/emit/image.h"
#include "runtime/jit/list.h"
#include "support/scenario.h"
#include "support/testing.h"
#include "support/wrap.h"

static size_t moments_left; /* 0 for never */
static size_t calls_before_attaching;

static void pass_moment(bool is_torn)
{
    if (!moments_left)
        return;
    if (--moments_left)
        return;
    calls_before_attaching = model.calls;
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
STEP(image_erase, (elf_image image, const code_function *function), (image, function))
STEP(image_split, (elf_image image, unsigned section, uint64_t start), (image, section, start))
STEP(image_narrow, (elf_image image, unsigned section, uint64_t start, uint64_t length),
     (image, section, start, length))

TEST(at_every_step_of_every_call)
{
    size_t nth = 0;
    do {
        require_context("attaching at moment %zu", ++nth);
        model_begin();
        model.repeated_calls = calls_before_attaching;
        moments_left = nth;
        allocator.on_call = in_allocator;
        scenario_run(140);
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
        model_add(placement_at(index * SLOT_BYTES, SLOT_BYTES));
}

TEST(a_second_debugger_needs_no_notice)
{
    debugger_attach(0);
    add_slots(0, 263);
    debugger_load_list();
    add_slots(263, 400); /* the model objects to an entry that it has twice, or lacks */
    assert_int_equal(model_remove(CODE_BASE + 262 * (uintptr_t)SLOT_BYTES), JITLAMP_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(at_every_step_of_every_call),
        REGISTRY_TEST(a_second_debugger_needs_no_notice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
