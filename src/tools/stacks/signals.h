/* What a signal's number and code mean. Both CPUs number them alike. */
#ifndef JITLAMP_TOOLS_STACKS_SIGNALS_H
#define JITLAMP_TOOLS_STACKS_SIGNALS_H

#include "tools/process/cpu.h"

typedef struct signal_meaning {
    char name[24];
    const char *cause; /* NULL if it is unknown */
    bool has_address;
    uint32_t sender; /* 0 if no process sent it */
} signal_meaning;

/* Without `has_details`, only the number is known. */
signal_meaning signal_explain(const signal_info *info, bool has_details);

#endif
