/* V8's .heapsnapshot, which Julia and jitlamp's own writer also use. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_V8_READER_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_V8_READER_H

#include "tools/snapshot/formats/format.h"

extern const format v8_format;

#endif
