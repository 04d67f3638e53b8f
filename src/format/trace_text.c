#include "format/trace_text.h"

#include "format/trace_conversion.h"
#include "format/trace_frames.h"

#include <stdio.h>
#include <string.h>

enum {
    MOST_FRACTION = 64,
    MOST_INDENT = 40
};

static void put_field(trace_line *line, const conversion *it, const char *prefix, ptrdiff_t zeros,
                      const char *body, size_t length)
{
    zeros = zeros < 0 ? 0 : zeros;
    ptrdiff_t padding = it->width - (ptrdiff_t)(strlen(prefix) + length) - zeros;
    bool pads_with_zeros = it->is_zero_filled && !it->is_left && padding > 0;
    line_fill(line, ' ', it->is_left || pads_with_zeros ? 0 : padding);
    line_string(line, prefix);
    line_fill(line, '0', zeros + (pads_with_zeros ? padding : 0));
    line_text(line, body, length);
    line_fill(line, ' ', it->is_left ? padding : 0);
}

static void put_integer(trace_line *line, conversion *it, uint64_t value)
{
    char prefix[3] = {0}, digits[64], *end = digits + sizeof digits, *start;
    unsigned unused = 64 - it->bits, letter = (unsigned)it->letter | 0x20;
    value = value << unused >> unused;
    if (it->type == ARGUMENT_SIGNED) {
        int64_t number = (int64_t)(value << unused) >> unused;
        prefix[0] = (char)(number < 0 ? '-' : it->sign);
        value = number < 0 ? -(uint64_t)number : (uint64_t)number;
    } else if (it->is_alternate && value && (letter == 'x' || letter == 'b')) {
        prefix[0] = '0';
        prefix[1] = it->letter;
    }
    if (letter == 'x')
        start = write_digits(end, value, 16,
                             it->letter == 'x' ? "0123456789abcdef" : "0123456789ABCDEF");
    else if (letter == 'o' || letter == 'b')
        start = write_digits(end, value, letter == 'o' ? 8 : 2, "01234567");
    else
        start = write_digits(end, value, 10, "0123456789");
    start += !value && !it->precision;
    ptrdiff_t zeros = it->precision - (end - start);
    if (it->is_alternate && letter == 'o' && zeros <= 0 && (value || start == end))
        zeros = 1;
    it->is_zero_filled &= it->precision < 0;
    put_field(line, it, prefix, zeros, start, (size_t)(end - start));
}

static void put_double(trace_line *line, conversion *it, uint64_t bits)
{
    char body[320 + MOST_FRACTION], prefix[4] = {(char)(bits >> 63 ? '-' : it->sign)};
    double value;
    bits &= INT64_MAX;
    memcpy(&value, &bits, sizeof value);
    /* Only one of eight letters is the site's. At this precision, snprintf does not allocate. */
    char format[] = {'%', it->is_alternate ? '#' : '-', '.', '*', it->letter, 0};
    size_t length =
        (size_t)snprintf(body, sizeof body, format,
                         it->precision > MOST_FRACTION ? MOST_FRACTION : it->precision, value);
    size_t hex = body[0] == '0' && (body[1] | 0x20) == 'x' ? 2 : 0;
    memcpy(prefix + strlen(prefix), body, hex);
    it->is_zero_filled &= body[0] <= '9';
    put_field(line, it, prefix, 0, body + hex, length - hex);
}

/* As UTF-8. */
static void put_wide_character(trace_line *line, const conversion *it, uint32_t character)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    char bytes[sizeof leads];
    character = character <= 0x10ffff ? character : 0xfffd;
    size_t last = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    for (size_t at = last; at; at--, character >>= 6)
        bytes[at] = (char)(0x80 | (character & 0x3f));
    bytes[0] = (char)(leads[last] | character);
    put_field(line, it, "", 0, bytes, last + 1);
}

static void put_argument(trace_line *line, conversion *it, uint64_t word, const char *string)
{
    bool is_character = (it->letter | 0x20) == 'c';
    it->is_zero_filled &= it->type != ARGUMENT_STRING && !is_character;
    if (it->type == ARGUMENT_STRING && word & TRACE_STRING_IS_NULL) {
        put_field(line, it, "", 0, "(null)", 6);
    } else if (it->type == ARGUMENT_STRING) {
        put_field(line, it, "", 0, string, word & TRACE_STRING_LENGTH);
        line_string(line, word & TRACE_STRING_IS_CUT ? "..." : "");
    } else if (it->type == ARGUMENT_DOUBLE) {
        put_double(line, it, word);
    } else if (it->type == ARGUMENT_POINTER && !word) {
        put_field(line, &(conversion){.width = it->width, .is_left = it->is_left}, "", 0, "(nil)",
                  5);
    } else if (it->letter == 'c' && it->bits == 32) {
        put_field(line, it, "", 0, &(char){(char)word}, 1);
    } else if (is_character) {
        put_wide_character(line, it, (uint32_t)word);
    } else {
        if (it->type == ARGUMENT_POINTER) {
            it->letter = 'x';
            it->bits = 64;
            it->is_alternate = true;
        }
        put_integer(line, it, word);
    }
}

static bool take_star(const trace_event *event, size_t *at, int *count)
{
    uint64_t word;
    const char *unused;
    if (*count == CONVERSION_STAR) {
        if (!trace_take_argument(event, at, ARGUMENT_SIGNED, &word, &unused))
            return false;
        *count = (int32_t)word;
    }
    *count = *count > CONVERSION_MOST_WIDTH    ? CONVERSION_MOST_WIDTH
             : *count < -CONVERSION_MOST_WIDTH ? -CONVERSION_MOST_WIDTH
                                               : *count;
    return true;
}

/* `index` counts the arguments that have been taken. */
static void put_conversion(trace_line *line, conversion *it, const trace_event *event, size_t *at,
                           unsigned *index)
{
    uint64_t word;
    const char *string;
    *index += 1 + (it->width == CONVERSION_STAR) + (it->precision == CONVERSION_STAR);
    if (!take_star(event, at, &it->width) || !take_star(event, at, &it->precision) ||
        !trace_take_argument(event, at, it->type, &word, &string)) {
        line_string(line, "?");
        return;
    }
    it->is_left |= it->width < 0;
    it->width = it->width < 0 ? -it->width : it->width;
    if (!it->code || *index > JITLAMP_TRACE_MAX_ARGUMENTS || !line_code(line, event, *index - 1))
        put_argument(line, it, word, string);
}

static void put_result(trace_line *line, const trace_event *event)
{
    static const char *const formats[] = {[JITLAMP_RESULT_SIGNED] = "ld",
                                          [JITLAMP_RESULT_UNSIGNED] = "lu",
                                          [JITLAMP_RESULT_POINTER] = "p",
                                          [JITLAMP_RESULT_DOUBLE] = ".17g"};
    jitlamp_result_kind type = trace_result_kind(event);
    conversion it;
    if (type == JITLAMP_RESULT_UNWOUND)
        line_string(line, "unwound");
    else if (type && conversion_read(formats[type], &it))
        put_argument(line, &it, event->words[2], "");
}

/* Returns how many of the event's words it took. */
static size_t put_message(trace_line *line, const trace_event *event)
{
    if (event->type == TRACE_EXIT) {
        put_result(line, event);
        return event->word_count;
    }
    size_t at = 0;
    unsigned index = 0;
    for (const char *format = event->site->format; *format;) {
        const char *percent = strchrnul(format, '%');
        bool ends_line = !*percent && percent[-1] == '\n'; /* out of habit */
        line_text(line, format, (size_t)(percent - format) - ends_line);
        if (!*percent)
            break;
        conversion it;
        format = conversion_read(percent + 1, &it);
        if (!format) {
            line_text(line, percent, strlen(percent));
            break;
        }
        if (it.letter == '%' || it.letter == 'm')
            line_string(line, it.letter == '%' ? "%" : "%m");
        else
            put_conversion(line, &it, event, &at, &index);
    }
    return at;
}

void line_message(trace_line *line, const trace_event *event)
{
    put_message(line, event);
}

void line_event(trace_line *line, const trace_event *event, bool is_flat)
{
    bool is_exit = event->type == TRACE_EXIT;
    const char *start = line->at;
    line_number(line, event->time / 1000000000, 4, ' ');
    line_string(line, ".");
    line_number(line, event->time % 1000000000, 9, '0');
    line_number(line, event->thread_id, 8, ' ');
    if (event->coroutine) {
        line_string(line, " [");
        line_number(line, event->coroutine, 0, 0);
        line_string(line, "]");
    }
    uint64_t depth = is_flat ? 0 : event->depth;
    line_fill(line, ' ', 1 + 2 * (ptrdiff_t)(depth < MOST_INDENT ? depth : MOST_INDENT));
    if (depth > MOST_INDENT) {
        line_number(line, depth, 0, 0);
        line_string(line, " ");
    }
    line_string(line, is_exit                                    ? "< "
                      : event->type == TRACE_ENTRY               ? "> "
                      : event->site->kind == JITLAMP_SITE_ASSERT ? "! "
                                                                 : "- ");
    size_t indent = (size_t)(line->at - start) + 2;
    line_site(line, event->site);
    jitlamp_result_kind result = trace_result_kind(event);
    if (is_exit ? result != JITLAMP_RESULT_NONE : *event->site->format != 0)
        line_string(line, result && result != JITLAMP_RESULT_UNWOUND ? " = " : " ");
    if (put_message(line, event) < event->word_count)
        line_stack(line, event, indent);
    if (is_exit) {
        line_string(line, trace_is_untimed(event) ? " (noticed after " : " (");
        line_duration(line, event->duration);
        line_string(line, ")");
    }
    line->at -= line->at == line->end;
    *line->at++ = '\n';
}
