/* What makes a trace readable without its program: the sites that may record, and notes of
 * trouble. It only grows until tracing stops, and every file gets all of it. */
#ifndef JITLAMP_RUNTIME_TRACE_CATALOG_H
#define JITLAMP_RUNTIME_TRACE_CATALOG_H

#include "runtime/trace/sites.h"

/* Under the control lock. The first is false when memory has run out. */
bool catalog_add(site *site) INTERNAL(catalog_add);
void catalog_note(const char *message) INTERNAL(catalog_note);
void catalog_publish(void) INTERNAL(catalog_publish); /* to the rings' file */
void catalog_clear(void) INTERNAL(catalog_clear);

#endif
