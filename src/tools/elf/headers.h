/* ELF's headers and notes, for either word size and byte order. Each is read from a cursor, so the
 * bytes may be those of a file, of a core, or of a copy of a process's memory. */
#ifndef JITLAMP_TOOLS_ELF_HEADERS_H
#define JITLAMP_TOOLS_ELF_HEADERS_H

#include "tools/system/cursor.h"

#include <elf.h>

/* Where the program headers or the section headers lie. */
typedef struct elf_header_table {
    uint64_t offset; /* from the ELF header; 0 if there is no such table */
    uint64_t count;
    uint16_t entry_size; /* as the word size demands */
    uint16_t stated_entry_size;
} elf_header_table;

typedef struct elf_header {
    bool is_64_bit;
    bool is_big_endian;
    uint16_t type;
    uint16_t machine;
    uint16_t size; /* of this header in the file */
    uint64_t entry;
    elf_header_table segments;
    elf_header_table sections;
    uint32_t section_names; /* the index of the section that holds them */
} elf_header;

typedef struct elf_segment {
    uint32_t type;
    uint32_t flags;
    uint64_t offset;
    uint64_t address;
    uint64_t file_size;
    uint64_t memory_size;
    uint64_t alignment;
} elf_segment;

typedef struct elf_section {
    uint32_t name_offset;
    uint32_t type;
    uint32_t link;
    uint32_t info;
    uint64_t flags;
    uint64_t address;
    uint64_t offset;
    uint64_t size;
    uint64_t alignment;
    /* Only the sections of an elf_file have these. */
    const char *name;
    uint32_t relocations; /* the section that holds this one's, or 0 */
} elf_section;

typedef struct elf_note {
    uint32_t type;
    cursor owner; /* with its zero byte */
    cursor data;
} elf_note;

typedef enum elf_header_result {
    ELF_HEADER_READ,
    ELF_HEADER_NOT_ELF,
    ELF_HEADER_CUT_SHORT
} elf_header_result;

/* `bytes` begins at the ELF header. A count that is too large for that header is kept in the first
 * section header, and is taken from there if `bytes` reaches so far. */
elf_header_result elf_header_read(cursor bytes, elf_header *header);

/* Takes those counts from a first section header that the caller has read by other means. */
void elf_header_extend(elf_header *header, const elf_section *first);

/* The entries of a table, among the bytes that begin at the ELF header. The cursor is empty, and
 * has a fault, unless they are all there. */
cursor elf_header_table_cursor(const elf_header_table *table, cursor bytes);

/* Each of these steps over one entry, and is false if there was no whole one. */
bool elf_segment_read(const elf_header *header, cursor *entries, elf_segment *segment);
bool elf_section_read(const elf_header *header, cursor *entries, elf_section *section);

/* `notes` has the file's byte order, and `alignment` is that of its section or segment. False at
 * the end, and at damage, which leaves a fault in the cursor. */
bool elf_note_read(cursor *notes, uint64_t alignment, elf_note *note);
bool elf_note_is_from(const elf_note *note, const char *owner);

/* Among the notes of a section or a segment. Empty if there is none. */
cursor elf_find_build_id(cursor notes, uint64_t alignment);

#endif
