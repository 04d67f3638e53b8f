/* The naming thread. The sampling thread must keep its ticks, so it leaves here all that may take
 * long: reading debug info, and writing to a socket whose reader may be stopped. Work is handed
 * over in batches, and is done in order. */
#ifndef JITLAMP_TOOLS_PROFILE_NAMER_H
#define JITLAMP_TOOLS_PROFILE_NAMER_H

#include "tools/profile/raw_stack.h"
#include "tools/profile/request.h"

typedef struct namer namer;

typedef struct raw_sample {
    sample_header header;
    const char *process_name;
    const char *thread_name;
    const char *stop;
} raw_sample;

/* NULL, with errno set, if it cannot be started. */
namer *namer_start(const sampler_request *request, int socket);

/* The sample's frames are those of the last walk of `program`, or none if that is NULL. */
void namer_add_sample(namer *namer, const raw_sample *sample, sampled_program *program);
void namer_add_repeat(namer *namer, sample_header header);
void namer_add_text(namer *namer, message_type kind, const char *text);

/* Passes on the program's warnings, and closes it once its samples are named. */
void namer_retire(namer *namer, sampled_program *program);

/* Hands the batch over, if it is time for that and the thread is free. False while so much is
 * waiting that no more should be added. */
bool namer_hand_over(namer *namer);

/* Sends the summary after all else. The socket must be open until namer_join. */
void namer_finish(namer *namer, run_summary summary);
void namer_join(namer *namer);

#endif
