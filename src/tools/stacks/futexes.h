/* The futex that a thread sleeps on, and which of glibc's functions put it there. */
#ifndef JITLAMP_TOOLS_STACKS_FUTEXES_H
#define JITLAMP_TOOLS_STACKS_FUTEXES_H

#include "tools/stacks/evidence.h"

/* The kinds of function among a thread's innermost frames. Without debug info, many of glibc's have
 * no names. */
enum sleeper {
    SLEEPER_MUTEX = 1 << 0,
    SLEEPER_READER = 1 << 1,
    SLEEPER_WRITER = 1 << 2,
    SLEEPER_PRIVATE_LOCK = 1 << 3, /* one of glibc's own */
    SLEEPER_OTHER = 1 << 4,        /* a condition variable, a semaphore or the like */
    SLEEPER_FOREIGN = 1 << 5,      /* not glibc */
    SLEEPER_UNNAMED = 1 << 6,      /* in a stripped static program, and perhaps not glibc */
    SLEEPER_SEEN = 1 << 7
};

typedef struct futex_wait {
    uint64_t address;   /* 0 if the thread is not waiting in glibc */
    unsigned operation; /* without its flags */
    uint32_t expected;
    bool is_private;
    bool is_timed;
    unsigned sleepers;
} futex_wait;

/* `known` remembers the kinds at each address of code. */
futex_wait futex_wait_of(const evidence *evidence, size_t thread, map *known);

#endif
