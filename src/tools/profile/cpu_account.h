/* The CPU time that the kernel has counted for one process and its children.
 *
 * Ticks miss a process that begins and ends between two of them. But the kernel adds the time of
 * each child to its parent's count when the parent waits for it. So the counts of the processes
 * that are left show how much time there was in all, and therefore how much no sample stands for.
 */
#ifndef JITLAMP_TOOLS_PROFILE_CPU_ACCOUNT_H
#define JITLAMP_TOOLS_PROFILE_CPU_ACCOUNT_H

#include "tools/process/live/task.h"

/* All zeros to begin. Times are in nanoseconds. */
typedef struct cpu_account {
    task_identity identity; /* at the last reading */
    uint64_t own;           /* of all its threads, also those that have ended */
    uint64_t waited;        /* the kernel's count for its children, which it rounds down */
    /* The same, as far as the children were seen before they ended. It serves where the kernel's
     * count is out of date, or where the process does not wait for its children. */
    uint64_t seen;
} cpu_account;

/* `stat_file` is its first thread's. False, with the account unchanged, if the process has been
 * reaped. */
bool cpu_account_read(cpu_account *account, uint32_t process, int stat_file);

static inline uint64_t cpu_account_children(const cpu_account *account)
{
    return account->waited > account->seen ? account->waited : account->seen;
}

static inline uint64_t cpu_account_total(const cpu_account *account)
{
    return account->own + cpu_account_children(account);
}

#endif
