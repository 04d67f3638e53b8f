/* The ELF file that is being written: its sections, symbols and relocations. */
#ifndef JITLAMP_AOT_FILE_H
#define JITLAMP_AOT_FILE_H

#include "runtime/aot/spool.h"
#include "runtime/emit/cpu.h"

#include <elf.h>
#include <jitlamp/aot.h>

/* Each is a stream of the spool. In an object, those up to FILE_NOTE have a symbol of the same
 * number, and those up to FILE_LAST_RELOCATED a section of relocations. */
typedef enum file_section {
    FILE_NULL, /* its stream is the section table */
    FILE_TEXT,
    FILE_FRAMES,
    FILE_INFO,
    FILE_LINES,
    FILE_RANGES,
    FILE_LOCATIONS,
    FILE_ADDRESSES,
    FILE_LAST_RELOCATED = FILE_ADDRESSES,
    FILE_ABBREVS,
    FILE_DEBUG_STRINGS,
    FILE_NOTE,
    FILE_STRINGS, /* the sections' names too */
    FILE_SYMBOLS, /* a debug file ends before this, which lldb would read in place of the program's
                   */
    FILE_FIRST_RELOCATIONS,
    FILE_SECTION_COUNT = FILE_FIRST_RELOCATIONS + FILE_LAST_RELOCATED
} file_section;

typedef struct aot_file {
    jitlamp_aot_kind kind;
    const target_cpu *cpu;
    jitlamp_range text;
    uint32_t text_alignment;
    spool spool;
} aot_file;

static inline bool file_is_relocatable(const aot_file *file)
{
    return file->kind != JITLAMP_AOT_DEBUG_FILE;
}

static inline uint64_t file_size(const aot_file *file, file_section section)
{
    return file->spool.sizes[section];
}

static inline void file_append(aot_file *file, file_section section, const void *bytes,
                               size_t count)
{
    spool_append(&file->spool, section, bytes, count);
}

static inline void file_u32(aot_file *file, file_section section, uint32_t value)
{
    file_append(file, section, &value, sizeof value);
}

/* `file` is all zeros. */
void file_begin(aot_file *file, const jitlamp_aot_options *options, const target_cpu *cpu)
    INTERNAL(file_begin);

/* Returns the symbol's number. */
uint32_t file_add_symbol(aot_file *file, Elf64_Sym symbol, const char *name, size_t length)
    INTERNAL(file_add_symbol);

void file_relocate(aot_file *file, file_section section, uint64_t at, uint32_t type,
                   uint32_t symbol, int64_t addend) INTERNAL(file_relocate);

/* Do 32-bit offsets still reach everything? */
bool file_is_within_limit(const aot_file *file) INTERNAL(file_is_within_limit);

void file_finish(aot_file *file) INTERNAL(file_finish);

#endif
