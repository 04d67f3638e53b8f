#include "cli/trace/attach.h"

#include "cli/messages.h"
#include "cli/trace/live.h"
#include "tools/events/recording.h"
#include "tools/system/input.h"
#include "tools/tracer/run.h"
#include "tools/tracer/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum {
    START_MILLISECONDS = 100,
    READ_MILLISECONDS = 50,
    COUNT_MILLISECONDS = 1000
};

typedef struct attachment {
    const attach_options *options;
    host host;
    trace_run run;
    excerpt file;
    excerpt printed;
    uint64_t hits; /* in the counts that were last printed */
    uint64_t end;  /* of the run, in milliseconds */
    bool is_switched_off;
} attachment;

static volatile sig_atomic_t is_interrupted;

static void interrupt(__attribute__((unused)) int signal)
{
    is_interrupted = true;
}

/* Each would otherwise leave the sites on. */
static void catch_signals(void)
{
    static const int signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGPIPE};
    for (size_t at = 0; at < sizeof signals / sizeof *signals; at++)
        sigaction(signals[at], &(struct sigaction){.sa_handler = interrupt}, NULL);
    signal(SIGXFSZ, SIG_IGN);
}

/* Without --stream, the file gets only what the rings have at the end. */
static jitlamp_status read_source(void *context, const run_source *source, jitlamp_error *error)
{
    attachment *attachment = context;
    const attach_options *options = attachment->options;
    jitlamp_status status = JITLAMP_OK;
    if (options->recorded && (source->is_last || options->is_stream))
        status = excerpt_add(&attachment->file, source->descriptor, source->start_ticks,
                             source->is_last, error);
    if (!status && options->printed)
        status = excerpt_add(&attachment->printed, source->descriptor, source->start_ticks,
                             source->is_last, error);
    return status;
}

static void add_to_request(trace_request *request, request_selection which, const char *selection)
{
    if (!selection)
        return;
    if (strlen(selection) >= MAILBOX_SELECTION_BYTES)
        exit(complain("with -p, a selection may have %d bytes", MAILBOX_SELECTION_BYTES - 1));
    memcpy(request->selections[which], selection, strlen(selection));
}

static trace_request request_of(const attach_options *options)
{
    trace_request request = {.ring_bytes = options->ring_bytes};
    add_to_request(&request, REQUEST_RECORD, options->recorded);
    add_to_request(&request, REQUEST_PRINT, options->printed);
    add_to_request(&request, REQUEST_COUNT, options->counted);
    add_to_request(&request, REQUEST_STACKS, options->stacked);
    return request;
}

/* A library or a JIT may yet bring the site. */
static jitlamp_status warn_of_unmatched(attachment *attachment, jitlamp_error *error)
{
    program_sites list = {0};
    jitlamp_status status = host_sites_list(&attachment->host, &list, error);
    const char *last = "";
    for (size_t at = 0; !status && at < REQUEST_SELECTIONS; at++) {
        const char *selection = attachment->run.request.selections[at];
        if (strcmp(selection, last) != 0 && program_sites_require_matches(&list, selection, error))
            print_warning(NULL, error->message);
        last = *selection ? selection : last;
    }
    program_sites_release(&list);
    return status;
}

static jitlamp_status open_outputs(attachment *attachment, jitlamp_error *error)
{
    const attach_options *options = attachment->options;
    jitlamp_status status = options->printed
                                ? live_events_open(&attachment->printed, options->printed, error)
                                : JITLAMP_OK;
    if (status || !options->recorded || (status = recording_prepare(options->path, false, error)))
        return status;
    int descriptor = open(options->path, O_WRONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return file_failure("write", options->path, error);
    attachment->file =
        (excerpt){{descriptor, strdup(options->path), NULL}, .selection = options->recorded};
    require_memory(attachment->file.output.path);
    return excerpt_restart(&attachment->file, error);
}

static jitlamp_status read_events(attachment *attachment, bool is_last, jitlamp_error *error)
{
    const attach_options *options = attachment->options;
    bool is_wanted = options->printed || (options->recorded && (is_last || options->is_stream));
    jitlamp_status status = is_wanted ? run_read(&attachment->run, is_last, error) : JITLAMP_OK;
    return status || !options->printed ? status : live_events_print(&attachment->printed, error);
}

/* They are read more often than they are printed, since a host that is killed takes them along. */
static jitlamp_status read_counts(attachment *attachment, bool prints, jitlamp_error *error)
{
    program_sites list = {0};
    jitlamp_status status = run_count(&attachment->run, &list, error);
    if (!status && prints)
        live_counts_print(&list, &attachment->hits);
    program_sites_release(&list);
    return status;
}

static bool is_over(const attachment *attachment)
{
    return is_interrupted || host_milliseconds() >= attachment->end;
}

/* Printing lasts as long as its reader likes. If this fails, run_end tries again and says why. */
static void switch_off_on_time(void *context)
{
    attachment *attachment = context;
    if (attachment->is_switched_off || !is_over(attachment))
        return;
    attachment->is_switched_off = true;
    run_switch_off(&attachment->run, NULL);
}

/* Reading takes at most half of the time, however large the rings are. */
static jitlamp_status follow(attachment *attachment, jitlamp_error *error)
{
    uint64_t now = host_milliseconds();
    uint64_t next_read = now + READ_MILLISECONDS, next_count = now + COUNT_MILLISECONDS;
    jitlamp_status status = JITLAMP_OK;
    while (!status && !is_over(attachment) && !attachment->run.state && !live_failure()) {
        host_pause();
        status = run_attend(&attachment->run, error);
        if (!status && now >= next_read) {
            bool prints_counts = now >= next_count;
            next_count = prints_counts ? now + COUNT_MILLISECONDS : next_count;
            status = read_events(attachment, false, error);
            status = status ? status : read_counts(attachment, prints_counts, error);
            uint64_t spent = host_milliseconds() - now;
            next_read = now + (spent < READ_MILLISECONDS / 2 ? READ_MILLISECONDS : 2 * spent);
        }
        now = host_milliseconds();
    }
    return status;
}

static jitlamp_status finish_outputs(attachment *attachment, jitlamp_error *error)
{
    jitlamp_status status = read_events(attachment, true, error);
    status = status ? status : read_counts(attachment, true, error);
    if (status || !attachment->options->recorded)
        return status;
    attachment->file.lost += attachment->run.missed;
    attachment->file.lacks_newest = attachment->run.has_lost_rings;
    return excerpt_finish(&attachment->file, attachment->run.state != RUN_HOST_ENDED, error);
}

/* The time counts from when the sites are on, however long it took to switch them. */
static jitlamp_status begin(attachment *attachment, jitlamp_error *error)
{
    uint64_t nanoseconds = attachment->options->nanoseconds, milliseconds = nanoseconds / 1000000;
    run_limit(&attachment->run, nanoseconds);
    jitlamp_status status = run_begin(&attachment->run, error);
    if (status)
        return status;
    run_limit(&attachment->run, nanoseconds);
    attachment->end = host_milliseconds() + milliseconds;
    live_while_writing(switch_off_on_time, attachment);
    return run_await_start(&attachment->run,
                           milliseconds < START_MILLISECONDS ? milliseconds : START_MILLISECONDS,
                           error);
}

/* It would only say that its process had not finished. */
static void remove_blank_trace(const attachment *attachment)
{
    char path[PATH_MAX];
    if (attachment->options->recorded && !attachment->file.events &&
        realpath(attachment->options->path, path))
        unlink(path);
}

/* An earlier trace is replaced only once the process has proved to be one that can be traced. */
static jitlamp_status trace(attachment *attachment, jitlamp_error *error)
{
    const attach_options *options = attachment->options;
    jitlamp_status status = begin(attachment, error);
    status = status ? status : open_outputs(attachment, error);
    if (status) {
        run_end(&attachment->run, NULL);
        return status;
    }
    complain("tracing process %u%s", attachment->host.process.id,
             options->nanoseconds == UINT64_MAX ? "; press Ctrl-C to stop" : "");
    status = follow(attachment, error);
    jitlamp_error of_end;
    jitlamp_status ending = run_end(&attachment->run, &of_end);
    attachment->is_switched_off = true;
    if (status)
        remove_blank_trace(attachment);
    if (ending)
        complain("some sites may still be on, until the next run: %s", of_end.message);
    status = status ? status : finish_outputs(attachment, error);
    if (!status && ending)
        *error = (jitlamp_error){.status = ending, .message = "the run did not end cleanly"};
    return status ? status : ending;
}

static void warn_of_gaps(const excerpt *excerpt, const char *verb)
{
    if (excerpt->overwritten)
        warn_that("up to %" PRIu64 " events were overwritten before they could be %s; "
                  "select fewer sites, or give a larger --ring",
                  excerpt->overwritten, verb);
}

static int report(const attachment *attachment)
{
    static const char *const endings[] = {
        [RUN_HOST_ENDED] = "has exited, or called exec",
        [RUN_EXPIRED] = "has stopped recording by itself, since the time was up",
        [RUN_UNLOADED] = "has unloaded libjitlamp",
        [RUN_TAKEN_OVER] = "is now traced by another command"};
    const trace_run *run = &attachment->run;
    if (run->state)
        complain("process %u %s", attachment->host.process.id, endings[run->state]);
    if (run->has_forked)
        complain("process %u forked during the run, and its children were not traced; to trace "
                 "one, give its own id",
                 attachment->host.process.id);
    if (attachment->options->is_stream)
        warn_of_gaps(&attachment->file, "saved");
    warn_of_gaps(&attachment->printed, "printed");
    if (!run->job.selected && !attachment->file.events && !attachment->printed.events &&
        !attachment->hits)
        return complain("nothing was recorded: no site was selected");
    if (attachment->options->recorded)
        complain("wrote %" PRIu64 " events to %s", attachment->file.events,
                 attachment->options->path);
    bool has_failed = live_failure() && live_failure() != EPIPE; /* a reader may have seen enough */
    return has_failed ? complain("cannot write the output: %s", strerror(live_failure()))
                      : EXIT_SUCCESS;
}

int trace_attach(const attach_options *options)
{
    static attachment attachment;
    attachment.options = options;
    attachment.run =
        (trace_run){&attachment.host, read_source, &attachment, .request = request_of(options)};
    jitlamp_error error;
    jitlamp_status status = host_open(&attachment.host, options->process_id, print_warning, &error);
    if (!status && !options->is_forced)
        status = sandbox_check(&attachment.host, &error);
    status = status ? status : warn_of_unmatched(&attachment, &error);
    catch_signals();
    status = status ? status : trace(&attachment, &error);
    int result = status ? complain("%s", error.message) : report(&attachment);
    excerpt_release(&attachment.file);
    excerpt_release(&attachment.printed);
    run_release(&attachment.run);
    host_close(&attachment.host);
    return result;
}
