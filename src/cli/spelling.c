#include "cli/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_COMPARED = 64,
    LETTERS_FOR_EACH_SLIP = 3,
    SHORTEST_START = 2,
    FAR = 2 * MOST_SLIPS + 1
};

static bool is_same(char one, char other)
{
    return tolower((unsigned char)one) == tolower((unsigned char)other);
}

static size_t least_of(size_t one, size_t other)
{
    return one < other ? one : other;
}

size_t slips_between(const char *one, const char *other)
{
    size_t rows = strlen(one), columns = strlen(other);
    if (rows >= LONGEST_COMPARED || columns >= LONGEST_COMPARED || rows > columns + MOST_SLIPS ||
        columns > rows + MOST_SLIPS)
        return MOST_SLIPS + 1;
    uint8_t costs[LONGEST_COMPARED][LONGEST_COMPARED];
    for (size_t row = 0; row <= rows; row++)
        for (size_t column = 0; column <= columns; column++) {
            size_t cost = row + column;
            if (row && column)
                cost = least_of(least_of(costs[row - 1][column], costs[row][column - 1]) + 1,
                                costs[row - 1][column - 1] +
                                    (size_t)!is_same(one[row - 1], other[column - 1]));
            if (row > 1 && column > 1 && is_same(one[row - 1], other[column - 2]) &&
                is_same(one[row - 2], other[column - 1]))
                cost = least_of(cost, costs[row - 2][column - 2] + 1U);
            costs[row][column] = (uint8_t)cost;
        }
    return costs[rows][columns];
}

/* Each slip counts two. A word that was cut short, or has more at its end, comes between one slip
 * and two. */
static size_t rank_of(const char *typed, const char *word)
{
    size_t slips = slips_between(typed, word), shared = least_of(strlen(typed), strlen(word));
    size_t rank =
        slips <= least_of(strlen(typed) / LETTERS_FOR_EACH_SLIP, MOST_SLIPS) ? 2 * slips : FAR;
    return shared >= SHORTEST_START && !strncasecmp(typed, word, shared) ? least_of(rank, 3) : rank;
}

void suggestion_offer(suggestion *suggestion, const char *prefix, const char *word)
{
    size_t rank = rank_of(suggestion->typed, word), length = strlen(suggestion->text);
    if (rank == FAR || (length && rank > suggestion->rank))
        return;
    length = rank == suggestion->rank ? length : 0;
    suggestion->rank = rank;
    snprintf(suggestion->text + length, sizeof suggestion->text - length, "%s%s%s",
             length ? " or " : "", prefix, word);
}
