/* The layout of a written object, which the writer makes and image.c edits in place.
 *
 * It is a shared object with no segments, and every address is absolute. Symbols are in address
 * order, one a range. The .text sections have no contents and come last in the section table, with
 * room for more behind them. After the ELF file lies an index that no debugger sees:
 *
 *     image_index    how many there are of each
 *     image_unit[]   where each unit's records start
 *     lengths        for each range, in ULEB128: its bytes of DIE, of line program and of FDE,
 *                    and in an object with scopes, of location lists
 *     image_offset[] aligned to 8; only in an object that may be joined with others */
#ifndef JITLAMP_EMIT_IMAGE_H
#define JITLAMP_EMIT_IMAGE_H

#include "runtime/code/function.h"

#include <elf.h>

typedef enum image_section {
    SECTION_NULL,
    SECTION_SYMBOLS,
    SECTION_FRAMES,
    SECTION_STRINGS,
    SECTION_INFO,
    SECTION_RANGES,
    SECTION_LINES,
    SECTION_ABBREVS,
    SECTION_NAMES,
    SECTION_DEBUG_STRINGS, /* the same bytes as SECTION_STRINGS */
    SECTION_FIRST_TEXT,
    SECTION_LOCATIONS = SECTION_FIRST_TEXT /* only with scopes, and then .text starts one later */
} image_section;

/* A debugger reads a whole unit to answer for one function, and erasing walks through one. */
enum {
    FUNCTIONS_PER_UNIT = 64
};

/* Offsets are from the start of each one's section. */
typedef struct image_unit {
    uint64_t first_entry;
    uint32_t info;
    uint32_t ranges;
    uint32_t lines;
    uint32_t frames;
    uint32_t lengths;
    uint32_t locations; /* 0 in an object with no scopes */
} image_unit;

typedef struct image_index {
    uint32_t unit_count;
    uint32_t length_bytes;
    uint64_t offset_count;
    image_unit units[];
} image_index;

/* A field of .debug_info that holds an offset in another section. */
typedef struct image_offset {
    uint32_t at : 28;
    uint32_t target : 4;
} image_offset;

/* In a larger object, an image_offset cannot reach every field. */
#define IMAGE_MAX_JOINED_BYTES ((size_t)1 << 28)

typedef struct elf_image {
    uint8_t *bytes;
    size_t size; /* of the ELF file */
} elf_image;

static inline Elf64_Shdr *image_section_header(elf_image image, unsigned section)
{
    return (Elf64_Shdr *)(image.bytes + ((const Elf64_Ehdr *)image.bytes)->e_shoff) + section;
}

static inline uint8_t *image_section_bytes(elf_image image, unsigned section)
{
    return image.bytes + image_section_header(image, section)->sh_offset;
}

static inline const image_index *image_index_of(elf_image image)
{
    return (const image_index *)(image.bytes + image.size);
}

static inline const uint8_t *image_lengths(const image_index *index)
{
    return (const uint8_t *)(index->units + index->unit_count);
}

static inline const image_offset *image_offsets(const image_index *index)
{
    return (const image_offset *)(image_lengths(index) + ((index->length_bytes + 7) & ~7U));
}

/* A copy that can be erased from, and not joined. The caller releases its bytes, which are NULL if
 * memory ran out. */
elf_image image_copy(elf_image image) INTERNAL(image_copy);

/* Takes a function out, in constant time. The file is well formed between any two stores, because
 * a debugger may attach, or the host dump core, at any instruction. */
void image_erase(elf_image image, const code_function *function) INTERNAL(image_erase);

/* Takes out every function whose entry point lies between `first` and `end` in the code map, in
 * one pass over their records. Returns how many there were. */
uint32_t image_erase_until(elf_image image, const range_node *first, uint64_t end)
    INTERNAL(image_erase_until);

/* Narrows a .text section. With no length, it is gone. */
void image_narrow(elf_image image, unsigned section, uint64_t start, uint64_t length)
    INTERNAL(image_narrow);

/* Gives the part of a .text section from `start` on to the next spare one, and leaves the old
 * section as wide as it was. */
void image_split(elf_image image, unsigned section, uint64_t start) INTERNAL(image_split);

#endif
