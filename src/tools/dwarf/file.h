/* The DWARF of one ELF file: its sections, and the headers of its units.
 *
 * Throughout the reader, a parameter named `fault` is an error that sticks: the caller sets its
 * status to JITLAMP_OK, only the first failure is kept, and one check after a record is enough. */
#ifndef JITLAMP_TOOLS_DWARF_FILE_H
#define JITLAMP_TOOLS_DWARF_FILE_H

#include "base/status.h"
#include "format/dwarf.h"
#include "tools/elf/contents.h"
#include "tools/elf/search.h"
#include "tools/elf/symbols.h"
#include "tools/system/once.h"

#include <inttypes.h>

/* Each of these notes a failure, and evaluates to false. */
#define FAULT_AT(fault, contents, offset, ...)                                                     \
    ((fault)->status ? false : (contents_describe(fault, contents, offset, __VA_ARGS__), false))
#define FAULT_NO_MEMORY(fault) ((void)FAIL_NO_MEMORY(fault), false)

/* contents_require, for a reader with a `fault`. */
static inline bool section_require(const contents *section, uint64_t offset, uint64_t size,
                                   jitlamp_error *fault)
{
    return !contents_require(section, offset, size, fault->status ? NULL : fault);
}

typedef enum section_kind {
    SECTION_INFO,
    SECTION_STR,
    SECTION_TYPES,
    SECTION_LINE,
    /* The sections above are the large ones, and their readers call contents_require. */
    SECTIONS_REQUIRED_IN_PARTS,
    SECTION_RNGLISTS = SECTIONS_REQUIRED_IN_PARTS,
    SECTION_RANGES,
    SECTION_ABBREV,
    SECTION_STR_OFFSETS,
    SECTION_LINE_STR,
    SECTION_ADDR,
    SECTION_ARANGES,
    SECTION_CU_INDEX,
    SECTION_TU_INDEX,
    SECTION_COUNT
} section_kind;

/* What decides the size of a form. */
typedef struct encoding {
    uint8_t version;
    uint8_t address_size;
    uint8_t offset_size;
} encoding;

typedef struct unit_header {
    uint64_t offset; /* in its section */
    uint64_t end;
    uint64_t id; /* a type's signature, or the id of a split unit */
    uint64_t abbrev_offset;
    struct dwarf_file *file;
    struct unit_header *partner; /* a skeleton's split unit, and the reverse: see program_split */
    uint32_t type_offset;        /* of a type unit's type, from `offset` */
    uint32_t abbrev_slot;
    /* Where its parts of the other sections begin, in a package. */
    uint32_t line_part;
    uint32_t str_offsets_part;
    uint32_t rnglists_part;
    uint32_t loclists_part;
    encoding encoding;
    uint8_t section; /* SECTION_INFO or SECTION_TYPES */
    uint8_t type;    /* DW_UT_; before DWARF 5, only compile or type */
    uint8_t size;    /* of the header */
    bool has_sought_partner;
    bool was_forgotten; /* by unit_forget_once */
} unit_header;

typedef struct dwarf_file {
    const elf_file *elf;
    search *search;
    bool is_split; /* its sections' names end in .dwo */
    bool is_package;
    const struct dwarf_file *alternate; /* dwz's, or NULL */
    const unit_header *skeleton;        /* the unit that led to a .dwo file */
    contents sections[SECTION_COUNT];   /* a string section ends with a zero byte */
    VECTOR(unit_header) units;          /* those of .debug_info, then those of .debug_types */
    size_t info_unit_count;
    VECTOR(elf_symbol) symbols_at_zero; /* see address_zero.h */
    map kept_by_gold;                   /* likewise: a hash of the range of each symbol */
    once ids_listed;
    map ids; /* from a signature, or a split unit's id, to its index + 1 */
    _Atomic(struct abbrev_table *) *abbrevs;
    size_t abbrev_slot_count;
    atomic_size_t abbrev_bytes_parsed;
    once directories_listed;
    map directories; /* from the offset of a line table to its compile unit's directory */
    once locations_loaded;
    contents locations[2]; /* before DWARF 5, and since; few commands need them: see locations.h */
} dwarf_file;

/* Sections are inflated on up to `workers` threads. A bad unit header costs a warning. */
jitlamp_status dwarf_file_open(const elf_file *elf, bool is_split, search *search, unsigned workers,
                               dwarf_file **file, jitlamp_error *error);
void dwarf_file_close(dwarf_file *file); /* takes NULL, and leaves the ELF file open */

/* contents_require for every byte, and input_check for every file that holds some. Both take NULL.
 */
jitlamp_status dwarf_file_require_all(const dwarf_file *file, jitlamp_error *error);
jitlamp_status dwarf_file_check(const dwarf_file *file, jitlamp_error *error);

/* The unit that holds an offset in .debug_info, or NULL. */
unit_header *dwarf_file_unit_at(const dwarf_file *file, uint64_t offset);
unit_header *dwarf_file_unit_with_id(const dwarf_file *file, uint64_t id);

static inline bool header_is_of_type(const unit_header *header)
{
    return header->type == DW_UT_type || header->type == DW_UT_split_type;
}

/* Before DWARF 5 only a unit's root says so, but only split DWARF has a table of addresses. */
static inline bool header_may_be_skeleton(const unit_header *header)
{
    return header->encoding.version >= 5
               ? header->type == DW_UT_skeleton
               : header->type == DW_UT_compile && header->file->sections[SECTION_ADDR].size;
}

enum {
    LONGEST_LENGTH = 12 /* in bytes, in 64-bit DWARF */
};

/* Reads the length that begins a unit or a table, and takes that many bytes. */
static inline cursor cursor_take_table(cursor *from, uint8_t *offset_size)
{
    uint64_t length = cursor_number(from, 4);
    *offset_size = length == UINT32_MAX ? 8 : 4;
    return cursor_take(from, length == UINT32_MAX ? cursor_number(from, 8) : length);
}

#endif
