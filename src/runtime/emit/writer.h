/* Writes many functions as one ELF object, with symbols, DWARF 5 lines and unwind tables. */
#ifndef JITLAMP_EMIT_WRITER_H
#define JITLAMP_EMIT_WRITER_H

#include "runtime/emit/writer_state.h"

/* Writes the sections. Fails with JITLAMP_ERROR_NO_MEMORY, or JITLAMP_ERROR_LIMIT for an object
 * past OBJECT_MAX_BYTES. */
jitlamp_status writer_build(object_writer *writer, const object_plan *plan) INTERNAL(writer_build);

/* The bytes that writer_assemble needs, aligned to 8. */
size_t writer_size(const object_writer *writer, const object_plan *plan) INTERNAL(writer_size);
elf_image writer_assemble(const object_writer *writer, const object_plan *plan, void *destination)
    INTERNAL(writer_assemble);

Elf64_Ehdr writer_file_header(const target_cpu *cpu, size_t table, size_t sections,
                              unsigned names_section) INTERNAL(writer_file_header);

#endif
