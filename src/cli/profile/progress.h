/* The progress of sampling, on standard error. */
#ifndef JITLAMP_CLI_PROFILE_PROGRESS_H
#define JITLAMP_CLI_PROFILE_PROGRESS_H

#include "tools/profile/sampler.h"

/* Gives the request a way to show its progress, if standard error is a terminal. */
void profile_progress_start(sampler_request *request);
void profile_progress_erase(const sampler_request *request);

#endif
