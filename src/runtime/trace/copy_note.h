/* The ELF notes by which copies of libjitlamp find each other, since they share no symbol. A note's
 * type is a version, and its data is the 32-bit distance from itself to a struct. */
#ifndef JITLAMP_RUNTIME_TRACE_COPY_NOTE_H
#define JITLAMP_RUNTIME_TRACE_COPY_NOTE_H

#include "base/modules.h"

#include <link.h>

/* clang-format off */
#define DIGITS_OF(number) #number
#define COPY_NOTE(name, version, symbol)                                                           \
    ".pushsection .note.jitlamp,\"a\",%note\n.balign 4\n.long 2f - 1f, 4, " DIGITS_OF(version)     \
    "\n1: .asciz \"" name "\"\n2: .balign 4\n.long " symbol " - .\n.popsection\n"
/* clang-format on */

/* The struct that the module's note leads to; or NULL. */
static inline void *copy_note_follow(const struct dl_phdr_info *module, const char *name,
                                     uint32_t version)
{
    for (size_t at = 0; at < module->dlpi_phnum; at++) {
        size_t bytes;
        const int32_t *distance =
            module_find_note(module->dlpi_addr, &module->dlpi_phdr[at], name, version, &bytes);
        if (distance)
            return (void *)((uintptr_t)distance + (uintptr_t)(intptr_t)*distance);
    }
    return NULL;
}

#endif
