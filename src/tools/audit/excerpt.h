/* Instructions, data and addresses of an image, in words. Names in them are not yet escaped. */
#ifndef JITLAMP_TOOLS_AUDIT_EXCERPT_H
#define JITLAMP_TOOLS_AUDIT_EXCERPT_H

#include "tools/audit/image.h"
#include "tools/symbolize/demangle.h"

/* Fill in the first two fields, and leave the rest zero. Release `line` in the end. */
typedef struct excerpt {
    const image *image;
    demangler *demangler;
    text line; /* each function here replaces it */
    bool is_out_of_memory;
} excerpt;

/* Its demangled name, or else where it lies. */
void excerpt_part(excerpt *excerpt, const part *part);
void excerpt_address(excerpt *excerpt, uint64_t address);

/* Returns the instruction's length. */
unsigned excerpt_instruction(excerpt *excerpt, const part *code, uint64_t offset);

/* The reference, string or bytes at an offset in a run. Returns the offset of what it shows. */
uint64_t excerpt_data(excerpt *excerpt, const part *run, uint64_t offset);

#endif
