/* `jitlamp trace check`. */
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/messages.h"
#include "cli/syntax.h"
#include "cli/terminal.h"
#include "cli/trace/input.h"

#include <inttypes.h>
#include <stdio.h>

static const command_option options[] = {
    JSON_OPTION("one JSON object"),
    HELP_OPTION,
    {0},
};

static command_function run_command;

const command command_trace_check = {
    .name = "trace check",
    .summary = "a trace for unbalanced spans, lost events and damage",
    .forms = STRINGS("FILE... [OPTIONS]"),
    .description =
        "Reads every event, and reports damage, events that are lost or missing, spans that are "
        "unbalanced or were still open at the end, and the program's own warnings. The exit status "
        "is 1 if there are any. Events that a full ring has overwritten are counted, and are no "
        "finding. Nor are spans that were open when a run of `record -p` ended.",
    .examples = STRINGS("jitlamp trace check vm.trace"),
    .options = options,
    .operands = {.wanted = "one or more traces", .fewest = 1, .most = SIZE_MAX},
    .run = run_command,
};

typedef struct trace_checker {
    trace_input input;
    json_t *messages;
    uint64_t events;
} trace_checker;

static void keep_message(void *context, trace_fault fault, const char *message)
{
    trace_checker *checker = context;
    if (trace_input_has_room(&checker->input, fault))
        json_push(checker->messages, json_of_text(message));
}

static bool count_event(void *checker, __attribute__((unused)) const merged_event *event)
{
    ((struct trace_checker *)checker)->events++;
    return true;
}

static void print_report(const trace_checker *checker, bool has_findings)
{
    for (size_t at = 0; at < json_array_size(checker->messages); at++)
        puts(json_string_value(json_array_get(checker->messages, at)));
    const palette *colours = palette_of(stdout);
    print_in(has_findings ? colours->bad : colours->good, has_findings ? "Not whole" : "OK");
    printf(": %" PRIu64 " events", checker->events);
    for (size_t fault = 0; fault < FAULT_KINDS; fault++)
        if (checker->input.files.faults[fault])
            printf("; %s: %" PRIu64, trace_fault_names[fault], checker->input.files.faults[fault]);
    putchar('\n');
}

static void print_object(const trace_checker *checker)
{
    static const char *const keys[FAULT_KINDS] = {[FAULT_DAMAGE] = "damaged",
                                                  [FAULT_LOST] = "lost",
                                                  [FAULT_MISSING] = "missing",
                                                  [FAULT_UNBALANCED] = "unbalanced",
                                                  [FAULT_OPEN] = "open",
                                                  [FAULT_NOTE] = "warnings",
                                                  [FAULT_OVERWRITTEN] = "overwritten",
                                                  [FAULT_CUT_OFF] = "cut_off"};
    json_t *report = json_pack("{sI}", "events", (json_int_t)checker->events);
    for (size_t fault = 0; fault < FAULT_KINDS; fault++)
        require_memory(!json_object_set_new(
            report, keys[fault], json_integer((json_int_t)checker->input.files.faults[fault])));
    require_memory(!json_object_set(report, "messages", checker->messages));
    json_print_line(report);
}

static int run_command(const command *self, int argc, char **argv)
{
    bool is_json = false, has_findings = false;
    while (syntax_next_option(self, argc, argv) == OPTION_JSON)
        is_json = true;
    trace_checker checker = {.input.files = {.report = keep_message, .context = &checker},
                             .messages = json_array()};
    trace_input_open(&checker.input, argc, argv);
    require_memory(
        trace_merge(&checker.input.files, &(merge_visitor){count_event, NULL, &checker}));
    for (size_t fault = 0; fault < FAULT_KINDS; fault++)
        has_findings |= fault < FAULT_OVERWRITTEN && checker.input.files.faults[fault];
    if (is_json)
        print_object(&checker);
    else
        print_report(&checker, has_findings);
    json_decref(checker.messages);
    trace_input_close(&checker.input);
    return has_findings ? EXIT_FINDING : EXIT_SUCCESS;
}
