#include "tools/profile/orphans.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    MOST_NEW_IDS = 4096, /* at one tick; the rest wait for the next */
    MOST_ANCESTORS = 64,
    CGROUP_BYTES = 1024
};

/* The number with which a file ends, or 0. */
static uint32_t read_last_number(const char *path)
{
    char line[128];
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    ssize_t length = read(file, line, sizeof line - 1);
    close(file);
    line[length > 0 ? length : 0] = 0;
    const char *space = strrchr(line, ' ');
    return (uint32_t)strtoul(space ? space : line, NULL, 10);
}

static uint32_t read_newest_id(void)
{
    return read_last_number("/proc/loadavg");
}

orphan_search orphan_search_begin(uint32_t target)
{
    uint32_t newest = read_newest_id();
    return (orphan_search){target, .examined_id = newest, .newest_id = newest};
}

static bool read_identity(uint32_t id, task_identity *identity)
{
    return task_read_identity((task){id, id}, identity);
}

static bool is_ancestor(uint32_t id, uint32_t descendant)
{
    task_identity identity = {.parent = descendant};
    for (unsigned steps = 0; steps < MOST_ANCESTORS && read_identity(identity.parent, &identity);
         steps++)
        if (identity.parent == id)
            return true;
    return false;
}

static bool share_cgroup(uint32_t one, uint32_t other)
{
    char first[CGROUP_BYTES], second[CGROUP_BYTES];
    task_read((task){one, one}, "cgroup", first, sizeof first);
    task_read((task){other, other}, "cgroup", second, sizeof second);
    return !strcmp(first, second);
}

/* A child begins in its parent's group and session. So one that is in the family's, while its
 * parent is not, was born in the family. Any other may have been if it has changed its parent, as a
 * child of init may have without a sign. */
static void examine(orphan_search *search, family *family, uint32_t id)
{
    task_identity found, parent;
    if (family_find_thread(family, id) || family_find_process(family, id) ||
        !read_identity(id, &found) || found.exit_signal < 0 || found.is_exiting ||
        !read_identity(found.parent, &parent))
        return;
    bool has_other_session = found.session != parent.session;
    if (family_find_process(family, found.parent) ||
        (has_other_session && family_find_process(family, found.session)) ||
        (found.group != parent.group && family_find_process(family, found.group))) {
        family_add(family, id);
    } else if (!search->doubtful && (has_other_session || found.parent == 1) &&
               is_ancestor(found.parent, search->target) && share_cgroup(id, search->target)) {
        search->doubtful = id;
        memcpy(search->doubtful_name, found.name, sizeof found.name);
    }
}

/* After the largest id, the kernel begins again from the smallest. */
void orphan_search_continue(orphan_search *search, family *family)
{
    uint32_t limit = search->newest_id < search->examined_id
                         ? read_last_number("/proc/sys/kernel/pid_max")
                         : UINT32_MAX;
    for (unsigned count = 0; count < MOST_NEW_IDS && search->examined_id != search->newest_id;
         count++) {
        bool is_last = search->examined_id > search->newest_id && search->examined_id >= limit;
        search->examined_id = is_last ? 0 : search->examined_id + 1;
        if (search->examined_id && getsid((pid_t)search->examined_id) >= 0)
            examine(search, family, search->examined_id);
    }
    search->newest_id = read_newest_id();
}
