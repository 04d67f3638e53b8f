/* The probe: an object with no code, through which the host learns what a stock gdb is doing. */
#ifndef JITLAMP_JIT_PROBE_H
#define JITLAMP_JIT_PROBE_H

#include "base/internal.h"
#include "format/jit_interface.h"

#include <stdbool.h>

/* Make an entry's object the probe, or an object with nothing in it. Each is for one entry. */
void probe_write(jit_code_entry *entry) INTERNAL(probe_write);
void probe_write_empty(jit_code_entry *entry) INTERNAL(probe_write_empty);

/* Has a gdb loaded the probe? No other debugger gives a sign, nor does `jitlamp gdb`, nor a gdb
 * whose breakpoints the platform keeps for it. */
bool probe_sees_gdb(void) INTERNAL(probe_sees_gdb);

/* Is that gdb in a `finish`, `next`, `step`, `until`, `advance` or function call, on any thread? */
bool probe_sees_command(void) INTERNAL(probe_sees_command);

#endif
