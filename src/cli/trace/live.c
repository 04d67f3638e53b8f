#include "cli/trace/live.h"

#include "tools/events/merge.h"
#include "tools/events/namer.h"
#include "tools/system/input.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

enum {
    STALL_MILLISECONDS = 10
};

static char line_room[TRACE_LINE_BYTES];

/* stdio would block on a full pipe, and the sites would stay on meanwhile. A pipe that has any room
 * takes PIPE_BUF bytes without blocking. */
static struct {
    char bytes[PIPE_BUF];
    size_t count;
    int failure;
    void (*attend)(void *context);
    void *context;
} pending;

void live_while_writing(void (*attend)(void *context), void *context)
{
    pending.attend = attend;
    pending.context = context;
}

int live_failure(void)
{
    return pending.failure;
}

static void flush_pending(void)
{
    for (size_t done = 0; done < pending.count && !pending.failure;) {
        pending.attend(pending.context);
        if (poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, STALL_MILLISECONDS) <= 0)
            continue;
        ssize_t wrote = write(STDOUT_FILENO, pending.bytes + done, pending.count - done);
        if (wrote >= 0)
            done += (size_t)wrote;
        else if (errno != EINTR && errno != EAGAIN)
            pending.failure = errno;
    }
    pending.count = 0;
}

static bool put_line(trace_line line)
{
    for (const char *at = line_room; at < line.at; at++) {
        if (pending.count == sizeof pending.bytes)
            flush_pending();
        pending.bytes[pending.count++] = *at;
    }
    return !pending.failure;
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
        !pending.failure)
        status = file_failure("print", "the events", error);
    flush_pending();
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
        put_line((trace_line){.at = mempcpy(line_room, "\n", 1)});
    *total = hits;
    for (size_t at = 0; at < list->sites.count; at++) {
        trace_line line = {line_room, line_room + sizeof line_room};
        line_count(&line, &list->sites.items[at].info, list->sites.items[at].hits);
        line_string(&line, "\n");
        put_line(line);
    }
    flush_pending();
}
