/* Sampling a running process or a new command, with its threads and its children, into a call tree.
 * docs/sampling.md says how, and what it costs. */
#ifndef JITLAMP_TOOLS_PROFILE_SAMPLER_H
#define JITLAMP_TOOLS_PROFILE_SAMPLER_H

#include "tools/profile/request.h"

#include <signal.h>

typedef struct sampler_result {
    uint64_t elapsed;        /* the nanoseconds for which it sampled */
    double rate;             /* the ticks in a second that it achieved */
    const char *command;     /* the target's arguments, with spaces between them; not escaped */
    VECTOR(char *) warnings; /* not escaped; one of them says so if the rate was not kept */
    int start_failure;       /* the errno with which a command could not be run, or 0 */

    /* For sampler_wait and sampler_result_release. */
    int status_pipe;
    int sampler_id;
    int keeper_id;
    int command_id;
    int signals;   /* a signalfd */
    sigset_t mask; /* the caller's */
    bool has_command_ended;
} sampler_result;

/* Samples until the target ends, the duration is over, or a SIGINT or a SIGTERM comes. It takes
 * those signals itself, and the others with which a server is controlled. It passes them on to a
 * command, unless the terminal sent them, and they then stay blocked until sampler_wait returns. A
 * command takes over the pipes and sockets that it inherits, other than standard error: the caller
 * is left with /dev/null in their place. The caller must have no other threads. Release the result
 * whatever the status. */
jitlamp_status sampler_run(const sampler_request *request, call_tree *tree, sampler_result *result,
                           jitlamp_error *error);

/* After a command has been sampled: waits until it has ended, and returns its status in the form
 * that waitpid gives. It may outlive the sampling, so give the report first. */
int sampler_wait(sampler_result *result);

void sampler_result_release(sampler_result *result);

#endif
