#include "tools/process/live/files.h"

#include "tools/process/live/maps.h"
#include "tools/process/loaded_headers.h"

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

static bool is_deleted(const char *path)
{
    static const char mark[] = " (deleted)";
    size_t length = strlen(path);
    return length >= sizeof mark && !strcmp(path + length - strlen(mark), mark);
}

typedef struct candidate {
    const char *path; /* NULL for none */
    const char *name; /* beside which its debug file is sought */
} candidate;

jitlamp_status live_files_open(const target *target, process *process, const mapping *first,
                               elf_file **file, jitlamp_error *error)
{
    loaded_headers headers;
    bool has_headers = loaded_headers_copy(process, first->start, &headers);
    const char *inner = path_in_root(target, process, first->path);
    const char *local = process_local_path(process, inner);
    const char *exact = process_format(process, "%s%s", process->root ? process->root : "", inner);
    bool is_program = !strcmp(read_link(target, process, "exe"), first->path);
    /* Only a build id can show that a file is the same as one that was deleted, or that a path
     * outside the process's root leads to its file. */
    bool has_id = has_headers && cursor_left(&headers.build_id);
    task_path link = maps_link_to(target, first), program = task_path_of(target->task, "exe");
    const candidate candidates[] = {
        {has_id || !is_deleted(inner) ? local : NULL, local},
        {link.text, local},
        {is_program ? program.text : NULL, local},
        {is_deleted(inner) ? exact : NULL, exact}, /* the mark may be a part of its name */
        {has_id && process->root ? first->path : NULL, first->path},
    };
    jitlamp_status status = JITLAMP_OK;
    for (size_t at = 0; at < sizeof candidates / sizeof *candidates; at++) {
        jitlamp_error *first_error = status ? NULL : error;
        if (!candidates[at].path)
            continue;
        jitlamp_status result =
            open_regular(candidates[at].path, candidates[at].name, file, first_error);
        if (!result &&
            (!has_headers || loaded_headers_match(&headers, process, *file, first_error)))
            return JITLAMP_OK;
        process_allocated(process, result != JITLAMP_ERROR_NO_MEMORY);
        if (!result)
            elf_close(*file);
        *file = NULL;
        status = status ? status : result ? result : JITLAMP_ERROR_BAD_FILE;
    }
    return status;
}
