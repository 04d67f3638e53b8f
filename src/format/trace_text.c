#include "format/trace_text.h"

#include "base/printable.h"
#include "format/trace_frames.h"

#include <stdio.h>
#include <string.h>

enum {
    ABSENT = -1,
    STAR = -2,
    MOST_WIDTH = 256,
    MOST_FRACTION = 64,
    MOST_INDENT = 40
};

typedef struct conversion {
    bool is_left;
    bool is_zero_filled;
    bool is_alternate;
    char sign; /* for a positive number: '+', ' ' or 0 */
    int width;
    int precision;
    unsigned bits;
    char letter;
    char code; /* the S or B after a p, or 0 */
    argument_type type;
} conversion;

static int read_count(const char **at)
{
    if (**at == '*') {
        ++*at;
        return STAR;
    }
    int count = 0;
    for (; **at >= '0' && **at <= '9'; ++*at)
        count = count > MOST_WIDTH ? count : count * 10 + **at - '0';
    return count;
}

static const char *read_flags(const char *at, conversion *it)
{
    for (;; at++) {
        if (*at == '-')
            it->is_left = true;
        else if (*at == '0')
            it->is_zero_filled = true;
        else if (*at == '#')
            it->is_alternate = true;
        else if (*at == '+' || (*at == ' ' && !it->sign))
            it->sign = *at;
        else if (*at != ' ' && *at != '\'' && *at != 'I')
            return at;
    }
}

static const char *read_length(const char *at, conversion *it)
{
    if (*at == 'w') { /* %w16d, or %wf16d, which may be wider */
        bool is_fast = *++at == 'f';
        at += is_fast;
        int bits = read_count(&at);
        it->bits = bits == 8 || (!is_fast && (bits == 16 || bits == 32)) ? (unsigned)bits : 64;
    }
    for (; *at && strchr("hlzZjtLq", *at); at++)
        it->bits = *at != 'h' ? 64 : it->bits == 32 ? 16 : 8;
    return at;
}

/* Reads what follows a %. NULL for one that is unknown, as %1$d: nothing after it can be trusted to
 * meet its own argument. */
static const char *read_conversion(const char *at, conversion *it)
{
    *it = (conversion){.precision = ABSENT, .bits = 32};
    at = read_flags(at, it);
    it->width = read_count(&at);
    if (*at == '.') {
        at++;
        it->precision = read_count(&at);
    }
    at = read_length(at, it);
    it->letter = *at;
    if (*at == 'd' || *at == 'i')
        it->type = ARGUMENT_SIGNED;
    else if (*at == 's' && it->bits == 32)
        it->type = ARGUMENT_STRING;
    else if (*at && strchr("uxXocCbB", *at))
        it->type = ARGUMENT_UNSIGNED;
    else if (*at && strchr("pnsS", *at))
        it->type = ARGUMENT_POINTER;
    else if (*at && strchr("fgeaFGEA", *at))
        it->type = ARGUMENT_DOUBLE;
    else if (*at != '%' && *at != 'm')
        return NULL;
    if (*at == 'p' && (at[1] == 'S' || at[1] == 'B'))
        it->code = *++at;
    return at + 1;
}

static void add_argument(trace_signature *signature, argument_type type, int precision)
{
    unsigned at = signature->count++;
    if (at >= JITLAMP_TRACE_MAX_ARGUMENTS)
        return;
    signature->types[at] = (uint8_t)type;
    signature->has_strings |= type == ARGUMENT_STRING;
    signature->string_limits[at] = (int16_t)(precision == STAR     ? STRING_LIMIT_IS_ARGUMENT
                                             : precision == ABSENT ? INT16_MAX
                                                                   : precision);
}

trace_signature trace_signature_of(const char *format)
{
    trace_signature signature = {0};
    for (conversion it;
         (format = strchr(format, '%')) && (format = read_conversion(format + 1, &it));) {
        if (it.letter == '%' || it.letter == 'm')
            continue;
        if (it.width == STAR)
            add_argument(&signature, ARGUMENT_SIGNED, ABSENT);
        if (it.precision == STAR)
            add_argument(&signature, ARGUMENT_SIGNED, ABSENT);
        if (it.code && signature.count < JITLAMP_TRACE_MAX_ARGUMENTS) {
            signature.code_addresses |= 1U << signature.count;
            signature.return_addresses |= (it.code == 'B') << signature.count;
        }
        add_argument(&signature, it.type, it.precision);
    }
    return signature;
}

static void line_fill(trace_line *line, char fill, ptrdiff_t count)
{
    for (; count > 0 && line->at < line->end; count--)
        *line->at++ = fill;
}

void line_text(trace_line *line, const char *bytes, size_t count)
{
    while (count) {
        size_t good = printable_prefix(bytes, count);
        line_bytes(line, bytes, good);
        if (good == count)
            return;
        char escape[4];
        printable_escape(escape, bytes[good]);
        line_bytes(line, escape, sizeof escape);
        bytes += good + 1;
        count -= good + 1;
    }
}

/* Writes backwards from `end`, and returns the start. */
static inline char *write_digits(char *end, uint64_t value, unsigned base, const char *digits)
{
    do
        *--end = digits[value % base];
    while (value /= base);
    return end;
}

void line_number(trace_line *line, uint64_t value, unsigned width, char fill)
{
    char digits[20], *end = digits + sizeof digits;
    const char *start = write_digits(end, value, 10, "0123456789");
    line_fill(line, fill, (ptrdiff_t)width - (end - start));
    line_bytes(line, start, (size_t)(end - start));
}

void line_address(trace_line *line, uint64_t address)
{
    char digits[16], *end = digits + sizeof digits;
    const char *start = write_digits(end, address, 16, "0123456789abcdef");
    line_string(line, "0x");
    line_bytes(line, start, (size_t)(end - start));
}

void line_source(trace_line *line, const char *file, uint32_t number)
{
    if (!file || !number)
        return;
    line_string(line, " at ");
    line_text(line, file, strlen(file));
    line_string(line, ":");
    line_number(line, number, 0, 0);
}

void line_duration(trace_line *line, uint64_t nanoseconds)
{
    static const char *const units[] = {" us", " ms", " s"};
    if (nanoseconds < 1000) {
        line_number(line, nanoseconds, 0, 0);
        line_string(line, " ns");
        return;
    }
    size_t unit = 0;
    for (; unit < 2 && nanoseconds >= 1000000; unit++)
        nanoseconds /= 1000;
    line_number(line, nanoseconds / 1000, 0, 0);
    line_string(line, ".");
    line_number(line, nanoseconds % 1000, 3, '0');
    line_string(line, units[unit]);
}

void line_site(trace_line *line, const jitlamp_site_info *site)
{
    line_text(line, site->component, strlen(site->component));
    line_string(line, ":");
    line_text(line, site->name, strlen(site->name));
}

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
    } else {
        if (it->type == ARGUMENT_POINTER || is_character) { /* a wide one shows as its number */
            it->letter = 'x';
            it->bits = 64;
            it->is_alternate = true;
        }
        put_integer(line, it, word);
    }
}

bool trace_take_argument(const trace_event *event, size_t *at, argument_type type, uint64_t *word,
                         const char **string)
{
    if (*at >= event->word_count)
        return false;
    *word = event->words[(*at)++];
    *string = (const char *)&event->words[*at];
    *at += type == ARGUMENT_STRING ? TRACE_WORDS_FOR(*word & TRACE_STRING_LENGTH) : 0;
    return *at <= event->word_count;
}

static bool take_star(const trace_event *event, size_t *at, int *count)
{
    uint64_t word;
    const char *unused;
    if (*count == STAR) {
        if (!trace_take_argument(event, at, ARGUMENT_SIGNED, &word, &unused))
            return false;
        *count = (int32_t)word;
    }
    *count = *count > MOST_WIDTH ? MOST_WIDTH : *count < -MOST_WIDTH ? -MOST_WIDTH : *count;
    return true;
}

/* `index` counts the arguments that have been taken. */
static void put_conversion(trace_line *line, conversion *it, const trace_event *event, size_t *at,
                           unsigned *index)
{
    uint64_t word;
    const char *string;
    *index += 1 + (it->width == STAR) + (it->precision == STAR);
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
    else if (type && read_conversion(formats[type], &it))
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
        format = read_conversion(percent + 1, &it);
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
        line_string(line, " (");
        line_duration(line, event->duration);
        line_string(line, ")");
    }
    line->at -= line->at == line->end;
    *line->at++ = '\n';
}
