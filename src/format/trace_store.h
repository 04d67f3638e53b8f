/* A trace file that is being written, perhaps by several processes, and that anyone may truncate,
 * rename or delete meanwhile. Writers keep what they share in the file's preamble, and read it anew
 * each time that they lock the file.
 *
 * These functions allocate nothing, and only one thread may be in them at a time. A result that is
 * an int is 0 or an errno. */
#ifndef JITLAMP_FORMAT_TRACE_STORE_H
#define JITLAMP_FORMAT_TRACE_STORE_H

#include "base/internal.h"
#include "format/trace_file.h"

#include <jitlamp/base.h>

#include <limits.h>
#include <sys/types.h>

enum {
    STORE_IS_FOREIGN = -1, /* as an errno: it is not a trace of this version */
    STORE_IS_CUT = -2,     /* likewise: it `is_mapped`, and has been truncated */
    STORE_PATH_BYTES = PATH_MAX + 32
};

/* The bytes of a file that are locked. Each slot's owner also locks the byte at its offset. */
enum {
    STORE_LOCK_OF_CHANGES,
    STORE_LOCK_OF_USERS,
    STORE_LOCK_OF_NOBODY /* it seems to be locked only on a file system that cannot tell */
};

/* All zeros is a closed one. */
typedef struct trace_store {
    bool is_open;
    bool is_stalled; /* the last wait for the lock timed out */
    bool is_deleted; /* as it was when it was last locked */
    /* From the caller: some process has mapped its blocks. If it is truncated it must not grow
     * again, since new blocks would then lie under the old mappings. */
    bool is_mapped;
    int descriptor;
    int lock_command;
    uint64_t forks_before;
    dev_t device;
    ino_t inode;
    uid_t owner;
    trace_preamble preamble; /* current while the file is locked */
    trace_preamble saved;    /* as the file has it */
} trace_store;

/* Who is writing, for the first block of a new file. */
typedef struct trace_writer {
    uint64_t process;
    uint32_t process_id;
    uint32_t kept_files; /* of one name, the new one included */
    bool appends;        /* to an earlier trace, if that is of this version */
} trace_writer;

/* Opens a trace or an empty file. `flags` are for open(), and may have O_CREAT and O_NOFOLLOW. */
int store_open(trace_store *store, const char *path, int flags) INTERNAL(store_open);

/* Opens a file to write, and marks it as in use. An earlier trace that nobody is using is first
 * moved to PATH.1, as `writer` says. */
int store_begin(trace_store *store, const char *path, const trace_writer *writer)
    INTERNAL(store_begin);

void store_close(trace_store *store) INTERNAL(store_close);

/* Reads the preamble, or writes one if the file is empty. It fails with EBADF if the descriptor is
 * no longer the file's: a daemon closes them all, and its own files take their numbers. */
int store_lock(trace_store *store, const trace_writer *writer) INTERNAL(store_lock);

/* For a file that is cut. Deletes it, if it is still at `path`, and empties it so that all its
 * users notice. */
int store_discard(trace_store *store, const char *path) INTERNAL(store_discard);

/* Writes the preamble if more than the file's size has changed. Unlocking does that too. */
int store_save(trace_store *store) INTERNAL(store_save);
int store_unlock(trace_store *store) INTERNAL(store_unlock);

/* The lost events in a file's trace_tally, which its header does not count. */
uint64_t store_read_tally(int descriptor) INTERNAL(store_read_tally);

/* Call it before the process forks. */
void store_note_fork(void) INTERNAL(store_note_fork);

/* Sets or clears a lock on one byte, without waiting. */
int store_lock_byte(int descriptor, int command, short type, uint64_t byte)
    INTERNAL(store_lock_byte);

/* Whether anyone has locked the byte, other than through this open file. True if unknown. */
bool store_byte_is_locked(const trace_store *store, uint64_t byte) INTERNAL(store_byte_is_locked);

bool store_is_at(const trace_store *store, const char *path) INTERNAL(store_is_at);

/* Whether to go on in the file at `path` instead: this one's descriptor is gone, or it has been
 * deleted, or another file has its name. One that has only been renamed is still good. */
bool store_is_superseded(const trace_store *store, const char *path) INTERNAL(store_is_superseded);

/* The rest need the lock. */
bool store_read(const trace_store *store, void *bytes, size_t count, uint64_t offset)
    INTERNAL(store_read);
int store_write(const trace_store *store, const void *bytes, size_t count, uint64_t offset)
    INTERNAL(store_write);

/* Readers pass over a part of a block at the end, so a kill or a full disk leaves no damage. */
int store_append(trace_store *store, const trace_block *block) INTERNAL(store_append);

/* Empties the file, but for its count of lost events, and counts a restart. */
int store_restart(trace_store *store, const trace_writer *writer) INTERNAL(store_restart);

/* Moves PATH.1 to PATH.2 and so on, and then PATH to PATH.1, so that `kept` names are in use.
 * It passes over a name whose file is not a trace. False, with an errno, if PATH is still there. */
bool store_rotate(const char *path, uint32_t kept) INTERNAL(store_rotate);

jitlamp_status store_describe_failure(int failure, const char *path, jitlamp_error *error)
    INTERNAL(store_describe_failure);

#endif
