/* The limits of the tracer. Each attempt ends with a hit that the callback must hear of. */
#include "limits.h"

#include <jitlamp/trace.h>

#include <stdio.h>
#include <string.h>

static jitlamp_trace_options options = {.size = sizeof options};
static jitlamp_site_info info = {.size = sizeof info, .component = "a", .name = "b"};
static uint64_t arguments[JITLAMP_TRACE_MAX_ARGUMENTS + 1];
static jitlamp_trace_event heard;
static size_t heard_count, heard_length;
static jitlamp_site *site;
static uint8_t flag;

static void hear(__attribute__((unused)) void *context, const jitlamp_trace_event *event)
{
    heard = *event;
    heard_count++;
    heard_length = strspn(event->text, "f");
}

static jitlamp_status hit(void)
{
    options.callback = hear;
    if (jitlamp_trace_add_site(&info, &flag, JITLAMP_SWITCH_FLAG, &site, &refusal) ||
        jitlamp_trace_start(&options, &refusal) ||
        jitlamp_trace_select("a", JITLAMP_TRACE_RECORD | JITLAMP_TRACE_CALLBACK, &refusal))
        return refusal.status;
    jitlamp_trace_emit(site, arguments, NULL);
    REQUIRE(flag && heard_count == 1 && !jitlamp_trace_lost());
    return JITLAMP_OK;
}

#define HIT_AND_REQUIRE(condition) (hit() ? refusal.status : (REQUIRE(condition), JITLAMP_OK))

static char *repeated(const char *text, size_t count)
{
    char *all = zeros_of(count + 1, strlen(text)), *end = all;
    while (count--)
        end = stpcpy(end, text);
    return all;
}

/* For a limit that costs part of the trace, and fails no call. */
static jitlamp_status report_loss(const char *what, uint64_t count)
{
    snprintf(refusal.message, sizeof refusal.message, "%lu %s lost", count, what);
    return count ? JITLAMP_ERROR_LIMIT : JITLAMP_OK;
}

static jitlamp_status site_text(size_t count)
{
    info.format = text_of(count - 2);
    return HIT_AND_REQUIRE(heard_length == count - 2);
}

static jitlamp_status site_arguments(size_t count)
{
    info.format = repeated("%d", count);
    arguments[count - 1] = 7;
    return HIT_AND_REQUIRE(heard.argument_count == count);
}

static jitlamp_status site_level(size_t count)
{
    info.level = (uint32_t)count;
    return HIT_AND_REQUIRE(heard.site->level == count);
}

static jitlamp_status sites(size_t count)
{
    jitlamp_site_info other = info;
    other.component = "o";
    for (other.line = 1; other.line < count; other.line++) {
        REQUIRE(!jitlamp_trace_add_site(&other, &flag, JITLAMP_SWITCH_FLAG, &site, NULL));
        jitlamp_trace_remove_site(site);
    }
    return hit();
}

static jitlamp_status string_bytes(size_t count)
{
    info.format = "%s";
    arguments[0] = (uintptr_t)text_of(count);
    REQUIRE(!hit());
    return report_loss("byte", count - heard_length);
}

static jitlamp_status open_spans(size_t count)
{
    info.kind = JITLAMP_SITE_SPAN;
    REQUIRE(!hit());
    for (size_t at = 1; at < count; at++)
        jitlamp_trace_emit(site, NULL, NULL);
    for (size_t at = 0; at < count; at++)
        jitlamp_trace_exit(site, JITLAMP_RESULT_NONE, 0);
    REQUIRE(heard_count == 2 * (count - jitlamp_trace_lost()) && heard.is_exit && !heard.depth);
    return report_loss("span", jitlamp_trace_lost());
}

static jitlamp_status triggers(size_t count)
{
    char *text = repeated("suspend,delay=1@a;", count);
    *strrchr(text, ';') = 0;
    REQUIRE(!hit());
    if (jitlamp_trace_set_triggers(text, 0, &refusal))
        return refusal.status;
    for (int turn = 0; turn < 5; turn++)
        jitlamp_trace_emit(site, NULL, NULL);
    REQUIRE(heard_count == 3);
    return JITLAMP_OK;
}

/* In the current directory. */
static jitlamp_status stream_files(size_t count)
{
    options.stream_path = "stream";
    options.stream_bytes = 1;
    options.stream_files = (uint32_t)count;
    if (hit())
        return refusal.status;
    for (size_t at = 0; at < 600 * count; at++)
        jitlamp_trace_emit(site, NULL, NULL);
    jitlamp_trace_stop();
    return JITLAMP_OK;
}

const attempt trace_attempts[] = {ATTEMPT(site_text), ATTEMPT(site_arguments), ATTEMPT(site_level),
                                  ATTEMPT(sites),     ATTEMPT(string_bytes),   ATTEMPT(open_spans),
                                  ATTEMPT(triggers),  ATTEMPT(stream_files),   {0}};
