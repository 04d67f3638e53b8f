#include "format/trace_environment.h"

#include "base/status.h"
#include "format/trace_selection.h"

enum {
    SMALLEST_RING = 16 << 10,
    DEFAULT_RING = 16 << 20,
    MOST_FILES = 1000
};

static bool read_size(selection *text, uint64_t *size)
{
    static const char units[] = "kKmMgG";
    if (!selection_accept(text, "=") || !selection_number(text, size))
        return false;
    const char *unit = selection_is_done(text) ? NULL : strchr(units, *text->at);
    if (!unit)
        return true;
    text->at++;
    (void)(selection_accept(text, "iB") || selection_accept(text, "B"));
    return !__builtin_mul_overflow(*size, UINT64_C(1024) << (unit - units) / 2 * 10, size);
}

/* Returns NULL, or else what it expected. */
static const char *read_option(selection *text, jitlamp_trace_options *options)
{
    uint64_t number = 0;
    bool is_read = true;
    if (selection_accept(text, "ring")) {
        is_read = read_size(text, &number);
        options->ring_bytes = number;
    } else if (selection_accept(text, "rotate")) {
        is_read = read_size(text, &options->stream_bytes);
    } else if (selection_accept(text, "files")) {
        is_read = read_size(text, &number);
        options->stream_files = number < UINT32_MAX ? (uint32_t)number : UINT32_MAX;
    } else if (selection_accept(text, "append")) {
        options->flags |= JITLAMP_TRACE_APPEND;
    } else if (selection_accept(text, "flat")) {
        options->flags |= JITLAMP_TRACE_PRINT_FLAT;
    } else if (selection_accept(text, "suspended")) {
        options->flags |= JITLAMP_TRACE_START_SUSPENDED;
    } else if (selection_accept(text, "patch-through-file")) {
        options->flags |= JITLAMP_TRACE_PATCH_THROUGH_FILE;
    } else {
        return "ring, rotate, files, append, flat, suspended or patch-through-file";
    }
    if (!is_read)
        return "a number, as in =4 or =64M";
    return selection_is_done(text) || selection_accept(text, ",") ? NULL : "\",\"";
}

jitlamp_status trace_options_read(const char *text, jitlamp_trace_options *options,
                                  jitlamp_error *error)
{
    for (selection rest = selection_of(text); !selection_is_done(&rest);) {
        const char *expected = read_option(&rest, options);
        if (expected)
            return selection_refuse(&rest, expected, error);
    }
    return trace_options_complete(options, error);
}

jitlamp_status trace_options_complete(jitlamp_trace_options *options, jitlamp_error *error)
{
    options->ring_bytes = options->ring_bytes ? options->ring_bytes : DEFAULT_RING;
    options->stream_files = options->stream_files ? options->stream_files : TRACE_KEPT_FILES;
    if (options->ring_bytes < SMALLEST_RING)
        return FAIL(error, JITLAMP_ERROR_LIMIT, "a ring needs at least %d bytes, not %zu",
                    SMALLEST_RING, options->ring_bytes);
    if (options->stream_files > MOST_FILES)
        return FAIL(error, JITLAMP_ERROR_LIMIT, "a stream may keep %d files, not %u", MOST_FILES,
                    options->stream_files);
    return JITLAMP_OK;
}
