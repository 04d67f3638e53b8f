/* Numbers as digits, which is most of a snapshot. Eight digits are worked out side by side in one
 * word, so no branch depends on how many there are. */
#ifndef JITLAMP_BASE_DECIMAL_H
#define JITLAMP_BASE_DECIMAL_H

#include <stdint.h>
#include <string.h>

enum {
    DECIMAL_ROOM = 24, /* what a call may write over */
    DECIMAL_EIGHT = 100000000
};

/* The eight digits of a value below 10^8, one in each byte, with the first in the lowest. */
static inline uint64_t decimal_spread(uint32_t value)
{
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007fU;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000fU;
    return tens | (twos - tens * 10) << 8;
}

static inline char *decimal_store(char *out, uint64_t digits, unsigned skipped)
{
    digits = (digits | 0x3030303030303030U) >> 8 * skipped;
    memcpy(out, &digits, sizeof digits);
    return out + sizeof digits - skipped;
}

/* Stores the digits without the zeros before them. */
static inline char *decimal_trim(char *out, uint64_t digits)
{
    return decimal_store(out, digits, (unsigned)__builtin_ctzll(digits | (uint64_t)1 << 56) / 8);
}

static inline char *decimal_short(char *out, uint32_t value)
{
    return decimal_trim(out, decimal_spread(value));
}

/* Returns the end of the digits. */
static inline char *decimal_write(char *out, uint64_t value)
{
    if (__builtin_expect(value < DECIMAL_EIGHT, 1))
        return decimal_short(out, (uint32_t)value);
    uint64_t high = value / DECIMAL_EIGHT;
    if (high < DECIMAL_EIGHT)
        out = decimal_short(out, (uint32_t)high);
    else
        out = decimal_store(decimal_short(out, (uint32_t)(high / DECIMAL_EIGHT)),
                            decimal_spread(high % DECIMAL_EIGHT), 0);
    return decimal_store(out, decimal_spread(value % DECIMAL_EIGHT), 0);
}

/* Most sizes, counts and names' numbers are small enough to look up, and most other numbers take
 * two look-ups. */
typedef struct decimal_table {
    struct {
        char digits[3];
        uint8_t length;
    } numbers[1000];
    uint32_t fours[10000]; /* spread, a digit to a byte */
} decimal_table;

static inline void decimal_fill(decimal_table *table)
{
    for (uint32_t value = 0; value < 1000; value++) {
        char digits[DECIMAL_ROOM];
        table->numbers[value].length = (uint8_t)(decimal_short(digits, value) - digits);
        memcpy(table->numbers[value].digits, digits, 3);
    }
    uint32_t twos[100];
    for (uint32_t value = 0; value < 100; value++)
        twos[value] = value / 10 | value % 10 << 8;
    for (uint32_t high = 0; high < 100; high++)
        for (uint32_t low = 0; low < 100; low++)
            table->fours[100 * high + low] = twos[high] | twos[low] << 16;
}

static inline char *decimal_write_large(const decimal_table *table, char *out, uint64_t value)
{
    if (__builtin_expect(value >= DECIMAL_EIGHT, 0))
        return decimal_write(out, value);
    uint32_t high = (uint32_t)value / 10000, low = (uint32_t)value - high * 10000;
    return decimal_trim(out, table->fours[high] | (uint64_t)table->fours[low] << 32);
}

static inline char *decimal_write_small(const decimal_table *table, char *out, uint64_t value)
{
    if (value >= 1000)
        return decimal_write_large(table, out, value);
    size_t length = table->numbers[value].length;
    memcpy(out, &table->numbers[value], sizeof table->numbers[value]);
    return out + length;
}

#endif
