/* For LD_PRELOAD. It makes a kill, a stop, a fork or a suspend fall at the worst moment. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum {
    PAGE_BYTES = 4096
};

/* The write numbered FATAL_WRITE is killed, which the kernel allows at the end of a page. */
ssize_t pwrite(int descriptor, const void *bytes, size_t count, off_t offset)
{
    static long writes;
    const char *fatal = getenv("FATAL_WRITE");
    if (!fatal || ++writes != strtol(fatal, NULL, 10))
        return syscall(SYS_pwrite64, descriptor, bytes, count, offset);
    size_t in_page = PAGE_BYTES - (size_t)offset % PAGE_BYTES;
    syscall(SYS_pwrite64, descriptor, bytes, count > in_page ? in_page : 0, offset);
    return raise(SIGKILL);
}

/* With STOPS_TO_PATCH, the command stops once, when it is about to write a jump into a host. */
ssize_t pwritev(int descriptor, const struct iovec *parts, int count, off_t offset)
{
    static int stops;
    if (getenv("STOPS_TO_PATCH") && parts->iov_len == 1 &&
        *(const unsigned char *)parts->iov_base == 0xe9 && !stops++)
        raise(SIGSTOP);
    return syscall(SYS_pwritev, descriptor, parts, count, offset, 0);
}

/* A rotation calls this with the file locked. It is as if another thread forked just then. */
int stat(const char *path, struct stat *status)
{
    pid_t parent = getpid();
    if (!_Fork()) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() == parent)
            pause();
        _exit(0);
    }
    return fstatat(AT_FDCWD, path, status, 0);
}

/* With IS_SUSPENDED, the monotonic clock stands still, as it does while a machine sleeps. */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (clock != CLOCK_MONOTONIC || !getenv("IS_SUSPENDED"))
        return (int)syscall(SYS_clock_gettime, clock, time);
    *time = (struct timespec){.tv_sec = 1};
    return 0;
}
