/* Preloaded into a reader, to act at moments that a test could not otherwise hit.
 *
 *   INFLATED=FILE   adds a line with the size of each zlib section that is inflated
 *   VICTIM=FILE     once that file is mapped, cuts it short; or, with SCRIBBLE=1, rewrites it
 *   WRITES=N        after N large writes, the disk is full; or, with KILLED=1, the process dies */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

enum libdeflate_result libdeflate_zlib_decompress(struct libdeflate_decompressor *inflater,
                                                  const void *in, size_t count, void *out,
                                                  size_t size, size_t *made)
{
    const char *path = getenv("INFLATED");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (log) {
        fprintf(log, "%zu\n", size);
        fclose(log);
    }
    return NEXT(libdeflate_zlib_decompress)(inflater, in, count, out, size, made);
}

/* The new bytes are still a file of the same kind and size, so only a check can tell. */
static void scribble(int file, off_t size)
{
    if (pwrite(file, "changed", 7, size / 2) != 7 ||
        futimens(file, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, {.tv_sec = 1}}))
        abort();
}

void *mmap(void *address, size_t size, int protection, int flags, int descriptor, off_t offset)
{
    void *mapped = NEXT(mmap)(address, size, protection, flags, descriptor, offset);
    const char *path = getenv("VICTIM");
    struct stat victim, own;
    if (!path || stat(path, &victim) || fstat(descriptor, &own) || victim.st_ino != own.st_ino)
        return mapped;
    int file = open(path, O_WRONLY | (getenv("SCRIBBLE") ? 0 : O_TRUNC));
    if (getenv("SCRIBBLE"))
        scribble(file, victim.st_size);
    close(file);
    return mapped;
}

ssize_t pwrite(int descriptor, const void *bytes, size_t count, off_t offset)
{
    static atomic_long writes;
    const char *limit = getenv("WRITES");
    if (!limit || count < 1 << 16 || writes++ < strtol(limit, NULL, 10))
        return NEXT(pwrite)(descriptor, bytes, count, offset);
    if (getenv("KILLED"))
        kill(getpid(), SIGKILL);
    errno = ENOSPC;
    return -1;
}
