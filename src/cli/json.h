/* Building and printing the JSON of a report. */
#ifndef JITLAMP_CLI_JSON_H
#define JITLAMP_CLI_JSON_H

#include "tools/system/json.h"

/* These take over their last argument, and exit when memory has run out. */
void json_push(json_t *array, json_t *value);
json_t *json_merged(json_t *object, json_t *more);

/* On one line of standard output, without and with a line end. */
void json_print(json_t *value);
void json_print_line(json_t *value);

#endif
