#include "tools/process/live/files.h"

#include "tools/process/live/image.h"
#include "tools/process/live/maps.h"
#include "tools/process/module_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static bool shares_with_us(const target *target, const char *name)
{
    char ours[64];
    snprintf(ours, sizeof ours, "/proc/thread-self/%s", name);
    return file_is_same(task_path_of(target->task, name).text, ours);
}

const char *live_files_root(const target *target, process *process)
{
    if (shares_with_us(target, "root") && shares_with_us(target, "ns/mnt"))
        return NULL;
    return process_format(process, "/proc/%u/root", target->task.thread);
}

static const char *read_link(const target *target, process *process, const char *name)
{
    char path[PATH_MAX];
    ssize_t length = readlink(task_path_of(target->task, name).text, path, sizeof path);
    return process_format(process, "%.*s", length > 0 ? (int)length : 0, path);
}

/* The kernel gives the path of a mapping from our root, or from the top of another mount namespace.
 * After a chroot, that has the process's root at its start. */
static const char *path_in_root(const target *target, process *process, const char *path)
{
    const char *root = read_link(target, process, "root");
    size_t length = strlen(root);
    return !strncmp(path, root, length) && path[length] == '/' ? path + length : path;
}

/* O_PATH pins a file without opening it, so no device or FIFO can be slipped in after the check. */
static jitlamp_status open_regular(const char *path, const char *name, elf_file **file,
                                   jitlamp_error *error)
{
    int pinned = open(path, O_PATH | O_CLOEXEC);
    if (pinned < 0)
        return file_failure("open", name, error);
    char again[64];
    snprintf(again, sizeof again, "/proc/thread-self/fd/%d", pinned);
    struct stat about;
    input bytes;
    jitlamp_status status = fstat(pinned, &about)
                                ? file_failure("read", name, error)
                                : file_require_regular(name, about.st_mode, error);
    if (!status && (status = input_open(&bytes, again, NULL)))
        file_failure("read", name, error);
    close(pinned);
    return status ? status : elf_adopt(name, bytes, file, error);
}

static jitlamp_status open_same_build(process *process, const char *path, const char *name,
                                      const loaded_headers *headers, elf_file **file,
                                      jitlamp_error *error)
{
    jitlamp_status status = open_regular(path, name, file, error);
    status = status ? status : module_file_check(process, headers, file, error);
    process_allocated(process, status != JITLAMP_ERROR_NO_MEMORY);
    return status;
}

jitlamp_status live_files_open(const target *target, process *process, const mapping *first,
                               elf_file **file, jitlamp_error *error)
{
    loaded_headers copied;
    const loaded_headers *headers =
        loaded_headers_copy(process, first->start, &copied) ? &copied : NULL;
    const char *inner = path_in_root(target, process, first->path);
    const char *local = process_local_path(process, inner);
    bool is_program = !strcmp(read_link(target, process, "exe"), first->path);
    /* Only a build id can show that a file is the same as one that was deleted, or that a path
     * outside the process's root leads to its file. */
    bool has_id = headers && cursor_left(&headers->build_id);
    task_path link = maps_link_to(target, first), program = task_path_of(target->task, "exe");
    const char *paths[] = {has_id ? local : NULL, link.text, is_program ? program.text : NULL,
                           has_id ? first->path : NULL};
    for (size_t at = 0; at < sizeof paths / sizeof *paths; at++)
        if (paths[at] && !open_same_build(process, paths[at], local, headers, file, NULL))
            return JITLAMP_OK;
    /* Here " (deleted)" stays on, since it may be a part of the name. */
    const char *exact = process_format(process, "%s%s", process->root ? process->root : "", inner);
    jitlamp_status status = open_same_build(process, exact, exact, headers, file, error);
    input image;
    if (status && headers && image_rebuild(process, first->start, headers, &image))
        return elf_adopt(local, image, file, error);
    return status;
}
