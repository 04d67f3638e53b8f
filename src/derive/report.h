/* One last run through the code, in address order, which writes down what is known. */
#ifndef JITLAMP_DERIVE_REPORT_H
#define JITLAMP_DERIVE_REPORT_H

#include "derive/flow.h"
#include "derive/rule_check.h"

typedef VECTOR(jitlamp_location) locations;

typedef struct report {
    VECTOR(jitlamp_frame_rule) rules;
    locations locations;
    VECTOR(jitlamp_note) notes;
    rule_check check;
} report;

/* `report` is all zeros. False when memory has run out. Release it whatever the result. */
bool report_write(report *report, flow *flow);
void report_release(report *report);

/* Puts the locations in the order of their variables. False when memory has run out. */
bool report_sort(report *report, size_t variable_count);

#endif
