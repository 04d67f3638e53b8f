/* The executable or library that holds an address. Signal-safe; and with glibc 2.35 or later
 * it takes no lock. */
#ifndef JITLAMP_BASE_MODULES_H
#define JITLAMP_BASE_MODULES_H

#include "base/internal.h"

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* It lasts while the module is loaded. */
typedef struct loaded_module {
    const char *path;
    const char *directory; /* what a relative path starts from; or else NULL */
    uintptr_t bias;        /* an address, less this, is the one in the file */
    const uint8_t *build_id;
    size_t build_id_size; /* 0 if it has none */
} loaded_module;

/* Reads the current directory, and the executable's path, which until then is the name that the
 * program was started by. Not signal-safe. */
void modules_prepare(void) INTERNAL(modules_prepare);

bool module_find(uintptr_t address, loaded_module *found) INTERNAL(module_find);

/* Whether `address` lies in the module that has `member`. */
static inline bool module_is_same(const void *member, uintptr_t address)
{
    loaded_module one, other;
    return address && module_find((uintptr_t)member, &one) && module_find(address, &other) &&
           one.bias == other.bias;
}

/* Whether a dynamic section, which may be NULL, is that of a library linked with `-z nodelete`. */
static inline bool module_forbids_unloading(const Elf64_Dyn *entry)
{
    while (entry && entry->d_tag != DT_NULL && entry->d_tag != DT_FLAGS_1)
        entry++;
    return entry && entry->d_tag == DT_FLAGS_1 && entry->d_un.d_val & DF_1_NODELETE;
}

/* The data of a note in a loaded segment, of any type; or NULL. */
const void *module_find_note(uintptr_t bias, const Elf64_Phdr *segment, const char *owner,
                             uint32_t type, size_t *size) INTERNAL(module_find_note);

#endif
