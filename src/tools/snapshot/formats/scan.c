#include "tools/snapshot/formats/scan.h"

typedef struct nesting {
    uint64_t depth;
    bool is_in_string;
    bool is_escaped;
    bool is_closed;
} nesting;

static bool ends_word(int byte)
{
    return byte == SOURCE_END || is_json_space(byte) || byte == ',' || byte == '}' || byte == ']';
}

/* A number, true, false or null. */
static scan_result scan_word(source *source, text *copy)
{
    if (ends_word(source_peek(source)))
        return scan_refuse(source, "a value");
    while (!ends_word(source_peek(source))) {
        char byte = (char)source_take(source);
        if (copy && !text_append(copy, &byte, 1))
            return (scan_result){.outcome = SCAN_NO_MEMORY};
    }
    return (scan_result){0};
}

/* Returns where the value ends, or else `end`. */
static const uint8_t *follow(nesting *state, const uint8_t *at, const uint8_t *end)
{
    static const bool matters[256] = {['"'] = 1, ['['] = 1, [']'] = 1, ['{'] = 1, ['}'] = 1};
    while (at < end && !state->is_closed) {
        uint8_t byte = *at++;
        if (state->is_in_string) {
            state->is_in_string = state->is_escaped || byte != '"';
            state->is_escaped = !state->is_escaped && byte == '\\';
        } else if (!matters[byte]) {
            while (at < end && !matters[*at])
                at++;
        } else if (byte == '"') {
            state->is_in_string = true;
        } else {
            state->depth += byte == '[' || byte == '{' ? 1 : UINT64_MAX;
        }
        state->is_closed = !state->depth && !state->is_in_string;
    }
    return at;
}

scan_result scan_value(source *source, text *copy)
{
    int first = source_token(source);
    if (first != '"' && first != '[' && first != '{')
        return scan_word(source, copy);
    for (nesting state = {0}; !state.is_closed;) {
        if (source_peek(source) == SOURCE_END)
            return (scan_result){.outcome = SCAN_CUT_SHORT};
        const uint8_t *start = source->at;
        source->at = follow(&state, start, source->end);
        if (copy && !text_append(copy, (const char *)start, (size_t)(source->at - start)))
            return (scan_result){.outcome = SCAN_NO_MEMORY};
    }
    return (scan_result){0};
}
