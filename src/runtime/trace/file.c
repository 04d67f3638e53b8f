#include "runtime/trace/file.h"

#include "base/status.h"
#include "base/write_signals.h"
#include "format/trace_text.h"
#include "runtime/trace/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Locks on two bytes. The first is held while the file is opened or renamed, and every user shares
 * the second. They last as long as a descriptor or a mapping does. */
enum {
    LOCK_OF_CHANGES,
    LOCK_OF_USERS
};

trace_header file_new_header(trace_block_kind kind)
{
    return (trace_header){.magic = TRACE_MAGIC,
                          .version = TRACE_VERSION,
                          .kind = (uint16_t)kind,
                          .process = tracer.process,
                          .epoch_ticks = trace_epoch.ticks,
                          .epoch_time = trace_epoch.real,
                          .process_id = (uint32_t)getpid()};
}

bool file_expand_path(char path[FILE_PATH_BYTES], const path_pattern *pattern, uint64_t number)
{
    trace_line line = {path, path + FILE_PATH_BYTES - 1};
    for (const char *at = pattern->text; *at; at++) {
        bool is_escape = at[0] == '%' && (at[1] == 'p' || at[1] == '%');
        if (is_escape && *++at == 'p')
            line_number(&line, (uint64_t)getpid(), 0, 0);
        else
            line_bytes(&line, at, 1);
    }
    if (number) {
        line_string(&line, ".");
        line_number(&line, number, 0, 0);
    }
    *line.at = 0;
    return line.at < line.end;
}

static int lock_byte(int descriptor, int command, short type, off_t byte)
{
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    return fcntl(descriptor, command, &lock) ? errno : 0;
}

/* A stopped process may hold it, so the wait has an end. */
static int lock_changes(int descriptor)
{
    for (int try = 0; try < 2000; try++) {
        if (lock_byte(descriptor, F_OFD_SETLK, F_WRLCK, LOCK_OF_CHANGES) != EAGAIN)
            return 0;
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    return EBUSY;
}

static int write_at(int descriptor, const void *bytes, size_t count, uint64_t offset)
{
    for (size_t done = 0; done < count;) {
        ssize_t wrote =
            pwrite(descriptor, (const char *)bytes + done, count - done, (off_t)(offset + done));
        if (wrote <= 0) {
            int failure = wrote ? errno : ENOSPC;
            write_signals_drop(failure, NULL);
            return failure;
        }
        done += (size_t)wrote;
    }
    return 0;
}

/* Where a file system copies on write, a store to reserved space can still fault on a full disk. */
static void ask_for_writes_in_place(int descriptor)
{
    enum {
        NO_COPY_ON_WRITE = 0x800000
    };
    int flags = 0;
    if (ioctl(descriptor, _IOR('f', 1, long), &flags))
        return;
    flags |= NO_COPY_ON_WRITE;
    ioctl(descriptor, _IOW('f', 2, long), &flags);
}

static int write_first_block(int descriptor)
{
    static trace_block block;
    block.header = file_new_header(TRACE_BLOCK_FILE);
    block.header.check = trace_header_check(&block.header);
    block.header.end = block.header.written = sizeof block;
    if (ftruncate(descriptor, 0))
        return errno;
    ask_for_writes_in_place(descriptor);
    int failure = write_at(descriptor, &block, sizeof block, 0);
    if (failure && ftruncate(descriptor, 0))
        return errno;
    return failure;
}

static int prepare(trace_file *file, bool may_replace)
{
    struct stat status;
    trace_header header = {0};
    int descriptor = file->descriptor, failure = lock_changes(descriptor);
    if (failure || fstat(descriptor, &status))
        return failure ? failure : errno;
    file->device = status.st_dev;
    file->inode = status.st_ino;
    if (!S_ISREG(status.st_mode) ||
        (status.st_size &&
         (pread(descriptor, &header, sizeof header, 0) < 8 || header.magic != TRACE_MAGIC)))
        return FILE_IS_FOREIGN;
    bool is_alone = lock_byte(descriptor, F_OFD_SETLK, F_WRLCK, LOCK_OF_USERS) != EAGAIN;
    if ((size_t)status.st_size < sizeof(trace_block) || (is_alone && may_replace))
        failure = write_first_block(descriptor);
    else if (header.version != TRACE_VERSION)
        failure = FILE_IS_FOREIGN;
    lock_byte(descriptor, F_OFD_SETLK, F_RDLCK, LOCK_OF_USERS);
    lock_byte(descriptor, F_OFD_SETLK, F_UNLCK, LOCK_OF_CHANGES);
    return failure;
}

int file_open(trace_file *file, const char *path, bool may_replace)
{
    *file = (trace_file){
        .descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0600)};
    if (file->descriptor < 0)
        return errno;
    /* A host that has closed its standard output may still print. */
    if (file->descriptor <= STDERR_FILENO) {
        int low = file->descriptor;
        file->descriptor = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close(low);
    }
    int failure = file->descriptor < 0 ? EMFILE : prepare(file, may_replace);
    void *header = failure ? MAP_FAILED
                           : mmap(NULL, sizeof(trace_header), PROT_READ | PROT_WRITE, MAP_SHARED,
                                  file->descriptor, 0);
    if (header == MAP_FAILED) {
        failure = failure ? failure : errno;
        close(file->descriptor);
        return failure;
    }
    file->header = header;
    return 0;
}

jitlamp_status file_describe_failure(int failure, const char *path, jitlamp_error *error)
{
    if (!error)
        return failure == FILE_IS_FOREIGN ? JITLAMP_ERROR_BAD_FILE : JITLAMP_ERROR_SYSTEM;
    size_t length = strlen(path), skipped = length > 100 ? length - 100 : 0;
    quoted name = status_quote(path + skipped, length - skipped);
    if (failure == FILE_IS_FOREIGN)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s is not a trace file, so it is left alone",
                    name.text);
    return FAIL(error, JITLAMP_ERROR_SYSTEM, "cannot write %s: %s", name.text, strerror(failure));
}

static bool is_same(const trace_file *file, const struct stat *status)
{
    return status->st_dev == file->device && status->st_ino == file->inode;
}

/* -1 if the descriptor is no longer the file's. */
static off_t size_of(const trace_file *file)
{
    struct stat status;
    bool is_ours = file->header && !fstat(file->descriptor, &status) && is_same(file, &status);
    return is_ours ? status.st_size : -1;
}

bool file_is_open(const trace_file *file)
{
    return size_of(file) >= TRACE_BLOCK_BYTES;
}

void file_set_unfinished(trace_file *file, bool is_unfinished)
{
    if (is_unfinished != file->is_unfinished)
        __atomic_fetch_add(&file->header->unfinished, is_unfinished ? 1 : -1, __ATOMIC_RELAXED);
    file->is_unfinished = is_unfinished;
}

void file_close(trace_file *file)
{
    off_t size = size_of(file);
    if (size >= TRACE_BLOCK_BYTES)
        file_set_unfinished(file, false);
    if (size >= 0)
        close(file->descriptor);
    if (file->header)
        munmap(file->header, sizeof(trace_header));
    *file = (trace_file){0};
}

void file_retire(const trace_file *file, const path_pattern *pattern, uint32_t kept)
{
    static char from[FILE_PATH_BYTES], to[FILE_PATH_BYTES];
    struct stat status;
    file_expand_path(from, pattern, 0);
    /* A descriptor of its own, since a parent and its child would share a lock on the file's. */
    int descriptor = open(from, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (descriptor < 0)
        return;
    if (!lock_changes(descriptor) && !stat(from, &status) && is_same(file, &status)) {
        if (kept == 1)
            unlink(from);
        for (uint32_t number = kept - 1; number; number--)
            if (file_expand_path(from, pattern, number - 1) &&
                file_expand_path(to, pattern, number))
                rename(from, to);
    }
    /* To close is not enough: another thread may have forked a child, which has it open too. */
    lock_byte(descriptor, F_OFD_SETLK, F_UNLCK, LOCK_OF_CHANGES);
    close(descriptor);
}

static uint64_t take_room(trace_file *file, size_t bytes)
{
    return __atomic_fetch_add(&file->header->end, bytes, __ATOMIC_RELAXED);
}

/* Room that could not be written goes back, if it is still the last. */
static void settle_room(trace_file *file, uint64_t offset, size_t bytes, int failure)
{
    uint64_t end = offset + bytes, *written = &file->header->written;
    if (failure) {
        __atomic_compare_exchange_n(&file->header->end, &end, offset, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
        return;
    }
    for (uint64_t was = __atomic_load_n(written, __ATOMIC_RELAXED); was < end;)
        if (__atomic_compare_exchange_n(written, &was, end, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            break;
}

/* It is marked as empty until it is whole, since a kill or a full disk can cut a write short. */
static int write_new_block(int descriptor, const trace_block *block, uint64_t at)
{
    static trace_block unfinished;
    unfinished = *block;
    unfinished.header.magic = TRACE_MAGIC_IN_REUSE;
    int failure = write_at(descriptor, &unfinished, sizeof unfinished, at);
    return failure ? failure : write_at(descriptor, block, sizeof block->header.magic, at);
}

/* The old header goes on describing the old records until the new ones are there. */
static int extend_block(int descriptor, const trace_block *block, uint64_t at)
{
    int failure =
        write_at(descriptor, block->words, sizeof block->words, at + sizeof block->header);
    return failure ? failure : write_at(descriptor, block, sizeof block->header, at);
}

int file_write_block(trace_file *file, const trace_block *block, uint64_t *offset)
{
    if (*offset)
        return extend_block(file->descriptor, block, *offset);
    uint64_t at = take_room(file, sizeof *block);
    int failure = write_new_block(file->descriptor, block, at);
    settle_room(file, at, sizeof *block, failure);
    if (!failure)
        *offset = at;
    return failure;
}

static int reserve(int descriptor, uint64_t offset, size_t count)
{
    static trace_block zeros;
    int failure =
        fallocate(descriptor, 0, (off_t)offset, (off_t)(count * sizeof zeros)) ? errno : 0;
    write_signals_drop(failure, NULL);
    if (failure != EOPNOTSUPP)
        return failure;
    failure = 0;
    for (size_t at = 0; at < count && !failure; at++)
        failure = write_at(descriptor, &zeros, sizeof zeros, offset + at * sizeof zeros);
    return failure;
}

trace_block *file_map_blocks(trace_file *file, size_t count)
{
    size_t bytes = count * sizeof(trace_block), slack = 0;
    char *start = MAP_FAILED;
    if (!file) {
        start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    } else {
        uint64_t offset = take_room(file, bytes);
        int failure = reserve(file->descriptor, offset, count);
        settle_room(file, offset, bytes, failure);
        slack = offset % (size_t)getpagesize();
        if (!failure)
            start = mmap(NULL, slack + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file->descriptor,
                         (off_t)(offset - slack));
    }
    return start == MAP_FAILED ? NULL : (trace_block *)(start + slack);
}

void file_unmap_blocks(trace_block *blocks, size_t count)
{
    size_t slack = (uintptr_t)blocks % (size_t)getpagesize();
    munmap((char *)blocks - slack, slack + count * sizeof *blocks);
}
