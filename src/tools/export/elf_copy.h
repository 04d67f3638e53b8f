/* A copy of an ELF file with some sections added or replaced. */
#ifndef JITLAMP_TOOLS_EXPORT_ELF_COPY_H
#define JITLAMP_TOOLS_EXPORT_ELF_COPY_H

#include "tools/elf/file.h"

/* It holds `head` and then `tail`, uncompressed. */
typedef struct new_section {
    const char *name;
    const void *head;
    size_t head_size;
    const void *tail;
    size_t tail_size;
} new_section;

/* `path` may name the file itself. It is replaced in one step, and a link there is not followed. */
jitlamp_status elf_copy_write(const elf_file *file, const new_section *sections, size_t count,
                              const char *path, jitlamp_error *error);

#endif
