/* Building a program's address table, and storing it in the cache. */
#ifndef JITLAMP_TOOLS_SYMBOLIZE_TABULATE_H
#define JITLAMP_TOOLS_SYMBOLIZE_TABULATE_H

#include <jitlamp/program.h>

typedef struct table_summary {
    char *path; /* for the caller to free */
    bool is_new;
    uint64_t functions;
    uint64_t bytes;
} table_summary;

/* Does nothing if the cache has a table that is whole and up to date. `threads` may be 0, for every
 * CPU. */
jitlamp_status tabulate(const char *path, const jitlamp_program_options *options, unsigned threads,
                        table_summary *summary, jitlamp_error *error);

/* Replaces the stale or damaged table at `table_path`, and says nothing. It returns at once if
 * another process is doing so. */
void tabulate_again(const char *table_path, const char *path, jitlamp_program_options options);

#endif
