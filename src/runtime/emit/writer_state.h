/* What the parts of the object writer share: the plan of an object, and the sections so far. */
#ifndef JITLAMP_EMIT_WRITER_STATE_H
#define JITLAMP_EMIT_WRITER_STATE_H

#include "runtime/emit/frames.h"
#include "runtime/emit/image.h"
#include "runtime/emit/lines.h"

#include <elf.h>

/* The addresses of one .text section. Debuggers need the sections of all objects to be apart. */
typedef struct code_run {
    uint64_t start;
    uint64_t end;
} code_run;

typedef struct object_plan {
    const target_cpu *cpu;
    const range_node *const *ranges; /* every range of each function, in address order */
    size_t range_count;
    const code_run *runs; /* in address order; each range lies in one */
    size_t run_count;
    size_t spare_sections; /* for image_split */
    frame_reader frame_reader;
} object_plan;

/* The position in `plan->ranges` of the one that starts at `address`. */
static inline size_t plan_position(const object_plan *plan, uint64_t address)
{
    size_t position = 0;
    for (size_t left = plan->range_count; left > 1; left -= left / 2)
        if (plan->ranges[position + left / 2]->start <= address)
            position += left / 2;
    return position;
}

/* A field that depends on where things end up: an address, or an offset in another section. */
typedef struct writer_link {
    uint32_t at;
    uint16_t section; /* that holds the field */
    uint16_t target;  /* SECTION_NULL for an address */
} writer_link;

/* What only functions with scopes need. Each is an array. */
typedef enum scope_buffer {
    SCOPE_LOCATIONS,  /* .debug_loclists */
    SCOPE_REFERENCES, /* from one of the unit's entries to another */
    SCOPE_TABLES,     /* the unit's tables of types, */
    SCOPE_TYPE_SLOTS, /* where each of their types is, */
    SCOPE_TYPE_QUEUE, /* and the ones that it uses */
    SCOPE_PIECES,     /* these three are of one function */
    SCOPE_ORIGINS,
    SCOPE_LISTS,
    SCOPE_BUFFER_COUNT
} scope_buffer;

/* All zeros is a new writer. It keeps small buffers from one object to the next. */
typedef struct object_writer {
    buffer sections[SECTION_ABBREVS]; /* the ones whose bytes vary */
    buffer entries;                   /* the unit's functions, which follow its own entry */
    line_table_writer lines;
    buffer units;
    buffer lengths;
    bool has_scopes; /* some function of this object does */
    bool has_types;  /* likewise */
    buffer scopes[SCOPE_BUFFER_COUNT];
    bool keeps_links; /* for a file that is put together from many objects' sections */
    buffer links;
    bool lists_offsets; /* so that the object can be joined with others */
    buffer offsets;
} object_writer;

static inline unsigned writer_first_text(const object_writer *writer)
{
    return SECTION_FIRST_TEXT + writer->has_scopes;
}

static inline void writer_note_link(object_writer *writer, unsigned section, size_t at,
                                    unsigned target)
{
    if (writer->keeps_links)
        buffer_append(&writer->links,
                      &(writer_link){(uint32_t)at, (uint16_t)section, (uint16_t)target},
                      sizeof(writer_link));
}

/* `out` holds `section`, or the part of it that the unit writes aside. */
static inline void writer_address(object_writer *writer, unsigned section, buffer *out,
                                  uint64_t address)
{
    writer_note_link(writer, section, out->size, SECTION_NULL);
    buffer_u64(out, address);
}

/* Writes a field of .debug_info that holds an offset in the section `target`. */
void writer_offset(object_writer *writer, buffer *entries, unsigned target, size_t offset)
    INTERNAL(writer_offset);

/* Keeps every offset within 32 bits. */
#define OBJECT_MAX_BYTES ((size_t)1 << 30)

/* Calls `reset`, which is buffer_recycle or buffer_release, for each buffer. A writer is recycled
 * after each object, written or not. */
void writer_reset(object_writer *writer, void (*reset)(buffer *)) INTERNAL(writer_reset);

#endif
