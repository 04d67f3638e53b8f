#include "tools/snapshot/load.h"

#include "base/status.h"
#include "tools/snapshot/formats/foreign.h"
#include "tools/snapshot/formats/hprof/reader.h"
#include "tools/snapshot/formats/ruby/reader.h"
#include "tools/snapshot/formats/v8/reader.h"

/* The last takes any file, and says what it expected to find. */
static const format *const formats[] = {&hprof_format, &ruby_format, &v8_format};

static jitlamp_status choose_format(source *source, const format **chosen, jitlamp_error *error)
{
    source_peek(source);
    size_t size = (size_t)(source->end - source->at), at = 0;
    while (at + 1 < sizeof formats / sizeof(const format *) &&
           !formats[at]->recognises(source->at, size))
        at++;
    *chosen = formats[at];
    const char *foreign = *chosen == &v8_format ? foreign_format_of(source->at, size) : NULL;
    return foreign ? FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s: %s", source->path, foreign)
                   : JITLAMP_OK;
}

jitlamp_status format_load(const char *path, const jitlamp_snapshot_options *options, graph *graph,
                           rules *rules, const format **chosen, jitlamp_error *error)
{
    source source;
    jitlamp_status status = source_open(&source, path, options)
                                ? source_fail(&source, error)
                                : choose_format(&source, chosen, error);
    status = status ? status : (*chosen)->read(&source, graph, rules, error);
    source_close(&source);
    if (!status && !COLUMN_CREATE(rules->page, bits_rows(graph->node_count)))
        return FAIL_NO_MEMORY(error);
    return status;
}
