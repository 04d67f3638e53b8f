/* A packed column against the plain array that it was made from. */
#include "tools/snapshot/graph/column.h"

#include "support/random.h"
#include "support/testing.h"

enum {
    MOST_ROWS = 3 * PACKED_ROWS
};

static uint64_t random_word(uint64_t *seed)
{
    uint64_t high = random_below(seed, (uint64_t)1 << 32);
    return high << 32 | random_below(seed, (uint64_t)1 << 32);
}

/* The values differ in their low `width` bits. The spare row has one too. */
static void check_packing(uint64_t *seed, size_t rows, unsigned width, bool is_wide)
{
    uint64_t values[MOST_ROWS + 1], varying = width ? UINT64_MAX >> (64 - width) : 0;
    uint64_t shared = random_word(seed) >> (is_wide ? 0 : 32) & ~varying;
    wide_column column = {0};
    assert_true(wide_create(&column, rows, is_wide));
    for (size_t row = 0; row <= rows; row++)
        wide_set(&column, row, values[row] = shared | (random_word(seed) & varying));
    assert_true(wide_pack(&column, rows));
    for (size_t row = 0; row <= rows; row++) {
        assert_int_equal(wide_get(&column, row), values[row]);
        assert_int_equal(narrow_get(&column, row), (uint32_t)values[row]);
    }
    if (width <= 32)
        assert_in_range(column.byte_count, 0, (rows + PACKED_ROWS) * width / 8 + sizeof(uint64_t));
    wide_release(&column, rows);
}

static void test_every_width_keeps_every_row(void **state)
{
    (void)state;
    static const size_t counts[] = {0, 1, PACKED_ROWS - 1, PACKED_ROWS, PACKED_ROWS + 1, MOST_ROWS};
    uint64_t seed = 1;
    for (size_t at = 0; at < sizeof counts / sizeof *counts; at++) {
        for (unsigned width = 0; width <= 64; width++)
            check_packing(&seed, counts[at], width, true);
        for (unsigned width = 0; width <= 32; width++)
            check_packing(&seed, counts[at], width, false);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_every_width_keeps_every_row)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
