/* Writing to a descriptor with no harm to the host: no SIGPIPE, no SIGXFSZ and no cancellation.
 * Signal-safe. */
#ifndef JITLAMP_BASE_DESCRIPTOR_H
#define JITLAMP_BASE_DESCRIPTOR_H

#include "base/internal.h"

#include <stddef.h>
#include <sys/uio.h>

/* Writes all of the parts, and uses them up. Returns 0 or an errno. */
int descriptor_write_parts(int descriptor, struct iovec *parts, int count)
    INTERNAL(descriptor_write_parts);

static inline int descriptor_write(int descriptor, const void *bytes, size_t size)
{
    return descriptor_write_parts(descriptor, &(struct iovec){(void *)bytes, size}, 1);
}

#endif
