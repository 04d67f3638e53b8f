#include "tools/tracer/run.h"

#include "base/status.h"
#include "format/trace_file.h"
#include "tools/tracer/rings.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
    STOP_MILLISECONDS = 100, /* for a busy host to stop its tracer; an idle one does so later */
    GRACE_NANOSECONDS = 200000000, /* in which the command can end the run before the host does */
    EXIT_MILLISECONDS = 1000       /* from a copy's destructor to the end of its process */
};

typedef struct run_copy {
    host_copy *copy;
    host_counts counts;
    uint64_t missed_before;
    uint64_t starts; /* as last seen */
    bool is_switched_on;
    bool has_own_rings;
    bool has_last_counts;
} run_copy;

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is a name */
#define FOR_EACH_COPY(each, run)                                                                   \
    for (run_copy *each = (run)->copies.items;                                                     \
         each && each < (run)->copies.items + (run)->copies.count; each++)
/* NOLINTEND(bugprone-macro-parentheses) */

static jitlamp_status read_counts(trace_run *run, run_copy *each, jitlamp_error *error)
{
    return each->is_switched_on && *run->request.selections[REQUEST_COUNT]
               ? counts_read(&each->counts, run->host, each->copy, error)
               : JITLAMP_OK;
}

static jitlamp_status switch_copy_on(trace_run *run, run_copy *each, jitlamp_error *error)
{
    const mailbox_state *state = &each->copy->mailbox.state;
    if (!state->is_open) {
        HOST_WARN(run->host,
                  "the sites of %s stay off: its own copy of libjitlamp has not been told to "
                  "trace, as jitlamp_trace_start_from_env() would do",
                  each->copy->path);
        return JITLAMP_OK;
    }
    if (host_refresh(run->host, each->copy) && state->has_switched)
        HOST_WARN(run->host,
                  "taking over from an earlier run in process %u, whose command did not finish; "
                  "the events that it had not saved are gone",
                  run->host->process.id);
    each->is_switched_on = true;
    each->starts = state->starts;
    jitlamp_status status = read_counts(run, each, error);
    status = status ? status : host_switch_on(run->host, each->copy, &run->job, error);
    each->missed_before = state->missed;
    each->is_switched_on = !status;
    return status;
}

static jitlamp_status switch_new_copies_on(trace_run *run, jitlamp_error *error)
{
    jitlamp_status status = JITLAMP_OK;
    for (size_t at = run->copies.count; !status && at < run->host->copies.count; at++)
        status = VECTOR_PUSH(&run->copies, (run_copy){.copy = run->host->copies.items[at]})
                     ? switch_copy_on(run, &run->copies.items[at], error)
                     : FAIL_NO_MEMORY(error);
    return status;
}

void run_limit(trace_run *run, uint64_t nanoseconds)
{
    struct timespec now;
    uint64_t *deadline = &run->request.deadline;
    if (clock_gettime(CLOCK_REALTIME, &now) ||
        __builtin_add_overflow((uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec +
                                   GRACE_NANOSECONDS,
                               nanoseconds, deadline))
        *deadline = 0;
    FOR_EACH_COPY (each, run)
        if (each->is_switched_on)
            host_post(run->host, each->copy, MAILBOX_FIELD(each->copy, request.deadline), deadline,
                      sizeof *deadline);
}

static jitlamp_status check_start(const trace_run *run, const mailbox_state *state,
                                  jitlamp_error *error)
{
    return state->failure
               ? FAIL(error, JITLAMP_ERROR_SYSTEM, "process %u could not begin to trace: %s",
                      run->host->process.id, strerror(state->failure))
               : JITLAMP_OK;
}

jitlamp_status run_await_start(trace_run *run, uint64_t milliseconds, jitlamp_error *error)
{
    for (uint64_t start = host_milliseconds(); host_milliseconds() - start < milliseconds;
         host_pause())
        FOR_EACH_COPY (each, run)
            if (host_refresh(run->host, each->copy) &&
                each->copy->mailbox.state.settled_run == run->job.run)
                return check_start(run, &each->copy->mailbox.state, error);
    return JITLAMP_OK;
}

typedef struct descriptor_path {
    char text[48];
} descriptor_path;

static descriptor_path path_of_descriptor(const char *folder, int descriptor)
{
    descriptor_path path;
    snprintf(path.text, sizeof path.text, "%sfd/%d", folder, descriptor);
    return path;
}

static bool is_held(const trace_run *run, const char *path)
{
    for (size_t at = 0; at < run->rings_files.count; at++)
        if (file_is_same(path, path_of_descriptor("/proc/self/", run->rings_files.items[at]).text))
            return true;
    return false;
}

/* The host may have closed the descriptor, and its number may be any file's. O_PATH pins a file
 * without opening it, until its name has been checked. */
static jitlamp_status hold_rings_file(trace_run *run, int number, jitlamp_error *error)
{
    static const char name[] = "/memfd:" MAILBOX_FILE_NAME;
    task_path path = task_path_of(run->host->target.task, path_of_descriptor("", number).text);
    int pinned = open(path.text, O_PATH | O_CLOEXEC);
    if (pinned < 0)
        return errno == ENOENT ? JITLAMP_OK : file_failure("open", path.text, error);
    char found[sizeof name] = "";
    descriptor_path again = path_of_descriptor("/proc/self/", pinned);
    jitlamp_status status = JITLAMP_OK;
    if (readlink(again.text, found, sizeof found - 1) > 0 && !strcmp(found, name) &&
        !is_held(run, again.text)) {
        int file = VECTOR_RESERVE(&run->rings_files, 1) ? open(again.text, O_RDWR | O_CLOEXEC) : -1;
        if (file < 0)
            status = file_failure("open", path.text, error);
        else
            run->rings_files.items[run->rings_files.count++] = file;
    }
    close(pinned);
    return status;
}

static void gather(void *rings, modules *modules)
{
    rings_gather(rings, modules, NULL);
}

static jitlamp_status read_own_rings(trace_run *run, bool is_last, jitlamp_error *error)
{
    bool has_any = false;
    FOR_EACH_COPY (each, run)
        has_any |= each->has_own_rings && !each->copy->is_gone;
    rings rings = {0};
    jitlamp_status status =
        has_any ? host_with_modules(run->host, gather, &rings, error) : JITLAMP_OK;
    if (status && host_has_ended(run->host))
        status = JITLAMP_OK;
    else if (!status && !rings_are_empty(&rings))
        status = run->read(run->context, &(run_source){rings.descriptor, run->start_ticks, is_last},
                           error);
    rings_release(&rings);
    return status;
}

jitlamp_status run_read(trace_run *run, bool is_last, jitlamp_error *error)
{
    jitlamp_status status = JITLAMP_OK;
    for (size_t at = 0; !status && at < run->rings_files.count; at++)
        status =
            run->read(run->context, &(run_source){run->rings_files.items[at], 0, is_last}, error);
    return status ? status : read_own_rings(run, is_last, error);
}

static void note_own_rings(trace_run *run, run_copy *each)
{
    const mailbox_state *state = &each->copy->mailbox.state;
    uint32_t id = run->host->process.id;
    if (each->has_own_rings || state->joined_run != run->job.run)
        return;
    each->has_own_rings = true;
    if (!run->start_ticks || state->start_ticks < run->start_ticks)
        run->start_ticks = state->start_ticks;
    HOST_WARN(run->host,
              "process %u is tracing on its own: its trace gets these events too, and "
              "its rings keep their size",
              id);
    if (state->was_suspended)
        HOST_WARN(run->host,
                  "process %u has suspended its tracing, and records nothing until it resumes", id);
}

static jitlamp_status take_rings_file(trace_run *run, const run_copy *each, jitlamp_error *error)
{
    const mailbox_state *state = &each->copy->mailbox.state;
    bool had_file = state->expired_run == run->job.run && !each->has_own_rings;
    jitlamp_status status = JITLAMP_OK;
    if (state->settled_run == run->job.run && !(status = check_start(run, state, error)) &&
        (had_file = state->rings_file))
        status = hold_rings_file(run, state->rings_file, error);
    if (!status && had_file && !run->rings_files.count) {
        run->has_lost_rings = true;
        HOST_WARN(run->host, "the rings of process %u were gone before they could be opened",
                  run->host->process.id);
    }
    return status;
}

/* A copy calls when it has begun, which needs only the rings' file and must be quick. Or it calls
 * because it is about to stop, or because another copy has been loaded. */
static jitlamp_status answer(trace_run *run, size_t index, jitlamp_error *error)
{
    run_copy *each = &run->copies.items[index];
    host_copy *copy = each->copy;
    const mailbox_state *state = &copy->mailbox.state;
    uint64_t calls = state->calls, starts = state->starts - each->starts;
    each->starts += starts;
    jitlamp_status status = take_rings_file(run, each, error);
    bool is_closing = false;
    if (!status && calls - state->answered > starts) {
        is_closing = state->is_closing;
        status = read_counts(run, each, error);
        each->has_last_counts = is_closing && !copy->is_gone;
        status = status ? status : read_own_rings(run, true, error);
        if (!status && state->run && !host_find_copies(run->host, NULL))
            status = switch_new_copies_on(run, error);
    }
    host_post(run->host, copy, MAILBOX_FIELD(copy, state.answered), &calls, sizeof calls);
    copy->is_gone |= is_closing; /* it may be unmapped at once */
    return status;
}

static run_state state_without_copies(trace_run *run)
{
    run->deserted_at = run->deserted_at ? run->deserted_at : host_milliseconds();
    return host_has_ended(run->host)                                    ? RUN_HOST_ENDED
           : host_milliseconds() - run->deserted_at > EXIT_MILLISECONDS ? RUN_UNLOADED
                                                                        : RUN_GOES_ON;
}

static void note_news(trace_run *run, const mailbox_state *state)
{
    run->has_forked |= state->forking_run == run->job.run;
    if (state->expired_run == run->job.run)
        run->state = RUN_EXPIRED;
    if (state->stackless_run != run->job.run || run->lacks_stacks)
        return;
    run->lacks_stacks = true;
    HOST_WARN(run->host, "process %u " LACK_OF_STACKS, run->host->process.id);
}

jitlamp_status run_attend(trace_run *run, jitlamp_error *error)
{
    jitlamp_status status = JITLAMP_OK;
    bool has_copy = false;
    for (size_t at = 0; !status && at < run->copies.count; at++) {
        run_copy *each = &run->copies.items[at];
        const mailbox_state *state = &each->copy->mailbox.state;
        if (!each->is_switched_on || !host_refresh(run->host, each->copy))
            continue;
        has_copy = true;
        note_own_rings(run, each);
        note_news(run, state);
        if (state->run && state->run != run->job.run) {
            each->is_switched_on = false;
            run->state = RUN_TAKEN_OVER;
        } else if (state->calls != state->answered) {
            status = answer(run, at, error);
        }
    }
    if (!has_copy && !run->state)
        run->state = state_without_copies(run);
    return status;
}

jitlamp_status run_count(trace_run *run, program_sites *list, jitlamp_error *error)
{
    FOR_EACH_COPY (each, run) {
        jitlamp_status status = read_counts(run, each, error);
        if (status || !counts_list(&each->counts, list))
            return status ? status : FAIL_NO_MEMORY(error);
    }
    program_sites_merge(list);
    return JITLAMP_OK;
}

static bool is_still_tracing(const trace_run *run)
{
    FOR_EACH_COPY (each, run)
        if (each->is_switched_on && host_refresh(run->host, each->copy) &&
            each->copy->mailbox.state.settled_run)
            return true;
    return false;
}

static void warn_of_losses(trace_run *run, const run_copy *each)
{
    const mailbox_state *state = &each->copy->mailbox.state;
    uint64_t missed = state->missed > each->missed_before ? state->missed - each->missed_before : 0;
    run->missed += missed;
    if (missed)
        HOST_WARN(run->host,
                  "%" PRIu64 " events came while the tracer was locked and could not begin, so "
                  "they are missing",
                  missed);
    if (*run->request.selections[REQUEST_COUNT] && each->copy->is_gone && !each->has_last_counts)
        HOST_WARN(run->host,
                  "process %u went without giving its final counts, so its last hits are missing",
                  run->host->process.id);
    if (each->has_own_rings && each->copy->is_gone && !state->rings_file) {
        run->has_lost_rings = true;
        HOST_WARN(run->host,
                  "the rings of process %u went with it, so its last events may be only in its "
                  "own trace",
                  run->host->process.id);
    }
}

jitlamp_status run_switch_off(trace_run *run, jitlamp_error *error)
{
    jitlamp_status status = JITLAMP_OK;
    FOR_EACH_COPY (each, run)
        if (each->is_switched_on)
            host_withdraw_request(run->host, each->copy);
    for (uint64_t start = host_milliseconds();
         is_still_tracing(run) && host_milliseconds() - start < STOP_MILLISECONDS;)
        host_pause();
    FOR_EACH_COPY (each, run) {
        jitlamp_status failure =
            each->is_switched_on
                ? host_switch_off(run->host, each->copy, &run->job, status ? NULL : error)
                : JITLAMP_OK;
        status = status ? status : failure;
        note_own_rings(run, each);
    }
    return status;
}

jitlamp_status run_end(trace_run *run, jitlamp_error *error)
{
    jitlamp_status status = run_attend(run, error);
    FOR_EACH_COPY (each, run)
        if (each->is_switched_on)
            warn_of_losses(run, each);
    jitlamp_status failure = run_switch_off(run, status ? NULL : error);
    return status ? status : failure;
}

void run_release(trace_run *run)
{
    for (size_t at = 0; at < run->rings_files.count; at++) {
        int file = run->rings_files.items[at];
        fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, TRACE_BLOCK_BYTES,
                  lseek(file, 0, SEEK_END));
        close(file);
    }
    FOR_EACH_COPY (each, run)
        counts_release(&each->counts);
    watchdog_stop(&run->watchdog);
    free(run->copies.items);
    free(run->rings_files.items);
}

/* In the watchdog, which has the run as it was before it began. */
static void end_abandoned_run(void *context)
{
    trace_run *run = context;
    host_find_copies(run->host, NULL);
    for (size_t at = 0; at < run->host->copies.count; at++) {
        host_copy *copy = run->host->copies.items[at];
        const mailbox_state *state = &copy->mailbox.state;
        if (host_refresh(run->host, copy) && state->has_switched &&
            (!state->run || state->run == run->job.run) &&
            VECTOR_PUSH(&run->copies, ((run_copy){.copy = copy, .is_switched_on = true})) &&
            state->rings_file)
            hold_rings_file(run, state->rings_file, NULL);
    }
    run_switch_off(run, NULL);
    run_release(run);
}

jitlamp_status run_begin(trace_run *run, jitlamp_error *error)
{
    host *host = run->host;
    bool is_open = false;
    for (size_t at = 0; at < host->copies.count; at++)
        is_open |= host->copies.items[at]->mailbox.state.is_open;
    if (!is_open)
        return FAIL(error, JITLAMP_ERROR_INVALID,
                    "process %u has sites, but has not called jitlamp_trace_start_from_env()",
                    host->process.id);
    run->job = (switch_job){.run = host_unique_number(), .request = &run->request};
    jitlamp_status status = host_lock_for_run(host, error);
    if (!status && !watchdog_start(&run->watchdog, end_abandoned_run, run))
        HOST_WARN(host, "if this command is killed, the sites will stay on: %s", strerror(errno));
    status = status ? status : switch_new_copies_on(run, error);
    if (!status && run->job.blocked)
        HOST_WARN(run->host, "a breakpoint or a probe keeps %" PRIu64 " of the switches off",
                  run->job.blocked);
    return status;
}
