#include "tools/events/json.h"

#include "format/trace_frames.h"
#include "format/trace_site.h"

json_t *json_of_message(const trace_event *event)
{
    char bytes[TRACE_LINE_BYTES];
    trace_line line = {bytes, bytes + sizeof bytes - 1};
    line_message(&line, event);
    *line.at = 0;
    return json_of_text(bytes);
}

typedef struct frame_array {
    json_t *frames; /* NULL until there is one */
    bool has_failed;
} frame_array;

static void add_frame(void *context, const trace_frame *frame)
{
    frame_array *stack = context;
    stack->frames = stack->frames ? stack->frames : json_array();
    json_t *object =
        frame->is_end
            ? json_null()
            : json_pack("{so so so sb so so so}", "function", json_of_text(frame->function), "file",
                        json_of_text(frame->file), "line", json_of_line(frame->line), "inlined",
                        frame->is_inlined, "module", json_of_text(frame->module), "address",
                        frame->module ? json_null() : json_of_address(frame->address),
                        "module_address",
                        frame->module ? json_of_address(frame->address) : json_null());
    stack->has_failed |= json_array_append_new(stack->frames, object) != 0;
}

json_t *json_with_stack(json_t *object, const trace_event *event)
{
    frame_array stack = {0};
    trace_visit_frames(event, FRAME_OF_STACK, add_frame, &stack);
    if (stack.frames)
        stack.has_failed |= json_object_set_new(object, "stack", stack.frames) != 0;
    if (!stack.has_failed)
        return object;
    json_decref(object);
    return NULL;
}

json_t *json_of_site_name(const jitlamp_site_info *site)
{
    char bytes[TRACE_LINE_BYTES];
    trace_line line = {bytes, bytes + sizeof bytes};
    line_site(&line, site);
    return json_stringn(bytes, (size_t)(line.at - bytes));
}

json_t *json_of_site_file(const jitlamp_site_info *site)
{
    return json_of_text(*site->file ? site->file : NULL);
}

json_t *json_of_event(const merged_event *merged)
{
    const trace_event *event = &merged->event;
    const jitlamp_site_info *site = event->site;
    bool is_exit = event->type == TRACE_EXIT;
    const char *type = is_exit                      ? "exit"
                       : event->type == TRACE_ENTRY ? "entry"
                                                    : site_kind_name(site->kind);
    json_t *object = json_pack(
        "{sI sI sI so* sI ss so so so so so* so*}", "time", (json_int_t)event->time, "process",
        (json_int_t)merged->header->process_id, "thread", (json_int_t)event->thread_id, "coroutine",
        event->coroutine ? json_integer(event->coroutine) : NULL, "depth", (json_int_t)event->depth,
        "type", type, "site", json_of_site_name(site), "text", json_of_message(event), "file",
        json_of_site_file(site), "line", json_of_line(site->line), "duration",
        is_exit ? json_integer((json_int_t)event->duration) : NULL, "untimed",
        trace_is_untimed(event) ? json_true() : NULL);
    return json_with_stack(object, event);
}
