/* gdb respells each C++ name that it reads or is asked for, and finds an index's names only in that
 * spelling: `map<const char *, long int>` is `map<char const*, long>`. */
#ifndef JITLAMP_TOOLS_EXPORT_GDB_SPELLING_H
#define JITLAMP_TOOLS_EXPORT_GDB_SPELLING_H

#include "containers/vector.h"

/* Appends one unqualified name. False when memory has run out. */
bool gdb_spelling_append(text *out, const char *name);

/* The length of an unqualified name without its template arguments. */
size_t gdb_spelling_stem(const char *name, size_t length);

#endif
