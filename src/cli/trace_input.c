/* Opening traces for a command, filtering their events, and warning of their faults. */
#include "cli/command.h"
#include "cli/json.h"
#include "cli/messages.h"
#include "cli/trace.h"
#include "format/trace_frames.h"
#include "format/trace_selection.h"
#include "tools/events/namer.h"

#include <getopt.h>
#include <inttypes.h>

enum {
    MOST_MESSAGES = 10 /* of each kind */
};

const char *const trace_fault_names[FAULT_KINDS] = {[FAULT_DAMAGE] = "damaged places",
                                                    [FAULT_LOST] = "lost events",
                                                    [FAULT_MISSING] = "missing events",
                                                    [FAULT_UNBALANCED] = "unbalanced spans",
                                                    [FAULT_OPEN] = "open spans",
                                                    [FAULT_NOTE] = "warnings",
                                                    [FAULT_OVERWRITTEN] = "overwritten events"};

void trace_add_selection(text *selection, const char *more)
{
    jitlamp_error error;
    struct selection text = selection_of(more);
    if (selection_is_done(&text))
        exit(complain("the selection is empty; \"*\" selects every site"));
    if (selection_check(text, &error))
        exit(complain("%s", error.message));
    require_memory(text_append(selection, ",", selection->count != 0) &&
                   text_append(selection, more, strlen(more)));
}

static uint64_t time_from(const char *argument)
{
    char *end;
    double seconds = strtod(argument, &end);
    if (end == argument || *end || !(seconds >= 0 && seconds < 1e10))
        exit(complain("a time is seconds from the start of the trace, not \"%s\"", argument));
    return (uint64_t)(seconds * 1e9 + 0.5);
}

bool trace_input_take_option(trace_input *input, int option, const char *argument)
{
    if (option == 'e') {
        trace_add_selection(&input->selection, argument);
    } else if (option == 't') {
        if (!*argument || argument[strspn(argument, "0123456789")] || strlen(argument) > 9)
            exit(complain("--thread takes a thread's id, not \"%s\"", argument));
        require_memory(VECTOR_PUSH(&input->threads, (uint32_t)strtoul(argument, NULL, 10)));
    } else if (option == 'S') {
        input->since = time_from(argument);
    } else if (option == 'U') {
        input->until = time_from(argument) + 1;
    } else {
        return false;
    }
    return true;
}

bool trace_input_has_room(trace_input *input, trace_fault fault)
{
    return input->messages[fault]++ < MOST_MESSAGES;
}

static void warn(void *input, trace_fault fault, const char *message)
{
    if (trace_input_has_room(input, fault))
        print_warning(NULL, message);
}

static void require_matches(const trace_input *input)
{
    VECTOR(const jitlamp_site_info *) infos = {0};
    jitlamp_error error;
    for (size_t at = 0; at < input->files.sites.count; at++)
        require_memory(VECTOR_PUSH(&infos, &input->files.sites.items[at]->info));
    if (selection_require_matches(selection_of(input->selection.items), infos.items, infos.count,
                                  &error))
        exit(complain("%s", error.message));
    free((void *)infos.items);
}

void trace_input_open(trace_input *input, int argc, char **argv)
{
    jitlamp_error error;
    if (optind == argc)
        exit(complain("name a trace; see `jitlamp trace %s --help`", argv[0]));
    if (!input->files.report)
        input->files = (trace_files){.report = warn, .context = input};
    if (trace_files_open(&input->files, argv + optind, (size_t)(argc - optind), &error))
        exit(complain("%s", error.message));
    require_memory(namer_attach(&input->files));
    if (input->selection.count)
        require_matches(input);
}

bool trace_input_passes(trace_input *input, const merged_event *merged)
{
    const trace_event *event = &merged->event;
    if (event->time < input->since || event->time > input->until - 1)
        return false;
    bool is_wanted = !input->threads.count;
    for (size_t at = 0; at < input->threads.count; at++)
        is_wanted |= input->threads.items[at] == event->thread_id;
    if (!is_wanted || !input->selection.count)
        return is_wanted;
    for (size_t at = input->is_selected.count; at <= merged->site->index; at++)
        require_memory(VECTOR_PUSH(&input->is_selected,
                                   selection_matches(selection_of(input->selection.items),
                                                     &input->files.sites.items[at]->info)));
    return input->is_selected.items[merged->site->index];
}

void trace_input_close(trace_input *input)
{
    for (size_t fault = 0; input->files.report == warn && fault < FAULT_KINDS; fault++)
        if (input->messages[fault] > MOST_MESSAGES)
            complain("warning: %" PRIu64 " %s in all", input->files.faults[fault],
                     trace_fault_names[fault]);
    namer_detach(&input->files);
    trace_files_close(&input->files);
    free(input->selection.items);
    free(input->threads.items);
    free(input->is_selected.items);
}

json_t *json_of_message(const trace_event *event)
{
    char bytes[TRACE_LINE_BYTES];
    trace_line line = {bytes, bytes + sizeof bytes - 1};
    line_message(&line, event);
    *line.at = 0;
    return json_of_text(bytes);
}

static void add_frame(void *context, const trace_frame *frame)
{
    json_t **stack = context;
    *stack = *stack ? *stack : json_array();
    json_t *object =
        frame->is_end
            ? json_null()
            : json_pack("{so so so sb so so}", "function", json_of_text(frame->function), "file",
                        json_of_text(frame->file), "line", json_of_line(frame->line), "inlined",
                        frame->is_inlined, "module", json_of_text(frame->module), "address",
                        json_of_address(frame->address));
    require_memory(!json_array_append_new(*stack, object));
}

json_t *json_of_stack(const trace_event *event)
{
    json_t *stack = NULL;
    trace_visit_frames(event, FRAME_OF_STACK, add_frame, (void *)&stack);
    return stack;
}

json_t *json_of_site_name(const jitlamp_site_info *site)
{
    char bytes[TRACE_LINE_BYTES];
    trace_line line = {bytes, bytes + sizeof bytes};
    line_site(&line, site);
    return json_stringn(bytes, (size_t)(line.at - bytes));
}
