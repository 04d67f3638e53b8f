/* Filling an address table with the resolver's answers. There is no second reading of the DWARF:
 * the sweep asks for an address, learns how far that answer holds, and asks again there. */
#ifndef JITLAMP_TOOLS_SYMBOLIZE_SWEEP_H
#define JITLAMP_TOOLS_SYMBOLIZE_SWEEP_H

#include "tools/dwarf/program.h"
#include "tools/symbolize/table/format.h"
#include "tools/system/output.h"

/* `program` comes from program_find, with stamps kept. `header` gets the header that was written.
 */
jitlamp_status sweep_program(program *program, unsigned workers, const output *output,
                             uint64_t fingerprint, table_header *header, jitlamp_error *error);

#endif
