/* What is known of an address: its function, and the calls that are inlined into it there. */
#ifndef JITLAMP_TOOLS_DWARF_FRAMES_H
#define JITLAMP_TOOLS_DWARF_FRAMES_H

#include "containers/vector.h"

#include <jitlamp/symbolize.h>

/* The frame that jitlamp_symbolize gives its visitor is the first member of one of these. Until
 * then it holds every name of the function, since the caller's flags choose among them. */
typedef struct detailed_frame {
    jitlamp_source_frame source;
    const char *short_name;     /* NULL only if source.function is */
    const char *unit_directory; /* where the compiler ran */
    const char *start_file;     /* where the function is declared */
    uint32_t start_line;
    bool has_start_address; /* code in several ranges has none */
    uint64_t start_address;
    /* The symbol that names the outermost frame better than the DWARF does, or NULL. */
    const char *symbol_name;
    uint64_t symbol_address;
} detailed_frame;

typedef VECTOR(detailed_frame) frames; /* outermost first */

#endif
