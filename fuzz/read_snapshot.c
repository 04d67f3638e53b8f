/* A libFuzzer target: takes its input as a heap file of any format. If that opens, the summary must
 * agree with the full analysis, the sizes must add up, and every question must have an answer. */
#include "questions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Shrinking takes a node for each 4 GB, so a made-up size would only run out the clock. */
#define LARGEST_ASKED ((uint64_t)1 << 40)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void insist(bool holds)
{
    if (!holds)
        abort();
}

static void compare_classes(const jitlamp_snapshot *full, const jitlamp_snapshot *summary)
{
    jitlamp_snapshot_class one = {.size = sizeof one}, other = one;
    for (uint64_t at = 0; jitlamp_snapshot_get_class(full, at, &one); at++)
        insist(jitlamp_snapshot_get_class(summary, at, &other) && !strcmp(one.name, other.name) &&
               one.count == other.count && one.shallow_size == other.shallow_size &&
               one.retained_size == other.retained_size && one.distance == other.distance);
}

static void check_nodes(const jitlamp_snapshot *snapshot, const jitlamp_snapshot_totals *totals)
{
    uint64_t *sums = calloc(totals->node_count, sizeof *sums);
    insist(sums);
    jitlamp_snapshot_node node = {.size = sizeof node};
    jitlamp_snapshot_edge edge = {.size = sizeof edge};
    for (uint64_t at = 0; jitlamp_snapshot_get_node(snapshot, at, &node); at++) {
        sums[at] += node.shallow_size - node.retained_size;
        sums[node.dominator] += at == totals->root ? 0 : node.retained_size;
        for (uint64_t index = 0; jitlamp_snapshot_get_edge(snapshot, at, index, &edge); index++)
            insist(edge.target < totals->node_count &&
                   (!edge.name || strlen(edge.name) < SIZE_MAX));
    }
    for (uint64_t at = 0; at < totals->node_count; at++)
        insist(!sums[at]);
    free(sums);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int file = memfd_create("input", 0);
    insist(file >= 0 && write(file, data, size) == (ssize_t)size);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);

    jitlamp_snapshot_options options = {.size = sizeof options, .threads = 1};
    jitlamp_snapshot *full = NULL, *summary = NULL;
    jitlamp_error error;
    jitlamp_status status = jitlamp_snapshot_open(path, &options, &full, &error);
    options.flags = JITLAMP_SNAPSHOT_SUMMARY_ONLY;
    insist(!jitlamp_snapshot_open(path, &options, &summary, &error) == !status);
    jitlamp_snapshot_totals totals = {.size = sizeof totals};
    if (!status && jitlamp_snapshot_get_totals(full, &totals)) {
        compare_classes(full, summary);
        check_nodes(full, &totals);
        insist(totals.total_size > LARGEST_ASKED || questions_ask(full));
    }
    jitlamp_snapshot_close(full);
    jitlamp_snapshot_close(summary);
    close(file);
    return 0;
}
