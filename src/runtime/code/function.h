/* A description as it is kept: one immutable block of about 70 bytes.
 *
 * The block opens with one map node for each range, so the first node stands for the function.
 * Packed fields follow; one that few functions have is announced by a flag in that node. */
#ifndef JITLAMP_CODE_FUNCTION_H
#define JITLAMP_CODE_FUNCTION_H

#include "base/buffer.h"
#include "base/range_map.h"
#include "runtime/code/packer.h"

#include <jitlamp/code.h>

typedef range_node code_function;

/* A node's tag: for the first, flags and the number of ranges; for the others, the distance to the
 * first. */
enum {
    RANGE_TAG_ENTRY = 1 << 27,
    RANGE_TAG_SCOPES = 1 << 26,  /* it has scopes or variables */
    RANGE_TAG_PENDING = 1 << 25, /* it has deferred work */
    RANGE_TAG_SPREAD = 1 << 24,  /* it has inlined code beyond its first range */
};

typedef struct pending pending;

static inline bool range_is_entry(const range_node *range)
{
    return range->tag & RANGE_TAG_ENTRY;
}

static inline code_function *range_function(const range_node *range)
{
    return (code_function *)((uintptr_t)range - (range_is_entry(range) ? 0U : range->tag));
}

static inline unsigned function_range_count(const code_function *function)
{
    return function->tag & (RANGE_TAG_SPREAD - 1U);
}

/* The next range of the same function, in the host's order. */
static inline range_node *range_after(const range_node *range)
{
    return (range_node *)((uintptr_t)range + range_node_size(range->height));
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare */
#define FOR_EACH_RANGE(range, function)                                                            \
    for (range_node *range = (range_node *)(function), *end_ = function_ranges_end(function);      \
         (range) != end_; (range) = range_after(range))
/* NOLINTEND(bugprone-macro-parentheses) */

static inline range_node *function_ranges_end(const code_function *function)
{
    range_node *range = range_after(function);
    for (unsigned left = function_range_count(function); left > 1; left--)
        range = range_after(range);
    return range;
}

typedef struct code_line_row {
    uint32_t offset;
    uint32_t line;
    uint32_t column;
    source_file *file; /* NULL only on line 0 */
} code_line_row;

/* The flags in a packed row. */
enum {
    ROW_HAS_COLUMN = 1,
    ROW_HAS_FILE = 2
};

typedef struct line_reader {
    const uint8_t *next;
    size_t left;
    code_line_row row;
} line_reader;

typedef struct function_fields {
    const char *name;
    size_t name_length;
    source_file *file;
    uint32_t line;
    jitlamp_frame_kind frame;
    size_t frame_row_count; /* returns or rules */
    const uint8_t *frame_rows;
    pending *pending;      /* or NULL */
    const uint8_t *scopes; /* for scopes_unpack; or NULL */
    line_reader lines;
} function_fields;

/* The first field alone. A zero byte follows it. */
static inline const char *function_name(const code_function *function, size_t *length)
{
    const uint8_t *in = (const uint8_t *)function_ranges_end(function);
    *length = uleb_read(&in);
    return (const char *)in;
}

/* The readers are signal-safe. */
void function_unpack(const code_function *function, function_fields *fields)
    INTERNAL(function_unpack);

static inline bool line_reader_next(line_reader *reader)
{
    if (!reader->left)
        return false;
    reader->left--;
    const uint8_t *in = reader->next;
    uint64_t head = uleb_read(&in);
    reader->row.offset += (uint32_t)(head >> 2);
    reader->row.line += (uint32_t)sleb_read(&in);
    if (head & ROW_HAS_COLUMN)
        reader->row.column = (uint32_t)uleb_read(&in);
    if (head & ROW_HAS_FILE)
        reader->row.file = read_pointer(&in);
    reader->next = in;
    return true;
}

/* Each moves the offset that it is given, which starts at 0, on to the next row's. */
void function_next_return(const uint8_t **rows, uint32_t *offset) INTERNAL(function_next_return);
void function_next_rule(const uint8_t **rows, jitlamp_frame_rule *rule)
    INTERNAL(function_next_rule);

/* What packing needs, and keeps from one function to the next. All zeros is a new one. */
typedef struct function_store {
    shared_pool pool;
    buffer scratch;
} function_store;

/* Packs a valid description, with nodes fit for `map`. `work` may be NULL. NULL if memory ran out.
 */
code_function *function_create(const jitlamp_function *description, pending *work, range_map *map,
                               function_store *store) INTERNAL(function_create);

/* A copy with valid details in place of any deferred work, and nodes of the same heights. NULL if
 * memory ran out. */
code_function *function_copy_with(const code_function *function, const jitlamp_details *details,
                                  function_store *store) INTERNAL(function_copy_with);

/* A copy at other addresses. NULL if memory ran out. */
code_function *function_copy_to(const code_function *function, const jitlamp_range *ranges)
    INTERNAL(function_copy_to);

void function_destroy(code_function *function) INTERNAL(function_destroy);

#endif
