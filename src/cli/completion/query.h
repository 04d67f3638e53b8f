/* Tells a shell what may stand at the cursor. Users keep copies of the scripts, so the form of the
 * answer must stay as it is. Its first line is one of these:
 *
 *   words        each later line is WORD:DESCRIPTION, for a word that starts as the typed one does
 *   files
 *   directories
 *   program N    the words from the Nth on, counted from 1, are another program's command line
 *
 * In a word such as --format=c, the answer is for the part after the "=". */
#ifndef JITLAMP_CLI_COMPLETION_QUERY_H
#define JITLAMP_CLI_COMPLETION_QUERY_H

#include "cli/command.h"

/* `words` are those after `jitlamp`, up to the cursor. The last, which may be empty, is the one to
 * complete. */
void query_answer(const command *root, char *const *words, size_t count);

#endif
