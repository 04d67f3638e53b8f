/* Lines of source files, for --source. Each file is read once. */
#ifndef JITLAMP_CLI_PROCESS_SOURCE_FILES_H
#define JITLAMP_CLI_PROCESS_SOURCE_FILES_H

#include "containers/map.h"
#include "containers/vector.h"

enum {
    LONGEST_SOURCE_LINE = 200
};

/* All zeros to begin. */
typedef struct source_files {
    const char *root; /* the process's, where a file is sought first; may be NULL */
    map numbers;      /* from the hash of a name to its index, plus one */
    VECTOR(struct source_file) files;
    char line[LONGEST_SOURCE_LINE + 1];
} source_files;

/* Without its indent, and not escaped; NULL if it cannot be read. It lasts until the next call.
 * `name` is a path or a `file:` URL. */
const char *source_files_line(source_files *files, const char *name, uint32_t line);
void source_files_release(source_files *files);

#endif
