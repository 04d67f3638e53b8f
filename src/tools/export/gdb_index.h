/* .gdb_index, in version 8: gdb 13 ignores version 9. */
#ifndef JITLAMP_TOOLS_EXPORT_GDB_INDEX_H
#define JITLAMP_TOOLS_EXPORT_GDB_INDEX_H

#include "tools/export/request.h"

/* `index` is empty, and the caller frees it whatever the result. */
jitlamp_status gdb_index_build(program *program, const export_request *request, text *index,
                               jitlamp_error *error);

/* The index of dwz's alternate file, which lists its units and nothing else. */
jitlamp_status gdb_index_build_alternate(const dwarf_file *file, text *index, jitlamp_error *error);

#endif
