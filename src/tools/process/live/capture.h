/* Taking the registers and the stack of each thread of a process, one thread after another. */
#ifndef JITLAMP_TOOLS_PROCESS_LIVE_CAPTURE_H
#define JITLAMP_TOOLS_PROCESS_LIVE_CAPTURE_H

#include "containers/map.h"
#include "tools/process/live/stack_copy.h"

/* The tracer writes one of these for each thread, followed by the bytes of its pieces and by its
 * held pages. The last has a thread id of 0. */
typedef struct capture_record {
    thread thread; /* its reason is a literal, which has the same address in a fork */
    address_range pieces[MOST_PIECES];
    size_t piece_count;
    size_t stack_count; /* these two as in stack_copy */
    uint64_t system_g;
    size_t held_page_count;
    /* Only in the last: */
    int failure;     /* the errno that ended the capture early */
    uint64_t offset; /* of this record, which shows that none before it was cut short */
} capture_record;

capture_record capture_record_of(const thread *thread, const stack_copy *copy);

typedef struct capture_request {
    const process *process;  /* with its id and its regions */
    const uint64_t *threads; /* their ids, in order */
    size_t thread_count;
    const map *incomplete; /* as for live_capture */
    stack_copy copy;       /* as it is to begin */
} capture_request;

/* Leaves the records in `records`, which the caller closes. A thread that ends first has none. */
jitlamp_status capture_threads(const capture_request *request, input *records,
                               jitlamp_error *error);

#endif
