/* DevTools' rules for which of V8's references count. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_V8_RULES_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_V8_RULES_H

#include "tools/snapshot/graph/rules.h"

/* These are false when memory has run out. The second only reads the graph. */
bool v8_mark_rules(rules *rules, graph *graph);
bool v8_find_page(rules *rules, const graph *graph);

#endif
