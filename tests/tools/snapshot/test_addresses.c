/* The index of addresses against a search of the list. */
#include "tools/snapshot/formats/addresses.h"

#include "support/random.h"
#include "support/testing.h"

enum {
    COUNT = 600
};

static uint32_t find_plainly(const uint64_t *addresses, uint32_t count, uint64_t address)
{
    for (uint32_t at = 0; at < count; at++)
        if (addresses[at] == address)
            return at;
    return NO_NODE;
}

/* The addresses come in no order, and in a narrow span many come twice. */
static void check_index(uint64_t *seed, uint32_t count, uint64_t alignment, uint64_t span)
{
    uint64_t addresses[COUNT] = {0};
    for (uint32_t at = 0; at < count; at++)
        addresses[at] = (random_below(seed, span) - span / 2) * alignment;
    address_index index = {0};
    assert_true(address_index_build(&index, addresses, count));
    for (uint32_t at = 0; at < COUNT; at++) {
        const uint64_t offsets[] = {0, 1, alignment / 2, alignment, -alignment};
        for (size_t offset = 0; offset < sizeof offsets / sizeof *offsets; offset++) {
            uint64_t address = addresses[at] + offsets[offset];
            assert_int_equal(address_index_find(&index, address),
                             find_plainly(addresses, count, address));
        }
    }
    address_index_release(&index);
}

static void test_the_index_agrees_with_a_search(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (uint64_t alignment = 1; alignment <= 4096; alignment *= 8)
        for (uint64_t span = 1; span < (uint64_t)1 << 40; span *= 50) {
            check_index(&seed, 0, alignment, span);
            check_index(&seed, COUNT, alignment, span);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_the_index_agrees_with_a_search)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
