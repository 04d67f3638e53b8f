/* Looking for the files that belong to a program. A search also remembers each path that it has
 * tried, which is what makes a cached result stale, and passes on warnings. It is thread-safe. */
#ifndef JITLAMP_TOOLS_ELF_SEARCH_H
#define JITLAMP_TOOLS_ELF_SEARCH_H

#include "containers/map.h"
#include "tools/elf/file.h"
#include "tools/system/arena.h"

#include <jitlamp/program.h>

#include <pthread.h>

typedef struct tried_path {
    const char *path;
    file_stamp stamp;
} tried_path;

typedef struct search {
    jitlamp_program_options options;
    VECTOR(const char *) directories;
    const char *root; /* "" if it is ours */
    /* The first debug file that was found but belongs to another build, or NULL. */
    const char *other_build;
    bool keeps_stamps;
    pthread_mutex_t lock;
    arena memory;
    map seen; /* hashes of the paths and the warnings */
    VECTOR(tried_path) tried;
    VECTOR(const char *) warnings;
    bool is_unrepeatable; /* the result rests on something that no stamp shows */
} search;

/* `options` may be NULL. Call search_release whatever the result. */
jitlamp_status search_init(search *search, const jitlamp_program_options *options,
                           jitlamp_error *error);
void search_release(search *search);

/* For the program of a process that has another root directory, as in a container. Its files are
 * then sought under that too. `root` may be NULL, and must outlive the search. */
jitlamp_status search_set_root(search *search, const char *root, jitlamp_error *error);

/* Forgets the paths and the warnings so far, so that those of the next piece of work can be told
 * from them. No other thread may be using the search. */
void search_restart(search *search);

/* A warning is escaped, and passed on only the first time. */
void search_warn(search *search, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* elf_open, with a note of the path. */
jitlamp_status search_open(search *search, const char *path, elf_file **file, jitlamp_error *error);

/* The lookup of one file. Fill in the first three fields, and end with file_lookup_finish. */
typedef struct file_lookup {
    search *search;
    /* Returns NULL for the right file, or else why it is not. */
    const char *(*check)(void *context, const elf_file *candidate);
    void *context;
    elf_file *found;
    text searched;
    map tried;
    bool is_out_of_memory;
} file_lookup;

/* Each of these does nothing once the file is found. */
void file_lookup_try(file_lookup *lookup, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void file_lookup_try_build_id(file_lookup *lookup, const char *hex);
void file_lookup_try_debuginfod(file_lookup *lookup, const uint8_t *id, size_t size);

/* Adds a path or a server that was searched in another way to those that a warning lists. */
void file_lookup_note(file_lookup *lookup, const char *path, const char *remark);

/* Leaves the file in `found`. If there is none, and `what` is not NULL, it warns of `what` with the
 * paths searched. Fails only when memory has run out. */
jitlamp_status file_lookup_finish(file_lookup *lookup, const char *what, const char *name,
                                  jitlamp_error *error);

/* A path as the program has it, without the search's root. */
const char *search_inner_path(const search *search, const char *path);

/* Where a file really is, or NULL; and the directory that holds it. The caller frees each. */
char *search_real_path(const search *search, const char *path);
char *search_directory_of(const search *search, const char *path);

#endif
