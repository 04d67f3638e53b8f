#include "cli/heap/diff_warnings.h"

#include "tools/snapshot/query/shrunk.h"

#include <sys/stat.h>

enum {
    MUCH_SMALLER = 100 /* one part in so many */
};

static const origin *origin_at(const diff *diff, size_t at)
{
    return &diff->snapshots[at]->graph.origin;
}

static bool shrinks_after(const diff *diff, size_t at)
{
    uint64_t before = snapshot_total_size(diff->snapshots[at]);
    return snapshot_total_size(diff->snapshots[at + 1]) < before - before / MUCH_SMALLER;
}

static bool is_newer(const char *path, const char *other_path)
{
    struct stat one, other;
    if (stat(path, &one) || stat(other_path, &other) || !S_ISREG(one.st_mode) ||
        !S_ISREG(other.st_mode))
        return false;
    return one.st_mtim.tv_sec != other.st_mtim.tv_sec ? one.st_mtim.tv_sec > other.st_mtim.tv_sec
                                                      : one.st_mtim.tv_nsec > other.st_mtim.tv_nsec;
}

/* Copying changes a file's time, so that is no ground for sorting the files. */
static void doubt_order(json_t *warnings, const diff *diff, char *const *files)
{
    bool always_shrinks = true;
    for (size_t at = 0; at + 1 < diff->count; at++) {
        const char *one = files[diff->given_at[at]], *next = files[diff->given_at[at + 1]];
        always_shrinks &= shrinks_after(diff, at);
        if (is_newer(one, next)) {
            json_push(warnings,
                      json_sprintf("Are the files in order? %s was written after %s. In the wrong "
                                   "order, a leak looks like memory that was freed.",
                                   phrase_of_file(one).text, phrase_of_file(next).text));
            return;
        }
    }
    if (always_shrinks)
        json_push(warnings, json_string("Are the files in order? The heap only shrinks. In the "
                                        "wrong order, a leak looks like memory that was freed."));
}

json_t *json_of_diff_warnings(const diff *diff, char *const *files)
{
    json_t *warnings = json_array();
    bool is_timed = true, is_mixed = false, has_shrunk = false;
    for (size_t at = 0; at < diff->count; at++) {
        phrase file = phrase_of_file(files[diff->given_at[at]]);
        is_timed &= origin_at(diff, at)->time != 0;
        is_mixed |= origin_at(diff, at)->runtime != origin_at(diff, 0)->runtime;
        if (snapshot_is_shrunk(diff->snapshots[at])) {
            has_shrunk = true;
            json_push(warnings,
                      json_sprintf("%s is shrunk, so it lacks most objects, and the counts "
                                   "below are wrong. Compare whole snapshots.",
                                   file.text));
        }
        if (heap_reader_note(diff->snapshots[at]))
            json_push(warnings,
                      json_sprintf("%s: %s", file.text, heap_reader_note(diff->snapshots[at])));
    }
    bool is_order_known =
        is_timed || (diff->method == DIFF_BY_ID && origin_at(diff, 0)->runtime == RUNTIME_V8);
    if (is_mixed && !has_shrunk)
        json_push(warnings, json_string("The files are from different runtimes, so nothing below "
                                        "is growth."));
    else if (!is_order_known && diff->method != DIFF_BY_WISH)
        doubt_order(warnings, diff, files);
    return warnings;
}
