/* It goes through the public calls, as a host's own would. Copies that have a tracer each
 * share the files as processes do. */
#include "runtime/trace/environment.h"

#include "base/descriptor.h"
#include "format/trace_environment.h"
#include "format/trace_triggers.h"
#include "runtime/trace/copies.h"
#include "runtime/trace/lane.h"
#include "runtime/trace/mailbox.h"
#include "runtime/trace/primary.h"
#include "runtime/trace/sites.h"
#include "runtime/trace/tracer.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static const struct {
    const char *variable;
    unsigned destination; /* 0 for the triggers */
} selecting[] = {{VARIABLE_TRIGGERS, 0},
                 {VARIABLE_STACKS, JITLAMP_TRACE_STACKS},
                 {VARIABLE_RECORD, JITLAMP_TRACE_RECORD},
                 {VARIABLE_COUNT, JITLAMP_TRACE_COUNT},
                 {VARIABLE_PRINT, JITLAMP_TRACE_PRINT}};

enum {
    SELECTING_COUNT = sizeof selecting / sizeof *selecting,
    MESSAGE_BYTES = 1024
};

static const char *value_of(const char *variable)
{
    const char *value = secure_getenv(variable);
    return value && *value ? value : NULL;
}

static void say_line(char *text, trace_line line)
{
    *line.at++ = '\n';
    descriptor_write(STDERR_FILENO, text, (size_t)(line.at - text));
}

static jitlamp_status report_fault(const char *subject, const jitlamp_error *error)
{
    char text[MESSAGE_BYTES];
    trace_line line = {text, text + sizeof text - 1};
    line_string(&line, "jitlamp: ");
    line_string(&line, subject);
    line_string(&line, ": ");
    line_string(&line, error->message);
    say_line(text, line);
    return error->status;
}

static void print_count(__attribute__((unused)) void *context, const jitlamp_site_info *site,
                        uint64_t count)
{
    char text[MESSAGE_BYTES];
    trace_line line = {text, text + sizeof text - 1};
    if (!count)
        return;
    line_count(&line, site, count);
    say_line(text, line);
}

static void print_totals(void)
{
    char text[MESSAGE_BYTES];
    trace_line line = {text, text + sizeof text - 1};
    mailbox.follows_environment = false;
    jitlamp_trace_counts(print_count, NULL, NULL);
    if (output_lock()) { /* the last blocks may be lost too */
        lanes_replace_lost_rings();
        lanes_stream_open_blocks();
        output_unlock();
    }
    if (!jitlamp_trace_lost())
        return;
    line_string(&line, "jitlamp: ");
    line_number(&line, jitlamp_trace_lost(), 0, 0);
    line_string(&line, " events were lost");
    say_line(text, line);
}

static jitlamp_status choose(size_t at, unsigned flags, jitlamp_error *error)
{
    const char *text = value_of(selecting[at].variable);
    return !text ? JITLAMP_OK
           : selecting[at].destination
               ? jitlamp_trace_select(text, flags | selecting[at].destination, error)
               : jitlamp_trace_set_triggers(text, flags, error);
}

/* Before any file is replaced. */
static jitlamp_status check_choices(bool *has_any)
{
    jitlamp_error error;
    trigger_list triggers;
    for (size_t at = 0; at < SELECTING_COUNT; at++) {
        const char *text = value_of(selecting[at].variable);
        *has_any |= text != NULL;
        if (text && (selecting[at].destination ? selection_check(selection_of(text), &error)
                                               : triggers_read(text, &triggers, &error)))
            return report_fault(selecting[at].variable, &error);
    }
    return JITLAMP_OK;
}

static jitlamp_status start_as_told(bool is_follower)
{
    jitlamp_error error;
    jitlamp_trace_options options = {.size = sizeof options,
                                     .rings_path = value_of(VARIABLE_FILE),
                                     .stream_path = value_of(VARIABLE_STREAM),
                                     .snap_path = value_of(VARIABLE_SNAP)};
    if (value_of(VARIABLE_RECORD) && !options.rings_path && !options.stream_path &&
        !options.snap_path)
        options.rings_path = TRACE_DEFAULT_FILE;
    const char *text = value_of(VARIABLE_OPTIONS);
    if (text && trace_options_read(text, &options, &error))
        return report_fault(VARIABLE_OPTIONS, &error);
    options.flags |= is_follower ? JITLAMP_TRACE_APPEND : 0;
    if (jitlamp_trace_start(&options, &error))
        return report_fault("cannot trace", &error);
    for (size_t at = 0; at < SELECTING_COUNT; at++) {
        jitlamp_status status = choose(at, is_follower ? JITLAMP_TRACE_ALLOW_UNMATCHED : 0, &error);
        if (status == JITLAMP_ERROR_NOT_FOUND) { /* a library or a JIT may bring it */
            report_fault("warning", &error);
            status = choose(at, JITLAMP_TRACE_ALLOW_UNMATCHED, &error);
        }
        if (status) {
            jitlamp_trace_stop();
            return report_fault(selecting[at].variable, &error);
        }
    }
    tracer.at_end = print_totals;
    return JITLAMP_OK;
}

static jitlamp_status start_this_copy(bool is_follower)
{
    bool has_any = false;
    mailbox_open();
    jitlamp_status status = check_choices(&has_any);
    if (!status && has_any && tracer.at_end != print_totals)
        status = start_as_told(is_follower);
    mailbox.follows_environment = !status;
    return status;
}

void environment_follow(void)
{
    if (!mailbox.follows_environment && (!tracer_has_started() || tracer.is_for_request))
        start_this_copy(true);
}

static void lead_copy(trace_mailbox *other)
{
    if (other->state.self)
        other->follow_environment();
}

jitlamp_status jitlamp_trace_start_from_env(void)
{
    FORWARD_TO_PRIMARY(jitlamp_trace_start_from_env, );
    int saved_errno = errno;
    jitlamp_status status = start_this_copy(false);
    if (!status)
        copies_visit(lead_copy);
    errno = saved_errno;
    return status;
}
