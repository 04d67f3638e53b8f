#include "tools/profile/orphans.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    MOST_NEW_IDS = 4096, /* at one tick; the rest wait for the next */
    MOST_ANCESTORS = 64,
    CGROUP_BYTES = 1024
};

/* The number with which a file ends, or 0. */
static uint32_t read_last_number(int file)
{
    char line[128];
    task_read_again(file, line, sizeof line);
    const char *space = strrchr(line, ' ');
    return (uint32_t)strtoul(space ? space : line, NULL, 10);
}

static uint32_t read_id_limit(void)
{
    int file = open("/proc/sys/kernel/pid_max", O_RDONLY | O_CLOEXEC);
    uint32_t limit = read_last_number(file);
    close(file);
    return limit;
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
 * child of init may have without a sign. False if there is no process or thread with the id. */
static bool examine(orphan_search *search, family *family, uint32_t id)
{
    task_identity found, parent;
    if (family_find_thread(family, id) || family_find_process(family, id))
        return true;
    if (getsid((pid_t)id) < 0 || !read_identity(id, &found))
        return false;
    if (found.exit_signal < 0 || !read_identity(found.parent, &parent))
        return true;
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
    return true;
}

/* Any ancestor may be one that adopts orphans. Every process has page faults, so their sum grows
 * with each that is waited for. The kernel keeps no count for one that ignores SIGCHLD. */
static uint64_t sum_reaped_faults(uint32_t target, bool *is_incomplete)
{
    uint64_t sum = 0;
    task_identity identity = {.parent = target};
    for (unsigned steps = 0; steps < MOST_ANCESTORS && read_identity(identity.parent, &identity);
         steps++) {
        sum += steps ? identity.child_faults : 0;
        *is_incomplete |= steps && identity.ignores_children;
    }
    return sum;
}

orphan_search orphan_search_begin(uint32_t target)
{
    int file = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    uint32_t newest = read_last_number(file);
    return (orphan_search){target, file, newest, newest,
                           .first_faults = sum_reaped_faults(target, &(bool){false})};
}

/* Moves `id` towards `last`, and returns whether any on the way was absent. After the largest id,
 * the kernel begins again from the smallest. */
static bool examine_up_to(orphan_search *search, family *family, uint32_t *id, uint32_t last)
{
    uint32_t limit = last < *id ? read_id_limit() : UINT32_MAX;
    bool has_gap = false;
    for (unsigned count = 0; count < MOST_NEW_IDS && *id != last; count++) {
        *id = *id > last && *id >= limit ? 0 : *id + 1;
        has_gap |= *id && !examine(search, family, *id);
    }
    return has_gap;
}

static void check_ancestors(orphan_search *search)
{
    bool is_incomplete = false;
    if (search->has_gap && !search->may_have_missed)
        search->may_have_missed =
            sum_reaped_faults(search->target, &is_incomplete) > search->first_faults ||
            is_incomplete;
}

/* The ancestors cannot wait for the end, since a target that has ended no longer shows them. */
void orphan_search_continue(orphan_search *search, family *family)
{
    bool has_new_gap =
        examine_up_to(search, family, &search->examined_twice, search->examined_once);
    search->has_gap |= has_new_gap;
    if (has_new_gap && family->has_lost_child)
        check_ancestors(search);
    examine_up_to(search, family, &search->examined_once, read_last_number(search->load_file));
}

void orphan_search_end(orphan_search *search, family *family)
{
    for (int pass = 0; pass < 2; pass++)
        orphan_search_continue(search, family);
    check_ancestors(search);
    close(search->load_file);
}
