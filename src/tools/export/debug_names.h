/* DWARF 5's .debug_names, as lldb reads it. */
#ifndef JITLAMP_TOOLS_EXPORT_DEBUG_NAMES_H
#define JITLAMP_TOOLS_EXPORT_DEBUG_NAMES_H

#include "tools/export/request.h"

/* Fills two empty texts: `names` with one standard index, and `more_strings` with what must be
 * appended to .debug_str. The caller frees both, whatever the result. Warns of the units that
 * lldb must still scan. */
jitlamp_status debug_names_build(program *program, const export_request *request, text *names,
                                 text *more_strings, jitlamp_error *error);

#endif
