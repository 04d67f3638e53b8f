#include "tools/process/live/maps.h"

#include "base/status.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

task_path maps_link_to(const target *target, const mapping *mapping)
{
    task_path path;
    snprintf(path.text, sizeof path.text, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64,
             target->task.thread, mapping->start, mapping->end);
    return path;
}

/* The list spells a newline as \012, and leaves a backslash as it is. The link has the true name.
 */
static const char *keep_path(target *target, process *process, const mapping *mapping)
{
    char name[PATH_MAX];
    const struct mapping *last =
        process->mappings.count ? &process->mappings.items[process->mappings.count - 1] : NULL;
    ssize_t length = strstr(mapping->path, "\\012")
                         ? readlink(maps_link_to(target, mapping).text, name, sizeof name)
                         : 0;
    const char *kept = length > 0 ? arena_copy(&target->paths, name, (size_t)length)
                       : last && !strcmp(last->path, mapping->path)
                           ? last->path
                           : arena_copy(&target->paths, mapping->path, strlen(mapping->path));
    return process_allocated(process, kept) ? kept : "";
}

static char *after_field(char *at)
{
    at += strspn(at, " ");
    return at + strcspn(at, " ");
}

/* A line is: start-end rwxp offset device inode path. */
static void read_line(target *target, process *process, char *at, uint64_t *main_stack)
{
    region region = {.start = strtoull(at, &at, 16)};
    region.end = *at ? strtoull(at + 1, &at, 16) : 0;
    if (strnlen(at, 5) < 5)
        return;
    region.flags =
        (at[1] == 'r' ? PF_R : 0) | (at[2] == 'w' ? PF_W : 0) | (at[3] == 'x' ? PF_X : 0);
    uint64_t offset = strtoull(at + 5, &at, 16);
    at = after_field(after_field(at));
    const char *path = at + strspn(at, " ");
    /* The list is read in parts, and a region that grows between two of them comes twice. */
    uint64_t listed =
        process->regions.count ? process->regions.items[process->regions.count - 1].end : 0;
    if (region.end <= listed || region.end <= region.start)
        return;
    if (region.start < listed) {
        offset += listed - region.start;
        region.start = listed;
    }
    process_allocated(process, VECTOR_PUSH(&process->regions, region));
    process->memory_size += region.flags ? region.end - region.start : 0;
    if (!strcmp(path, "[stack]"))
        *main_stack = region.end - 8;
    if (*path != '/')
        return;
    mapping mapping = {.start = region.start, .end = region.end, .offset = offset, .path = path};
    mapping.path = keep_path(target, process, &mapping);
    process_allocated(process, VECTOR_PUSH(&process->mappings, mapping));
}

jitlamp_status maps_read(target *target, process *process, uint64_t *main_stack,
                         jitlamp_error *error)
{
    text list = {0};
    jitlamp_status status = target_read(target, "maps", &list, error);
    if (!status) {
        process->regions.count = process->mappings.count = 0;
        process->memory_size = *main_stack = 0;
        arena_release(&target->paths);
    }
    for (char *line = list.items, *end; !status && (end = strchr(line, '\n')); line = end + 1) {
        *end = 0;
        read_line(target, process, line, main_stack);
    }
    free(list.items);
    return !status && process->is_out_of_memory ? FAIL_NO_MEMORY(error) : status;
}
