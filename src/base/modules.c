#include "base/modules.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

static const char *_Atomic executable;
static const char *_Atomic first_directory;

/* As in `ld.so PROGRAM`, where the kernel's executable is the loader. */
static bool was_run_by_loader(void)
{
    const Elf64_Phdr *segments = (const Elf64_Phdr *)getauxval(AT_PHDR);
    for (size_t at = 0; at < getauxval(AT_PHNUM); at++)
        if (segments[at].p_type == PT_INTERP)
            return !getauxval(AT_BASE);
    return false;
}

static void read_paths(void)
{
    static char path[PATH_MAX], directory[PATH_MAX];
    if (was_run_by_loader() ? realpath((const char *)getauxval(AT_EXECFN), path) != NULL
                            : readlink("/proc/self/exe", path, sizeof path - 1) > 0)
        executable = path;
    first_directory = getcwd(directory, sizeof directory);
}

void modules_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_paths);
}

const void *module_find_note(uintptr_t bias, const Elf64_Phdr *segment, const char *owner,
                             uint32_t type, size_t *size)
{
    const uint8_t *start = (const uint8_t *)(bias + segment->p_vaddr);
    size_t mask = segment->p_align == 8 ? 7 : 3;
    for (size_t at = 0;
         segment->p_type == PT_NOTE && at + sizeof(Elf64_Nhdr) <= segment->p_filesz;) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)(start + at);
        size_t body = (at + sizeof *note + note->n_namesz + mask) & ~mask;
        if (note->n_type == type && body + note->n_descsz <= segment->p_filesz &&
            note->n_namesz == strlen(owner) + 1 && !memcmp(note + 1, owner, note->n_namesz)) {
            *size = note->n_descsz;
            return start + body;
        }
        at = (body + note->n_descsz + mask) & ~mask;
    }
    return NULL;
}

static void describe(loaded_module *found, const char *path, uintptr_t bias,
                     const Elf64_Phdr *segments, size_t count)
{
    if (!path || !*path || (uintptr_t)segments == getauxval(AT_PHDR))
        path = executable ? executable : (const char *)getauxval(AT_EXECFN);
    *found = (loaded_module){.path = path ? path : "", .bias = bias};
    if (*found->path != '/' && bias != getauxval(AT_SYSINFO_EHDR)) /* the vDSO is no file */
        found->directory = first_directory;
    for (size_t at = 0; at < count && !found->build_id; at++)
        found->build_id =
            module_find_note(bias, &segments[at], "GNU", NT_GNU_BUILD_ID, &found->build_id_size);
}

#ifdef DLFO_STRUCT_HAS_EH_DBASE

bool module_find(uintptr_t address, loaded_module *found)
{
    struct dl_find_object object;
    if (_dl_find_object((void *)address, &object))
        return false;
    const struct link_map *map = object.dlfo_link_map;
    const Elf64_Ehdr *header = object.dlfo_map_start;
    if (!*map->l_name)
        describe(found, "", map->l_addr, (const Elf64_Phdr *)getauxval(AT_PHDR),
                 getauxval(AT_PHNUM));
    else if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        describe(found, map->l_name, map->l_addr, NULL, 0);
    else
        describe(found, map->l_name, map->l_addr,
                 (const Elf64_Phdr *)((const char *)header + header->e_phoff), header->e_phnum);
    return true;
}

#else

typedef struct module_search {
    uintptr_t address;
    loaded_module *found;
} module_search;

static int visit_module(struct dl_phdr_info *info, __attribute__((unused)) size_t size,
                        void *context)
{
    const module_search *search = context;
    for (size_t at = 0; at < info->dlpi_phnum; at++) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[at];
        if (segment->p_type == PT_LOAD &&
            search->address - info->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            describe(search->found, info->dlpi_name, info->dlpi_addr, info->dlpi_phdr,
                     info->dlpi_phnum);
            return 1;
        }
    }
    return 0;
}

bool module_find(uintptr_t address, loaded_module *found)
{
    return dl_iterate_phdr(visit_module, &(module_search){address, found});
}

#endif
