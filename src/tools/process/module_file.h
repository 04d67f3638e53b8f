/* Finding the file that a module was loaded from. A core often outlives its files, or is read on
 * another machine, so the path that it names is only the first place to look. */
#ifndef JITLAMP_TOOLS_PROCESS_MODULE_FILE_H
#define JITLAMP_TOOLS_PROCESS_MODULE_FILE_H

#include "tools/process/loaded_headers.h"

/* `start` is the address of the module's ELF header. `headers` are those in memory, or NULL; with
 * them, only a file of the same build is taken. It tries the path in the process, then a file of
 * that name beside the core, and then debuginfod. A failure is that of the first. */
jitlamp_status module_file_find(process *process, uint64_t start, const char *path,
                                const loaded_headers *headers, elf_file **file,
                                jitlamp_error *error);

/* Closes the file, and fails with the reason, if it is not the one that was loaded. Without
 * `headers`, any file passes. */
jitlamp_status module_file_check(const process *process, const loaded_headers *headers,
                                 elf_file **file, jitlamp_error *error);

#endif
