/* The site may be inside malloc, in a signal handler, or under any lock of the host's. So the work
 * takes memory only from mmap, and is left to a later hit unless the control lock is free. The
 * command has set the switches, so no code is patched here. */
#include "runtime/trace/request.h"

#include "base/fork_handlers.h"
#include "runtime/trace/choices.h"
#include "runtime/trace/clock.h"
#include "runtime/trace/lifetime.h"
#include "runtime/trace/mailbox.h"
#include "runtime/trace/patch.h"
#include "runtime/trace/primary.h"
#include "runtime/trace/storage.h"
#include "runtime/trace/switches.h"

#include <errno.h>
#include <pthread.h>

enum {
    WORK_MILLISECONDS = 1000
};

static site placeholder_site = {.actions = ACTION_PLACEHOLDER};

static atomic_bool is_being_carried_out;
static THREAD_LOCAL volatile bool is_carrying_out;

/* Each run gets new rings, so that it shares none with a command that was killed. Returns 0 or an
 * errno. */
static int restart_for(uint64_t run)
{
    lifetime_stop_for_request();
    int failure = run ? lifetime_start_for_request(mailbox.request.ring_bytes) : 0;
    if (run && !failure && switches_read_modules(NULL))
        failure = ENOMEM;
    return choices_apply_to_all_sites(NULL) ? ENOMEM : failure;
}

/* Under the control lock. */
static void settle(void)
{
    uint64_t run = mailbox.state.run;
    if (mailbox.state.settled_run == run)
        return;
    storage_avoid_allocator(true);
    mailbox.state.failure = restart_for(run);
    storage_avoid_allocator(false);
    mailbox.state.settled_run = run;
}

/* The command may have rung again, for its next request, just before this. */
static void silence_doorbell(void)
{
    tracer.obstacles &= ~(uint32_t)OBSTACLE_REQUEST;
    if (mailbox.state.settled_run != mailbox.state.run)
        tracer.obstacles |= OBSTACLE_REQUEST;
}

/* Nothing is recorded until the command holds the rings' file, which a crash would take away. */
static void carry_out_request(void)
{
    if (!control_try_lock())
        return;
    bool is_new = mailbox.state.settled_run != mailbox.state.run;
    settle();
    control_unlock();
    if (is_new && mailbox.state.run) {
        patch_serialize_threads();
        mailbox.state.starts++;
        mailbox_call(&mailbox);
    }
    silence_doorbell();
}

/* A handler that jumped out of the work, or a cancellation, would leave the lock taken. The other
 * threads can safely wait for it, since it needs no lock of theirs. */
static void carry_out_or_wait(void)
{
    int saved_errno = errno, cancel_state;
    uint64_t signals = signals_block();
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    is_carrying_out = true;
    if (!atomic_exchange(&is_being_carried_out, true)) {
        carry_out_request();
        is_being_carried_out = false;
    } else {
        for (uint64_t since = 0; is_being_carried_out && mailbox_pause(&since, WORK_MILLISECONDS);)
            continue;
    }
    is_carrying_out = false;
    pthread_setcancelstate(cancel_state, NULL);
    signals_restore(signals);
    errno = saved_errno;
}

static void note_own_tracing(void)
{
    uint64_t run = mailbox.state.run, now = clock_ticks();
    if (!run || mailbox.state.joined_run == run || !tracer_has_started() || tracer.is_for_request)
        return;
    mailbox.state.was_suspended = tracer.obstacles & OBSTACLE_SUSPENDED;
    mailbox.state.start_ticks = now;
    mailbox.state.joined_run = run;
}

bool request_attend(const jitlamp_site *copy)
{
    if (tracer.obstacles & OBSTACLE_REQUEST)
        note_own_tracing();
    if (tracer.obstacles & OBSTACLE_REQUEST && !is_carrying_out && !mailbox.state.claim)
        carry_out_or_wait();
    site *site = copy->site;
    uint32_t actions = site->actions;
    if (actions & ACTION_COUNT_FOR_COMMAND)
        site->status.count++;
    bool has_tracer = tracer_has_started() && !(actions & ACTION_PLACEHOLDER);
    uint64_t run = mailbox.state.run;
    if (run && mailbox.state.settled_run != run && !(has_tracer && actions))
        mailbox.state.missed++;
    return has_tracer;
}

static void note_fork(void)
{
    if (mailbox.state.run)
        mailbox.state.forking_run = mailbox.state.run;
}

/* No command knows of the child, so none would ever switch it off. */
static void end_run_in_child(void)
{
    is_being_carried_out = false;
    mailbox.state.claim = 0;
    if (!mailbox.state.has_switched && !mailbox.state.settled_run)
        return;
    int saved_errno = errno;
    mailbox.state.run = 0;
    if (control_try_lock()) {
        settle();
        switches_set_all(NULL);
        mailbox.state.has_switched = false;
        control_unlock();
    }
    silence_doorbell();
    errno = saved_errno;
}

void request_prepare(void)
{
    fork_handlers_add(note_fork, NULL, end_run_in_child);
    mailbox.doorbell = (char *)&tracer.obstacles + __builtin_ctz(OBSTACLE_REQUEST) / 8;
    mailbox.placeholder = &placeholder_site;
    mailbox.info_offset = offsetof(site, info);
    mailbox.status_offset = offsetof(site, status);
    mailbox.state.self = &mailbox;
}

/* The command takes its last counts. Then it must write here no more, since after a dlclose the
 * memory may be anything. */
__attribute__((destructor(102))) static void close_mailbox(void)
{
    mailbox.state.is_closing = true;
    uint64_t last_call = mailbox.state.calls + 1;
    mailbox_call(&mailbox);
    bool is_locked = mailbox.state.self && !control_lock(NULL);
    mailbox.state.self = NULL;
    if (is_locked)
        control_unlock();
    if (mailbox.state.has_switched && mailbox.state.answered < last_call &&
        !primary_copy_is_permanent())
        mailbox_outlast_lease();
}
