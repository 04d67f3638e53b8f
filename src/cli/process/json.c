/* It is written frame by frame, as a stack may have millions. */
#include "cli/process/json.h"

#include "cli/json.h"
#include "cli/messages.h"
#include "cli/process/cause_json.h"
#include "tools/events/json.h"

#include <inttypes.h>

const char *json_of_trace_event(printer *printer, const merged_event *merged)
{
    json_t *event = json_of_event(merged);
    require_memory(event);
    if (!merged->event.words)
        json_object_set_new(event, "text", json_null());
    char *dumped = json_dumps(event, 0);
    require_memory(dumped);
    const char *kept = process_format(&printer->report.process, "%s", dumped);
    free(dumped);
    json_decref(event);
    return kept;
}

static void print_member(const char *before, const char *name, json_t *value)
{
    require_memory(value);
    printf("%s\"%s\": ", before, name);
    json_dumpf(value, stdout, JSON_ENCODE_ANY);
    json_decref(value);
}

static json_t *json_of_frame(printer *printer, const backtrace_frame *frame)
{
    static const char *const methods[] = {
        [UNWIND_TABLE] = "table",     [UNWIND_DERIVED] = "derived",
        [UNWIND_SIGNAL] = "signal",   [UNWIND_CALL] = "call",
        [UNWIND_RUNTIME] = "runtime", [UNWIND_FRAME_POINTER] = "frame pointer"};
    const jitlamp_source_frame *source = frame->source;
    const module *module = frame->file;
    uint64_t stack_pointer = frame->stack_pointer;
    const char *line =
        printer->sources ? source_files_line(printer->sources, source->file, source->line) : NULL;
    return json_pack(
        "{sI ss so so so so so so sb sb sb so so so so*}", "number", (json_int_t)frame->number,
        "language", frame->language ? frame->language : "native", "address",
        frame->language && !frame->address ? json_null() : json_of_address(frame->address),
        "stack_pointer", stack_pointer ? json_of_address(stack_pointer) : json_null(), "function",
        json_of_text(source->function), "file", json_of_text(source->file), "line",
        json_of_line(source->line), "column", json_of_line(source->column), "inlined",
        source->is_inlined, "generated", frame->is_generated, "approximate", frame->is_approximate,
        "module", json_of_text(module ? module_name(module) : NULL), "module_address",
        module ? json_of_address(frame->address - module->bias) : json_null(), "unwound_by",
        json_of_text(methods[frame->method]), "source",
        printer->sources ? json_of_text(line) : NULL);
}

static json_t *json_of_notes(const language_stack *stack)
{
    json_t *notes = json_array();
    for (size_t at = 0; at < stack->notes.count; at++)
        json_push(notes, json_pack("{ss so}", "kind", stack->notes.items[at].kind, "text",
                                   json_of_text(stack->notes.items[at].text)));
    return notes;
}

static void print_array(const char *name, const char *const *values, size_t count)
{
    printf(", \"%s\": [", name);
    for (size_t at = 0; at < count; at++)
        printf("%s%s", at ? ", " : "", values[at] ? values[at] : "null");
    putchar(']');
}

static void print_thread(printer *printer, size_t index)
{
    const thread *thread = &printer->report.process.threads.items[index];
    const thread_trace *trace = &printer->traces[index];
    backtrace frames = backtrace_of(&printer->report, index, printer->most_frames);
    print_member(index ? ", {" : "{", "id", json_integer(thread->id));
    print_member(", ", "name", json_of_text(*thread_name(thread) ? thread_name(thread) : NULL));
    print_member(", ", "group", json_integer(printer->groups.group_of[index]));
    print_member(", ", "kernel_worker", json_boolean(thread->capture == THREAD_KERNEL_WORKER));
    print_member(", ", "got_signal", json_boolean(!index && report_has_signal(&printer->report)));
    print_json_thread_cause(&printer->report, index);
    print_member(", ", "notes", json_of_notes(frames.language));
    printf(", \"frame_count\": %" PRIu64 ", \"frames\": [", frames.count);
    for (backtrace_frame frame; backtrace_next(&frames, &frame);) {
        fputs(frame.number ? ", " : "", stdout);
        json_print(json_of_frame(printer, &frame));
    }
    print_member("], ", "stopped",
                 json_of_text(frames.stack->stop ? frames.stack->stop : frames.language->stop));
    print_array("open_spans", trace->spans, trace->span_count);
    print_array("events", trace->events.items, trace->events.count);
    putchar('}');
}

void print_json_report(printer *printer)
{
    const process *process = &printer->report.process;
    const warnings *warnings = &printer->report.process.warnings;
    print_member("{", "process", process->id ? json_integer(process->id) : json_null());
    print_member(", ", "command", json_of_text(process->id ? process->command : NULL));
    print_json_cause(&printer->report);
    fputs(", \"threads\": [", stdout);
    for (size_t at = 0; at < process->threads.count; at++)
        print_thread(printer, at);
    json_t *missing = json_array();
    for (size_t at = 0; at < warnings->count && at < MOST_WARNINGS; at++)
        json_push(missing, json_of_text(warnings->messages[at]));
    print_member("], ", "missing", missing);
    printf(", \"missing_count\": %zu}\n", warnings->count);
}
