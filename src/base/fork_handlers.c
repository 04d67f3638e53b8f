#include "base/fork_handlers.h"

#include "base/modules.h"

#include <elf.h>
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/auxv.h>

bool is_in_executable(void)
{
    extern const Elf64_Ehdr own_header __asm__("__ehdr_start")
        __attribute__((visibility("hidden")));
    return (uintptr_t)&own_header + own_header.e_phoff == getauxval(AT_PHDR);
}

#ifdef __GLIBC__
extern int register_atfork(void (*)(void), void (*)(void), void (*)(void),
                           void *module) __asm__("__register_atfork");

static bool is_never_unloaded(void)
{
    extern const Elf64_Dyn own_dynamic[] __asm__("_DYNAMIC")
        __attribute__((weak, visibility("hidden")));
    return module_forbids_unloading(own_dynamic) || is_in_executable();
}
#endif

void fork_handlers_add(void (*before)(void), void (*in_parent)(void), void (*in_child)(void))
{
#ifdef __GLIBC__
    if (is_never_unloaded()) {
        register_atfork(before, in_parent, in_child, NULL);
        return;
    }
#endif
    pthread_atfork(before, in_parent, in_child);
}
