#include "cli/trace/live.h"

#include "tools/events/merge.h"
#include "tools/events/namer.h"
#include "tools/system/input.h"

#include <stdio.h>

static char line_room[TRACE_LINE_BYTES];

static bool put_line(trace_line line)
{
    return fwrite(line_room, 1, (size_t)(line.at - line_room), stdout) != 0;
}

jitlamp_status live_events_open(excerpt *events, const char *selection, jitlamp_error *error)
{
    *events = (excerpt){.selection = selection, .is_eager = true};
    jitlamp_status status = output_create_in_memory(&events->output, error);
    return status ? status : excerpt_restart(events, error);
}

static bool print_event(__attribute__((unused)) void *context, const merged_event *merged)
{
    trace_line line = {line_room, line_room + sizeof line_room};
    line_event(&line, &merged->event, false);
    return put_line(line);
}

jitlamp_status live_events_print(excerpt *events, jitlamp_error *error)
{
    trace_files files = {.report = trace_ignore_fault};
    jitlamp_status status = trace_files_open_descriptor(&files, events->output.descriptor, error);
    if (!status &&
        !(namer_attach(&files, (namer_paths){0}) &&
          trace_merge(&files, &(merge_visitor){.event = print_event})) &&
        !ferror(stdout))
        status = file_failure("print", "the events", error);
    fflush(stdout);
    namer_detach(&files);
    trace_files_close(&files);
    return status ? status : excerpt_restart(events, error);
}

void live_counts_print(const program_sites *list, uint64_t *total)
{
    uint64_t hits = 0;
    for (size_t at = 0; at < list->sites.count; at++)
        hits += list->sites.items[at].hits;
    if (hits == *total)
        return;
    if (*total)
        putchar('\n');
    *total = hits;
    for (size_t at = 0; at < list->sites.count; at++) {
        trace_line line = {line_room, line_room + sizeof line_room};
        line_count(&line, &list->sites.items[at].info, list->sites.items[at].hits);
        line_string(&line, "\n");
        put_line(line);
    }
    fflush(stdout);
}
