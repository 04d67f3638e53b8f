/* glibc's locks: which one a thread waits for, and who holds it. */
#ifndef JITLAMP_TOOLS_STACKS_LOCKS_H
#define JITLAMP_TOOLS_STACKS_LOCKS_H

#include "tools/stacks/futexes.h"
#include "tools/stacks/waits.h"

/* All zeros to begin, but for `evidence`. */
typedef struct lock_reader {
    const evidence *evidence;
    const thread *rereading; /* the waiter, during lock_reader_read_again */
    bool has_threads;
    map by_id;      /* from the id that a lock would hold to a thread's index, plus one */
    map by_pointer; /* likewise, from the page of a thread pointer */
    map sleepers;
    map names; /* from a lock's address */
} lock_reader;

/* These leave the lock without a name. The second is for a live process, and reads the lock as it
 * is now. */
thread_wait lock_reader_read(lock_reader *reader, size_t thread);
thread_wait lock_reader_read_again(lock_reader *reader, size_t thread);

/* Names the lock, which may show it to be the dynamic loader's. */
void lock_reader_name(lock_reader *reader, size_t thread, thread_wait *wait);

void lock_reader_release(lock_reader *reader);

#endif
