#include "runtime/trace/shared_rings.h"

#include "base/write_signals.h"
#include "runtime/trace/catalog_blocks.h"
#include "runtime/trace/mailbox.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct shared_file {
    int descriptor; /* 0 while there is none */
    dev_t device;
    ino_t inode;
    uint64_t size;
    trace_file progress; /* of the catalog */
} shared_file;

/* A daemon closes every descriptor, and its own files take their numbers. */
static bool has_shared_file(void)
{
    struct stat status;
    return shared_file.descriptor && !fstat(shared_file.descriptor, &status) &&
           status.st_dev == shared_file.device && status.st_ino == shared_file.inode;
}

void shared_rings_close(void)
{
    if (has_shared_file())
        close(shared_file.descriptor);
    shared_file = (struct shared_file){0};
    mailbox.state.rings_file = 0;
}

/* The memory is reserved, so that a store to it cannot fail. */
static int add_shared_blocks(size_t count, uint64_t *offset)
{
    if (fallocate(shared_file.descriptor, 0, (off_t)shared_file.size,
                  (off_t)(count * TRACE_BLOCK_BYTES))) {
        int failure = errno;
        write_signals_drop(failure, NULL);
        return failure;
    }
    *offset = shared_file.size;
    shared_file.size += count * TRACE_BLOCK_BYTES;
    return 0;
}

static int write_shared(const void *bytes, size_t count, uint64_t offset)
{
    int failure = pwrite(shared_file.descriptor, bytes, count, (off_t)offset) < 0 ? errno : 0;
    write_signals_drop(failure, NULL);
    return failure;
}

/* The command may be reading, so the header comes after the records that it counts. */
static int write_shared_block(__attribute__((unused)) trace_file *file, const trace_block *block,
                              uint64_t *offset)
{
    int failure = *offset ? 0 : add_shared_blocks(1, offset);
    failure = failure
                  ? failure
                  : write_shared(block->words, sizeof block->words, *offset + sizeof block->header);
    return failure ? failure : write_shared(block, sizeof block->header, *offset);
}

static int write_shared_header(void)
{
    trace_header header = file_new_header(TRACE_BLOCK_FILE);
    header.check = trace_header_check(&header);
    header.lost = tracer.lost;
    return write_shared(&header, sizeof header, 0);
}

/* A host that has closed its standard output may still print, so the number is a higher one. */
static int make_shared_file(void)
{
    struct stat status;
    int first = memfd_create(MAILBOX_FILE_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (first < 0)
        return errno;
    int descriptor = fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int failure = descriptor < 0 || fstat(descriptor, &status) ? errno : 0;
    close(first);
    if (failure)
        return failure;
    fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK);
    shared_file = (struct shared_file){descriptor, status.st_dev, status.st_ino, .size = 0};
    if ((failure = add_shared_blocks(1, &(uint64_t){0})) || (failure = write_shared_header()))
        shared_rings_close();
    mailbox.state.rings_file = shared_file.descriptor;
    return failure;
}

int shared_rings_write_catalog(void)
{
    int failure = 0;
    if (!has_shared_file()) {
        bool was_closed = shared_file.descriptor;
        failure = make_shared_file();
        mailbox.state.calls += was_closed && !failure;
    }
    return failure ? failure : catalog_blocks_write_by(write_shared_block, &shared_file.progress);
}

trace_block *shared_rings_map_blocks(size_t count)
{
    uint64_t offset = 0;
    if (shared_rings_write_catalog() || add_shared_blocks(count, &offset))
        return NULL;
    size_t slack = offset % (size_t)getpagesize();
    char *start = mmap(NULL, slack + count * TRACE_BLOCK_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
                       shared_file.descriptor, (off_t)(offset - slack));
    return start == MAP_FAILED ? NULL : (trace_block *)(start + slack);
}

void shared_rings_tell_lost(void)
{
    if (has_shared_file())
        write_shared_header();
}
