/* An ELF file's sections, for either word size and byte order. Their bytes are the file's own where
 * possible; inflating, joining and relocating happen when a section is loaded. */
#ifndef JITLAMP_TOOLS_ELF_FILE_H
#define JITLAMP_TOOLS_ELF_FILE_H

#include "tools/elf/headers.h"
#include "tools/system/input.h"
#include "tools/system/spans.h"

#include <jitlamp/code.h>

typedef struct elf_file {
    char *path;
    const char *root; /* of the process that has it mapped, if that is not ours; it is not owned */
    input input;
    elf_header header;
    /* These four repeat the header's. */
    bool is_64_bit;
    bool is_big_endian;
    uint16_t type;
    uint16_t machine;
    /* A relocatable object is laid out as a linker would: each loaded section gets an address of
     * its own, unless a JIT has given it one, and a debug section gets its offset among those that
     * share its name. */
    elf_section *sections;
    uint32_t section_count;
    uint32_t symbol_table; /* .symtab, or else .dynsym, or else 0 */
    uint32_t symbol_extension;
    spans loaded; /* from an address to its section */
    bool has_code_at_zero;
    const uint8_t *build_id;
    size_t build_id_size;
    struct elf_file *embedded; /* its MiniDebugInfo, once that is loaded; it is closed with this */
    bool is_mini_debug_info;
    /* Of a debug file: its program, and how far that was moved after the two were split, as prelink
     * does. Symbols' addresses include the shift. Those of sections and of the DWARF do not. */
    const struct elf_file *stripped;
    uint64_t shift;
} elf_file;

jitlamp_status elf_open(const char *path, elf_file **file, jitlamp_error *error);
/* Takes the bytes over, whatever the result. `name` stands for the path. */
jitlamp_status elf_adopt(const char *name, input bytes, elf_file **file, jitlamp_error *error);
void elf_close(elf_file *file); /* takes NULL */

/* The first section of that name that has contents. ".debug_x" also finds ".zdebug_x". */
const elf_section *elf_find(const elf_file *file, const char *name);
bool elf_section_is(const elf_section *section, const char *name);

/* The addresses of a section, which need not have contents; or an empty range at 0. */
jitlamp_range elf_range_of(const elf_file *file, const char *name);

/* Whether its linker is one that can fold identical functions, which GNU ld cannot. */
bool elf_linker_folds(const elf_file *file);

/* The bytes as they are in the file. */
cursor elf_cursor(const elf_file *file, const elf_section *section);

/* The program headers, for elf_segment_read. Empty if they are cut short. */
cursor elf_segments(const elf_file *file);
cursor elf_segment_cursor(const elf_file *file, const elf_segment *segment);

enum {
    PACKED_STORED = 0,
    PACKED_ZLIB = 1,
    PACKED_ZSTD = 2
};

/* A section's bytes after the header that tells how they are compressed, if they are. */
typedef struct elf_packed {
    cursor bytes;
    uint64_t method;
    uint64_t size; /* when unpacked */
} elf_packed;

elf_packed elf_packed_of(const elf_file *file, const elf_section *section);

/* The loaded section that holds an address, or NULL. */
const elf_section *elf_section_at(const elf_file *file, uint64_t address);

/* An address of the DWARF as the program's own tools show it: in a relocatable object, the offset
 * in its section. */
static inline uint64_t elf_own_address(const elf_file *file, uint64_t address)
{
    const elf_section *section = file->type == ET_REL ? elf_section_at(file, address) : NULL;
    return address + file->shift - (section ? section->address : 0);
}

/* Linkers leave 0, 1, -1 or -2 in the debug info of code that they have dropped. */
static inline bool elf_is_tombstone(const elf_file *file, uint64_t address)
{
    return (address <= 1 && !file->has_code_at_zero) ||
           address >= (file->is_64_bit ? UINT64_MAX : UINT32_MAX) - 1 ||
           (address | 1) == UINT32_MAX;
}

#endif
