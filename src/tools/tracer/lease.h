/* A write to another process that is void if it comes late.
 *
 * The command checks that an address is still what it thinks, and then writes there. If it were
 * stopped between the two, the host could unload that library and map something else in its place.
 * So a timer starts before the check, and its signal empties the write. A process takes its signals
 * before it runs any more of its code. The host waits longer than the timer before it unmaps. */
#ifndef JITLAMP_TOOLS_TRACER_LEASE_H
#define JITLAMP_TOOLS_TRACER_LEASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum lease_result {
    LEASE_WRITTEN,
    LEASE_REFUSED, /* by the check */
    LEASE_FAILED   /* with an errno */
} lease_result;

typedef bool lease_check(void *context);

/* Writes to a `mem` file within MAILBOX_LEASE_MILLISECONDS of a check that succeeded. It checks
 * again for as long as it comes too late. For one thread only. */
lease_result lease_write(int memory, uint64_t address, const void *bytes, size_t count,
                         lease_check *check, void *context);

#endif
