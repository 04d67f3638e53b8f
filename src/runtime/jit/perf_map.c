/* /tmp/perf-PID.map: a line for each range, with its start, its length and a name. */
#include "runtime/jit/perf.h"
#include "runtime/jit/perf_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    SHORTEST_NAME = 3 /* perf skips a line with less */
};

static perf_file map;

static int map_function(perf_file *file, const code_function *function)
{
    buffer *out = registry_scratch();
    FOR_EACH_RANGE (range, function) {
        char extent[40];
        int length = snprintf(extent, sizeof extent, "%" PRIx64 " %" PRIx32 " ", range->start,
                              range->length);
        buffer_append(out, extent, (size_t)length);
        size_t name = out->size;
        perf_write_name(out, function);
        for (size_t written = out->size - name; written < SHORTEST_NAME; written++)
            buffer_u8(out, ' ');
        buffer_u8(out, '\n');
    }
    int failure =
        out->failed ? ENOMEM : perf_file_append(file, &(struct iovec){out->data, out->size}, 1);
    buffer_recycle(out);
    return failure;
}

static void map_change(const code_function *added,
                       __attribute__((unused)) const code_function *removed)
{
    perf_file_add(&map, added);
}

const listener perf_map_listener = {.commit = map_change};

jitlamp_status perf_map_start(__attribute__((unused)) const jitlamp_jit_options *options,
                              jitlamp_error *error)
{
    static const perf_format format = {"perf-", ".map", NULL, map_function};
    return perf_file_start(&map, &format, "/tmp", error);
}

void perf_map_stop(void)
{
    perf_file_stop(&map);
}
