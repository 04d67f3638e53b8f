/* gdb disables a breakpoint for good when it looks for the function and finds none, so the next
 * version of that function would run past it. A placeholder gives gdb the function's name and lines
 * at a block of zeros that never runs. If gdb puts no breakpoint there, it is taken away at once.
 *
 * gdb writes to a block until it has set its breakpoints again, so the blocks are used again and
 * freed only after that. */
#include "runtime/jit/placeholder.h"

#include "base/memory.h"
#include "runtime/jit/probe.h"
#include "runtime/jit/rewrite.h"
#include "runtime/jit/stock.h"

enum {
    MOST_PLACEHOLDERS = 64,
    MOST_CODE_BYTES = 1 << 24
};

typedef struct placeholder {
    code_function *function; /* with `object`, NULL if the block is spare */
    jit_object *object;
    uint8_t *block;
    size_t capacity;
} placeholder;

static placeholder placeholders[MOST_PLACEHOLDERS];
static size_t placeholders_used; /* no later one has a block */

static bool has_breakpoint(const placeholder *held)
{
    const volatile uint8_t *block = held->block;
    for (size_t at = 0; at < held->capacity; at++)
        if (block[at])
            return true;
    return false;
}

static void empty_placeholder(placeholder *held, bool is_loaded)
{
    if (held->object && is_loaded)
        stock_unload(held->object);
    memory_release(held->object);
    if (held->function)
        function_destroy(held->function);
    held->object = NULL;
    held->function = NULL;
}

static bool reserve_block(placeholder *spare, size_t bytes)
{
    if (bytes <= spare->capacity)
        return true;
    uint8_t *block = memory_allocate(2 * bytes);
    if (!block)
        return false;
    if (spare->block)
        stock_reset_breakpoints();
    memory_release(spare->block);
    *spare = (placeholder){.block = memset(block, 0, 2 * bytes), .capacity = 2 * bytes};
    return true;
}

/* Those whose breakpoints the user has deleted become spare. NULL if none is. */
static placeholder *find_spare(void)
{
    for (placeholder *held = placeholders; held < placeholders + placeholders_used; held++)
        if (!has_breakpoint(held)) {
            empty_placeholder(held, true);
            return held;
        }
    return placeholders_used < MOST_PLACEHOLDERS ? &placeholders[placeholders_used++] : NULL;
}

/* The ranges lie end to end, each at an address that suits any instruction. */
static code_function *copy_to_block(const code_function *function, placeholder *spare)
{
    size_t bytes = 0;
    FOR_EACH_RANGE (range, function)
        bytes += (range->length + 3) & ~3U;
    if (bytes > MOST_CODE_BYTES || !reserve_block(spare, bytes))
        return NULL;
    jitlamp_range *ranges = memory_allocate(function_range_count(function) * sizeof *ranges);
    if (!ranges)
        return NULL;
    uintptr_t start = (uintptr_t)spare->block;
    jitlamp_range *next = ranges;
    FOR_EACH_RANGE (range, function) {
        *next++ = (jitlamp_range){start, range->length};
        start += (range->length + 3) & ~3U;
    }
    code_function *copy = function_copy_to(function, ranges);
    memory_release(ranges);
    return copy;
}

/* NULL if there is none to be had. */
static placeholder *load_placeholder(const code_function *function)
{
    placeholder *spare = probe_sees_gdb() ? find_spare() : NULL;
    if (!spare)
        return NULL;
    spare->function = copy_to_block(function, spare);
    spare->object = spare->function ? rewrite_unlisted(spare->function) : NULL;
    if (!spare->object) {
        empty_placeholder(spare, false);
        return NULL;
    }
    stock_load(spare->object);
    return spare;
}

void placeholder_add(const code_function *freed)
{
    placeholder *held = load_placeholder(freed);
    if (held && !has_breakpoint(held))
        empty_placeholder(held, true);
}

void placeholder_lend(const code_function *function)
{
    load_placeholder(function);
}

static bool has_same_name(const code_function *one, const code_function *other)
{
    size_t length, other_length;
    const char *name = function_name(one, &length);
    const char *other_name = function_name(other, &other_length);
    return length == other_length && !memcmp(name, other_name, length);
}

void placeholder_remove(const code_function *added)
{
    for (placeholder *held = placeholders; held < placeholders + placeholders_used; held++)
        if (held->function && has_same_name(held->function, added)) {
            empty_placeholder(held, true);
            stock_reset_breakpoints();
        }
}

static void empty_all(bool are_loaded)
{
    for (placeholder *held = placeholders; held < placeholders + placeholders_used; held++)
        empty_placeholder(held, are_loaded);
}

void placeholder_forget(void)
{
    empty_all(false);
}

void placeholder_release(void)
{
    empty_all(true);
    if (placeholders_used)
        stock_reset_breakpoints();
    for (; placeholders_used; placeholders[placeholders_used] = (placeholder){0})
        memory_release(placeholders[--placeholders_used].block);
}
