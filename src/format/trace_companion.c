#include "format/trace_companion.h"

#include "format/trace_directory.h"
#include "format/trace_line.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_JOININGS = 16
};

bool companion_path_of(char path[STORE_PATH_BYTES], const char *trace_path)
{
    const char *name = path_name_of(trace_path);
    trace_line line = {path, path + STORE_PATH_BYTES - 1};
    line_bytes(&line, trace_path, (size_t)(name - trace_path));
    line_string(&line, ".");
    line_string(&line, name);
    line_string(&line, TRACE_COMPANION_SUFFIX);
    *line.at = 0;
    return line.at - path < PATH_MAX;
}

bool companion_trace_path_of(char trace_path[STORE_PATH_BYTES], const char *path)
{
    const char *name = path_name_of(path);
    size_t length = strlen(name), suffix = strlen(TRACE_COMPANION_SUFFIX);
    if (*name != '.' || length < suffix + 2 ||
        strcmp(name + length - suffix, TRACE_COMPANION_SUFFIX) != 0)
        return false;
    char *end = mempcpy(trace_path, path, (size_t)(name - path));
    *(char *)mempcpy(end, name + 1, length - suffix - 1) = 0;
    return true;
}

static bool has_users(const trace_companion *companion)
{
    return store_byte_is_locked(&companion->rings, STORE_LOCK_OF_USERS);
}

static uint64_t count_lost(const trace_store *rings)
{
    return rings->preamble.header.lost + store_read_tally(rings->descriptor);
}

static bool has_contents(const trace_companion *companion)
{
    return companion->rings.preamble.slot_count || count_lost(&companion->rings);
}

/* A thread may be finishing its last event, and may begin the block anew while it is read. */
static bool read_settled_block(const trace_store *rings, trace_block *block, uint64_t offset)
{
    trace_header *header = &block->header, after;
    memset(block, 0, sizeof *block);
    if (!store_read(rings, header, sizeof *header, offset) || header->magic != TRACE_MAGIC ||
        header->kind == TRACE_BLOCK_SLOT || !header->used)
        return false;
    size_t used = (uint16_t)header->used;
    return store_read(rings, block->words,
                      8 * (used < TRACE_BLOCK_WORDS ? used : TRACE_BLOCK_WORDS),
                      offset + sizeof *header) &&
           store_read(rings, &after, sizeof after, offset) && after.magic == TRACE_MAGIC &&
           after.check == header->check;
}

static int copy_rings(const trace_store *rings, trace_store *trace)
{
    static trace_block block;
    uint64_t start = trace->preamble.header.written;
    int failure = 0;
    for (uint64_t offset = sizeof block; !failure && offset < rings->preamble.header.written;
         offset += sizeof block)
        if (read_settled_block(rings, &block, offset))
            failure = store_append(trace, &block);
    if (failure && !ftruncate(trace->descriptor, (off_t)start))
        trace->preamble.header.written = start;
    return failure;
}

/* With the rings locked, and the trace open. On a full disk both files stay as they are. */
static int merge_rings(trace_companion *companion, bool is_recovery)
{
    const trace_preamble *rings = &companion->rings.preamble;
    trace_preamble *trace = &companion->trace.preamble;
    trace_writer first = {.process = rings->header.process, .process_id = rings->header.process_id};
    int failure = store_lock(&companion->trace, &first);
    if (failure)
        return failure;
    trace->companion = rings->id;
    if (trace->merged != rings->id &&
        !(failure = copy_rings(&companion->rings, &companion->trace))) {
        trace->header.lost += count_lost(&companion->rings);
        trace->header.overwritten += rings->header.overwritten;
        trace->merged = rings->id;
        trace->recovered = is_recovery;
    }
    int last_failure = store_unlock(&companion->trace);
    if (failure || last_failure)
        return failure ? failure : last_failure;
    return store_is_at(&companion->rings, companion->path) && unlink(companion->path) ? errno : 0;
}

/* Someone who has renamed the trace of a crash wants to keep it, so its rings go there. */
static int open_abandoned_trace(trace_companion *companion, int flags)
{
    static trace_directory directory;
    trace_store *trace = &companion->trace;
    const trace_preamble *rings = &companion->rings.preamble;
    store_close(trace);
    if (!store_open(trace, companion->trace_path, 0) && trace->inode == rings->trace_inode)
        return 0;
    store_close(trace);
    directory_open(&directory, companion->path);
    while (!trace->is_open && directory_next(&directory))
        if (directory.inode == rings->trace_inode && !store_open(trace, directory.path, 0) &&
            trace->preamble.companion != rings->id)
            store_close(trace);
    directory_close(&directory);
    return trace->is_open ? 0 : store_open(trace, companion->trace_path, flags);
}

/* Returns EAGAIN if the last user deleted the file while this waited for the lock, or if it was
 * truncated under its users and has now been deleted. */
static int lock_rings(trace_companion *companion, const trace_writer *writer, int flags)
{
    trace_store *rings = &companion->rings;
    store_close(rings);
    int failure = companion_path_of(companion->path, companion->trace_path)
                      ? store_open(rings, companion->path, flags | O_NOFOLLOW)
                      : ENAMETOOLONG;
    if (!failure && !(flags & O_CREAT) && !rings->preamble.header.magic)
        return STORE_IS_FOREIGN;
    rings->is_mapped =
        !failure && has_users(companion) && !store_byte_is_locked(rings, STORE_LOCK_OF_NOBODY);
    failure = failure ? failure : store_lock(rings, writer);
    if (failure == STORE_IS_CUT)
        return (failure = store_discard(rings, companion->path)) ? failure : EAGAIN;
    if (failure || store_is_at(rings, companion->path))
        return failure;
    store_unlock(rings);
    return EAGAIN;
}

static void close_both(trace_companion *companion)
{
    store_close(&companion->rings);
    store_close(&companion->trace);
}

int companion_recover(const char *trace_path, const trace_writer *writer)
{
    static trace_companion companion;
    if (!memccpy(companion.trace_path, trace_path, 0, sizeof companion.trace_path))
        return ENAMETOOLONG;
    int failure = lock_rings(&companion, writer, 0);
    if (!failure) {
        if (has_users(&companion))
            failure = EBUSY;
        failure = failure ? failure : open_abandoned_trace(&companion, 0);
        if (!failure) /* anyone can leave a file in /tmp */
            failure = companion.trace.owner == companion.rings.owner ? merge_rings(&companion, true)
                                                                     : EPERM;
        store_unlock(&companion.rings);
    } else if (failure == ENOENT) {
        failure = 0;
    }
    close_both(&companion);
    return failure;
}

/* Where a file system copies on write, a store to reserved space can still fault on a full disk.
 * The flag can be set only on an empty file. */
static void create_for_writes_in_place(const char *path)
{
    enum {
        NO_COPY_ON_WRITE = 0x800000
    };
    int flags = 0, descriptor = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return;
    if (!ioctl(descriptor, _IOR('f', 1, long), &flags)) {
        flags |= NO_COPY_ON_WRITE;
        ioctl(descriptor, _IOW('f', 2, long), &flags);
    }
    close(descriptor);
}

static void end_presence(trace_companion *companion)
{
    void *presence = companion->presence;
    companion->presence = NULL; /* first, since another thread may fork */
    if (presence)
        munmap(presence, 1);
}

static int begin_presence(trace_companion *companion)
{
    int descriptor = open(companion->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0)
        return errno;
    store_lock_byte(descriptor, F_OFD_SETLK, F_RDLCK, STORE_LOCK_OF_USERS);
    void *presence = mmap(NULL, 1, PROT_NONE, MAP_SHARED, descriptor, 0);
    int failure = presence == MAP_FAILED ? errno : 0;
    close(descriptor);
    if (!failure) {
        end_presence(companion);
        companion->presence = presence;
        companion->rings.is_mapped = true;
    }
    return failure;
}

static int link_trace(trace_companion *companion, const trace_writer *writer)
{
    trace_store *trace = &companion->trace;
    store_close(trace);
    int failure = store_begin(trace, companion->trace_path, writer);
    if (failure || (failure = store_lock(trace, writer)))
        return failure;
    trace->preamble.companion = companion->rings.preamble.id;
    trace->preamble.merged = 0;
    companion->rings.preamble.trace_inode = trace->inode;
    store_write(trace, companion->path, strlen(companion->path) + 1, TRACE_COMPANION_PATH_AT);
    return store_unlock(trace);
}

/* In a container each restart has the same process id, but only `exec` keeps the time of the start
 * too. That is the 20th field after the name, which ends at the last ")". It is 0 if unknown. */
static uint64_t own_start_time(void)
{
    static char text[1024];
    int descriptor = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return 0;
    ssize_t size = pread(descriptor, text, sizeof text - 1, 0);
    close(descriptor);
    text[size > 0 ? size : 0] = 0;
    const char *at = strrchr(text, ')');
    for (int field = 0; at && field < 20; field++)
        at = strchr(at + 1, ' ');
    uint64_t time = 0;
    while (at && *++at >= '0' && *at <= '9')
        time = 10 * time + (uint64_t)(*at - '0');
    return time;
}

/* A companion that nobody uses is from a host that never finished. If that was this process before
 * an `exec`, or if it cannot be merged, then its trace goes on. */
static int join_locked(trace_companion *companion, trace_writer writer)
{
    bool is_used = has_users(companion), is_abandoned = !is_used && has_contents(companion);
    trace_preamble *rings = &companion->rings.preamble;
    uint64_t start_time = is_used ? 0 : own_start_time();
    bool is_own = rings->process_id == writer.process_id && rings->start_time == start_time;
    if (is_abandoned && !writer.appends && !is_own && !open_abandoned_trace(companion, O_CREAT) &&
        !merge_rings(companion, true))
        return EAGAIN;
    if (!is_used) {
        rings->process_id = writer.process_id;
        rings->start_time = start_time;
    }
    writer.appends |= is_used || is_abandoned;
    int failure = link_trace(companion, &writer);
    if (failure)
        companion->failed_path = companion->trace_path;
    failure = failure ? failure : begin_presence(companion);
    if (failure && !is_used && !is_abandoned)
        unlink(companion->path);
    return failure;
}

int companion_join(trace_companion *companion, const trace_writer *writer)
{
    store_close(&companion->trace);
    companion->failed_path = companion->trace_path;
    int failure = store_open(&companion->trace, companion->trace_path, O_CREAT);
    if (failure || !companion_path_of(companion->path, companion->trace_path)) {
        close_both(companion);
        return failure ? failure : ENAMETOOLONG;
    }
    failure = EAGAIN;
    for (int try = 0; try < MOST_JOININGS && failure == EAGAIN; try++) {
        companion->failed_path = companion->path;
        create_for_writes_in_place(companion->path);
        if (!(failure = lock_rings(companion, writer, O_CREAT))) {
            failure = join_locked(companion, *writer);
            store_unlock(&companion->rings);
        } else if (companion->rings.is_open && failure != EAGAIN && failure != EBUSY &&
                   failure != STORE_IS_FOREIGN && !has_users(companion) &&
                   !has_contents(companion)) {
            unlink(companion->path); /* the disk had no room for its first block */
        }
    }
    if (failure)
        close_both(companion);
    return failure;
}

void companion_leave(trace_companion *companion, const trace_writer *writer)
{
    if (!companion->presence)
        return;
    end_presence(companion);
    int failure = store_lock(&companion->rings, writer);
    if (failure == EBADF)
        failure = lock_rings(companion, writer, 0);
    if (!failure && !has_users(companion)) {
        if (store_is_superseded(&companion->trace, companion->trace_path)) {
            store_close(&companion->trace);
            store_open(&companion->trace, companion->trace_path, O_CREAT);
        }
        merge_rings(companion, false);
    }
    if (!failure)
        store_unlock(&companion->rings);
    close_both(companion);
}
