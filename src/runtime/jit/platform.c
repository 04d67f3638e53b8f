/* The vDSO tells them apart. Linux's has a note with the kernel's version. valgrind gives the
 * program no vDSO, and qemu-user gives it none, or one of its own without that note. rr maps its
 * own just below a fixed address. */
#include "runtime/jit/platform.h"

#include <elf.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/auxv.h>

enum {
    RR_PAGE = 0x70000000,
    RR_VDSO_MOST_BYTES = 3 << 16 /* three pages, of the largest size */
};

platform host_platform;

static bool has_linux_note(const char *vdso)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)vdso;
    const Elf64_Phdr *segment = (const Elf64_Phdr *)(vdso + header->e_phoff);
    for (unsigned left = header->e_phnum; left; left--, segment++)
        if (segment->p_type == PT_NOTE &&
            memmem(vdso + segment->p_offset, segment->p_filesz, "Linux", sizeof "Linux"))
            return true;
    return false;
}

void platform_identify(void)
{
    int saved_errno = errno;
    uintptr_t vdso = getauxval(AT_SYSINFO_EHDR);
    errno = saved_errno;
    if (vdso && has_linux_note((const char *)vdso))
        host_platform = PLATFORM_LINUX;
    else if (vdso < RR_PAGE && vdso >= RR_PAGE - RR_VDSO_MOST_BYTES)
        host_platform = PLATFORM_RR;
    else
        host_platform = PLATFORM_EMULATOR;
}
