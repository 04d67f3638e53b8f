#include "tools/profile/cpu_account.h"

#include "tools/profile/clock.h"

#include <unistd.h>

bool cpu_account_read(cpu_account *account, uint32_t process, int stat_file)
{
    task_identity identity;
    clockid_t clock;
    struct timespec own;
    if (!task_read_identity_again(stat_file, &identity) ||
        clock_getcpuclockid((pid_t)process, &clock) || clock_gettime(clock, &own))
        return false;
    account->identity = identity;
    account->own = (uint64_t)own.tv_sec * SECOND + (uint64_t)own.tv_nsec;
    account->waited = identity.child_ticks * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
    return true;
}
