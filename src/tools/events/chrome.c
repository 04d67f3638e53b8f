/* A span is written as one object, at its exit, so that no filter can leave half of one. */
#include "tools/events/chrome.h"

#include "tools/events/json.h"

#include <string.h>

enum {
    FIRST_COROUTINE_ROW = 1 << 24 /* above every thread's id */
};

typedef struct chrome_writer {
    FILE *out;
    const trace_files *files;
    trace_filter *filter;
    map named_rows;
    bool has_events;
} chrome_writer;

/* Takes over `object`. This and the functions below are false when memory has run out. */
static bool put_object(chrome_writer *writer, json_t *object)
{
    char *text = json_dumps(object, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(object);
    if (!text)
        return false;
    fprintf(writer->out, "%s%s", writer->has_events ? ",\n" : "\n", text);
    writer->has_events = true;
    free(text);
    return true;
}

/* Viewers nest spans by thread, so each coroutine passes for one. */
static json_int_t row_of(const trace_event *event)
{
    return event->coroutine ? FIRST_COROUTINE_ROW + (json_int_t)event->coroutine : event->thread_id;
}

static bool name_row(chrome_writer *writer, const merged_event *merged)
{
    const trace_header *header = merged->header;
    char name[32] = "";
    json_int_t row = row_of(&merged->event);
    uint64_t key = (uint64_t)header->process_id << 32 | (uint64_t)row;
    if (map_get(&writer->named_rows, key))
        return true;
    if (merged->event.coroutine)
        snprintf(name, sizeof name, "coroutine %u", merged->event.coroutine);
    else
        memcpy(name, header->thread_name, sizeof header->thread_name);
    return map_put(&writer->named_rows, key, 1) &&
           put_object(writer, json_pack("{ss ss sI sI s{so}}", "ph", "M", "name", "thread_name",
                                        "pid", (json_int_t)header->process_id, "tid", row, "args",
                                        "name", json_of_text(name)));
}

static json_t *json_of_details(const trace_event *event)
{
    return json_with_stack(json_pack("{so}", "message", json_of_message(event)), event);
}

static json_t *json_of_chrome_event(const merged_event *merged, json_t *details)
{
    const trace_event *event = &merged->event;
    bool is_exit = event->type == TRACE_EXIT, is_instant = event->type == TRACE_EVENT;
    const char *phase = is_exit ? "X" : is_instant ? "i" : "B";
    return json_pack("{ss so so sf so* ss* sI sI sO}", "ph", phase, "name",
                     json_of_site_name(event->site), "cat", json_of_text(event->site->component),
                     "ts", (double)(event->time - event->duration) / 1000, "dur",
                     is_exit ? json_real((double)event->duration / 1000) : NULL, "s",
                     is_instant ? "t" : NULL, "pid", (json_int_t)merged->header->process_id, "tid",
                     row_of(event), "args", details);
}

static bool add_result(json_t *details, const trace_event *event)
{
    if (trace_is_untimed(event) && json_object_set_new(details, "untimed", json_true()))
        return false;
    return !trace_result_kind(event) ||
           !json_object_set_new(details, "result", json_of_message(event));
}

/* Takes over `details`. */
static bool put_event(chrome_writer *writer, const merged_event *merged, json_t *details)
{
    bool has_memory = !trace_filter_passes(writer->filter, writer->files, merged) ||
                      (add_result(details, &merged->event) && name_row(writer, merged) &&
                       put_object(writer, json_of_chrome_event(merged, details)));
    json_decref(details);
    return has_memory;
}

static bool take_event(void *writer, const merged_event *merged)
{
    if (merged->event.type == TRACE_EXIT)
        return put_event(writer, merged, merged->has_entry ? *merged->kept : json_object());
    json_t *details = json_of_details(&merged->event);
    if (merged->event.type != TRACE_ENTRY)
        return put_event(writer, merged, details);
    *merged->kept = details;
    return details != NULL;
}

static bool take_open_span(void *writer, const merged_event *entry)
{
    return put_event(writer, entry, *entry->kept);
}

bool chrome_write(FILE *out, trace_files *files, trace_filter *filter)
{
    chrome_writer writer = {.out = out, .files = files, .filter = filter};
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", out);
    bool has_memory = trace_merge(files, &(merge_visitor){take_event, take_open_span, &writer});
    if (has_memory)
        fputs("\n]}\n", out);
    map_release(&writer.named_rows);
    return has_memory;
}
