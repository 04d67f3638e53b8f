/* The files that an ELF file names: its separate debug file, and dwz's alternate file.
 * Each function leaves NULL in `found`, and warns, if the file is missing. */
#ifndef JITLAMP_TOOLS_ELF_DEBUG_FILE_H
#define JITLAMP_TOOLS_ELF_DEBUG_FILE_H

#include "tools/elf/search.h"

bool debug_file_has_dwarf(const elf_file *file);

/* Tells a debug file which program it belongs to, and so how far that has been moved. */
void debug_file_attach(elf_file *debug, const elf_file *stripped);

jitlamp_status debug_file_find(search *search, const elf_file *stripped, elf_file **found,
                               jitlamp_error *error);

/* It does not warn of a file that names no alternate. */
jitlamp_status debug_file_find_alternate(search *search, const elf_file *file, elf_file **found,
                                         jitlamp_error *error);

#endif
