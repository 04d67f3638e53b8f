/* MiniDebugInfo. Fedora and RHEL strip their programs, but leave a small debug file inside each,
 * compressed with xz, in .gnu_debugdata. It has the symbols of the functions that .dynsym lacks. */
#ifndef JITLAMP_TOOLS_ELF_MINI_DEBUG_INFO_H
#define JITLAMP_TOOLS_ELF_MINI_DEBUG_INFO_H

#include "tools/elf/search.h"

/* Sets the file's `embedded`, if it has one. Damage costs a warning, so this fails only when memory
 * has run out. */
jitlamp_status mini_debug_info_load(search *search, elf_file *file, jitlamp_error *error);

#endif
