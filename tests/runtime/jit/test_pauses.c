/* The longest call has a bound that does not grow with the functions. Work is counted as the bytes
 * that a call allocates, since whatever is written, sorted or hashed again needs a new block. */
#include "runtime/code/shared.h"
#include "support/random.h"
#include "support/testing.h"

enum {
    FEW = 20000,
    /* An object of 8,191 sample functions with a section each, and the buffers that it came from.
     */
    MOST_BYTES = 12 << 20
};

static size_t worst_bytes;
static size_t bytes_before;

static void end_call(jitlamp_status status)
{
    assert_int_equal(status, JITLAMP_OK);
    if (allocator.total_bytes - bytes_before > worst_bytes)
        worst_bytes = allocator.total_bytes - bytes_before;
    bytes_before = allocator.total_bytes;
}

static void begin_counting(void)
{
    worst_bytes = 0;
    bytes_before = allocator.total_bytes;
}

static void add(pattern pattern, size_t index, size_t count)
{
    placement place = pattern_placement(pattern, index, count);
    end_call(sample_add((uint32_t)index + 1, &place, NULL));
}

static void remove_at(pattern pattern, size_t index, size_t count)
{
    end_call(jitlamp_jit_remove(pattern_placement(pattern, index, count).ranges[0].start, NULL));
}

/* Fills, replaces half of the functions at random, and frees all in no order. */
static size_t worst_of_churn(pattern pattern, size_t count)
{
    uint64_t seed = 1;
    model_begin();
    begin_counting();
    for (size_t index = 0; index < count; index++)
        add(pattern, index, count);
    for (size_t left = count / 2; left; left--) {
        size_t index = random_below(&seed, count);
        remove_at(pattern, index, count);
        add(pattern, index, count);
    }
    listed_totals totals = listed_count();
    assert_in_range(totals.sections, 1, totals.symbols / 4); /* so it was repacked */
    for (size_t step = 0; step < count; step++)
        remove_at(pattern, step * 7919 % count, count);
    assert_int_equal(listed_count().objects, 0);
    model_end();
    return worst_bytes;
}

TEST(replacing_at_random_never_rewrites_much_at_once)
{
    const pattern patterns[] = {PATTERN_RISING, PATTERN_RANDOM, PATTERN_HOT_COLD};
    for (size_t index = 0; index < COUNT_OF(patterns); index++) {
        size_t few = worst_of_churn(patterns[index], FEW);
        size_t many = worst_of_churn(patterns[index], 10 * (size_t)FEW);
        print_message("%s: %zu bytes, and then %zu\n", pattern_names[patterns[index]], few, many);
        /* Among the few, a repack comes before any object has all the sections that it may. */
        assert_in_range(many, 1, 3 * few);
        assert_in_range(many, 1, MOST_BYTES);
    }
}

/* The model debugger would take quadratic time over this many objects, so it is made to forget. */
static size_t worst_after_detach(size_t count)
{
    model_begin();
    debugger.on_unregister = NULL;
    debugger_attach(JITLAMP_JIT_ANNOUNCE_EACH);
    allocator.on_release = NULL;
    for (size_t index = 0; index < count; index++) {
        add(PATTERN_RISING, index, 0);
        if (index % 64 == 0)
            debugger_forget_objects();
    }
    debugger_detach();
    assert_int_equal(listed_count().objects, count);
    begin_counting();
    for (size_t index = count; index < count + 64; index++)
        add(PATTERN_RISING, index, 0);
    assert_in_range(listed_count().objects, 1, 32);
    model_end();
    return worst_bytes;
}

TEST(what_a_debugger_leaves_behind_is_merged_over_many_calls)
{
    size_t few = worst_after_detach(5000);
    assert_in_range(worst_after_detach(50000), 1, few * 5 / 4);
}

static shared *acquire_number(shared_pool *pool, size_t number)
{
    return shared_acquire(pool, &number, sizeof number);
}

TEST(a_table_of_paths_grows_a_few_buckets_at_a_time)
{
    const size_t count = 4096 + 100; /* which ends in the middle of a move */
    shared_pool pool = {0};
    for (size_t number = 0; number < count; number++) {
        size_t buckets = pool.bucket_count;
        size_t unmoved = pool.unmoved;
        assert_int_equal(acquire_number(&pool, number)->users, 1);
        if (pool.bucket_count != buckets) {
            assert_int_equal(unmoved, 0);
            unmoved = buckets;
        }
        assert_in_range(unmoved - pool.unmoved, 0, 16);
        shared *earlier = acquire_number(&pool, number / 2);
        assert_int_equal(earlier->users, 2);
        shared_release(earlier);
    }
    assert_int_not_equal(pool.unmoved, 0);
    for (size_t number = 0; number < count; number++) {
        shared *item = acquire_number(&pool, number);
        assert_int_equal(item->users, 2);
        shared_release(item);
        shared_release(item);
    }
    assert_int_equal(allocator.blocks, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replacing_at_random_never_rewrites_much_at_once),
        cmocka_unit_test(what_a_debugger_leaves_behind_is_merged_over_many_calls),
        REGISTRY_TEST(a_table_of_paths_grows_a_few_buckets_at_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
