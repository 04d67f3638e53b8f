/* Names and paths from input files, made fit for a terminal, a line-based protocol or JSON. */
#ifndef JITLAMP_TOOLS_SYSTEM_ESCAPE_H
#define JITLAMP_TOOLS_SYSTEM_ESCAPE_H

#include "containers/vector.h"

/* Appends `string`, with \xNN for each byte of a control character or of bad UTF-8. */
bool escape_append(text *text, const char *string);

#endif
