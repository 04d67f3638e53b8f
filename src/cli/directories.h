/* Where --debug-file-directory says that debug files are. */
#ifndef JITLAMP_CLI_DIRECTORIES_H
#define JITLAMP_CLI_DIRECTORIES_H

#include <jitlamp/program.h>

void directories_add(const char *directory);

/* The directories given so far, with warnings sent to standard error. */
const jitlamp_program_options *directories_options(void);

/* The same for a drop-in, with no warnings unless JITLAMP_WARNINGS is set. They would land on
 * perf's screen, or in the middle of a sanitizer's report. */
jitlamp_program_options directories_quiet_options(void);

#endif
