/* Memory stays bounded under endless compile-and-free. */
#include "support/random.h"
#include "support/testing.h"

enum {
    LIVE = 500,
    WARM_STEPS = 30 * LIVE /* long enough that even the long-lived have been replaced */
};

typedef enum victim {
    VICTIM_OLDEST,
    VICTIM_RANDOM,
    VICTIM_YOUNG /* most die at once, and the rest live long and pin their batches */
} victim;

static size_t choose(victim victim, size_t step, uint64_t *seed)
{
    if (victim == VICTIM_OLDEST || step < LIVE)
        return step % LIVE;
    return random_below(seed, victim == VICTIM_YOUNG && step % 10 ? 4 : LIVE);
}

static void compile_and_free(victim victim, bool reuses, bool has_debugger)
{
    uintptr_t entries[LIVE] = {0};
    uint64_t seed = 1;
    size_t warm_peak = 0;
    model_begin();
    debugger.on_unregister = NULL;
    if (has_debugger)
        debugger_attach(0);
    allocator.on_release = NULL;
    for (size_t step = 0; step < 4 * (size_t)WARM_STEPS; step++) {
        size_t index = choose(victim, step, &seed);
        if (entries[index])
            assert_int_equal(jitlamp_jit_remove(entries[index], NULL), JITLAMP_OK);
        placement place = placement_at((reuses ? index : step) * SLOT_BYTES, 56);
        entries[index] = place.ranges[0].start;
        assert_int_equal(sample_add((uint32_t)step + 1, &place, NULL), JITLAMP_OK);
        if (step == WARM_STEPS)
            warm_peak = allocator.peak_bytes;
    }
    print_message("victim %d, reuses %d: peak of %zu bytes, and then of %zu\n", (int)victim, reuses,
                  warm_peak, allocator.peak_bytes);
    assert_in_range(allocator.peak_bytes, 0, warm_peak * 3 / 2);
    assert_in_range(allocator.peak_bytes, 0, 3000 * LIVE);
    model_end();
}

static void every_way(bool has_debugger)
{
    for (victim victim = VICTIM_OLDEST; victim <= VICTIM_YOUNG; victim++) {
        compile_and_free(victim, false, has_debugger);
        compile_and_free(victim, true, has_debugger);
    }
}

TEST(with_no_debugger)
{
    every_way(false);
}

TEST(with_a_debugger_and_no_flush)
{
    every_way(true);
}

TEST(memory_follows_the_live_functions_down)
{
    model.check_every = 500;
    for (size_t index = 0; index < 5000; index++)
        model_add(placement_at(index * SLOT_BYTES, 56));
    size_t full = allocator.bytes;
    for (size_t index = 0; index < 5000; index++)
        if (index % 50)
            model_remove(CODE_BASE + index * SLOT_BYTES);
    assert_in_range(allocator.bytes, 0, full / 8);
}

static void add_slots(size_t first, size_t end)
{
    for (size_t index = first; index < end; index++)
        model_add(placement_at(index * SLOT_BYTES, 56));
}

static void remove_slots(size_t first, size_t end)
{
    for (size_t index = first; index < end; index++)
        model_remove(CODE_BASE + index * SLOT_BYTES);
}

TEST(an_object_that_is_emptied_in_order_is_not_rewritten)
{
    add_slots(0, 64);
    size_t calls = allocator.calls;
    remove_slots(0, 64);
    assert_int_equal(allocator.calls, calls);
    assert_int_equal(listed_count().objects, 0);
}

TEST(a_thinned_object_is_rewritten_at_the_next_change_elsewhere)
{
    for (int is_add = 0; is_add < 2; is_add++) {
        add_slots(0, 65);
        remove_slots(0, 60);
        const jit_code_entry *first = listed_first()->next_entry;
        size_t thinned_bytes = first->symfile_size;
        if (is_add)
            add_slots(65, 66);
        else
            remove_slots(64, 65);
        for (const jit_code_entry *entry = listed_first(); entry; entry = entry->next_entry)
            assert_in_range(entry->symfile_size, 0, thinned_bytes / 2);
        model_clear();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_no_debugger),
        cmocka_unit_test(with_a_debugger_and_no_flush),
        REGISTRY_TEST(memory_follows_the_live_functions_down),
        REGISTRY_TEST(an_object_that_is_emptied_in_order_is_not_rewritten),
        REGISTRY_TEST(a_thinned_object_is_rewritten_at_the_next_change_elsewhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
