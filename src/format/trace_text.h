/* An event as text, with its site's printf format filled in. Formats come from files, so they are
 * interpreted here and never given to printf. All of it is signal-safe. */
#ifndef JITLAMP_FORMAT_TRACE_TEXT_H
#define JITLAMP_FORMAT_TRACE_TEXT_H

#include "format/trace_event.h"
#include "format/trace_line.h"

/* The filled-in format, or the exit value. */
void line_message(trace_line *line, const trace_event *event) INTERNAL(line_message);

/* The time, the thread, the site, the message and any stack, with a line end. */
void line_event(trace_line *line, const trace_event *event, bool is_flat) INTERNAL(line_event);

#endif
