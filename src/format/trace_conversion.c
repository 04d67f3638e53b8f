#include "format/trace_conversion.h"

#include <string.h>

static int read_count(const char **at)
{
    if (**at == '*') {
        ++*at;
        return CONVERSION_STAR;
    }
    int count = 0;
    for (; **at >= '0' && **at <= '9'; ++*at)
        count = count > CONVERSION_MOST_WIDTH ? count : count * 10 + **at - '0';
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

const char *conversion_read(const char *at, conversion *it)
{
    *it = (conversion){.precision = CONVERSION_ABSENT, .bits = 32};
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
