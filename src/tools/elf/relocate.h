/* The few relocations that debug sections use. */
#ifndef JITLAMP_TOOLS_ELF_RELOCATE_H
#define JITLAMP_TOOLS_ELF_RELOCATE_H

#include "tools/elf/contents.h"

/* `bytes` is the part of `contents` that `relocations` applies to. */
jitlamp_status relocate(const contents *contents, const elf_section *relocations, uint8_t *bytes,
                        size_t size, jitlamp_error *error);

#endif
