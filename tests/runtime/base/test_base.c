/* The small parts, each against a plain twin or its stated rule. */
#include "base/buffer.h"
#include "base/sort.h"
#include "base/status.h"
#include "support/random.h"
#include "support/testing.h"

#include <stdlib.h>

TEST(leb128_matches_the_standard_and_round_trips)
{
    uint8_t bytes[LEB128_MAX_BYTES];
    assert_int_equal(uleb_write(bytes, 624485), 3);
    assert_memory_equal(bytes, "\xe5\x8e\x26", 3);
    assert_int_equal(sleb_write(bytes, -123456), 3);
    assert_memory_equal(bytes, "\xc0\xbb\x78", 3);
    assert_int_equal(uleb_write(bytes, UINT64_MAX), LEB128_MAX_BYTES);
    for (unsigned bit = 0; bit < 62; bit++)
        for (int64_t near = -1; near <= 1; near++)
            for (int sign = -1; sign <= 1; sign += 2) {
                int64_t value = sign * (((int64_t)1 << bit) + near);
                const uint8_t *in = bytes;
                size_t count = sleb_write(bytes, value);
                assert_int_equal(sleb_read(&in), value);
                assert_ptr_equal(in, bytes + count);
                in = bytes;
                count = uleb_write(bytes, (uint64_t)value);
                assert_int_equal(uleb_read(&in), value);
                assert_ptr_equal(in, bytes + count);
            }
}

TEST(a_buffer_remembers_a_failure_until_it_is_recycled)
{
    static const uint8_t large[5000];
    buffer buffer = {0};
    size_t body = buffer_begin_record(&buffer);
    buffer_u16(&buffer, 0x0201);
    buffer_end_record(&buffer, body);
    assert_memory_equal(buffer.data, "\2\0\0\0\1\2", 6);

    allocator.fail_from = allocator.fail_through = allocator.calls + 1;
    buffer_append(&buffer, large, sizeof large);
    buffer_append(&buffer, large, sizeof large);
    assert_true(buffer.failed);
    assert_int_equal(buffer.size, 6);

    buffer_recycle(&buffer);
    assert_int_equal(allocator.blocks, 1);
    buffer_append(&buffer, large, sizeof large);
    assert_false(buffer.failed);
    buffer_recycle(&buffer);
    assert_int_equal(allocator.blocks, 0);
}

TEST(a_borrowed_buffer_allocates_only_when_it_outgrows_its_array)
{
    char few[4];
    buffer text = BUFFER_IN(few);
    buffer_append(&text, "abcd", 4);
    assert_int_equal(allocator.calls, 0);
    buffer_u8(&text, 0);
    assert_int_equal(allocator.blocks, 1);
    assert_string_equal((const char *)text.data, "abcd");
    buffer_release(&text);
    text = BUFFER_IN(few);
    buffer_release(&text);
    assert_int_equal(allocator.blocks, 0);
}

enum {
    NODE_COUNT = 300
};

static range_node *make_node(range_map *map, size_t index)
{
    range_node *node = calloc(1, range_node_size(RANGE_MAP_LEVELS));
    REQUIRE(node);
    node->start = 10 * index;
    node->length = 1 + index % 10;
    node->height = range_map_draw_height(map);
    return node;
}

TEST(a_range_map_agrees_with_an_array)
{
    range_map map = {0};
    range_node *nodes[NODE_COUNT] = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 20000; step++) {
        size_t index = random_below(&seed, NODE_COUNT);
        if (nodes[index]) {
            range_map_remove(&map, nodes[index]);
            free(nodes[index]);
            nodes[index] = NULL;
        } else {
            nodes[index] = make_node(&map, index);
            range_map_insert(&map, nodes[index]);
        }
        uint64_t address = random_below(&seed, 10 * (uint64_t)NODE_COUNT);
        for (index = 0; index < NODE_COUNT; index++)
            if (nodes[index] && range_end(nodes[index]) > address)
                break;
        assert_ptr_equal(range_map_from(&map, address), index < NODE_COUNT ? nodes[index] : NULL);
        if (step % 3)
            assert_ptr_equal(range_map_seek(&map, address), range_map_from(&map, address));
    }
    for (size_t index = 0; index < NODE_COUNT; index++)
        free(nodes[index]);
}

TEST(sorting_orders_any_number_of_ranges)
{
    range_map map = {0};
    range_node *nodes[NODE_COUNT];
    const range_node *mixed[NODE_COUNT];
    for (size_t index = 0; index < NODE_COUNT; index++)
        nodes[index] = make_node(&map, index);
    uint64_t seed = 1;
    for (size_t count = 0; count <= NODE_COUNT; count++) {
        for (size_t index = 0; index < count; index++) {
            size_t other = random_below(&seed, index + 1);
            mixed[index] = other == index ? NULL : mixed[other];
            mixed[other] = nodes[index];
        }
        sort_ranges(mixed, count);
        for (size_t index = 0; index < count; index++)
            assert_ptr_equal(mixed[index], nodes[index]);
    }
    for (size_t index = 0; index < NODE_COUNT; index++)
        free(nodes[index]);
}

TEST(a_quotation_is_printable_and_says_when_it_is_cut)
{
    assert_string_equal(status_quote("a\"\\\n\0\xff", 6).text, "\"a\\\"\\\\\\x0a\\x00\\xff\"");
    char bytes[200];
    for (size_t plain = 0; plain < 4; plain++) {
        memset(bytes, 1, sizeof bytes);
        memset(bytes, 'a', plain);
        quoted cut = status_quote(bytes, sizeof bytes);
        assert_string_equal(cut.text + strlen(cut.text) - 8, "\\x01\"...");
    }
}

TEST(an_older_struct_is_padded_with_zeros)
{
    size_t older[] = {16, 5, 6};
    size_t copy[] = {1, 1, 1};
    assert_int_equal(status_copy_sized(copy, sizeof copy, 16, older, "thing", NULL), JITLAMP_OK);
    assert_int_equal(copy[1], 5);
    assert_int_equal(copy[2], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(leb128_matches_the_standard_and_round_trips),
        REGISTRY_TEST(a_buffer_remembers_a_failure_until_it_is_recycled),
        REGISTRY_TEST(a_borrowed_buffer_allocates_only_when_it_outgrows_its_array),
        cmocka_unit_test(a_range_map_agrees_with_an_array),
        cmocka_unit_test(sorting_orders_any_number_of_ranges),
        cmocka_unit_test(a_quotation_is_printable_and_says_when_it_is_cut),
        cmocka_unit_test(an_older_struct_is_padded_with_zeros),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
