#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* No struct of ours will grow this far; a larger size is an uninitialised field. */
enum {
    LARGEST_STRUCT = 4096
};

void status_describe(jitlamp_error *error, jitlamp_status status, const char *format, ...)
{
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    error->status = status;
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

quoted status_quote(const char *bytes, size_t length)
{
    quoted result;
    char *out = result.text;
    const char *limit = result.text + sizeof result.text - sizeof "\\xff\"...";
    size_t used = 0;
    *out++ = '"';
    for (; used < length && out <= limit; used++) {
        unsigned char byte = (unsigned char)bytes[used];
        if (byte == '"' || byte == '\\')
            *out++ = '\\';
        if (byte < ' ' || byte > '~')
            out += snprintf(out, sizeof "\\xff", "\\x%02x", byte);
        else
            *out++ = (char)byte;
    }
    snprintf(out, sizeof "\"...", "\"%s", used < length ? "..." : "");
    return result;
}

jitlamp_status status_copy_sized(void *copy, size_t size, size_t first_size, const void *given,
                                 const char *type, jitlamp_error *error)
{
    if (!given)
        return FAIL(error, JITLAMP_ERROR_INVALID, "the %s is NULL", type);
    size_t given_size = *(const size_t *)given;
    if (given_size < first_size || given_size > LARGEST_STRUCT)
        return FAIL(error, JITLAMP_ERROR_INVALID, "the size field is %zu: set it to sizeof(%s)",
                    given_size, type);
    for (size_t at = size; at < given_size; at++)
        if (((const char *)given)[at])
            return FAIL(error, JITLAMP_ERROR_INVALID,
                        "the %s sets a field at byte %zu, which jitlamp " JITLAMP_VERSION
                        " does not have",
                        type, at);
    memset(copy, 0, size);
    memcpy(copy, given, given_size < size ? given_size : size);
    return JITLAMP_OK;
}

jitlamp_status status_check_flags(uint64_t flags, uint64_t known, jitlamp_error *error)
{
    if (flags & ~known)
        return FAIL(error, JITLAMP_ERROR_INVALID, "the flags 0x%llx are unknown",
                    (unsigned long long)(flags & ~known));
    return JITLAMP_OK;
}
