/* A profile's summary for the terminal. */
#ifndef JITLAMP_CLI_PROFILE_TEXT_H
#define JITLAMP_CLI_PROFILE_TEXT_H

#include "cli/profile/summary.h"
#include "cli/terminal.h"

#include <stdio.h>

/* Each table gets at most `top` rows. It changes the order of the summary's functions and lines. */
void print_profile(FILE *out, const palette *colours, profile_summary *summary, size_t top);

#endif
