/* Writes many functions as one ELF object, with symbols, DWARF 5 lines and unwind tables. */
#ifndef JITLAMP_EMIT_WRITER_H
#define JITLAMP_EMIT_WRITER_H

#include "runtime/emit/cpu.h"
#include "runtime/emit/image.h"
#include "runtime/emit/lines.h"

#include <elf.h>

/* The addresses of one .text section. Debuggers need the sections of all objects to be apart. */
typedef struct code_run {
    uint64_t start;
    uint64_t end;
} code_run;

typedef struct object_plan {
    const cpu *cpu;
    const range_node *const *ranges; /* every range of each function, in address order */
    size_t range_count;
    const code_run *runs; /* in address order; each range lies in one */
    size_t run_count;
    size_t spare_sections; /* for image_split */
} object_plan;

/* All zeros is a new writer. It keeps small buffers from one object to the next. */
typedef struct writer {
    buffer sections[SECTION_ABBREVS]; /* the ones whose bytes vary */
    buffer entries;                   /* the unit's functions, which follow its own entry */
    line_table lines;
    buffer units;
    buffer lengths;
} writer;

/* Keeps every offset within 32 bits. */
#define OBJECT_MAX_BYTES ((size_t)1 << 30)

/* Writes the sections. Fails with JITLAMP_ERROR_NO_MEMORY, or JITLAMP_ERROR_LIMIT for an object
 * past OBJECT_MAX_BYTES. */
jitlamp_status writer_build(writer *writer, const object_plan *plan) INTERNAL(writer_build);

/* The bytes that writer_assemble needs, aligned to 8. */
size_t writer_size(const writer *writer, const object_plan *plan) INTERNAL(writer_size);
image writer_assemble(const writer *writer, const object_plan *plan, void *destination)
    INTERNAL(writer_assemble);

Elf64_Ehdr writer_file_header(const cpu *cpu, size_t table, size_t sections, unsigned names_section)
    INTERNAL(writer_file_header);

/* Calls `reset`, which is buffer_recycle or buffer_release, for each buffer. A writer is recycled
 * after each object, written or not. */
void writer_reset(writer *writer, void (*reset)(buffer *)) INTERNAL(writer_reset);

#endif
