/* The folder of files that can be built again. It holds at most 2 GiB besides its newest file, and
 * loses the files that were used longest ago. */
#ifndef JITLAMP_TOOLS_SYSTEM_CACHE_H
#define JITLAMP_TOOLS_SYSTEM_CACHE_H

#include "tools/system/input.h"
#include "tools/system/output.h"

/* A folder in $XDG_CACHE_HOME or ~/.cache, for the caller to free. `owner` is the program that
 * reads it, and `below` leads on from its own folder. */
jitlamp_status cache_folder_of(const char *owner, const char *below, char **folder,
                               jitlamp_error *error);

/* A file's path, for the caller to free; or NULL if there is no cache. A `directory` of NULL stands
 * for $XDG_CACHE_HOME/jitlamp, and "" for none. */
jitlamp_status cache_path(const char *directory, uint64_t hash, const char *kind, char **path,
                          jitlamp_error *error);

/* input_open, with a note that the file was used. A file that another user could have written is
 * refused. */
jitlamp_status cache_open(input *input, const char *path, jitlamp_error *error);

/* output_create, after making the folder. */
jitlamp_status cache_create(output *output, const char *path, jitlamp_error *error);

/* cache_create, for a file of `size` bytes that nobody has asked for. False if another process is
 * writing it, if room is short, or if the folder is another user's. The draft may hold what a
 * killed run left. */
bool cache_claim(output *output, const char *path, uint64_t size);

/* Makes room around a file that has just been stored. */
void cache_trim(const char *path);

#endif
