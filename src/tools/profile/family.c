#include "tools/profile/family.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static bool check(family *family, bool has_memory)
{
    family->is_out_of_memory |= !has_memory;
    return has_memory;
}

task_schedule followed_thread_read_schedule(followed_thread *thread)
{
    char line[96];
    int file = thread_files_get(&thread->files, THREAD_SCHEDSTAT);
    if (task_read_again(file, line, sizeof line) > 0)
        return task_parse_schedule(line);
    /* A kernel may lack the file. */
    thread->is_gone = file >= 0 || access(task_path_of(thread->probe.task, "").text, F_OK);
    return thread->schedule;
}

static void add_thread(family *family, followed_process *process, uint32_t id)
{
    followed_thread *thread = calloc(1, sizeof *thread);
    if (!check(family, thread && VECTOR_RESERVE(&process->threads, 1) &&
                           map_put(&family->thread_ids, id, (uintptr_t)thread))) {
        free(thread);
        return;
    }
    process->threads.items[process->threads.count++] = thread;
    thread->process = process;
    thread->probe.task = (task){process->id, id};
    thread->slot = family->free_slots.count ? family->free_slots.items[--family->free_slots.count]
                                            : family->slot_count++;
    thread->files = (thread_files){.task = thread->probe.task, .budget = &family->files};
    thread->schedule = followed_thread_read_schedule(thread);
}

static void end_thread(family *family, followed_thread *thread)
{
    family->hooks.end_thread(family->hooks.context, thread);
    check(family, VECTOR_PUSH(&family->free_slots, thread->slot));
    thread_files_close(&thread->files, THREAD_SCHEDSTAT);
    free(thread);
}

/* The folder has a link for each thread, besides its usual two. */
static void find_threads(family *family, followed_process *process)
{
    char path[32];
    struct stat about;
    snprintf(path, sizeof path, "/proc/%u/task", process->id);
    DIR *folder =
        !stat(path, &about) && about.st_nlink != process->threads.count + 2 ? opendir(path) : NULL;
    if (!folder)
        return;
    for (const struct dirent *found; (found = readdir(folder));) {
        uint32_t id = (uint32_t)strtoul(found->d_name, NULL, 10);
        if (id && !family_find_thread(family, id))
            add_thread(family, process, id);
    }
    closedir(folder);
}

followed_process *family_add(family *family, uint32_t id)
{
    task_identity identity;
    if (id == family->profiler || family_find_process(family, id) ||
        !task_read_identity((task){id, id}, &identity))
        return NULL;
    followed_process *process = calloc(1, sizeof *process);
    if (!check(family, process && VECTOR_RESERVE(&family->processes, 1) &&
                           map_put(&family->process_ids, id, (uintptr_t)process))) {
        free(process);
        return NULL;
    }
    family->processes.items[family->processes.count++] = process;
    process->id = id;
    process->files = (thread_files){.task = {id, id}, .budget = &family->files};
    process->account.identity = identity;
    process->is_helper = identity.is_fork && !identity.exit_signal;
    memcpy(process->name, identity.name, sizeof process->name);
    return process;
}

void family_set_keeper(family *family, uint32_t id)
{
    family->keeper = id;
    family->keeper_files = (thread_files){.task = {id, id}, .budget = &family->files};
}

void family_read_keepers_account(family *family)
{
    if (family->keeper)
        cpu_account_read(&family->departed, family->keeper,
                         thread_files_get(&family->keeper_files, THREAD_STAT));
}

static void add_child(family *family, followed_process *parent, uint32_t id)
{
    followed_process *child = family_add(family, id);
    if (child && child->is_helper && parent) {
        child->helped = parent;
        parent->helper_count++;
    }
}

/* The file has each id, and a space after it. */
static void find_children(family *family, followed_process *parent, thread_files *files)
{
    int file = thread_files_get(files, THREAD_CHILDREN);
    char part[SMALLEST_PAGE];
    uint32_t id = 0;
    off_t offset = 0;
    for (ssize_t count; file >= 0 && (count = pread(file, part, sizeof part, offset)) > 0;
         offset += count)
        for (ssize_t at = 0; at < count; at++) {
            if (part[at] == ' ')
                add_child(family, parent, id);
            id = part[at] == ' ' ? 0 : 10 * id + (uint32_t)(part[at] - '0');
        }
}

void family_find_children(family *family, followed_thread *thread)
{
    find_children(family, thread->process, &thread->files);
}

/* Returns whether any has ended. */
static bool update_threads(family *family, followed_process *process)
{
    size_t kept = 0, count = process->threads.count;
    for (size_t at = 0; at < count; at++) {
        followed_thread *thread = process->threads.items[at];
        task_schedule now = followed_thread_read_schedule(thread);
        bool has_run = now.nanoseconds != thread->schedule.nanoseconds ||
                       now.arrivals != thread->schedule.arrivals || !now.arrivals;
        thread->schedule = now;
        thread->quiet_ticks = has_run ? 0 : thread->quiet_ticks + (thread->quiet_ticks < UINT_MAX);
        if (thread->quiet_ticks > WATCHED_TICKS)
            thread_files_close(&thread->files, THREAD_STAT);
        if (thread->is_gone && !followed_thread_is_held(thread))
            end_thread(family, thread);
        else
            process->threads.items[kept++] = thread;
    }
    process->threads.count = kept;
    return kept != count;
}

/* A map has no way to take a key out, and few ticks see an end. */
static void index_again(family *family)
{
    map_clear(&family->process_ids);
    map_clear(&family->thread_ids);
    for (size_t at = 0; at < family->processes.count; at++) {
        followed_process *process = family->processes.items[at];
        check(family, map_put(&family->process_ids, process->id, (uintptr_t)process));
        for (size_t each = 0; each < process->threads.count; each++) {
            followed_thread *thread = process->threads.items[each];
            check(family,
                  map_put(&family->thread_ids, thread->probe.task.thread, (uintptr_t)thread));
        }
    }
}

/* The children of a thread that ends pass to another. */
static void find_offspring(family *family, followed_process *process)
{
    bool has_run = !process->threads.count || process->has_lost_thread;
    for (size_t at = 0; !has_run && at < process->threads.count; at++)
        has_run = !process->threads.items[at]->quiet_ticks;
    process->has_run |= has_run;
    if (has_run)
        find_threads(family, process);
    for (size_t at = 0; at < process->threads.count; at++)
        if (process->has_lost_thread || !process->threads.items[at]->quiet_ticks)
            family_find_children(family, process->threads.items[at]);
}

/* The time of a process that has been reaped is now in its parent's count, where it must not be
 * counted again. If its parent has just ended too, the first process may have adopted it. */
static void close_account(family *family, followed_process *process)
{
    if (process->is_closed)
        return;
    followed_process *parent = family_find_process(family, process->account.identity.parent);
    if (!parent && !process->is_adopted && !family->keeper)
        parent = family->processes.items[0];
    bool is_gone = !parent || parent == process || parent->is_closed;
    cpu_account *heir = is_gone ? &family->departed : &parent->account;
    heir->seen += cpu_account_total(&process->account);
    family->has_lost_child |= !is_gone;
    if (!is_gone && heir->identity.ignores_children)
        family->careless = parent->id;
    process->is_closed = true;
}

static void end_process(family *family, followed_process *process)
{
    if (process->helped)
        process->helped->helper_count--;
    for (size_t at = 0; process->helper_count && at < family->processes.count; at++)
        if (family->processes.items[at] && family->processes.items[at]->helped == process)
            family->processes.items[at]->helped = NULL;
    family->hooks.end_process(family->hooks.context, process);
    thread_files_close(&process->files, THREAD_SCHEDSTAT);
    free((void *)process->threads.items);
    free(process);
}

static bool end_empty_processes(family *family)
{
    size_t kept = 0, count = family->processes.count;
    for (size_t at = count; at--;) /* children before their parents */
        if (!family->processes.items[at]->threads.count)
            close_account(family, family->processes.items[at]);
    for (size_t at = 0; at < count; at++) {
        followed_process *process = family->processes.items[at];
        family->processes.items[at] = NULL;
        if (process->threads.count)
            family->processes.items[kept++] = process;
        else
            end_process(family, process);
    }
    family->processes.count = kept;
    return kept != count;
}

void family_update(family *family)
{
    bool has_lost_thread = false;
    for (size_t at = 0; at < family->processes.count; at++) {
        followed_process *process = family->processes.items[at];
        has_lost_thread |= process->has_lost_thread = update_threads(family, process);
    }
    if (has_lost_thread)
        index_again(family);
    if (family->keeper)
        find_children(family, NULL, &family->keeper_files);
    for (size_t at = 0; at < family->processes.count; at++)
        find_offspring(family, family->processes.items[at]);
    if (end_empty_processes(family))
        index_again(family);
}

static bool read_account(family *family, followed_process *process)
{
    cpu_account *account = &process->account;
    uint64_t faults = account->identity.child_faults;
    process->has_run = false;
    if (process->is_closed ||
        !cpu_account_read(account, process->id, thread_files_get(&process->files, THREAD_STAT)))
        return false;
    process->is_adopted = !family_find_process(family, account->identity.parent);
    family->has_lost_child |= account->identity.child_faults != faults;
    return true;
}

void family_read_accounts(family *family)
{
    for (size_t at = 0; at < family->processes.count; at++)
        if (family->processes.items[at]->has_run)
            read_account(family, family->processes.items[at]);
}

static uint64_t sum_accounts(const family *family)
{
    uint64_t sum = cpu_account_children(&family->departed);
    for (size_t at = 0; at < family->processes.count; at++)
        if (!family->processes.items[at]->is_closed)
            sum += cpu_account_total(&family->processes.items[at]->account);
    return sum;
}

/* Children are read first, so that one which is reaped meanwhile is not missed. */
void family_start_counting(family *family)
{
    family_update(family);
    for (size_t at = family->processes.count; at--;) {
        followed_process *process = family->processes.items[at];
        for (size_t each = 0; each < process->threads.count; each++)
            process->threads.items[each]->weight.paid = process->threads.items[each]->schedule;
        read_account(family, process);
        process->account.seen = process->account.waited;
    }
    family->time_before = sum_accounts(family);
    family->has_lost_child = false;
}

/* A child is checked after its parent is read, so that one which is reaped meanwhile counts once.
 */
uint64_t family_read_cpu_time(family *family)
{
    family_read_keepers_account(family);
    for (size_t at = 0; at < family->processes.count; at++)
        read_account(family, family->processes.items[at]);
    for (size_t at = family->processes.count; at--;)
        if (kill((pid_t)family->processes.items[at]->id, 0) && errno == ESRCH)
            close_account(family, family->processes.items[at]);
    uint64_t sum = sum_accounts(family);
    return sum > family->time_before ? sum - family->time_before : 0;
}

void family_release(family *family)
{
    for (size_t at = 0; at < family->processes.count; at++) {
        followed_process *process = family->processes.items[at];
        while (process->threads.count)
            end_thread(family, process->threads.items[--process->threads.count]);
    }
    end_empty_processes(family);
    free((void *)family->processes.items);
    free(family->free_slots.items);
    thread_files_close(&family->keeper_files, THREAD_SCHEDSTAT);
    file_budget_release(&family->files);
    map_release(&family->process_ids);
    map_release(&family->thread_ids);
}
