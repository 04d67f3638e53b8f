/* How `jitlamp trace record -p` and a running host talk to each other.
 *
 * The command may not stop a thread or make it call anything, so all goes through a mailbox in the
 * host's memory, which the command reads and writes through /proc/PID/mem. It leaves a request
 * there, rings the doorbell, and switches the selected sites on. The next thread that hits a site
 * carries the request out. Each copy of libjitlamp in a process has a mailbox, and an ELF note that
 * leads to it, since a stripped host has no symbols.
 *
 * A write from outside cannot be atomic with a read, and must not reach a library that has just
 * been unloaded. So the command and the holder of the control lock exclude each other with two
 * flags, `claim` and `is_busy`. Each side sets its own and then reads the other's, and the host is
 * the one that gives way. It waits only so long for a command, which may be dead. When it gives up,
 * it waits a little more, for the lease on a write that the command may have been about to make. */
#ifndef JITLAMP_FORMAT_TRACE_MAILBOX_H
#define JITLAMP_FORMAT_TRACE_MAILBOX_H

#include "format/trace_site.h"

/* The note's data is the 32-bit distance from itself to the mailbox. Its type is the version, which
 * must change with anything in this file, or with a struct that the mailbox leads to. */
#define MAILBOX_NOTE_NAME "jitlamp"
#define MAILBOX_VERSION 1

#define MAILBOX_FILE_NAME "jitlamp-rings" /* of the memfd */

#define LACK_OF_STACKS                                                                             \
    "gives no stacks: it needs JITLAMP_JIT_UNWINDER, or a call to "                                \
    "jitlamp_trace_set_stack_callback()"

enum {
    MAILBOX_SELECTION_BYTES = 2048,
    MAILBOX_LEASE_MILLISECONDS = 50, /* from a command's check to its write, at most */
    MAILBOX_GRACE_MILLISECONDS = 4 * MAILBOX_LEASE_MILLISECONDS
};

typedef enum request_selection {
    REQUEST_RECORD,
    REQUEST_PRINT, /* the host records these too, and the command prints them */
    REQUEST_COUNT,
    REQUEST_STACKS,
    REQUEST_SELECTIONS
} request_selection;

typedef struct trace_request {
    uint64_t ring_bytes;
    /* When the host ends the run itself, in case the command has been killed or stopped; or 0. It
     * is in nanoseconds of CLOCK_REALTIME, the one clock that is the same in every time namespace.
     */
    uint64_t deadline;
    char selections[REQUEST_SELECTIONS][MAILBOX_SELECTION_BYTES];
} trace_request;

/* What each site keeps for the command. */
typedef struct site_status {
    const struct site *earlier; /* the site that was made before this one */
    _Atomic uint64_t count;     /* of its hits, in all the runs that have counted it */
    uint8_t is_chosen;          /* by the host itself, so it stays on after a run */
    uint8_t may_be_open;        /* a span of it, in the host's own trace; so its exits stay on */
} site_status;

/* Where the host's tracer stands. The command reads it again and again. */
typedef struct mailbox_state {
    /* The mailbox's own address, from when the first site arrives until the copy is unloaded. */
    const struct trace_mailbox *_Atomic self;
    _Atomic uint64_t run;         /* from the command: names the request in force, or 0 for none */
    _Atomic uint64_t settled_run; /* the value of `run` that has been carried out */
    _Atomic uint64_t starts;      /* how often a request has been carried out */
    _Atomic uint64_t missed;      /* hits that found a request which could not be carried out yet */
    _Atomic uint64_t expired_run; /* the last that reached its deadline */
    _Atomic uint64_t forking_run; /* the last during which the host forked */
    _Atomic uint64_t
        stackless_run; /* the last in which a stack was wanted, and there was no way to take one */
    /* Before something goes that the command needs, the host counts a call, and waits briefly for
     * the command to copy the number to `answered`. */
    _Atomic uint64_t calls;
    _Atomic uint64_t answered;
    _Atomic uint64_t claim; /* from the command. The host clears one that stands for too long. */
    _Atomic uint32_t has_switched; /* from the command: some sites may be on for it */
    _Atomic uint32_t is_busy;
    _Atomic uint32_t is_open; /* the host has made a call that allows tracing */
    _Atomic uint32_t
        is_closing;     /* its next call is its last, and the answer the command's last write */
    int32_t failure;    /* the errno for which `settled_run` is not traced, or 0 */
    int32_t rings_file; /* if the tracer was started for a request, the memfd of its rings; or 0 */
    /* If the host traces on its own, a request only adds to what it records. The first hit of such
     * a run fills these in, even if it cannot carry the request out. */
    _Atomic uint32_t was_suspended;
    _Atomic uint64_t start_ticks;
    _Atomic uint64_t joined_run;
    const struct site *_Atomic newest_site;
} mailbox_state;

typedef struct trace_mailbox {
    mailbox_state state;
    site_module *modules;
    jitlamp_site *added; /* by a JIT */
    /* A byte that sends every hit to the slow path while it is 1. */
    void *doorbell;
    /* A hit needs a site, and the host makes none until it traces. This one stands in. */
    const struct site *placeholder;
    uint32_t info_offset; /* in a site, of its jitlamp_site_info and its site_status */
    uint32_t status_offset;
    /* For the other copies. */
    void (*follow_environment)(void);
    _Atomic uint32_t follows_environment;
    trace_request request;
} trace_mailbox;

#endif
