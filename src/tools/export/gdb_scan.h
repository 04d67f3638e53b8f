/* The scan that feeds .gdb_index, and the programs that it refuses. */
#ifndef JITLAMP_TOOLS_EXPORT_GDB_SCAN_H
#define JITLAMP_TOOLS_EXPORT_GDB_SCAN_H

#include "tools/export/gdb_symbols.h"
#include "tools/export/request.h"

typedef struct gdb_scan {
    program *program;
    unsigned worker_count;
    gdb_symbols *workers;
    gdb_shared_units shared;
    struct gdb_unit *units; /* the program's, and then those of dwz's alternate file */
    size_t unit_count;
    VECTOR(size_t) partials;
} gdb_scan;

/* Release the scan whatever the result. */
jitlamp_status gdb_scan_run(gdb_scan *scan, program *program, const export_request *request,
                            jitlamp_error *error);
void gdb_scan_release(gdb_scan *scan);

#endif
