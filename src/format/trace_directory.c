#include "format/trace_directory.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* As getdents64 writes it. */
typedef struct __attribute__((may_alias)) kernel_entry {
    uint64_t inode;
    int64_t next;
    uint16_t bytes;
    uint8_t type;
    char name[];
} kernel_entry;

const char *path_name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

void directory_open(trace_directory *directory, const char *path)
{
    size_t length = (size_t)(path_name_of(path) - path);
    directory->name = mempcpy(directory->path, path, length);
    *directory->name = 0;
    directory->descriptor =
        open(length ? directory->path : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    directory->at = directory->end = 0;
}

bool directory_next(trace_directory *directory)
{
    size_t room = (size_t)(directory->path + sizeof directory->path - directory->name);
    for (;;) {
        if (directory->at == directory->end) {
            long size = syscall(SYS_getdents64, directory->descriptor, directory->entries,
                                sizeof directory->entries);
            if (size <= 0)
                return false;
            directory->at = 0;
            directory->end = (size_t)size;
        }
        const kernel_entry *entry = (const kernel_entry *)(directory->entries + directory->at);
        directory->at += entry->bytes;
        directory->inode = entry->inode;
        if (memccpy(directory->name, entry->name, 0, room))
            return true;
    }
}

void directory_close(trace_directory *directory)
{
    if (directory->descriptor >= 0)
        close(directory->descriptor);
}
