/* Whether an address follows a call, by the LONGEST_CALL bytes before it. Each CPU has a header. */
#ifndef JITLAMP_FORMAT_CALLS_H
#define JITLAMP_FORMAT_CALLS_H

#include <stdbool.h>
#include <stdint.h>

enum {
    LONGEST_CALL = 8
};

#endif
