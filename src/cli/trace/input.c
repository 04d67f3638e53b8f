#include "cli/trace/input.h"

#include "cli/messages.h"
#include "cli/syntax.h"
#include "format/trace_selection.h"
#include "tools/events/namer.h"

#include <inttypes.h>
#include <string.h>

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

static uint64_t time_from(const char *option, const char *argument)
{
    char *end;
    double seconds = strtod(argument, &end);
    if (end == argument || *end || !(seconds >= 0 && seconds < 1e10))
        exit(
            complain("%s takes seconds from the start of the trace, not \"%s\"", option, argument));
    return (uint64_t)(seconds * 1e9 + 0.5);
}

void trace_input_take_option(trace_input *input, int option, const char *argument)
{
    if (option == 'e')
        trace_add_selection(&input->selection, argument);
    else if (option == 't')
        require_memory(
            VECTOR_PUSH(&input->threads, number_from("--thread", argument, 0, INT32_MAX)));
    else if (option == 'S')
        input->since = time_from("--since", argument);
    else
        input->until = time_from("--until", argument) + 1;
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
    if (input->since > input->until - 1)
        exit(complain("--since is later than --until"));
    if (!input->files.report)
        input->files = (trace_files){.report = warn, .context = input};
    if (trace_files_open(&input->files, argv + optind, (size_t)(argc - optind), &error))
        exit(complain("%s", error.message));
    require_memory(namer_attach(&input->files, (namer_places){0}));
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
