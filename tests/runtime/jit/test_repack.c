/* A step of repacking keeps the list exact, whoever looks and whatever fails in the middle of it.
 */
#include "runtime/jit/extension.h"
#include "runtime/jit/list.h"
#include "runtime/jit/repack.h"
#include "support/testing.h"
#include "support/wrap.h"

enum {
    /* In random order, they have enough sections for a step well before the last. */
    SLOTS = 3000
};

static bool has_extension;
static size_t steps;
static bool is_in_step;
static void (*on_step)(void);
static void (*on_moment)(void);

WRAP(extension_is_present);
bool wrap_extension_is_present(__attribute__((unused)) bool is_watched)
{
    return has_extension;
}

WRAP(repack_choose);
bool wrap_repack_choose(change *change, bool respects_holds)
{
    is_in_step = true;
    if (!steps++ && on_step)
        on_step();
    return real_repack_choose(change, respects_holds);
}

static void pass_moment(void)
{
    if (is_in_step && on_moment)
        on_moment();
}

#define MOMENT(name, parameters, arguments)                                                        \
    WRAP(name);                                                                                    \
    void wrap_##name parameters                                                                    \
    {                                                                                              \
        real_##name arguments;                                                                     \
        pass_moment();                                                                             \
    }

MOMENT(list_insert, (jit_code_entry * entry), (entry))
MOMENT(list_remove, (jit_code_entry * entry), (entry))
MOMENT(image_narrow, (elf_image image, unsigned section, uint64_t start, uint64_t length),
       (image, section, start, length))

WRAP(image_erase_until);
uint32_t wrap_image_erase_until(elf_image image, const range_node *first, uint64_t end)
{
    uint32_t count = real_image_erase_until(image, first, end);
    pass_moment();
    return count;
}

/* Every third function has a second range, among those of the others. */
static void add_number(size_t number)
{
    placement place = pattern_placement(PATTERN_RANDOM, number, SLOTS);
    size_t slot = (place.ranges[0].start - CODE_BASE) / SLOT_BYTES;
    if (slot % 3 == 0)
        place.ranges[place.count++] = (jitlamp_range){CODE_BASE / 2 + slot / 3 * 16, 12};
    model_add(place);
    is_in_step = false;
}

/* Returns how many it added. */
static size_t add_until_first_step(void)
{
    size_t number = steps = 0;
    model.check_every = SLOTS;
    while (!steps) {
        assert_in_range(number, 0, SLOTS - 1);
        add_number(number++);
    }
    model_check();
    return number;
}

static size_t moments;

/* A core has each function at least once, and each symbol in its section. */
static void check_as_a_core(void)
{
    if (moments++ % 16)
        return;
    spans sections = {0};
    spans symbols = {0};
    for (const jit_code_entry *entry = listed_first(); entry; entry = entry->next_entry)
        assert_true(listed_read(entry, &sections, &symbols));
    spans_sort(&symbols);
    for (const span *live = model.live.items; live < model.live.items + model.live.count; live++) {
        const span *symbol = spans_overlap(&symbols, live->start, live->end);
        assert_true(symbol && symbol->id == live->id);
    }
    spans_release(&sections);
    spans_release(&symbols);
}

TEST(a_core_lacks_no_function_in_the_middle_of_a_step)
{
    moments = 0;
    on_moment = check_as_a_core;
    add_until_first_step();
    on_moment = NULL;
    assert_true(moments > 1000);
    assert_in_range(listed_count().sections, 1, 64);
}

static void attach_when_due(void)
{
    if (!moments || --moments)
        return;
    debugger.is_torn = true;
    debugger_attach_inside_call();
}

TEST(a_debugger_can_attach_in_the_middle_of_a_step)
{
    on_moment = attach_when_due;
    size_t nth = 1;
    for (bool has_attached = true; has_attached; nth += nth < 4 ? 1 : 61) {
        require_context("attaching at moment %zu", nth);
        model_begin();
        moments = nth;
        add_number(add_until_first_step());
        model_check();
        has_attached = debugger.is_attached;
        model_end();
    }
    on_moment = NULL;
    assert_true(nth > 2000);
}

static size_t failing_allocation;

static void arrange_failure(void)
{
    allocator.fail_from = allocator.fail_through = allocator.calls + failing_allocation;
}

TEST(a_step_that_runs_out_of_memory_changes_nothing)
{
    on_step = arrange_failure;
    size_t failed_steps = 0;
    for (bool has_failed = true; has_failed;) {
        require_context("allocation %zu of the step fails", ++failing_allocation);
        model_begin();
        add_until_first_step();
        has_failed = allocator.calls >= allocator.fail_from;
        failed_steps += listed_count().sections > 1024;
        model_end();
    }
    on_step = NULL;
    assert_true(failed_steps > 20);
}

static jit_listed_entry *held;
static uint64_t held_revision;

static void hold_oldest_object(void)
{
    held = (jit_listed_entry *)listed_first()->next_entry;
    held->held = 1;
    held_revision = held->revision;
}

TEST(a_step_takes_nothing_from_an_object_that_an_extension_holds)
{
    extern jit_extension_state jitlamp_debugger_state;
    jitlamp_debugger_state.pattern_count = 0;
    has_extension = true;
    on_step = hold_oldest_object;
    add_until_first_step();
    assert_ptr_equal(listed_first()->next_entry, held);
    assert_int_equal(held->revision, held_revision);
    on_step = NULL;
    has_extension = false;
}

TEST(no_step_is_taken_under_a_stock_debugger)
{
    debugger_attach(0);
    model.check_every = 500;
    steps = 0;
    for (size_t number = 0; number < SLOTS; number++)
        add_number(number);
    assert_int_equal(steps, 0);
    assert_true(listed_count().sections > 1024);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        REGISTRY_TEST(a_core_lacks_no_function_in_the_middle_of_a_step),
        cmocka_unit_test(a_debugger_can_attach_in_the_middle_of_a_step),
        cmocka_unit_test(a_step_that_runs_out_of_memory_changes_nothing),
        REGISTRY_TEST(a_step_takes_nothing_from_an_object_that_an_extension_holds),
        REGISTRY_TEST(no_step_is_taken_under_a_stock_debugger),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
