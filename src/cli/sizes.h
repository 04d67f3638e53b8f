/* Sizes for people to read. */
#ifndef JITLAMP_CLI_SIZES_H
#define JITLAMP_CLI_SIZES_H

#include <stdint.h>

typedef struct readable_size {
    char text[16];
} readable_size;

/* "512 B", "4.1 kB", "38.0 MB": in powers of 1,000. */
readable_size readable_size_of(uint64_t bytes);

#endif
