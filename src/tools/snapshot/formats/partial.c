#include "tools/snapshot/formats/partial.h"

#include "base/status.h"

#include <inttypes.h>

enum {
    TYPES_NAMED = 3,
    LONGEST_TYPE = 48
};

error_text partial_offset(const source *source, uint64_t offset)
{
    error_text where = {""};
    ERROR_APPEND(where, "at byte %" PRIu64 "%s", offset,
                 source_is_compressed(source) ? " of its text" : "");
    return where;
}

error_text partial_sizes(const graph *graph, uint64_t count, const char *opening)
{
    const string_table *types = &graph->types.names;
    uint64_t *sizes = count ? calloc(types->starts.count + 1, sizeof *sizes) : NULL, total = 0;
    error_text found = {""};
    for (uint32_t node = 0; sizes && node < count; node++) {
        sizes[graph->node_types[node]] += wide_get(&graph->sizes, node);
        total += wide_get(&graph->sizes, node);
    }
    if (total)
        ERROR_APPEND(found, "%s %" PRIu64 " bytes", opening, total);
    for (int rank = 0; total && rank < TYPES_NAMED; rank++) {
        size_t largest = 0;
        for (size_t type = 1; type < types->starts.count; type++)
            largest = sizes[type] > sizes[largest] ? type : largest;
        if (largest >= types->starts.count || !sizes[largest])
            break;
        const char *name = string_at(types, largest);
        ERROR_APPEND(found, "%s %.0f%% %s", rank ? "," : ":",
                     100.0 * (double)sizes[largest] / (double)total,
                     status_quote(name, strnlen(name, LONGEST_TYPE)).text);
        sizes[largest] = 0;
    }
    free(sizes);
    return found;
}
