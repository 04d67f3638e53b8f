#include "tools/snapshot/formats/json_strings.h"

#include "tools/snapshot/formats/lanes.h"
#include "tools/snapshot/graph/column.h"

/* After the backslash. */
static scan_result scan_escape(source *source, uint32_t *point)
{
    int letter = source_peek(source);
    const char *known = letter > 0 ? strchr(escape_letters, letter) : NULL;
    if (!known && letter != 'u')
        return scan_refuse(source, "one of JSON's escapes");
    source->at++;
    *point = known ? (uint8_t)escaped_bytes[known - escape_letters] : 0;
    for (int count = 0; !known && count < 4; count++, source->at++) {
        int digit = source_peek(source), lower = digit | 0x20;
        if (digit >= '0' && digit <= '9')
            *point = *point << 4 | (uint32_t)(digit - '0');
        else if (lower >= 'a' && lower <= 'f')
            *point = *point << 4 | (uint32_t)(lower - 'a' + 10);
        else
            return scan_refuse(source, "a hexadecimal digit");
    }
    return (scan_result){0};
}

/* Copies the text at hand up to a quote, a backslash or a zero. There is room for all of it. */
static inline void copy_plain(source *source, text *into)
{
    const uint8_t *at = source->at;
    char *out = into->items + into->count;
    uint64_t stops = 0;
    while (!stops && (size_t)(source->end - at) >= sizeof(lanes)) {
        lanes some = lanes_at(at);
        memcpy(out, &some, sizeof some);
        stops = lanes_mask((some == '"') | (some == '\\') | (some == 0));
        size_t plain = (size_t)__builtin_ctzll(stops | 1 << sizeof some);
        at += plain;
        out += plain;
    }
    while (!stops && at < source->end && *at != '"' && *at != '\\' && *at)
        *out++ = (char)*at++;
    into->count = (size_t)(out - into->items);
    source->at = at;
}

scan_result string_scan(source *source, text *into)
{
    if (!scan_accept(source, '"'))
        return scan_refuse(source, "a string");
    for (size_t start = into->count;;) {
        if (source_peek(source) == SOURCE_END)
            return (scan_result){.outcome = SCAN_CUT_SHORT};
        if (!VECTOR_RESERVE(into, (size_t)(source->end - source->at) + CODE_UNIT_ROOM))
            return (scan_result){.outcome = SCAN_NO_MEMORY};
        copy_plain(source, into);
        if (source->at == source->end)
            continue;
        uint8_t stop = *source->at++;
        if (stop == '"') {
            into->items[into->count] = 0;
            return (scan_result){0};
        }
        uint32_t point = 0;
        scan_result result = stop ? scan_escape(source, &point) : (scan_result){0};
        if (result.outcome)
            return result;
        string_put_code_unit(into, start, point);
    }
}

scan_result string_table_scan(string_table *table, source *source, const uint64_t *wanted,
                              size_t limit)
{
    if (!scan_accept(source, '['))
        return scan_refuse(source, "'['");
    if (scan_accept(source, ']'))
        return (scan_result){0};
    if (!text_append(&table->bytes, "", 1)) /* for every string that is not wanted */
        return (scan_result){.outcome = SCAN_NO_MEMORY};
    do {
        size_t start = table->bytes.count, index = table->starts.count;
        scan_result result = string_scan(source, &table->bytes);
        if (result.outcome)
            return result;
        bool is_kept = !wanted || (index < limit && bits_have(wanted, index));
        table->bytes.count = is_kept ? table->bytes.count + 1 : start;
        if (!VECTOR_PUSH(&table->starts, is_kept ? start : 0))
            return (scan_result){.outcome = SCAN_NO_MEMORY};
    } while (scan_accept(source, ','));
    return scan_accept(source, ']') ? (scan_result){0} : scan_refuse(source, "',' or ']'");
}
