/* What Ruby's ObjectSpace.dump_all writes. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_RUBY_READER_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_RUBY_READER_H

#include "tools/snapshot/formats/format.h"

extern const format ruby_format;

#endif
