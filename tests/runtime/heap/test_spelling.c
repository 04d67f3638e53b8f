/* The tuned ways of writing numbers and text, against printf and Jansson. */
#include "base/decimal.h"
#include "runtime/heap/text.h"
#include "support/random.h"
#include "support/testing.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

static decimal_table table;

static void check_number(uint64_t value)
{
    char expected[DECIMAL_ROOM], digits[DECIMAL_ROOM];
    snprintf(expected, sizeof expected, "%" PRIu64, value);
    *decimal_write(digits, value) = '\0';
    assert_string_equal(digits, expected);
    *decimal_write_small(&table, digits, value) = '\0';
    assert_string_equal(digits, expected);
}

TEST(numbers_are_as_printf_writes_them)
{
    decimal_fill(&table);
    /* Each half of eight digits is worked out alone, so this has every value of both. */
    for (uint64_t half = 0; half < 10000; half++) {
        check_number(half);
        check_number(half * 10000 + 9999 - half);
    }
    uint64_t seed = 1;
    for (uint64_t power = 1, digits = 1; digits <= 20; digits++, power *= 10) {
        check_number(power - 1);
        check_number(power);
        for (int round = 0; round < 1000; round++)
            check_number(power + random_below(&seed, UINT32_MAX) * 4294967291U % power);
    }
    check_number(UINT64_MAX);
}

/* The length of the one character that the bytes begin with, or 0. */
static size_t character_length(const char *bytes, size_t left)
{
    for (size_t length = 1; length <= 4 && length <= left; length++) {
        json_t *string = json_stringn(bytes, length);
        json_decref(string);
        if (string)
            return length;
    }
    return 0;
}

static void check_text(const char *bytes, size_t length)
{
    static char expected[TEXT_MAX_CLEAN], clean[TEXT_MAX_CLEAN], quoted[TEXT_MAX_ESCAPED + 2];
    size_t limit = length < JITLAMP_HEAP_MAX_TEXT_BYTES ? length : JITLAMP_HEAP_MAX_TEXT_BYTES;
    char *out = expected;
    for (size_t at = 0; at < limit;) {
        size_t used = character_length(bytes + at, length - at);
        if (at + used > limit)
            break;
        out = used ? mempcpy(out, bytes + at, used) : mempcpy(out, "\xef\xbf\xbd", 3);
        at += used ? used : 1;
    }
    if (length > limit)
        out = mempcpy(out, "\xe2\x80\xa6", 3);
    size_t count = (size_t)(out - expected);
    assert_int_equal(text_clean(clean, bytes, length) - clean, count);
    assert_memory_equal(clean, expected, count);

    for (int is_clean = 0; is_clean < 2; is_clean++) {
        out = is_clean ? text_escape_clean(quoted + 1, clean, count)
                       : text_escape(quoted + 1, bytes, length);
        *quoted = *out++ = '"';
        json_t *read =
            json_loadb(quoted, (size_t)(out - quoted), JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
        assert_non_null(read);
        assert_int_equal(json_string_length(read), count);
        assert_memory_equal(json_string_value(read), expected, count);
        json_decref(read);
    }
}

TEST(every_byte_at_every_offset_of_a_word)
{
    for (size_t offset = 0; offset < 17; offset++)
        for (int byte = 0; byte < 256; byte++) {
            char text[] = "abcdefgh !#[]~xyz";
            text[offset] = (char)byte;
            for (size_t length = offset + 1; length < sizeof text; length++)
                check_text(text, length);
        }
}

TEST(texts_differ_wherever_a_byte_does)
{
    static const char text[] = "abcdefghij";
    for (size_t length = 0; length < sizeof text; length++)
        for (size_t offset = 0; offset < sizeof text; offset++) {
            char other[sizeof text];
            memcpy(other, text, sizeof text);
            other[offset] = '?';
            assert_int_equal(text_is_equal(text, other, length), offset >= length);
        }
}

TEST(every_start_of_a_character)
{
    static const char tails[][3] = {"\x80\x80", "\xbf\xbf", "\x80\xc0", "\x7f\x80"};
    for (int lead = 0x80; lead < 256; lead++)
        for (int second = 0; second < 256; second++)
            for (size_t at = 0; at < COUNT_OF(tails); at++)
                check_text((char[]){(char)lead, (char)second, tails[at][0], tails[at][1]},
                           second % 5 ? 4 : at + 1);
}

TEST(long_text_is_cut_between_characters)
{
    char text[JITLAMP_HEAP_MAX_TEXT_BYTES + 16];
    for (size_t start = sizeof text - 24; start < sizeof text - 8; start++) {
        memset(text, 'a', sizeof text);
        memcpy(text + start, (char[]){'\xf0', '\x9f', '\x92', '\xa1'}, 4);
        for (size_t length = start + 4; length <= sizeof text; length++)
            check_text(text, length);
    }
    check_text(memset(text, 0xff, sizeof text), sizeof text);
    check_text(memset(text, 0, sizeof text), sizeof text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_as_printf_writes_them),
        cmocka_unit_test(every_byte_at_every_offset_of_a_word),
        cmocka_unit_test(texts_differ_wherever_a_byte_does),
        cmocka_unit_test(every_start_of_a_character),
        cmocka_unit_test(long_text_is_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
