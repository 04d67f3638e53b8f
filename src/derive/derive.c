/* The public calls that do the work at once. */
#include "base/status.h"
#include "derive/graph_build.h"
#include "derive/input.h"
#include "derive/report.h"

typedef struct result {
    jitlamp_derived derived;
    jitlamp_details details;
    report report;
} result;

static void publish(result *result, bool is_balanced)
{
    const report *report = &result->report;
    const rule_check *check = &report->check;
    result->details = (jitlamp_details){sizeof result->details,  report->rules.items,
                                        report->rules.count,     report->locations.items,
                                        report->locations.count, JITLAMP_DETAILS_KEEP_LOCATIONS};
    result->derived = (jitlamp_derived){.size = sizeof(jitlamp_derived),
                                        .details = &result->details,
                                        .notes = report->notes.items,
                                        .note_count = report->notes.count,
                                        .disputes = check->disputes.items,
                                        .dispute_count = check->disputes.count,
                                        .instruction_count = check->instruction_count,
                                        .agreed_count = check->agreed_count,
                                        .disputed_count = check->disputed_count,
                                        .is_balanced = is_balanced};
}

jitlamp_status jitlamp_derive(const jitlamp_machine_code *given, jitlamp_derived **derived,
                              jitlamp_error *error)
{
    jitlamp_machine_code code;
    if (!derived)
        return FAIL(error, JITLAMP_ERROR_INVALID, "the pointer for the result is NULL");
    jitlamp_status status = machine_code_check(given, &code, error);
    if (status)
        return status;
    machine_code_fill_defaults(&code);
    graph graph = {0};
    flow flow = {0};
    result *result = calloc(1, sizeof *result);
    bool is_whole = result && graph_build(&graph, &code) && flow_solve(&flow, &graph, &code) &&
                    report_write(&result->report, &flow) &&
                    /* NULL would say that nothing was derived. */
                    VECTOR_RESERVE(&result->report.rules, 1);
    bool is_balanced = code.claims && flow.trust.has_return && !flow.trust.has_broken_exit;
    flow_release(&flow);
    graph_release(&graph);
    /* Only now, so that it can use their memory. */
    if (!is_whole || !report_sort(&result->report, code.variable_count)) {
        jitlamp_derived_destroy((jitlamp_derived *)result);
        return FAIL_NO_MEMORY(error);
    }
    publish(result, is_balanced);
    *derived = &result->derived;
    for (size_t at = 0; code.on_note && at < result->derived.note_count; at++)
        code.on_note(code.context, code.ranges[0].start, &result->derived.notes[at]);
    return JITLAMP_OK;
}

void jitlamp_derived_destroy(jitlamp_derived *derived)
{
    if (derived)
        report_release(&((result *)derived)->report);
    free(derived);
}
