/* Most threads are taken in the first round, each within microseconds. Later rounds are for those
 * that were waiting for a CPU or were being traced by another look, and for those whose stop
 * depends on what the other threads are doing. */
#include "tools/process/live/capture.h"

#include "base/status.h"
#include "containers/keyed.h"
#include "tools/process/live/probe.h"
#include "tools/process/live/traced_exec.h"
#include "tools/process/live/tracer.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/* In nanoseconds. */
enum {
    SHORTEST_WAIT = 50000,
    WAIT_FOR_STOP = 500000, /* before the next thread is begun */
    LONGEST_WAIT = 8000000,
    WAIT_FOR_OTHER_TRACER = 50000000,
    PATIENCE = 2000000000,
    PATIENCE_FOR_EACH = 10000000 /* more, for each thread that has to get a CPU too */
};

static const int64_t longest_stay = 60000000000; /* for a thread that has not stopped */

typedef enum phase {
    PHASE_WATCHED,
    PHASE_INTERRUPTED,
    PHASE_IN_REPAIR,
    PHASE_DONE
} phase;

typedef struct entry {
    probe probe;
    phase phase;
    bool is_recorded; /* or needs no record */
    bool was_seized;
    bool is_overdue; /* nobody waits for it any longer */
    int64_t since;   /* when its phase began */
    const char *not_to_stop;
} entry;

typedef struct capture {
    const capture_request *request;
    entry *entries;
    int output;
    uint64_t output_size; /* had every write succeeded */
    tracer *tracer;
    stack_copy copy;
    size_t unrecorded;
    size_t held;         /* threads that are traced, and not overdue */
    const entry *latest; /* to be interrupted */
    int failure;
} capture;

static int64_t time_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void put(capture *capture, const void *bytes, size_t size)
{
    capture->output_size += size;
    for (size_t done = 0; done < size;) {
        ssize_t count = write(capture->output, (const char *)bytes + done, size - done);
        if (count < 0) {
            capture->failure = errno;
            return;
        }
        done += (size_t)count;
    }
}

static void skip_record(capture *capture, entry *entry)
{
    capture->unrecorded -= !entry->is_recorded;
    entry->is_recorded = true;
}

capture_record capture_record_of(const thread *thread, const stack_copy *copy)
{
    capture_record made = {.thread = *thread,
                           .piece_count = copy->count,
                           .stack_count = copy->stack_count,
                           .system_g = copy->system_g,
                           .held_page_count = copy->held.count};
    memcpy(made.pieces, copy->pieces, sizeof made.pieces);
    return made;
}

static void record(capture *capture, entry *entry)
{
    const stack_copy *copy = &capture->copy;
    if (entry->is_recorded)
        return;
    capture_record made = capture_record_of(&entry->probe.thread, copy);
    put(capture, &made, sizeof made);
    put(capture, copy->bytes, copy->size);
    put(capture, copy->held.pages, copy->held.count * sizeof(held_page));
    skip_record(capture, entry);
}

static void record_unread(capture *capture, entry *entry, const char *reason)
{
    stack_copy_clear(&capture->copy);
    entry->probe.thread.capture = THREAD_UNREAD;
    entry->probe.thread.reason = reason;
    record(capture, entry);
}

static bool is_held(const entry *entry)
{
    return entry->phase == PHASE_IN_REPAIR ||
           (entry->phase == PHASE_INTERRUPTED && !entry->is_overdue);
}

static void enter(capture *capture, entry *entry, phase phase)
{
    capture->held -= is_held(entry);
    entry->phase = phase;
    entry->since = time_now();
    entry->is_overdue = false;
    capture->held += is_held(entry);
    if (phase == PHASE_DONE)
        skip_record(capture, entry);
}

static entry *traced_entry(const capture *capture, uint32_t thread)
{
    const capture_request *request = capture->request;
    size_t rank = keyed_rank(request->threads, request->thread_count, sizeof(uint64_t), thread);
    entry *entry =
        rank && request->threads[rank - 1] == thread ? &capture->entries[rank - 1] : NULL;
    return entry && (entry->phase == PHASE_INTERRUPTED || entry->phase == PHASE_IN_REPAIR) ? entry
                                                                                           : NULL;
}

/* Returns whether the thread is still traced. */
static bool serve_stop(capture *capture, entry *entry, tracee_stop *stop)
{
    bool is_in_repair = false;
    if (entry && stop->kind != STOP_EXEC && entry->phase == PHASE_INTERRUPTED) {
        if (probe_take_stopped(&entry->probe, &capture->copy, stop, &is_in_repair))
            record(capture, entry);
        return is_in_repair;
    }
    if (entry && stop->kind != STOP_EXEC)
        is_in_repair =
            repair_continue(&entry->probe.repair, entry->probe.task, stop, entry->is_overdue);
    if (!is_in_repair)
        release_after_any_exec(stop);
    return is_in_repair;
}

/* If the tracer is a thread, a wait elsewhere in the caller may have taken the news of a stop. */
static bool find_stop(const capture *capture, tracee_stop *stop)
{
    return tracee_find_stop(stop) || (!capture->tracer->is_process && capture->held &&
                                      tracee_check_stop(capture->latest->probe.task.thread, stop));
}

static void serve_stops(capture *capture)
{
    for (tracee_stop stop; find_stop(capture, &stop);) {
        entry *entry = traced_entry(capture, stop.thread);
        bool is_traced = stop.kind != STOP_EXIT && serve_stop(capture, entry, &stop);
        if (entry && !(is_traced && entry->phase == PHASE_IN_REPAIR))
            enter(capture, entry, is_traced ? PHASE_IN_REPAIR : PHASE_DONE);
        if (stop.kind != STOP_EXIT)
            continue;
        /* The caller may be the parent, and the exit status is then its own to take. */
        if (!capture->tracer->is_process && stop.thread == capture->request->process->id)
            return;
        tracee_reap(stop.thread);
    }
}

static void reap_threads(const void *context)
{
    const capture *capture = context;
    for (size_t at = 0; at < capture->request->thread_count; at++)
        if (capture->entries[at].was_seized)
            tracee_reap_if_ended(capture->entries[at].probe.task.thread);
}

/* A thread that an exec kills at its stop cannot be released, and the exec waits until it is
 * reaped. A tracer that is a thread could not reap it during the next PTRACE_SEIZE. */
static bool must_reap_first(const capture *capture)
{
    task_status status;
    const entry *latest = capture->latest;
    return !capture->tracer->is_process && latest && latest->phase == PHASE_DONE &&
           latest->probe.task.thread != latest->probe.task.process &&
           task_read_status(latest->probe.task, &status) && status.tracer == (uint32_t)gettid();
}

static void interrupt(capture *capture, entry *entry, int64_t now)
{
    const probe *probe = &entry->probe;
    if (must_reap_first(capture))
        return;
    int failure = tracer_interrupt(capture->tracer, probe->task, reap_threads, capture);
    if (failure) {
        bool is_own = capture->request->process->id == (uint32_t)getpid();
        if (is_own || now - entry->since > WAIT_FOR_OTHER_TRACER)
            entry->not_to_stop =
                probe->status.tracer ? "another program is tracing it" : "ptrace was refused";
        return;
    }
    enter(capture, entry, PHASE_INTERRUPTED);
    entry->was_seized = true;
    capture->latest = entry;
    for (serve_stops(capture);
         entry->phase == PHASE_INTERRUPTED && time_now() - entry->since < WAIT_FOR_STOP;
         serve_stops(capture))
        tracer_wait(capture->tracer, WAIT_FOR_STOP);
}

static bool has_waited_too_long(const capture *capture, const entry *entry, int64_t now)
{
    return now - entry->since > PATIENCE + (int64_t)capture->unrecorded * PATIENCE_FOR_EACH;
}

static const char *why_unread(const entry *entry)
{
    if (entry->not_to_stop)
        return "it kept running, and could not be traced";
    return entry->probe.failed_copies ? "it woke during every copy of its stack"
                                      : "it was waiting for a CPU throughout the look";
}

static void watch(capture *capture, entry *entry, int64_t now)
{
    entry->since = entry->since ? entry->since : now;
    probe_verdict verdict = probe_examine(&entry->probe, &capture->copy, entry->not_to_stop, now);
    if (verdict == PROBE_INTERRUPT) {
        interrupt(capture, entry, now);
        return;
    }
    if (verdict == PROBE_REFUSED)
        capture->failure = errno;
    else if (verdict == PROBE_TAKEN)
        record(capture, entry);
    else if (verdict == PROBE_LATER && has_waited_too_long(capture, entry, now))
        record_unread(capture, entry, why_unread(entry));
    else if (verdict == PROBE_LATER)
        return;
    enter(capture, entry, PHASE_DONE);
}

/* A thread may have gone into uninterruptible sleep just as it was interrupted. Nothing can detach
 * from it there but the tracer's end. One that only lacks a CPU will stop, and may need a repair,
 * so the tracer stays for it after the caller has gone on. */
static void await_stop(capture *capture, entry *entry, int64_t now)
{
    if (now - entry->since < LONGEST_WAIT)
        return;
    probe again = entry->probe; /* the stop needs what was seen before it */
    probe_verdict verdict = probe_examine(&again, &capture->copy, "it did not stop", now);
    if (verdict != PROBE_GONE && !has_waited_too_long(capture, entry, now))
        return;
    entry->probe.thread = again.thread;
    if (verdict == PROBE_TAKEN)
        record(capture, entry);
    else if (verdict != PROBE_GONE)
        record_unread(capture, entry, "it did not stop when it was asked to");
    skip_record(capture, entry);
    bool will_stop =
        verdict != PROBE_GONE && (again.status.state == 'R' || again.status.state == 't');
    if (will_stop && capture->tracer->is_process && now - entry->since < longest_stay)
        return;
    entry->is_overdue = true;
    capture->held--;
}

/* A thread of the caller's cannot stay on, so it ends a long repair with the count so far. */
static void await_repair(capture *capture, entry *entry, int64_t now)
{
    if (now - entry->since < LONGEST_WAIT)
        return;
    if (probe_is_lost(&entry->probe)) {
        enter(capture, entry, PHASE_DONE);
    } else if (!capture->tracer->is_process && has_waited_too_long(capture, entry, now)) {
        entry->is_overdue = true;
        tracee_interrupt_again(entry->probe.task.thread);
    }
}

static void run_round(capture *capture)
{
    for (size_t at = 0; at < capture->request->thread_count; at++) {
        entry *entry = &capture->entries[at];
        if (entry->phase == PHASE_WATCHED && capture->failure)
            enter(capture, entry, PHASE_DONE);
        /* A thread has no signal handler to reap with, so it holds one tracee at a time. */
        else if (entry->phase == PHASE_WATCHED && (capture->tracer->is_process || !capture->held))
            watch(capture, entry, time_now());
        else if (entry->phase == PHASE_INTERRUPTED && !entry->is_overdue)
            await_stop(capture, entry, time_now());
        else if (entry->phase == PHASE_IN_REPAIR)
            await_repair(capture, entry, time_now());
        else
            continue;
        if (capture->held)
            serve_stops(capture);
    }
}

static void assess_siblings(capture *capture)
{
    size_t count = capture->request->thread_count, at_risk = 0;
    for (size_t at = 0; at < count; at++)
        at_risk += capture->entries[at].probe.is_at_risk;
    for (size_t at = 0; at < count; at++) {
        probe *probe = &capture->entries[at].probe;
        probe->siblings = at_risk > probe->is_at_risk ? SIBLINGS_AT_RISK : SIBLINGS_SAFE;
    }
}

static void work(tracer *tracer, void *context)
{
    capture *capture = context;
    capture->tracer = tracer;
    int64_t wait = SHORTEST_WAIT;
    for (run_round(capture); capture->unrecorded; run_round(capture)) {
        assess_siblings(capture);
        tracer_wait(tracer, wait);
        serve_stops(capture);
        wait += wait < LONGEST_WAIT ? wait / 4 : 0;
    }
    put(capture, &(capture_record){.failure = capture->failure, .offset = capture->output_size},
        sizeof(capture_record));
    /* Most repairs end at once. The caller does not wait for one that blocks. */
    for (int64_t start = time_now(); capture->held; run_round(capture)) {
        bool is_late = time_now() - start > LONGEST_WAIT;
        if (is_late)
            tracer_dismiss_caller(tracer);
        tracer_wait(tracer, is_late ? PATIENCE : LONGEST_WAIT);
        serve_stops(capture);
    }
    stack_copy_release(&capture->copy);
}

/* Returns 0 or an errno. A tracer that was killed leaves no last record. */
static int read_outcome(int output)
{
    capture_record last;
    off_t offset = lseek(output, 0, SEEK_END) - (off_t)sizeof last;
    bool is_whole = pread(output, &last, sizeof last, offset) == sizeof last && !last.thread.id &&
                    last.offset == (uint64_t)offset;
    return is_whole ? last.failure : ECHILD;
}

static int run(capture *capture)
{
    int failure = tracer_run_in_process(work, capture, capture->output);
    if (!failure && (failure = read_outcome(capture->output)) != EPERM && failure != EACCES)
        return failure;
    if (ftruncate(capture->output, 0) || lseek(capture->output, 0, SEEK_SET))
        return errno;
    failure = tracer_run_in_thread(work, capture);
    return failure ? failure : read_outcome(capture->output);
}

jitlamp_status capture_threads(const capture_request *request, input *records, jitlamp_error *error)
{
    uint32_t id = request->process->id;
    capture capture = {.request = request,
                       .entries = calloc(request->thread_count + 1, sizeof(entry)),
                       .copy = request->copy,
                       .unrecorded = request->thread_count};
    if (!capture.entries)
        return FAIL_NO_MEMORY(error);
    for (size_t at = 0; at < request->thread_count; at++) {
        probe *probe = &capture.entries[at].probe;
        probe->task = (task){id, (uint32_t)request->threads[at]};
        probe->may_leave_queue =
            request->incomplete && map_get(request->incomplete, probe->task.thread);
    }
    capture.output = memfd_create("stacks", MFD_CLOEXEC);
    errno = capture.output < 0 ? errno : run(&capture);
    jitlamp_status status =
        errno == ECHILD
            ? FAIL(error, JITLAMP_ERROR_SYSTEM,
                   "the tracer of process %u was killed, or had no room for the stacks", id)
        : errno ? FAIL(error, JITLAMP_ERROR_SYSTEM, "cannot copy the stacks of process %u: %m", id)
                : input_from_descriptor(records, capture.output, "the stacks", error);
    if (capture.output >= 0)
        close(capture.output);
    free(capture.entries);
    return status;
}
