/* JITLAMP_MATCH_NAME, which reads only the symbols that the keys lead to. */
#ifndef JITLAMP_TOOLS_INDEX_BY_NAME_H
#define JITLAMP_TOOLS_INDEX_BY_NAME_H

#include "tools/index/hits.h"

jitlamp_status find_by_name(hits *hits, const char *name, jitlamp_error *error);

#endif
