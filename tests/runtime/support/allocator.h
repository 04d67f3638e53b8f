/* An allocator that counts, fails on request, aligns to no more than it must, and spoils what it
 * takes back. The library's lock is what makes it thread-safe. */
#ifndef JITLAMP_TESTS_ALLOCATOR_H
#define JITLAMP_TESTS_ALLOCATOR_H

#include <jitlamp/base.h>

typedef struct allocator_state {
    size_t calls;
    size_t blocks;      /* held now */
    size_t bytes;       /* likewise */
    size_t peak_bytes;  /* the most ever held */
    size_t total_bytes; /* ever handed out */
    size_t fail_from;   /* calls with these numbers fail; the first call is number 1 */
    size_t fail_through;
    void (*on_call)(void); /* before each allocation and each release */
    void (*on_release)(const void *block, size_t bytes);
} allocator_state;

extern allocator_state allocator;

/* Zeroes the state and gives the allocator to the library. */
void allocator_install(void);

#endif
