/* A crash report as one JSON object. It is written frame by frame, as a stack may have millions. */
#include "cli/crash.h"
#include "cli/json.h"
#include "cli/messages.h"
#include "cli/trace_json.h"

#include <inttypes.h>

const char *crash_json_of_event(crash_report *report, const merged_event *merged)
{
    json_t *event = json_of_event(merged);
    require_memory(event);
    if (!merged->event.words)
        json_object_set_new(event, "text", json_null());
    char *dumped = json_dumps(event, 0);
    require_memory(dumped);
    const char *kept = gaps_format(&report->crash.gaps, "%s", dumped);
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

static json_t *json_of_signal(const signal_info *info, bool has_details)
{
    signal_meaning meaning = signal_explain(info, has_details);
    return json_pack("{si ss so so so so}", "number", info->number, "name", meaning.name, "code",
                     has_details ? json_integer(info->code) : json_null(), "cause",
                     json_of_text(meaning.cause), "address",
                     meaning.has_address ? json_of_address(info->address) : json_null(), "sender",
                     meaning.sender ? json_integer(meaning.sender) : json_null());
}

static json_t *json_of_row(crash_report *report, const crash_row *row)
{
    static const char *const methods[] = {[UNWIND_TABLE] = "table",
                                          [UNWIND_DERIVED] = "derived",
                                          [UNWIND_SIGNAL] = "signal",
                                          [UNWIND_CALL] = "call",
                                          [UNWIND_FRAME_POINTER] = "frame pointer"};
    const jitlamp_source_frame *source = row->source;
    const module *module = row->frame->location->place.module;
    bool is_generated = module && module->kind == MODULE_GENERATED;
    bool is_native = module && !is_generated;
    const char *line =
        report->sources ? source_files_line(report->sources, source->file, source->line) : NULL;
    return json_pack(
        "{sI so so so so so sb sb so so so so*}", "number", (json_int_t)row->number, "address",
        json_of_address(row->frame->pc), "function", json_of_text(source->function), "file",
        json_of_text(source->file), "line", json_of_line(source->line), "column",
        json_of_line(source->column), "inlined", source->is_inlined, "generated", is_generated,
        "module", json_of_text(is_native ? module->path ? module->path : "[vdso]" : NULL),
        "module_address", is_native ? json_of_address(row->frame->pc - module->bias) : json_null(),
        "unwound_by", json_of_text(methods[row->frame->method]), "source",
        report->sources ? json_of_text(line) : NULL);
}

static void print_array(const char *name, const char *const *values, size_t count)
{
    printf(", \"%s\": [", name);
    for (size_t at = 0; at < count; at++)
        printf("%s%s", at ? ", " : "", values[at] ? values[at] : "null");
    putchar(']');
}

static void print_thread(crash_report *report, size_t index)
{
    const thread_trace *trace = &report->traces[index];
    crash_rows rows = crash_rows_of(report, index);
    const signal_info *handled = &rows.stack->handled;
    print_member(index ? ", {" : "{", "id",
                 json_integer(report->crash.core.threads.items[index].id));
    print_member(", ", "got_signal", json_boolean(!index && crash_has_signal(&report->crash)));
    print_member(", ", "handling", handled->number ? json_of_signal(handled, true) : json_null());
    printf(", \"frame_count\": %" PRIu64 ", \"frames\": [", rows.count);
    for (crash_row row; crash_rows_next(&rows, &row);) {
        fputs(row.number ? ", " : "", stdout);
        json_print(json_of_row(report, &row));
    }
    print_member("], ", "stopped", json_of_text(rows.stack->stop));
    print_array("open_spans", trace->spans, trace->span_count);
    print_array("events", trace->events.items, trace->events.count);
    putchar('}');
}

void crash_print_json(crash_report *report)
{
    const core *core = &report->crash.core;
    const gaps *gaps = &report->crash.gaps;
    print_member("{", "process", core->process_id ? json_integer(core->process_id) : json_null());
    print_member(", ", "command", json_of_text(core->process_id ? core->command : NULL));
    print_member(", ", "signal",
                 crash_has_signal(&report->crash)
                     ? json_of_signal(&core->signal, core->has_signal_details)
                     : json_null());
    fputs(", \"threads\": [", stdout);
    for (size_t at = 0; at < core->threads.count; at++)
        print_thread(report, at);
    json_t *missing = json_array();
    for (size_t at = 0; at < gaps->count && at < MOST_GAPS; at++)
        json_push(missing, json_of_text(gaps->messages[at]));
    print_member("], ", "missing", missing);
    printf(", \"missing_count\": %zu}\n", gaps->count);
}
