/* Zeroed arrays with a row for each node or edge, and one to spare. A large one costs memory only
 * where it has been written, so a column may be made for the worst case. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_GRAPH_COLUMN_H
#define JITLAMP_TOOLS_SNAPSHOT_GRAPH_COLUMN_H

#include "containers/pages.h"

#include <stdbool.h>
#include <stdint.h>

#define COLUMN_BYTES(column, rows) (((size_t)(rows) + 1) * sizeof *(column))
/* False when memory has run out. */
#define COLUMN_CREATE(column, rows)                                                                \
    (((column) = pages_allocate(COLUMN_BYTES(column, rows))) != NULL)
/* Takes NULL, and leaves NULL. */
#define COLUMN_RELEASE(column, rows)                                                               \
    (pages_release(column, COLUMN_BYTES(column, rows)), (column) = NULL)

/* Numbers of 64 bits that nearly always fit in 32. */
typedef struct wide_column {
    uint32_t *low;
    uint32_t *high; /* NULL if all of them do */
} wide_column;

static inline bool wide_create(wide_column *column, size_t rows, bool needs_high)
{
    return COLUMN_CREATE(column->low, rows) && (!needs_high || COLUMN_CREATE(column->high, rows));
}

static inline void wide_release(wide_column *column, size_t rows)
{
    COLUMN_RELEASE(column->low, rows);
    COLUMN_RELEASE(column->high, rows);
}

static inline uint64_t wide_get(const wide_column *column, size_t row)
{
    return column->low[row] | (column->high ? (uint64_t)column->high[row] << 32 : 0);
}

/* It writes no zero over a zero, which would cost the page. */
static inline void wide_set(const wide_column *column, size_t row, uint64_t value)
{
    column->low[row] = (uint32_t)value;
    if (column->high && column->high[row] != value >> 32)
        column->high[row] = (uint32_t)(value >> 32);
}

/* Sets of rows, a bit for each. */
static inline size_t bits_rows(size_t count)
{
    return count / 64;
}

static inline bool bits_have(const uint64_t *bits, size_t row)
{
    return bits[row / 64] >> row % 64 & 1;
}

static inline void bits_add(uint64_t *bits, size_t row)
{
    bits[row / 64] |= (uint64_t)1 << row % 64;
}

#endif
