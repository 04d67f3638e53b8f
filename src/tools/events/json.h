/* Sites and events as JSON. Each function returns NULL when memory has run out. */
#ifndef JITLAMP_TOOLS_EVENTS_JSON_H
#define JITLAMP_TOOLS_EVENTS_JSON_H

#include "tools/events/merge.h"
#include "tools/system/json.h"

json_t *json_of_event(const merged_event *merged);
json_t *json_of_message(const trace_event *event);
json_t *json_of_site_name(const jitlamp_site_info *site);
json_t *json_of_site_file(const jitlamp_site_info *site);

/* Takes over `object`, and returns it with the event's "stack", if it has one. A stack that is not
 * whole ends with null. */
json_t *json_with_stack(json_t *object, const trace_event *event);

#endif
