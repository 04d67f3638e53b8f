/* What a signal's number and code mean. Both CPUs number them alike. */
#ifndef JITLAMP_TOOLS_STACKS_SIGNALS_H
#define JITLAMP_TOOLS_STACKS_SIGNALS_H

#include "tools/process/process.h"

typedef struct signal_meaning {
    char name[24];
    const char *cause; /* NULL if it is unknown */
    bool has_address;
    uint32_t sender; /* 0 if no process sent it */
} signal_meaning;

/* Without `has_details`, only the number is known. */
signal_meaning signal_explain(const signal_info *info, bool has_details);

/* Of the signal that ended a process, of which its registers may tell more. */
signal_meaning signal_explain_last(const process *process);

/* Whether its code is that of `kill` or a like call. */
bool signal_is_from_process(const signal_info *info);

#endif
