/* Applies the relocations that debug sections, unwind tables and direct jumps and calls use. */
#ifndef JITLAMP_TOOLS_ELF_RELOCATE_H
#define JITLAMP_TOOLS_ELF_RELOCATE_H

#include "tools/elf/file.h"

typedef enum relocation_flaw {
    RELOCATIONS_APPLIED,
    RELOCATION_UNSUPPORTED,
    RELOCATION_OUT_OF_BOUNDS,
    RELOCATIONS_CUT_SHORT
} relocation_flaw;

/* The first relocation that could not be applied. */
typedef struct relocation_failure {
    relocation_flaw flaw;
    uint64_t offset;
    uint64_t type;
} relocation_failure;

/* `bytes` is a copy of the section's contents, which is taken to lie at `address`. Every relocation
 * that can be applied is, also after a failure. */
relocation_failure relocate(const elf_file *file, const elf_section *section, uint8_t *bytes,
                            size_t size, uint64_t address);

#endif
