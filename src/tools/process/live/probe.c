#include "tools/process/live/probe.h"

#include "tools/process/live/calls.h"
#include "tools/process/live/go_copy.h"

#include <errno.h>
#include <sys/syscall.h>

enum {
    MOST_FAILED_COPIES = 8,
    /* In nanoseconds. */
    SHORT_SLEEP = 1000000,
    LONG_RUN = 20000000 /* longer than any tick of the kernel's clock */
};

const char probe_keeps_its_turn[] = "a stop would cost it its turn";

static probe_verdict verdict_on_errno(void)
{
    return errno == ENOENT || errno == ESRCH ? PROBE_GONE : PROBE_REFUSED;
}

/* A thread that has not left its place, nor a CPU, has not run. */
static bool has_held_still(const probe *probe)
{
    task_position position;
    task_status status;
    return task_read_position(probe->task, &position) && !position.is_running &&
           position.pc == probe->position.pc &&
           position.stack_pointer == probe->position.stack_pointer &&
           task_read_status(probe->task, &status) && status.switches == probe->status.switches;
}

static probe_verdict take_unstopped(probe *probe, stack_copy *copy, const char *reason)
{
    registers registers = native_registers_at(&probe->position);
    uint64_t descriptor = probe->descriptor;
    stack_copy_take(copy, probe->task, &registers, descriptor);
    thread seen = probe->thread;
    seen.registers = registers;
    seen.thread_pointer = descriptor ? native_thread_pointer_near(probe->task, descriptor) : 0;
    go_copy_add(copy, probe->task, &seen);
    stack_copy_hold_pages(copy, probe->task, seen);
    if (!has_held_still(probe)) {
        probe->failed_copies++;
        return PROBE_LATER;
    }
    seen.capture = THREAD_UNSTOPPED;
    seen.reason = reason;
    seen.call = probe->position.call;
    probe->thread = seen;
    return PROBE_TAKEN;
}

static void note_running(probe *probe, task_schedule schedule, int64_t now)
{
    probe->has_been_running = true;
    probe->first_running.time = now;
    probe->first_running.sleeps = probe->status.sleeps;
    probe->first_running.switches = probe->status.switches;
    probe->first_running.nanoseconds = schedule.nanoseconds;
}

/* /proc also calls a thread running if it has been woken and is waiting for a CPU. That one is
 * still inside its call, perhaps near the end of a long timeout that a restart would begin again.
 * So a thread is stopped only once it has been seen to run. It is on a CPU now if it has arrived on
 * one more often than it has left. Where no call can be repaired, it must also have gone for long
 * without a sleep. */
static bool is_ready_to_stop(probe *probe, task_schedule schedule, int64_t now)
{
    const task_status *status = &probe->status;
    bool has_slept = status->sleeps != probe->first_running.sleeps;
    if (!probe->has_been_running || (has_slept && !native.can_repeat_calls))
        note_running(probe, schedule, now);
    bool is_long = now - probe->first_running.time >= LONG_RUN;
    probe->is_on_cpu = schedule.arrivals > status->switches;
    bool has_run = probe->is_on_cpu || probe->was_running ||
                   schedule.nanoseconds != probe->first_running.nanoseconds ||
                   status->switches != probe->first_running.switches ||
                   (!schedule.arrivals && !schedule.nanoseconds && is_long);
    return has_run && (native.can_repeat_calls || is_long);
}

/* A signal for the whole process is sent through its first thread, and a SIGCHLD through the thread
 * that made the child. While that thread is traced, the kernel keeps even an ignored signal, and
 * while it is stopped, the kernel wakes another thread for it. */
static bool receives_for_process(task task)
{
    char children[8];
    return task.thread == task.process ||
           task_read(task, "children", children, sizeof children) > 0;
}

static probe_verdict examine_blocked(probe *probe, stack_copy *copy, const char *not_to_stop)
{
    const char *reason = call_why_not_to_stop(probe->task, &probe->status, &probe->position.call);
    probe->is_at_risk |= reason && takes_any_signal(&probe->status);
    if (!reason && !not_to_stop && !probe->may_leave_queue &&
        call_waits_in_queue(&probe->position.call) && probe->failed_copies < MOST_FAILED_COPIES)
        return take_unstopped(probe, copy, probe_keeps_its_turn);
    if (!reason && !not_to_stop && probe->siblings != SIBLINGS_SAFE && probe->status.threads > 1 &&
        receives_for_process(probe->task))
        return probe->siblings == SIBLINGS_UNKNOWN
                   ? PROBE_LATER
                   : take_unstopped(probe, copy, "a stop would pass its signals to other threads");
    /* A thread that wakes during every copy has only just begun its call, as in a race. */
    bool is_restless = probe->failed_copies >= MOST_FAILED_COPIES && native.can_repeat_calls &&
                       call_can_be_repeated(&probe->position.call);
    if (not_to_stop || (reason && !is_restless))
        return take_unstopped(probe, copy, reason ? reason : not_to_stop);
    probe->failed_copies = 0;
    stack_copy_prepare(copy, probe->task, probe->position.stack_pointer, probe->descriptor);
    uint64_t address = call_time_left_address(&probe->position.call);
    probe->has_time_left =
        address && task_read_memory(probe->task, address, &probe->time_left,
                                    sizeof probe->time_left) == sizeof probe->time_left;
    return PROBE_INTERRUPT;
}

static probe_verdict take_worker(probe *probe, stack_copy *copy)
{
    stack_copy_clear(copy);
    probe->thread.capture = THREAD_KERNEL_WORKER;
    return PROBE_TAKEN;
}

/* After its status has been read. False, with the verdict, if there is nothing more to examine. */
static bool identify(probe *probe, stack_copy *copy, const task_identity *identity,
                     probe_verdict *verdict)
{
    *verdict = PROBE_GONE;
    if (identity->is_exiting || task_has_ended(&probe->status))
        return false;
    probe->thread.id = probe->task.thread;
    probe->thread.own_id = probe->status.own_thread;
    memcpy(probe->thread.name, identity->name, sizeof identity->name);
    if (identity->is_kernel_worker) {
        *verdict = take_worker(probe, copy);
        return false;
    }
    probe->descriptor = stack_copy_find_descriptor(probe->task);
    probe->has_time_left = probe->is_on_cpu = false;
    return true;
}

static probe_verdict examine_position(probe *probe, stack_copy *copy, const char *not_to_stop,
                                      int64_t now)
{
    task_identity identity;
    if (!task_read_position(probe->task, &probe->position))
        return verdict_on_errno();
    probe->is_at_risk |= probe->position.is_running && takes_any_signal(&probe->status);
    if (probe->position.is_running) {
        task_schedule schedule = task_read_schedule(probe->task);
        return !not_to_stop && task_read_status(probe->task, &probe->status) &&
                       probe->status.state == 'R' && is_ready_to_stop(probe, schedule, now)
                   ? PROBE_INTERRUPT
                   : PROBE_LATER;
    }
    /* The kernel clears both for its own workers, such as vhost's, and a thread that has ended. */
    if (!probe->position.pc && !probe->position.stack_pointer)
        return task_read_identity(probe->task, &identity) && !identity.is_exiting
                   ? take_worker(probe, copy)
                   : PROBE_GONE;
    if (probe->status.state == 'T' && !not_to_stop)
        return PROBE_INTERRUPT;
    return examine_blocked(probe, copy, not_to_stop);
}

probe_verdict probe_examine(probe *probe, stack_copy *copy, const char *not_to_stop, int64_t now)
{
    task_identity identity;
    probe_verdict verdict;
    if (!task_read_identity(probe->task, &identity) ||
        !task_read_status(probe->task, &probe->status))
        return verdict_on_errno();
    return identify(probe, copy, &identity, &verdict)
               ? examine_position(probe, copy, not_to_stop, now)
               : verdict;
}

/* That a thread was seen to run long ago counts only if it has not slept since. */
probe_verdict probe_examine_again(probe *probe, stack_copy *copy, const task_identity *identity,
                                  task_schedule schedule, int status_file, int64_t now)
{
    probe_verdict verdict;
    if (!task_read_status_again(status_file, &probe->status))
        return verdict_on_errno();
    if (!identify(probe, copy, identity, &verdict))
        return verdict;
    if (probe->status.sleeps != probe->first_running.sleeps &&
        now - probe->first_running.time > SHORT_SLEEP)
        probe->has_been_running = false;
    if (probe->status.state == 'R') {
        probe->position = (task_position){.is_running = true};
        return is_ready_to_stop(probe, schedule, now) ? PROBE_INTERRUPT : PROBE_LATER;
    }
    if (probe->sleepers == SLEEPERS_SKIPPED)
        return PROBE_ASLEEP;
    return examine_position(probe, copy, probe->sleepers == SLEEPERS_READ ? "it was asleep" : NULL,
                            now);
}

/* The first argument is left out, since a result may have taken its register. */
static bool is_where_it_was(const probe *probe, const registers *now)
{
    registers before = native_registers_at(&probe->position);
    for (unsigned number = 1; number < MOST_REGISTERS; number++)
        if (before.known >> number & 1 && before.values[number] != now->values[number])
            return false;
    return !probe->position.is_running;
}

/* An interrupted sleep writes the time that is left, often over the time that it was asked for. A
 * sleep that goes on to its end would have left that alone. */
static void restore_time_left(const probe *probe, const native_registers *saved)
{
    int64_t result;
    if (probe->has_time_left && !probe->status.has_seccomp && native_call_result(saved, &result) &&
        result == RESTART_WHERE_IT_WAS)
        task_write_memory(probe->task, call_time_left_address(&probe->position.call),
                          &probe->time_left, sizeof probe->time_left);
}

bool probe_take_stopped(probe *probe, stack_copy *copy, const tracee_stop *stop, bool *is_in_repair)
{
    native_registers saved;
    *is_in_repair = false;
    if (!tracee_get_registers(stop->thread, &saved)) {
        tracee_release(stop);
        return false;
    }
    saved_thread found = tracee_describe(probe->task, &saved);
    stack_copy_take(copy, probe->task, &found.registers, probe->descriptor);
    probe->thread.registers = found.registers;
    probe->thread.thread_pointer = found.thread_pointer;
    go_copy_add(copy, probe->task, &probe->thread);
    stack_copy_hold_pages(copy, probe->task, probe->thread);
    if (is_where_it_was(probe, &found.registers)) {
        if (stop->kind == STOP_INTERRUPT)
            restore_time_left(probe, &saved);
        if (!found.call.is_known || found.call.number == SYS_restart_syscall)
            found.call = probe->position.call;
    }
    *is_in_repair =
        repair_begin(&probe->repair, probe->task, stop, &saved, probe->status.has_seccomp);
    if (!*is_in_repair)
        tracee_release(stop);
    /* To the kernel, the stop was a sleep. */
    probe->first_running.sleeps++;
    probe->first_running.switches = probe->status.switches + 1;
    probe->thread.capture = THREAD_STOPPED;
    probe->thread.call = found.call;
    return true;
}

bool probe_pass_stopped(probe *probe, const tracee_stop *stop)
{
    native_registers saved;
    bool is_in_repair =
        tracee_get_registers(stop->thread, &saved) &&
        repair_begin(&probe->repair, probe->task, stop, &saved, probe->status.has_seccomp);
    if (!is_in_repair)
        tracee_release(stop);
    return is_in_repair;
}

bool probe_is_lost(const probe *probe)
{
    task_status status;
    return !task_read_status(probe->task, &status) || task_has_ended(&status) || !status.tracer;
}
