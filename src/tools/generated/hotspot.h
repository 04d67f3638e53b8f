/* HotSpot's own record of each piece of its code, which it calls a blob. There are two reasons to
 * read it. HotSpot's perf map is written once, on request, and goes out of date as code is freed
 * and its room is used again. And its compiled code has neither a table nor a frame pointer, but
 * the blob has the size of its frame. */
#ifndef JITLAMP_TOOLS_GENERATED_HOTSPOT_H
#define JITLAMP_TOOLS_GENERATED_HOTSPOT_H

#include "tools/generated/code_log.h"
#include "tools/generated/hotspot_layout.h"

typedef struct hotspot_blob {
    uint64_t address;
    uint64_t code_start;
    uint64_t code_end;
    uint64_t frame_size;  /* with the return address; 0 if it has no frame of one size */
    uint64_t frame_start; /* the first instruction at which that frame is complete */
    hotspot_name name;
    bool is_interpreter;
    bool is_method;
    bool is_native_method; /* so the code only calls it, and has no records of lines */
} hotspot_blob;

/* False if the address is in no blob. */
bool hotspot_find_blob(const hotspot_layout *layout, modules *modules, uint64_t address,
                       hotspot_blob *blob);

/* The same without its name and its kind, so that it reads only through `process`. */
bool hotspot_locate_blob(const hotspot_layout *layout, process *process, uint64_t address,
                         hotspot_blob *blob);

/* Whether an entry of a log still describes the code of this blob. */
bool hotspot_confirms(const hotspot_layout *layout, process *process, const hotspot_blob *blob,
                      const logged_code *code);

#endif
