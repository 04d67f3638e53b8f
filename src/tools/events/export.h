/* Saving a trace in the formats that other programs read. A failure leaves no partial file. */
#ifndef JITLAMP_TOOLS_EVENTS_EXPORT_H
#define JITLAMP_TOOLS_EVENTS_EXPORT_H

#include "tools/events/filter.h"

jitlamp_status trace_export_chrome(trace_files *files, trace_filter *filter, const char *path,
                                   jitlamp_error *error);

/* Makes the directory if it is absent. */
jitlamp_status trace_export_ctf(trace_files *files, trace_filter *filter, const char *directory,
                                jitlamp_error *error);

#endif
