/* The scanner of numbers against a plain one, on text that is well formed and text that is not. */
#include "tools/snapshot/formats/lanes.h"
#include "tools/snapshot/formats/v8/numbers.h"

#include "support/random.h"
#include "support/testing.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_NUMBERS = 60000 /* several blocks */
};

typedef struct outcome {
    scan_outcome kind;
    uint64_t offset; /* of what was unexpected, or else after the bracket */
    uint64_t count;
    uint64_t numbers[MOST_NUMBERS + 1];
} outcome;

static void scan_plainly(const text *text, outcome *found)
{
    const char *at = text->items + 1, *end = text->items + text->count;
    for (found->count = 0;; found->count++, at++) {
        at += strspn(at, " \t\r\n");
        char *after = (char *)at;
        errno = 0;
        if (*at >= '0' && *at <= '9')
            found->numbers[found->count] = strtoull(at, &after, 10);
        bool has_number = after > at && !errno;
        at = has_number ? after + strspn(after, " \t\r\n") : at;
        if (has_number && *at == ',')
            continue;
        bool is_closed = *at == ']' && (has_number || !found->count);
        found->kind = is_closed ? SCAN_DONE : at == end ? SCAN_CUT_SHORT : SCAN_UNEXPECTED;
        found->offset = (uint64_t)(at - text->items) + is_closed;
        found->count += is_closed && has_number;
        return;
    }
}

static void keep(void *context, uint64_t first, const uint64_t *numbers, size_t count)
{
    if (first + count <= MOST_NUMBERS + 1)
        memcpy(((outcome *)context)->numbers + first, numbers, count * sizeof *numbers);
}

static scan_outcome compare(const text *text, unsigned workers)
{
    static outcome plain, tuned;
    scan_plainly(text, &plain);
    int file = memfd_create("numbers", 0);
    assert_int_equal(write(file, text->items, text->count), text->count);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    source source;
    jitlamp_snapshot_options options = {0};
    assert_int_equal(source_open(&source, path, &options), JITLAMP_OK);
    scan_result result = numbers_scan(&source, workers, keep, &tuned, &tuned.count);
    assert_int_equal(result.outcome, plain.kind);
    assert_int_equal(result.outcome == SCAN_UNEXPECTED ? result.offset : source_offset(&source),
                     plain.offset);
    if (result.outcome != SCAN_UNEXPECTED) {
        assert_int_equal(tuned.count, plain.count);
        assert_memory_equal(tuned.numbers, plain.numbers, plain.count * sizeof(uint64_t));
    }
    source_close(&source);
    close(file);
    return result.outcome;
}

static void make_array(text *text, uint64_t *seed, size_t count)
{
    static const char *const gaps[] = {"", "", "", "", "\n", " ", "\r\n\t  "};
    text->count = 0;
    assert_true(text_append(text, "[", 1));
    for (size_t at = 0; at < count; at++) {
        uint64_t number = random_below(seed, 1ULL << 32) << 32 | random_below(seed, 1ULL << 32);
        number = random_below(seed, 50) ? number >> random_below(seed, 64) : UINT64_MAX;
        const char *before = gaps[random_below(seed, 7)], *after = gaps[random_below(seed, 7)];
        char item[64];
        int length =
            snprintf(item, sizeof item, "%s%s%" PRIu64 "%s", at ? "," : "", before, number, after);
        assert_true(text_append(text, item, (size_t)length));
    }
    assert_true(text_append(text, "],\"next\":[1,2]", strlen("],\"next\":[1,2]")));
}

TEST(test_the_scanner_agrees_with_a_plain_one)
{
    static const char damage[] = "0099,,  ]-.e\"\x80/:\x10";
    text text = {0};
    size_t outcomes[SCAN_NO_MEMORY] = {0};
    for (uint64_t round = 0, seed = 1; round < 4000; round++) {
        make_array(&text, &seed, round % 200 < 4 ? MOST_NUMBERS : random_below(&seed, 40));
        if (round % 4 == 1 || round % 4 == 2)
            text.items[1 + random_below(&seed, text.count - 1)] =
                damage[random_below(&seed, sizeof damage)];
        if (round % 4 >= 2)
            text.items[text.count = 1 + random_below(&seed, text.count)] = 0;
        outcomes[compare(&text, round % 200 < 4 ? 3 : 1)]++;
    }
    for (size_t kind = 0; kind < SCAN_NO_MEMORY; kind++)
        assert_true(outcomes[kind] > 500);
    free(text.items);
}

TEST(test_the_mask_for_any_cpu_agrees_with_this_ones)
{
    for (uint32_t bits = 0; bits < 1 << sizeof(lanes); bits++) {
        lane_flags flags;
        for (size_t lane = 0; lane < sizeof flags; lane++)
            flags[lane] = (int8_t)(bits >> lane & 1 ? -1 : 0);
        assert_int_equal(lanes_mask(flags), bits);
        assert_int_equal(lanes_mask_anywhere(flags), bits);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_scanner_agrees_with_a_plain_one),
        cmocka_unit_test(test_the_mask_for_any_cpu_agrees_with_this_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
