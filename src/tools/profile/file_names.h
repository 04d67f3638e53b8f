/* The names at addresses in files. Reading debug info can take seconds, or a download, so it is not
 * done on the thread that samples. That thread only opens each file, while its process is still
 * there, and processes that have the same file share it. */
#ifndef JITLAMP_TOOLS_PROFILE_FILE_NAMES_H
#define JITLAMP_TOOLS_PROFILE_FILE_NAMES_H

#include "tools/profile/sampled_program.h"

typedef struct named_file named_file;

/* All zeros to begin, but for `options`. */
typedef struct file_names {
    jitlamp_program_options options;
    map files; /* from a hash of the build id, or else of the path and the first page */
} file_names;

/* For the sampling thread. `file` is one of the program's. NULL when memory has run out. */
named_file *file_names_open(file_names *names, sampled_program *program, module *file);

/* For the naming thread. Of the name, only the sources count. They last as long as the file_names.
 * NULL when memory has run out. */
const code_name *named_file_find(named_file *file, uint64_t address);

void file_names_release(file_names *names);

#endif
