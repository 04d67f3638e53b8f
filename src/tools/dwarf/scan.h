/* A parallel visit to every unit of a program. */
#ifndef JITLAMP_TOOLS_DWARF_SCAN_H
#define JITLAMP_TOOLS_DWARF_SCAN_H

#include "tools/dwarf/program.h"
#include "tools/dwarf/progress.h"

typedef struct scan scan;

/* A skeleton is replaced by its split unit, and by the type units that come with it. A fault costs
 * a warning, unless memory has run out. */
typedef void unit_visitor(scan *scan, void *context, unsigned worker, const unit *unit,
                          jitlamp_error *fault);

/* The report's function may be NULL. */
jitlamp_status scan_program(program *program, unsigned workers, progress_report report,
                            unit_visitor *visit, void *context, jitlamp_error *error);

/* dwz's alternate file serves many programs, so only the units that a visitor passes here are
 * visited, once each. A unit of any other file is ignored. */
void scan_import(scan *scan, unit_header *header, jitlamp_error *fault);

#endif
