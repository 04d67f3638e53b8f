#include "tools/snapshot/load.h"

#include "base/status.h"
#include "tools/snapshot/formats/v8/reader.h"

/* The last takes any file, and says what it expected to find. */
static const format *const formats[] = {&v8_format};

static const format *choose_format(source *source)
{
    source_peek(source);
    size_t at = 0;
    while (!formats[at]->recognises(source->at, (size_t)(source->end - source->at)))
        at++;
    return formats[at];
}

jitlamp_status format_load(const char *path, const jitlamp_snapshot_options *options, graph *graph,
                           rules *rules, const format **chosen, jitlamp_error *error)
{
    source source;
    jitlamp_status status = source_open(&source, path, options);
    if (status) {
        status_describe(error, status, "%s", source.failure.message);
    } else {
        *chosen = choose_format(&source);
        status = (*chosen)->read(&source, graph, rules, error);
    }
    source_close(&source);
    if (!status && !COLUMN_CREATE(rules->page, bits_rows(graph->node_count)))
        return FAIL_NO_MEMORY(error);
    return status;
}
