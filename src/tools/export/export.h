/* Indexes in the debuggers' own formats. */
#ifndef JITLAMP_TOOLS_EXPORT_EXPORT_H
#define JITLAMP_TOOLS_EXPORT_EXPORT_H

#include "tools/export/request.h"

jitlamp_status export_indexes(const export_request *request, jitlamp_error *error);

#endif
