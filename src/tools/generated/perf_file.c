#include "tools/generated/perf_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    /* In nanoseconds. A file's times lag by up to a tick of the kernel's clock. */
    CLOCK_SLACK = 10 * 1000 * 1000,
    LAST_BYTES = 64
};

void perf_file_close(perf_file *file)
{
    if (file->window)
        close(file->descriptor);
    free(file->window);
    file->window = NULL;
}

bool perf_file_refuse(perf_file *file, const char *reason)
{
    perf_file_close(file);
    file->is_newer = false;
    file->refusal = reason;
    return false;
}

/* Of those that the file itself has. */
static uint64_t hash_last_bytes(const perf_file *file)
{
    uint8_t bytes[LAST_BYTES];
    uint64_t end = file->size - cursor_left(&file->tail);
    size_t wanted = end < sizeof bytes ? end : sizeof bytes;
    ssize_t count = pread(file->descriptor, bytes, wanted, (off_t)(end - wanted));
    return XXH3_64bits(bytes, count > 0 ? (size_t)count : 0);
}

bool perf_file_adopt(perf_file *file, process *process, const char *path, int descriptor)
{
    off_t size = lseek(descriptor, 0, SEEK_END);
    *file = (perf_file){.path = path,
                        .descriptor = descriptor,
                        .size = size > 0 ? (uint64_t)size : 0,
                        .window = malloc(PERF_FILE_WINDOW)};
    if (!file->window)
        close(descriptor);
    file->last_bytes = hash_last_bytes(file);
    return process_allocated(process, file->window);
}

static const char *proc_path(process *process, const char *name)
{
    return process_format_for_look(process, "/proc/%u/%s", process->id, name);
}

/* Root may have made the file before the process gave up its privileges. A live process's folder in
 * /proc belongs to its effective user. */
static bool has_right_owner(process *process, const struct stat *about)
{
    struct stat folder;
    return about->st_uid == process->user || !about->st_uid ||
           (process->is_live && !stat(proc_path(process, ""), &folder) &&
            folder.st_uid == about->st_uid);
}

/* A process goes on writing after gcore. While it lives, no later one can have had its id. Its
 * folder in /proc is never older than it is. */
static bool has_outlived_its_core(process *process)
{
    file_stamp folder = file_stamp_of(proc_path(process, ""));
    return !process->root && folder.inode && folder.modified <= process->dump_time;
}

/* Returns why the file is not the process's, or NULL. */
static const char *find_flaw(perf_file *file, process *process, const struct stat *about)
{
    int64_t modified;
    if (__builtin_mul_overflow(about->st_mtim.tv_sec, 1000000000, &modified) ||
        __builtin_add_overflow(modified, about->st_mtim.tv_nsec, &modified))
        modified = about->st_mtim.tv_sec < 0 ? INT64_MIN : INT64_MAX;
    if (S_ISLNK(about->st_mode) || (S_ISREG(about->st_mode) && about->st_nlink > 1))
        return "is a link";
    if (!S_ISREG(about->st_mode))
        return "is not a regular file";
    if (!has_right_owner(process, about))
        return process_format(process, "belongs to user %u, and the process to user %u",
                              about->st_uid, process->user);
    if (process->start_time && modified < process->start_time - CLOCK_SLACK)
        return "was last written before the process started";
    file->may_predate_exec = process->latest_exec_time && modified <= process->latest_exec_time;
    file->is_newer = process->dump_time && modified > process->dump_time;
    if (file->is_newer && !has_outlived_its_core(process))
        return "was written after the core, perhaps by a later process with the same id";
    return NULL;
}

/* `handle` was opened with O_PATH, which has no effect on a device and does not wait for a FIFO. */
static bool open_checked(perf_file *file, process *process, const char *path, int handle)
{
    struct stat about;
    path = process_format(process, "%s", path);
    perf_file checked = {.path = path};
    const char *flaw =
        fstat(handle, &about) ? "cannot be read" : find_flaw(&checked, process, &about);
    int descriptor = flaw ? -1
                          : open(process_format_for_look(process, "/proc/self/fd/%d", handle),
                                 O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 && !flaw)
        flaw = process_format(process, "cannot be read (%m)");
    close(handle);
    *file = checked;
    bool is_open = descriptor < 0 ? perf_file_refuse(file, flaw)
                                  : perf_file_adopt(file, process, path, descriptor);
    file->is_newer = checked.is_newer;
    file->may_predate_exec = checked.may_predate_exec;
    return is_open;
}

/* A link among the directories must not lead out of the process's root. Only Linux 5.6 and later
 * can see to that. */
static int open_in_root(process *process, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_NOFOLLOW | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    int root = open(process_local_path(process, "/"), O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0)
        return -1;
    int handle = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    bool is_unsupported = handle < 0 && (errno == ENOSYS || errno == EPERM);
    close(root);
    return is_unsupported ? open(process_local_path(process, path), (int)how.flags) : handle;
}

bool perf_file_open(perf_file *file, process *process, const char *path)
{
    int handle = open_in_root(process, path);
    return handle >= 0 && open_checked(file, process, path, handle);
}

bool perf_file_open_beside_core(perf_file *file, process *process, const char *name)
{
    if (!process->core_directory)
        return false;
    const char *path = process_format(process, "%s/%s", process->core_directory, name);
    int handle = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    return handle >= 0 && open_checked(file, process, path, handle);
}

/* A descriptor's link has the permissions with which it was opened. A reader, such as a profiler
 * inside the process, proves nothing about who wrote the file. */
static const char *written_path(process *process, int folder, const char *number, const char *name)
{
    char target[PATH_MAX];
    struct stat link;
    ssize_t length = readlinkat(folder, number, target, sizeof target - 1);
    target[length > 0 ? length : 0] = 0;
    const char *last = basename(target);
    if (strncmp(last, name, strlen(name)) != 0 ||
        (last[strlen(name)] && strcmp(last + strlen(name), " (deleted)") != 0) ||
        fstatat(folder, number, &link, AT_SYMLINK_NOFOLLOW) || !(link.st_mode & S_IWUSR))
        return NULL;
    return process_format_for_look(process, "%s", target);
}

bool perf_file_open_held(perf_file *file, process *process, const char *name)
{
    DIR *folder = process->is_live ? opendir(proc_path(process, "fd")) : NULL;
    int descriptor = folder ? dirfd(folder) : -1;
    for (const struct dirent *entry;
         descriptor >= 0 && !file->window && (entry = readdir(folder));) {
        const char *path = written_path(process, descriptor, entry->d_name, name);
        int handle = path ? openat(descriptor, entry->d_name, O_PATH | O_CLOEXEC) : -1;
        if (handle >= 0 && (file->is_held = open_checked(file, process, path, handle)))
            file->own_descriptor = (int)strtol(entry->d_name, NULL, 10);
    }
    if (folder)
        closedir(folder);
    return file->window;
}

bool perf_file_closes_on_exec(const perf_file *file, process *process)
{
    char about[128] = "";
    const char *name = process_format_for_look(process, "fdinfo/%d", file->own_descriptor);
    int descriptor =
        file->own_descriptor ? open(proc_path(process, name), O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return false;
    const char *flags =
        read(descriptor, about, sizeof about - 1) > 0 ? strstr(about, "flags:") : NULL;
    close(descriptor);
    return flags && strtoul(flags + strlen("flags:"), NULL, 8) & O_CLOEXEC;
}

/* Whether the file itself agrees with the bytes, for as far as it goes. */
static bool agrees_at(const perf_file *file, uint64_t offset, cursor bytes)
{
    uint8_t part[SMALLEST_PAGE];
    for (ssize_t count; cursor_left(&bytes); bytes.at += count, offset += (uint64_t)count) {
        size_t wanted = cursor_left(&bytes) < sizeof part ? cursor_left(&bytes) : sizeof part;
        if ((count = pread(file->descriptor, part, wanted, (off_t)offset)) <= 0)
            break;
        if (memcmp(part, bytes.at, (size_t)count) != 0)
            return false;
    }
    return true;
}

bool perf_file_ends_with(const perf_file *file, cursor bytes)
{
    uint64_t end = file->size - cursor_left(&file->tail);
    return cursor_left(&bytes) <= end && agrees_at(file, end - cursor_left(&bytes), bytes);
}

file_change perf_file_measure(perf_file *file)
{
    off_t size = lseek(file->descriptor, 0, SEEK_END);
    if (hash_last_bytes(file) != file->last_bytes)
        return FILE_IS_REWRITTEN;
    uint64_t flushed = file->size - cursor_left(&file->tail);
    if (size <= (off_t)flushed)
        return FILE_IS_SAME;
    if (!agrees_at(file, flushed, file->tail))
        return FILE_IS_REWRITTEN;
    perf_file_set_tail(file, (cursor){0});
    file->size = (uint64_t)size;
    file->last_bytes = hash_last_bytes(file);
    return FILE_HAS_GROWN;
}

void perf_file_set_tail(perf_file *file, cursor tail)
{
    file->size += cursor_left(&tail) - cursor_left(&file->tail);
    file->tail = tail;
    file->window_size = 0;
}

static void fill_window(perf_file *file, uint64_t offset, size_t size)
{
    uint64_t flushed = file->size - cursor_left(&file->tail);
    size_t wanted = offset >= flushed ? 0 : flushed - offset < size ? flushed - offset : size;
    ssize_t count = wanted ? pread(file->descriptor, file->window, wanted, (off_t)offset) : 0;
    file->window_offset = offset;
    file->window_size = count > 0 ? (size_t)count : 0;
    if (file->window_size == wanted && wanted < size) {
        memcpy(file->window + wanted, file->tail.at + (offset + wanted - flushed), size - wanted);
        file->window_size = size;
    }
}

cursor perf_file_read(perf_file *file, uint64_t offset, size_t wanted)
{
    uint64_t left = offset < file->size ? file->size - offset : 0;
    size_t most = left < PERF_FILE_WINDOW ? left : PERF_FILE_WINDOW;
    uint64_t into = offset - file->window_offset;
    if (into > file->window_size || file->window_size - into < (wanted < most ? wanted : most)) {
        fill_window(file, offset, most);
        into = 0;
    }
    return (cursor){file->window + into, file->window + file->window_size, NULL, false};
}
