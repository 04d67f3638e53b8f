/* Rust keeps a panic's message in no variable that has a symbol. But the functions that began the
 * panic stay on the stack until the process aborts:
 *
 *     panic_with_hook       has the hook's argument: the payload and its vtable, and the location
 *     a closure             has the payload: a literal, or the String that it was formatted into
 *     __rust_end_short_backtrace
 *     rust_begin_unwind     has pointers to the location and to the format's arguments
 *     panic_fmt             has those two again
 *
 * The compiler chooses the layouts, so each part is recognised by what it points to. The unused
 * words of a frame may be those of an earlier panic, so a part counts only if two frames agree on
 * it. panic_any, and a literal before the 2021 edition, have begin_panic in place of the last two.
 */
#include "tools/stacks/rust_panic.h"

#include "tools/stacks/constants.h"

enum {
    MOST_FRAME_WORDS = 128,
    DEEPEST_HANDLER = 3, /* in frames above the hook's */
    MOST_LINES = 1 << 24,
    STR_BYTES = 16,   /* a &str */
    STRING_BYTES = 24 /* a String */
};

typedef struct location {
    uint64_t file;
    uint64_t file_length;
    uint32_t line;
    uint32_t column;
} location;

/* Of a `dyn Any`. */
typedef struct vtable {
    uint64_t drop;
    uint64_t size;
    uint64_t alignment;
    uint64_t type_id;
} vtable;

typedef struct frame_words {
    uint64_t items[MOST_FRAME_WORDS];
    size_t count;
    uint64_t start;
} frame_words;

static bool is_within(const frame_words *frame, uint64_t address)
{
    return (address - frame->start) / 8 < frame->count;
}

/* None if it is larger than any frame of the runtime's. The frame must have a caller. */
static frame_words read_words(process *process, const native_frame *frame)
{
    frame_words words = {.count = (frame[1].stack_pointer - frame->stack_pointer) / 8,
                         .start = frame->stack_pointer};
    if (words.count > MOST_FRAME_WORDS ||
        !process_read(process, frame->stack_pointer, words.items, 8 * words.count))
        words.count = 0;
    return words;
}

/* A message with a zero byte is unlikely, and other data with one is not. */
static const char *read_str(modules *modules, uint64_t address, uint64_t length)
{
    const char *text = length <= UINT32_MAX ? constant_read_text(modules, address, length) : NULL;
    bool is_whole = text && (length > LONGEST_MESSAGE ? strlen(text) > LONGEST_MESSAGE
                                                      : strlen(text) == length);
    return is_whole ? text : NULL;
}

static bool read_location(modules *modules, uint64_t address, last_message *message)
{
    location found;
    if (address % 8 || !process_mapping_at(modules->loader.process, address) ||
        !constant_read(modules, address, &found, sizeof found) || !found.line ||
        found.line > MOST_LINES || !found.column || found.column > MOST_LINES ||
        !found.file_length || found.file_length > LONGEST_MESSAGE)
        return false;
    const char *file = read_str(modules, found.file, found.file_length);
    if (!file)
        return false;
    message->file = file;
    message->line = found.line;
    message->column = found.column;
    return true;
}

static bool read_vtable(modules *modules, uint64_t address, vtable *table)
{
    return address % 8 == 0 && process_mapping_at(modules->loader.process, address) &&
           constant_read(modules, address, table, sizeof *table) && table->alignment &&
           table->alignment <= SMALLEST_PAGE && table->size % table->alignment == 0 &&
           modules_is_code(modules, table->type_id);
}

/* A String's length is its last word. Versions differ in the order of the other two. */
static const char *read_string(modules *modules, const uint64_t words[3])
{
    bool is_pointer_first = words[0] > words[1];
    return words[is_pointer_first] >= words[2]
               ? read_str(modules, words[!is_pointer_first], words[2])
               : NULL;
}

static const char *read_payload(modules *modules, uint64_t address, const vtable *table)
{
    uint64_t words[3];
    if (table->alignment != 8 || (table->size != STR_BYTES && table->size != STRING_BYTES) ||
        !constant_read(modules, address, words, table->size))
        return NULL;
    return table->size == STR_BYTES ? read_str(modules, words[0], words[1])
                                    : read_string(modules, words);
}

static bool has_word(const frame_words *frame, uint64_t word)
{
    for (size_t at = 0; at < frame->count; at++)
        if (frame->items[at] == word)
            return true;
    return false;
}

/* The address of the only location that both frames point to, or 0. */
static uint64_t find_location(modules *modules, const frame_words *one, const frame_words *other)
{
    uint64_t found = 0;
    for (size_t at = 0; at < one->count; at++) {
        uint64_t word = one->items[at];
        if (word == found || !has_word(other, word) ||
            !read_location(modules, word, &(last_message){0}))
            continue;
        if (found)
            return 0;
        found = word;
    }
    return found;
}

static const char *read_hook_argument(modules *modules, const frame_words *hook,
                                      const frame_words *closure, uint64_t location)
{
    const char *known = NULL;
    for (size_t at = 0; at + 2 < hook->count; at++) {
        const uint64_t *words = &hook->items[at];
        vtable table;
        /* Older versions have a pointer to the arguments in between. */
        bool has_location = words[2] == location || (at + 3 < hook->count && words[3] == location);
        if (!has_location || !is_within(closure, words[0]) ||
            !read_vtable(modules, words[1], &table))
            continue;
        const char *text = read_payload(modules, words[0], &table);
        if (known && text && strcmp(known, text) != 0)
            return NULL;
        known = text ? text : known;
    }
    return known;
}

/* fmt::Arguments for a literal alone begins with a slice of one piece or, in current versions, is
 * the literal with twice its length plus one. The payload is a copy of the literal. */
static const char *read_literal(modules *modules, const frame_words *closure, uint64_t arguments)
{
    uint64_t words[2], literal[2];
    if (!process_read(modules->loader.process, arguments, words, sizeof words) || words[1] % 2 == 0)
        return NULL;
    literal[0] = words[0];
    literal[1] = words[1] / 2;
    if (words[1] == 1 && !constant_read(modules, words[0], literal, sizeof literal))
        return NULL;
    for (size_t at = 0; at + 1 < closure->count; at++)
        if (!memcmp(&closure->items[at], literal, sizeof literal))
            return read_str(modules, literal[0], literal[1]);
    return NULL;
}

/* The String follows a pointer to the arguments or, in current versions, comes before a pointer to
 * the handler's pointer to them. */
static const char *read_formatted(modules *modules, const frame_words *closure,
                                  const frame_words *handler, uint64_t arguments)
{
    for (size_t at = 0; at + 3 < closure->count; at++) {
        const uint64_t *words = &closure->items[at];
        const char *text = NULL;
        if (words[0] == arguments)
            text = read_string(modules, words + 1);
        else if (is_within(handler, words[3]) &&
                 handler->items[(words[3] - handler->start) / 8] == arguments)
            text = read_string(modules, words);
        if (text)
            return text;
    }
    return NULL;
}

/* The hook's argument is gone if it was inlined, or if a later line of output took its place. */
static const char *read_closure(modules *modules, const frame_words *closure,
                                const frame_words *handler, const frame_words *caller)
{
    const char *text = NULL;
    for (size_t at = 0; at < handler->count && !text; at++) {
        uint64_t arguments = handler->items[at];
        if (arguments < caller->start || !has_word(caller, arguments))
            continue;
        text = read_literal(modules, closure, arguments);
        text = text ? text : read_formatted(modules, closure, handler, arguments);
    }
    return text;
}

/* `count` frames lie at `frame` and above. */
static last_message read_frames(const evidence *evidence, const native_frame *frame, size_t count)
{
    modules *modules = evidence->modules;
    last_message found = {.kind = MESSAGE_PANIC};
    size_t first = 1;
    while (first <= DEEPEST_HANDLER && first + 2 < count &&
           !FRAME_MATCHES(evidence, &frame[first], "*rust_begin_unwind",
                          "std::panicking::begin_panic", "std::panicking::begin_panic<*>",
                          "std::panicking::begin_panic::<*>"))
        first++;
    if (first > DEEPEST_HANDLER || first + 2 >= count)
        return found;
    bool has_arguments = FRAME_MATCHES(evidence, &frame[first], "*rust_begin_unwind");
    frame_words hook = read_words(evidence->process, &frame[0]);
    frame_words closure = read_words(evidence->process, &frame[1]);
    frame_words handler = read_words(evidence->process, &frame[first]);
    frame_words caller = read_words(evidence->process, &frame[first + 1]);
    uint64_t location = find_location(modules, &handler, has_arguments ? &caller : &hook);
    if (!location || !read_location(modules, location, &found))
        return found;
    found.text = read_hook_argument(modules, &hook, &closure, location);
    if (!found.text && has_arguments)
        found.text = read_closure(modules, &closure, &handler, &caller);
    return found;
}

/* If a hook panics, the outer panic is the cause. The inner one never gets to the hook. */
last_message rust_panic_find(const evidence *evidence, size_t thread)
{
    const native_stack *stack = &evidence->stacks[thread];
    for (size_t at = last_message_depth(stack); at-- > 1;) {
        const native_frame *frame = &stack->frames.items[at - 1];
        if (strstr(evidence_function(evidence, frame), "panic_with_hook") &&
            FRAME_MATCHES(evidence, frame, "std*::panicking::*panic_with_hook*"))
            return read_frames(evidence, frame, stack->frames.count - (at - 1));
    }
    return (last_message){0};
}
