/* A running process, and the mailbox of each copy of libjitlamp in it. No thread is ever stopped:
 * all goes through its `mem` file, which takes ptrace's permission to open.
 * src/format/trace_mailbox.h has the protocol. */
#ifndef JITLAMP_TOOLS_TRACER_HOST_H
#define JITLAMP_TOOLS_TRACER_HOST_H

#include "format/trace_mailbox.h"
#include "tools/process/live/target.h"
#include "tools/process/modules.h"

typedef struct host_copy {
    uint64_t address;      /* of its mailbox */
    const char *path;      /* of the file that has it */
    trace_mailbox mailbox; /* as it was last read, without the request */
    uint64_t claim;        /* ours, or 0 */
    bool is_gone;          /* it was unloaded, or the process has ended */
} host_copy;

/* The address of a field of a copy's mailbox. */
#define MAILBOX_FIELD(copy, field) ((copy)->address + offsetof(trace_mailbox, field))

typedef void host_warner(void *context, const char *message);

typedef struct host {
    host_warner *warn; /* its context is NULL */
    process process;   /* has only its identity, and the arena */
    target target;
    int memory;
    const char *emulator;       /* the name of one that runs the process, or NULL */
    VECTOR(host_copy *) copies; /* it only grows */
    /* A file whose sites are out of reach, since its jitlamp is of another version; or NULL. */
    const char *incompatible;
} host;

/* Fails unless the process has a mailbox. Close it whatever the result. */
jitlamp_status host_open(host *host, uint32_t id, host_warner *warn, jitlamp_error *error);
void host_close(host *host);

#define HOST_WARN(host, ...) (host)->warn(NULL, process_format(&(host)->process, __VA_ARGS__))

/* Adds the copies that have been loaded since. */
jitlamp_status host_find_copies(host *host, jitlamp_error *error);

/* Runs `use` on the process's modules as they are now. */
jitlamp_status host_with_modules(host *host, void (*use)(void *context, modules *modules),
                                 void *context, jitlamp_error *error);

/* By an exit or an exec. */
bool host_has_ended(const host *host);

/* Only one command at a time may have a run. The lock lasts while it or its watchdog lives. */
jitlamp_status host_lock_for_run(host *host, jitlamp_error *error);

/* Returns how many of the bytes it could read, from the first on. */
size_t host_read(const host *host, uint64_t address, void *bytes, size_t count);

/* Reads its mailbox again. False if the copy is gone. */
bool host_refresh(const host *host, host_copy *copy);

/* Writes to a mailbox, or to its doorbell, unless the copy is gone. It needs no claim. */
void host_post(const host *host, host_copy *copy, uint64_t address, const void *bytes,
               size_t count);

/* Runs `work` while the copy's lists of sites cannot change, and runs it again if it fails with
 * JITLAMP_ERROR_BUSY. The host's forks and dlopens wait meanwhile. It does nothing for a copy that
 * is gone. */
typedef jitlamp_status claimed_work(host *host, host_copy *copy, void *context,
                                    jitlamp_error *error);
jitlamp_status host_with_claim(host *host, host_copy *copy, claimed_work *work, void *context,
                               jitlamp_error *error);

/* For such work. They fail with JITLAMP_ERROR_BUSY if the host has grown tired of waiting. */
jitlamp_status host_check_claim(const host *host, const host_copy *copy, jitlamp_error *error);
jitlamp_status host_write(const host *host, host_copy *copy, uint64_t address, const void *bytes,
                          size_t count, jitlamp_error *error);

/* A number that no other command has, and that is not 0. */
uint64_t host_unique_number(void);

/* For a loop that waits for the host. */
void host_pause(void);
uint64_t host_milliseconds(void);

#endif
