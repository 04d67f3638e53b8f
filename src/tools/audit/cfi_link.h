/* A section as it would be after linking, as far as jumps, calls and unwind tables go. */
#ifndef JITLAMP_TOOLS_AUDIT_CFI_LINK_H
#define JITLAMP_TOOLS_AUDIT_CFI_LINK_H

#include "tools/elf/file.h"

/* For the caller to free. NULL when memory has run out. The section lies within the file. */
uint8_t *link_section(const elf_file *file, const elf_section *section);

#endif
