#include "format/trace_store.h"

#include "base/status.h"
#include "base/write_signals.h"
#include "format/trace_line.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    LONGEST_WAIT = 2000000000, /* nanoseconds */
    LONGEST_SLEEP = 1000000,
    MOST_REOPENINGS = 16,
    FIRST_CHANGING_BYTE = offsetof(trace_header, rate)
};

static _Atomic uint64_t fork_count;

void store_note_fork(void)
{
    fork_count++;
}

bool store_read(const trace_store *store, void *bytes, size_t count, uint64_t offset)
{
    return pread(store->descriptor, bytes, count, (off_t)offset) == (ssize_t)count;
}

uint64_t store_read_tally(int descriptor)
{
    trace_tally tally;
    if (pread(descriptor, &tally, sizeof tally, TRACE_TALLY_AT) != sizeof tally)
        return 0;
    int64_t events = (int64_t)tally.batches * TRACE_TALLY_BATCH + tally.rest;
    return events > 0 ? (uint64_t)events : 0;
}

int store_write(const trace_store *store, const void *bytes, size_t count, uint64_t offset)
{
    for (size_t done = 0; done < count;) {
        ssize_t wrote = pwrite(store->descriptor, (const char *)bytes + done, count - done,
                               (off_t)(offset + done));
        if (wrote <= 0) {
            int failure = wrote ? errno : ENOSPC;
            write_signals_drop(failure, NULL);
            return failure;
        }
        done += (size_t)wrote;
    }
    return 0;
}

/* Whether it was emptied while a writer had it locked, who then wrote a block or the counts. */
static bool has_lost_its_start(const trace_store *store, uint64_t size)
{
    static const trace_header zeros;
    uint64_t magic = 0;
    return !memcmp(&store->preamble.header, &zeros, FIRST_CHANGING_BYTE) &&
           (size == sizeof store->preamble ||
            (size > TRACE_BLOCK_BYTES &&
             store_read(store, &magic, sizeof magic, size - TRACE_BLOCK_BYTES) &&
             magic == TRACE_MAGIC));
}

static int identify(trace_store *store)
{
    struct stat status;
    trace_preamble preamble = {0};
    if (fstat(store->descriptor, &status))
        return errno;
    store->device = status.st_dev;
    store->inode = status.st_ino;
    store->owner = status.st_uid;
    if (!S_ISREG(status.st_mode))
        return STORE_IS_FOREIGN;
    ssize_t size = pread(store->descriptor, &preamble, sizeof preamble, 0);
    store->preamble = preamble;
    store->preamble.header.written = (uint64_t)status.st_size;
    bool is_trace =
        preamble.header.magic == TRACE_MAGIC || has_lost_its_start(store, (uint64_t)status.st_size);
    return size < 0 ? errno : !size || is_trace ? 0 : STORE_IS_FOREIGN;
}

int store_open(trace_store *store, const char *path, int flags)
{
    *store = (trace_store){.forks_before = fork_count};
    store->descriptor = open(path, flags | O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0600);
    if (store->descriptor < 0)
        return errno;
    /* A host that has closed its standard output may still print. */
    if (store->descriptor <= STDERR_FILENO) {
        int low = store->descriptor;
        store->descriptor = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close(low);
        if (store->descriptor < 0)
            return EMFILE;
    }
    int failure = identify(store);
    if (failure)
        close(store->descriptor);
    store->is_open = !failure;
    return failure;
}

static bool is_same_file(const trace_store *store, const struct stat *status)
{
    return status->st_dev == store->device && status->st_ino == store->inode;
}

static bool has_descriptor(const trace_store *store, struct stat *status)
{
    return store->is_open && !fstat(store->descriptor, status) && is_same_file(store, status);
}

void store_close(trace_store *store)
{
    if (has_descriptor(store, &(struct stat){0}))
        close(store->descriptor);
    store->is_open = false;
}

bool store_is_at(const trace_store *store, const char *path)
{
    struct stat status;
    return !stat(path, &status) && is_same_file(store, &status);
}

bool store_is_superseded(const trace_store *store, const char *path)
{
    struct stat status;
    return !has_descriptor(store, &status) || !status.st_nlink ||
           (!stat(path, &status) && !is_same_file(store, &status));
}

int store_lock_byte(int descriptor, int command, short type, uint64_t byte)
{
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)byte, .l_len = 1};
    return fcntl(descriptor, command, &lock) ? errno : 0;
}

bool store_byte_is_locked(const trace_store *store, uint64_t byte)
{
    struct flock lock = {
        .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = (off_t)byte, .l_len = 1};
    return fcntl(store->descriptor, F_OFD_GETLK, &lock) || lock.l_type != F_UNLCK;
}

/* The lock of an open file keeps apart two copies of the library in one process. After a fork the
 * open file is shared, and only the lock of a process keeps parent and child apart.
 * A stopped process may hold the lock, so the wait has an end, and is not repeated. */
static int wait_for_lock(trace_store *store)
{
    store->lock_command = store->forks_before == fork_count ? F_OFD_SETLK : F_SETLK;
    for (long sleep = 10000, waited = 0; store_lock_byte(store->descriptor, store->lock_command,
                                                         F_WRLCK, STORE_LOCK_OF_CHANGES) == EAGAIN;
         sleep += sleep < LONGEST_SLEEP ? sleep : 0) {
        store->is_stalled |= (waited += sleep) > LONGEST_WAIT;
        if (store->is_stalled)
            return EBUSY;
        nanosleep(&(struct timespec){.tv_nsec = sleep}, NULL);
    }
    store->is_stalled = false;
    return 0;
}

static void release_lock(const trace_store *store)
{
    store_lock_byte(store->descriptor, store->lock_command, F_UNLCK, STORE_LOCK_OF_CHANGES);
}

static uint64_t new_file_id(const trace_writer *writer)
{
    static uint64_t count;
    return TRACE_MIX(writer->process, ++count) | 1;
}

static int write_file_block(trace_store *store, const trace_writer *writer)
{
    static trace_block block;
    store->preamble = (trace_preamble){.header = {.magic = TRACE_MAGIC,
                                                  .version = TRACE_VERSION,
                                                  .kind = TRACE_BLOCK_FILE,
                                                  .process = writer->process,
                                                  .process_id = writer->process_id,
                                                  .written = sizeof block},
                                       .id = new_file_id(writer)};
    store->preamble.header.check = trace_header_check(&store->preamble.header);
    store->saved = store->preamble;
    memcpy(&block, &store->preamble, sizeof store->preamble);
    if (ftruncate(store->descriptor, 0))
        return errno;
    int failure = store_write(store, &block, sizeof block, 0);
    return failure && ftruncate(store->descriptor, 0) ? errno : failure;
}

static int read_preamble(trace_store *store, const trace_writer *writer)
{
    struct stat status;
    trace_preamble found = {0};
    if (pread(store->descriptor, &found, sizeof found, 0) < 0 || fstat(store->descriptor, &status))
        return errno;
    uint64_t size = (uint64_t)status.st_size / TRACE_BLOCK_BYTES * TRACE_BLOCK_BYTES;
    if (store->is_mapped && (found.header.magic != TRACE_MAGIC || size < found.header.written ||
                             size + TRACE_BLOCK_BYTES <= store->preamble.header.written))
        return STORE_IS_CUT;
    store->preamble = found;
    trace_header *header = &store->preamble.header;
    store->is_deleted = !status.st_nlink;
    if (header->magic && header->magic != TRACE_MAGIC)
        return STORE_IS_FOREIGN;
    if (!header->magic || !size)
        return write_file_block(store, writer);
    bool is_cut = header->version == TRACE_VERSION && size < header->written;
    header->written = size;
    store->saved = store->preamble;
    if (is_cut) {
        header->unfinished = 0;
        store->preamble.id = new_file_id(writer);
    }
    return 0;
}

static int lock_any_version(trace_store *store, const trace_writer *writer)
{
    int failure = has_descriptor(store, &(struct stat){0}) ? wait_for_lock(store) : EBADF;
    if (!failure && (failure = read_preamble(store, writer)))
        release_lock(store);
    return failure;
}

int store_lock(trace_store *store, const trace_writer *writer)
{
    int failure = lock_any_version(store, writer);
    if (failure || store->preamble.header.version == TRACE_VERSION)
        return failure;
    release_lock(store);
    return STORE_IS_FOREIGN;
}

int store_discard(trace_store *store, const char *path)
{
    int failure = wait_for_lock(store);
    if (failure)
        return failure;
    failure = store_is_at(store, path) && unlink(path) ? errno : 0;
    if (ftruncate(store->descriptor, 0) && !failure)
        failure = errno;
    release_lock(store);
    return failure;
}

/* It leaves out the magic, so that the next writer notices if the file has just been emptied. */
int store_save(trace_store *store)
{
    store->saved.header.written = store->preamble.header.written;
    if (!memcmp(&store->saved, &store->preamble, sizeof store->saved))
        return 0;
    int failure = store_write(store, (const char *)&store->preamble + FIRST_CHANGING_BYTE,
                              sizeof store->preamble - FIRST_CHANGING_BYTE, FIRST_CHANGING_BYTE);
    if (!failure)
        store->saved = store->preamble;
    return failure;
}

int store_unlock(trace_store *store)
{
    int failure = store_save(store);
    release_lock(store);
    return failure;
}

int store_append(trace_store *store, const trace_block *block)
{
    uint64_t *written = &store->preamble.header.written;
    int failure = store_write(store, block, sizeof *block, *written);
    *written += failure ? 0 : sizeof *block;
    return failure;
}

int store_restart(trace_store *store, const trace_writer *writer)
{
    uint64_t lost = store->preamble.header.lost + store_read_tally(store->descriptor);
    uint64_t restarts = store->preamble.restarts;
    int failure = write_file_block(store, writer);
    store->preamble.header.lost = lost;
    store->preamble.restarts = restarts + 1;
    return failure;
}

static bool may_be_replaced(const char *path)
{
    static trace_store other;
    int failure = store_open(&other, path, 0);
    store_close(&other);
    return !failure || failure == ENOENT;
}

bool store_rotate(const char *path, uint32_t kept)
{
    static char names[2][STORE_PATH_BYTES];
    char *to = NULL;
    for (uint32_t number = kept - 1; number; number--) {
        char *from = names[to == names[0]];
        trace_line line = {from, from + STORE_PATH_BYTES - 1};
        line_string(&line, path);
        line_string(&line, ".");
        line_number(&line, number, 0, 0);
        *line.at = 0;
        if (!may_be_replaced(from))
            continue;
        if (to)
            rename(from, to);
        to = from;
    }
    errno = EEXIST;
    return to ? !rename(path, to) : kept == 1 && !unlink(path);
}

/* Returns EAGAIN if `path` is now to be opened again. A trace that cannot be moved is added to. */
static int make_way(trace_store *store, const char *path, const trace_writer *writer)
{
    const trace_header *header = &store->preamble.header;
    if (!store_is_at(store, path))
        return EAGAIN;
    bool is_current = header->version == TRACE_VERSION;
    if (!(writer->appends && is_current) && !store_byte_is_locked(store, STORE_LOCK_OF_USERS)) {
        bool is_blank = header->written == TRACE_BLOCK_BYTES && !header->lost &&
                        !store_read_tally(store->descriptor);
        bool is_own = header->process == writer->process;
        if (is_blank || is_own)
            return is_blank && is_own ? 0 : write_file_block(store, writer);
        if (store_rotate(path, writer->kept_files))
            return EAGAIN;
    }
    return is_current ? 0 : STORE_IS_FOREIGN;
}

int store_begin(trace_store *store, const char *path, const trace_writer *writer)
{
    int failure = EAGAIN;
    for (int try = 0; try < MOST_REOPENINGS && failure == EAGAIN; try++) {
        if ((failure = store_open(store, path, O_CREAT)))
            break;
        if (!(failure = lock_any_version(store, writer))) {
            if (!(failure = make_way(store, path, writer)))
                store_lock_byte(store->descriptor, F_OFD_SETLK, F_RDLCK, STORE_LOCK_OF_USERS);
            store_unlock(store);
        }
        if (failure)
            store_close(store);
    }
    return failure;
}

jitlamp_status store_describe_failure(int failure, const char *path, jitlamp_error *error)
{
    if (!error)
        return failure == STORE_IS_FOREIGN ? JITLAMP_ERROR_BAD_FILE : JITLAMP_ERROR_SYSTEM;
    size_t length = strlen(path), skipped = length > 100 ? length - 100 : 0;
    quoted name = status_quote(path + skipped, length - skipped);
    if (failure == STORE_IS_FOREIGN)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s is not a trace file, so it is left alone",
                    name.text);
    return FAIL(error, JITLAMP_ERROR_SYSTEM, "cannot write %s: %s", name.text, strerror(failure));
}
