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
                                                    [FAULT_OVERWRITTEN] = "overwritten events",
                                                    [FAULT_CUT_OFF] =
                                                        "spans open when the run ended"};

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

void trace_input_take_option(trace_input *input, int option, const char *argument)
{
    if (option == 'e')
        trace_add_selection(&input->filter.selection, argument);
    else if (option == 't')
        require_memory(
            VECTOR_PUSH(&input->filter.threads, number_from("--thread", argument, 0, INT32_MAX)));
    else if (option == 'S')
        input->filter.since = nanoseconds_from("--since", argument, true);
    else
        input->filter.until = nanoseconds_from("--until", argument, true) + 1;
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

void trace_input_open(trace_input *input, int argc, char **argv)
{
    jitlamp_error error;
    if (input->filter.since > input->filter.until - 1)
        exit(complain("--since is later than --until"));
    if (!input->files.report)
        input->files = (trace_files){.report = warn, .context = input};
    if (trace_files_open(&input->files, argv + optind, (size_t)(argc - optind), &error))
        exit(complain("%s", error.message));
    require_memory(namer_attach(&input->files, (namer_paths){0}));
    if (trace_filter_check(&input->filter, &input->files, &error))
        exit(complain("%s", error.message));
}

void trace_input_close(trace_input *input)
{
    for (size_t fault = 0; input->files.report == warn && fault < FAULT_KINDS; fault++)
        if (input->messages[fault] > MOST_MESSAGES)
            warn_that("%" PRIu64 " %s in all", input->files.faults[fault],
                      trace_fault_names[fault]);
    namer_detach(&input->files);
    trace_files_close(&input->files);
    trace_filter_release(&input->filter);
}
