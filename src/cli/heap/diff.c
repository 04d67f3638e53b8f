/* `jitlamp heap diff`. */
#include "tools/snapshot/query/diff.h"
#include "cli/escaped.h"
#include "cli/heap/diff_warnings.h"
#include "cli/heap/path_report.h"
#include "cli/sizes.h"
#include "cli/terminal.h"

enum {
    DEFAULT_TOP = 15,
    CLASSES_FOR_EACH_PATH = 5,
    MUCH_NATIVE_GROWTH = 10000000,
    HEAP_SHARE_OF_GROWTH = 4 /* one part in so many */
};

static const command_option options[] = {
    {.name = "by-path",
     .key = 'p',
     .help = "compare by class and path, as for snapshots of two processes"},
    TOP_OPTION("list N classes, and a path for every five (default: 15)"),
    JSON_OPTION("one JSON object, with every class and exact numbers"),
    THREADS_OPTION,
    HELP_OPTION,
    {0},
};

static command_function run_command;

const command command_heap_diff = {
    .name = "heap diff",
    .summary = "what grew between snapshots, and what holds it",
    .forms = STRINGS("BEFORE AFTER [LATER] [OPTIONS]"),
    .description = "Shows which classes grew between two snapshots, and the paths that hold their "
                   "new objects. With a third, it shows what was made between the first two and is "
                   "still alive: repeat an action that should leave nothing behind, and take a "
                   "snapshot after each round.\n\n"
                   "Objects are matched by id. Where ids do not hold, it compares by class and "
                   "path, and says so.",
    .examples = STRINGS("jitlamp heap diff 1.heapsnapshot 2.heapsnapshot 3.heapsnapshot"),
    .options = options,
    .operands = {.wanted = "two or three files", .fewest = 2, .most = MOST_SNAPSHOTS},
    .run = run_command,
};

static const char *const reasons[] = {
    [DIFF_BY_WISH] = "as asked",
    [DIFF_IDS_UNSTABLE] = "because a file says that its ids do not hold",
    [DIFF_IDS_ARE_ADDRESSES] = "because the ids are addresses, which get reused",
    [DIFF_IDS_CLASH] =
        "because the ids are not those of one process, or are renumbered in each file",
    [DIFF_IDS_RENUMBERED] = "because the ids are renumbered in each file"};

static phrase phrase_of_growth(uint64_t before, uint64_t after)
{
    const char *sign = after > before ? "+" : after < before ? "-" : "";
    return phrase_of("%s%s", sign,
                     readable_size_of(after > before ? after - before : before - after).text);
}

static void print_classes(const diff *diff, size_t top)
{
    bool is_pair = diff->count == 2;
    if (!diff->rows.count)
        puts(is_pair ? "\nNo class changed."
                     : "\nNothing that was made between the first two is in the third.");
    else if (top)
        print_heading_line(
            is_pair ? "\n    growth          new      deleted    count now  class"
                    : "\nMade between the first two, and still alive in the third:\n\n   shallow  "
                      "      count  class");
    for (size_t at = 0; at < diff->rows.count && at < top; at++) {
        const diff_row *row = &diff->rows.items[at];
        if (is_pair)
            printf("%10s  %11s  %11s  %11s  ",
                   phrase_of_growth(row->before.size, row->after.size).text,
                   phrase_of_count(row->added.count).text, phrase_of_count(row->removed.count).text,
                   phrase_of_count(row->after.count).text);
        else
            printf("%10s  %11s  ", readable_size_of(row->added.size).text,
                   phrase_of_count(row->added.count).text);
        puts(diff->method == DIFF_BY_ID
                 ? phrase_of_class(row->snapshot, row->class_id).text
                 : phrase_of_name(class_name(&row->snapshot->classes, row->class_id)).text);
    }
    if (top && diff->rows.count > top)
        printf("... and %s more (--top N)\n", phrase_of_count(diff->rows.count - top).text);
}

static size_t paths_shown(const diff *diff, size_t top)
{
    size_t wanted = (top + CLASSES_FOR_EACH_PATH - 1) / CLASSES_FOR_EACH_PATH;
    return wanted < diff->groups.list.count ? wanted : diff->groups.list.count;
}

static void print_order(const diff *diff, char *const *files)
{
    puts("The files were given out of order. They are compared in the order in which they were "
         "taken:");
    for (size_t at = 0; at < diff->count; at++)
        print_escaped("    ", files[diff->given_at[at]], "\n");
}

/* Where native memory leaks, a few small objects that grow are the only trace of it in the heap. */
static void print_resident(const snapshot *first, const snapshot *last)
{
    uint64_t before = first->graph.origin.resident_size, after = last->graph.origin.resident_size;
    if (!before || !after)
        return;
    printf("Resident memory went from %s to %s (%s).\n", readable_size_of(before).text,
           readable_size_of(after).text, phrase_of_growth(before, after).text);
    int64_t growth = (int64_t)(after - before);
    int64_t in_heap = (int64_t)(snapshot_total_size(last) - snapshot_total_size(first));
    if (growth > MUCH_NATIVE_GROWTH && growth > HEAP_SHARE_OF_GROWTH * in_heap)
        puts("Most of that is outside the heap. New objects that look small below may each hold a "
             "native\nlibrary's memory.");
}

static void print_report(const diff *diff, const json_t *warnings, size_t top)
{
    for (size_t at = 0; at < json_array_size(warnings); at++)
        printf("%sWarning:%s %s\n", palette_of(stdout)->warning, palette_of(stdout)->end,
               json_string_value(json_array_get(warnings, at)));
    const snapshot *last = diff->snapshots[diff->count - 1];
    uint64_t before = snapshot_total_size(diff->snapshots[0]), after = snapshot_total_size(last);
    printf("The heap went from %s to %s (%s).\n", readable_size_of(before).text,
           readable_size_of(after).text, phrase_of_growth(before, after).text);
    print_resident(diff->snapshots[0], last);
    if (diff->method != DIFF_BY_ID)
        printf("Compared by class and path, %s.\n", reasons[diff->method]);
    print_classes(diff, top);
    for (size_t at = 0; at < paths_shown(diff, top); at++) {
        const path_group *group = &diff->groups.list.items[at];
        print_in(palette_of(stdout)->heading, "\n%s of %s, new, retaining %s:\n",
                 phrase_of_objects(group->count).text,
                 phrase_of_members(last, group->example, group->count, group->shares_name).text,
                 readable_size_of(group->retained_size).text);
        path_print(stdout, &diff->routes, group);
    }
}

static json_t *json_of_amount(const char *name, amount amount)
{
    return json_pack("{s+o s+o}", name, "_count", json_of_count(amount.count), name, "_size",
                     json_of_count(amount.size));
}

/* NULL unless every file has one. */
static json_t *json_of_resident_sizes(const diff *diff)
{
    for (size_t at = 0; at < diff->count; at++)
        if (!diff->snapshots[at]->graph.origin.resident_size)
            return NULL;
    json_t *sizes = json_array();
    for (size_t at = 0; at < diff->count; at++)
        json_push(sizes, json_of_count(diff->snapshots[at]->graph.origin.resident_size));
    return sizes;
}

static json_t *json_of_diff(const diff *diff, json_t *warnings, size_t top)
{
    json_t *rows = json_array(), *paths = json_array(), *sizes = json_array();
    for (size_t at = 0; at < diff->rows.count; at++) {
        const diff_row *row = &diff->rows.items[at];
        json_t *fields = json_of_class(row->snapshot, row->class_id);
        if (diff->method != DIFF_BY_ID)
            json_object_del(fields, "location");
        json_merged(fields, json_of_amount("before", row->before));
        json_merged(fields, json_of_amount("after", row->after));
        json_merged(fields, json_of_amount("added", row->added));
        json_push(rows, diff->count == 2
                            ? json_merged(fields, json_of_amount("removed", row->removed))
                            : fields);
    }
    for (size_t at = 0; at < paths_shown(diff, top); at++)
        json_push(paths, json_of_group(&diff->routes, &diff->groups.list.items[at]));
    for (size_t at = 0; at < diff->count; at++)
        json_push(sizes, json_of_count(snapshot_total_size(diff->snapshots[at])));
    json_t *order = diff->is_reordered ? json_array() : NULL;
    for (size_t at = 0; order && at < diff->count; at++)
        json_push(order, json_of_count(diff->given_at[at]));
    return json_pack("{ss so* sO so so* so so}", "compared_by",
                     diff->method == DIFF_BY_ID ? "id" : "path", "order", order, "warnings",
                     warnings, "total_sizes", sizes, "resident_sizes", json_of_resident_sizes(diff),
                     "classes", rows, "paths", paths);
}

static int run_command(const command *self, int argc, char **argv)
{
    heap_request request = heap_request_read(self, DEFAULT_TOP, argc, argv);
    size_t last = request.operand_count - 1;
    snapshot *snapshots[MOST_SNAPSHOTS] = {0};
    diff diff = {.count = last + 1, .method = request.is_by_path ? DIFF_BY_WISH : DIFF_BY_ID};
    diff.snapshots[last] = snapshots[last] = heap_open(&request, last, NULL);
    for (size_t at = 0; at < last; at++)
        diff.snapshots[at] = snapshots[at] =
            heap_open(&request, at, &snapshots[last]->classes.interfaces);
    require_memory(diff_compare(&diff));
    if (diff.is_reordered && !request.is_json)
        print_order(&diff, request.operands);
    json_t *warnings = json_of_diff_warnings(&diff, request.operands);
    if (request.is_json)
        json_print_line(json_of_diff(&diff, warnings, request.top));
    else
        print_report(&diff, warnings, request.top);
    json_decref(warnings);
    diff_release(&diff);
    for (size_t at = 0; at <= last; at++)
        jitlamp_snapshot_close(snapshots[at]);
    return EXIT_SUCCESS;
}
