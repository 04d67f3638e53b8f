/* Sites and events as JSON, for traces and for crash reports. */
#ifndef JITLAMP_CLI_TRACE_JSON_H
#define JITLAMP_CLI_TRACE_JSON_H

#include "cli/json.h"
#include "tools/events/merge.h"

json_t *json_of_event(const merged_event *merged);
json_t *json_of_message(const trace_event *event);
/* NULL if the event has none. A stack that is not whole ends with null. */
json_t *json_of_stack(const trace_event *event);
json_t *json_of_site_name(const jitlamp_site_info *site);
json_t *json_of_site_file(const jitlamp_site_info *site);

#endif
