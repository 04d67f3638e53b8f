/* From JSON's strings to those of a string_table. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_JSON_STRINGS_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_JSON_STRINGS_H

#include "tools/snapshot/formats/scan.h"
#include "tools/snapshot/graph/strings.h"

/* Reads an array through its closing bracket. If `wanted` is not NULL, it is a set of indexes below
 * `limit`, and the other strings are kept as empty ones. */
scan_result string_table_scan(string_table *table, source *source, const uint64_t *wanted,
                              size_t limit);

/* Appends the text of one JSON string, and a zero that is not counted. */
scan_result string_scan(source *source, text *into);

#endif
