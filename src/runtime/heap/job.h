/* One snapshot, from the host's options to its file. It may be opened in one process and run in
 * another. */
#ifndef JITLAMP_HEAP_JOB_H
#define JITLAMP_HEAP_JOB_H

#include "runtime/heap/draft.h"

#include <jitlamp/heap.h>

/* It must not move once it is open. */
typedef struct snapshot_job {
    jitlamp_heap_options options; /* with a sink, even if the host gave a path */
    draft_file draft;
    uint64_t time; /* of the call, since a forked child may begin much later */
} snapshot_job;

/* Checks the options, and creates the draft. After a success, the caller closes that. */
jitlamp_status job_open(snapshot_job *job, const jitlamp_heap_options *options,
                        jitlamp_error *error) INTERNAL(job_open);

/* Writes all the bytes. */
jitlamp_status job_run(snapshot_job *job, jitlamp_error *error) INTERNAL(job_run);

/* Gives the file its name. */
jitlamp_status job_commit(snapshot_job *job, jitlamp_error *error) INTERNAL(job_commit);

#endif
