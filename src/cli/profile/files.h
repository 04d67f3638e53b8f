/* The files that -o asks for. A name's ending chooses the format. */
#ifndef JITLAMP_CLI_PROFILE_FILES_H
#define JITLAMP_CLI_PROFILE_FILES_H

#include "cli/profile/summary.h"

/* Exits if the file could not be written, so that no profile is taken in vain. */
void profile_file_check(const char *path);

jitlamp_status profile_file_save(const char *path, const profile_summary *summary,
                                 jitlamp_error *error);

#endif
