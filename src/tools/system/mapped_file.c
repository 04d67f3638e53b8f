#include "tools/system/mapped_file.h"

#include "base/status.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    /* A program may have thousands of .dwo files. Those past this many are checked by path. */
    MOST_DESCRIPTORS = 128,
    SAMPLE_BYTES = 4096
};

struct mapped_file {
    mapped_file *next;
    mapped_file **link; /* the pointer to this one */
    uint8_t *bytes;
    file_stamp stamp;
    uint64_t sample;
    int descriptor; /* or -1 */
    atomic_bool has_faulted;
    atomic_bool is_in_use; /* opened, or checked by its reader, since the last MAPPED_IN_USE */
    char path[];
};

/* No mapped byte is read while the lock is held, so a handler of faults may take it. */
static struct {
    pthread_mutex_t lock;
    mapped_file *first;
    atomic_int descriptor_count;
    bool is_watched;
    jitlamp_error failure; /* of a mapping that has been retired */
} all = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int64_t nanoseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

file_stamp file_stamp_from(const struct stat *status)
{
    return (file_stamp){status->st_dev, status->st_ino, (uint64_t)status->st_size,
                        nanoseconds(status->st_mtim), nanoseconds(status->st_ctim)};
}

file_stamp file_stamp_of(const char *path)
{
    struct stat status;
    return stat(path, &status) ? (file_stamp){0} : file_stamp_from(&status);
}

bool file_stamp_settle(const file_stamp *stamp)
{
    const int64_t second = 1000000000, tick = second / 100;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    int64_t age = nanoseconds(now) - stamp->changed;
    if (stamp->changed % second == 0)
        return age < -2 * second || age > 2 * second;
    if (age <= 0 && age > -tick)
        nanosleep(&(struct timespec){.tv_nsec = tick - age}, NULL);
    return true;
}

/* A hash of the file's two ends, which hold an ELF file's build id and its list of sections. */
static uint64_t sample_of(int descriptor, uint64_t size)
{
    uint8_t ends[2][SAMPLE_BYTES] = {0};
    off_t last = size > SAMPLE_BYTES ? (off_t)(size - SAMPLE_BYTES) : 0;
    return pread(descriptor, ends[0], SAMPLE_BYTES, 0) < 0 ||
                   pread(descriptor, ends[1], SAMPLE_BYTES, last) < 0
               ? 0
               : XXH3_64bits(ends, sizeof ends);
}

/* The kernel's name for the file is absolute, and has no /proc in place of the user's path. */
static mapped_file *allocate_named(int descriptor, const char *path)
{
    char link[64], real[PATH_MAX];
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", descriptor);
    ssize_t count = readlink(link, real, sizeof real);
    size_t length = count > 0 ? (size_t)count : strlen(path);
    mapped_file *self = calloc(1, sizeof *self + length + 1);
    if (self)
        memcpy(self->path, count > 0 ? real : path, length);
    return self;
}

/* The lower half of the process's descriptors is all that it may fill. */
static int keep_descriptor(int descriptor)
{
    struct rlimit limit;
    if (all.descriptor_count >= MOST_DESCRIPTORS || getrlimit(RLIMIT_NOFILE, &limit) ||
        (rlim_t)descriptor >= limit.rlim_cur / 2)
        return -1;
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    all.descriptor_count += copy >= 0;
    return copy;
}

mapped_file *mapped_file_create(int descriptor, file_stamp stamp, const char *path)
{
    mapped_file *self = allocate_named(descriptor, path);
    if (!self)
        return NULL;
    self->bytes = mmap(NULL, stamp.size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (self->bytes == MAP_FAILED) {
        free(self);
        return NULL;
    }
    self->stamp = stamp;
    self->is_in_use = true;
    self->sample = sample_of(descriptor, stamp.size);
    self->descriptor = keep_descriptor(descriptor);
    pthread_mutex_lock(&all.lock);
    self->link = &all.first;
    self->next = all.first;
    if (self->next)
        self->next->link = &self->next;
    all.first = self;
    pthread_mutex_unlock(&all.lock);
    return self;
}

void mapped_file_destroy(mapped_file *self)
{
    pthread_mutex_lock(&all.lock);
    *self->link = self->next;
    if (self->next)
        self->next->link = self->link;
    pthread_mutex_unlock(&all.lock);
    munmap(self->bytes, self->stamp.size);
    if (self->descriptor >= 0) {
        close(self->descriptor);
        all.descriptor_count--;
    }
    free(self);
}

const uint8_t *mapped_file_bytes(const mapped_file *self)
{
    return self->bytes;
}

const file_stamp *mapped_file_stamp(const mapped_file *self)
{
    return &self->stamp;
}

static bool has_same_sample(const mapped_file *self)
{
    if (self->descriptor >= 0)
        return sample_of(self->descriptor, self->stamp.size) == self->sample;
    int descriptor = open(self->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return true;
    bool is_same = sample_of(descriptor, self->stamp.size) == self->sample;
    close(descriptor);
    return is_same;
}

static bool has_changed(const mapped_file *self)
{
    struct stat status;
    if (self->descriptor >= 0 ? fstat(self->descriptor, &status) : stat(self->path, &status))
        return false;
    file_stamp then = self->stamp, now = file_stamp_from(&status);
    if (now.device != then.device || now.inode != then.inode)
        return false;
    /* Renaming or linking a file moves only its time of change, but so may `cp -p`. */
    return now.size != then.size || now.modified != then.modified ||
           (now.changed != then.changed && !has_same_sample(self));
}

static jitlamp_status check(const mapped_file *self, jitlamp_error *error)
{
    if (has_changed(self))
        return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s was overwritten while it was being read",
                    self->path);
    if (self->has_faulted)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                    "cannot read %s: it was cut short while it was being read, or its disk failed",
                    self->path);
    return JITLAMP_OK;
}

jitlamp_status mapped_file_check(mapped_file *self, jitlamp_error *error)
{
    atomic_store_explicit(&self->is_in_use, true, memory_order_relaxed);
    return check(self, error);
}

void mapped_files_watch(void)
{
    all.is_watched = true;
}

jitlamp_status mapped_files_check(mapped_files_scope scope, jitlamp_error *error)
{
    if (!all.is_watched)
        return JITLAMP_OK;
    pthread_mutex_lock(&all.lock);
    for (mapped_file *at = all.first; at && !all.failure.status; at = at->next)
        if (scope == MAPPED_ALL || at->descriptor >= 0 || atomic_exchange(&at->is_in_use, false))
            (void)check(at, &all.failure);
    jitlamp_status status = all.failure.status;
    if (status && error)
        *error = all.failure;
    pthread_mutex_unlock(&all.lock);
    return status;
}

void mapped_file_retire(mapped_file *self)
{
    pthread_mutex_lock(&all.lock);
    if (all.is_watched && !all.failure.status)
        (void)check(self, &all.failure);
    pthread_mutex_unlock(&all.lock);
    mapped_file_destroy(self);
}

bool mapped_files_absorb_fault(const void *address)
{
    pthread_mutex_lock(&all.lock);
    mapped_file *at = all.first;
    while (at && (uintptr_t)address - (uintptr_t)at->bytes >= at->stamp.size)
        at = at->next;
    bool is_absorbed = false;
    if (at) {
        size_t offset = ((uintptr_t)address - (uintptr_t)at->bytes) & -(size_t)getpagesize();
        at->has_faulted = true;
        is_absorbed = mmap(at->bytes + offset, at->stamp.size - offset, PROT_READ,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
    }
    pthread_mutex_unlock(&all.lock);
    return is_absorbed;
}
