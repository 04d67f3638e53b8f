#include "tools/process/live/repair.h"

#include "tools/process/live/calls.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>

/* Whether the call would have been interrupted with no tracer too. */
static bool has_other_cause(task task, const tracee_stop *stop)
{
    task_status status;
    if (stop->kind != STOP_SIGNAL)
        return stop->kind == STOP_GROUP;
    return !task_read_status(task, &status) || !signal_is_ignored(&status, stop->signal);
}

static void set_result(task task, native_registers saved, int64_t result)
{
    native_set_call_result(&saved, result);
    tracee_set_registers(task.thread, &saved);
}

static bool call_for_the_rest(repair *repair, task task)
{
    native_registers changed = repair->saved;
    uint64_t stack_pointer =
        tracee_describe(task, &changed).registers.values[native.cpu->stack_pointer];
    system_call call;
    if (!transfer_next_call(&repair->transfer, task, stack_pointer - native.red_zone, &call))
        return false;
    native_repeat_call(&changed, &call);
    repair->is_in_call = false;
    if (!tracee_set_registers(task.thread, &changed))
        return false;
    tracee_run_to_call(task.thread);
    return true;
}

bool repair_begin(repair *repair, task task, const tracee_stop *stop, const native_registers *saved,
                  bool has_seccomp)
{
    int64_t result;
    if (!native_call_result(saved, &result) || has_other_cause(task, stop))
        return false;
    system_call call = tracee_describe(task, saved).call;
    /* A filter that allowed the call may forbid restart_syscall, so the call itself is repeated. */
    bool may_be_killed =
        result == RESTART_WHERE_IT_WAS && has_seccomp && call.number != SYS_restart_syscall;
    if (may_be_killed || (result == -EINTR && call_can_be_repeated(&call)))
        set_result(task, *saved, RESTART_UNLESS_HANDLED);
    if (result <= 0 || !transfer_may_be_cut(&repair->transfer, task, &call, (uint64_t)result))
        return false;
    repair->saved = *saved;
    return call_for_the_rest(repair, task);
}

static uint64_t signals_to_take(task task)
{
    task_status status;
    return task_read_status(task, &status) ? status.pending & ~status.blocked : 0;
}

/* False if the transfer has come to its own end. After a signal it is begun again; the thread then
 * stops for the signal before it reaches the call, and that stop decides. */
static bool take_result(repair *repair, task task)
{
    native_registers now;
    int64_t result;
    if (!tracee_get_registers(task.thread, &now) || !native_call_result(&now, &result))
        return false;
    if (result == -EINTR || (result <= RESTART_UNLESS_REFUSED && result >= RESTART_WHERE_IT_WAS))
        return true;
    repair->has_raised_sigpipe =
        result == -EPIPE && repair->transfer.is_quiet && signals_to_take(task) >> (SIGPIPE - 1) & 1;
    bool is_whole = transfer_advance(&repair->transfer, result);
    return is_whole || (result > 0 && signals_to_take(task));
}

/* The thread is let go as far as the stop for the signal that the repair raised, to drop that. */
static bool finish(const repair *repair, task task)
{
    set_result(task, repair->saved, (int64_t)repair->transfer.done);
    if (repair->has_raised_sigpipe)
        tracee_run_to_call(task.thread);
    return repair->has_raised_sigpipe;
}

bool repair_continue(repair *repair, task task, tracee_stop *stop, bool must_end)
{
    if (repair->has_raised_sigpipe) {
        stop->signal = stop->signal == SIGPIPE ? 0 : stop->signal;
        return false;
    }
    if (stop->kind == STOP_CALL && repair->is_in_call)
        return (take_result(repair, task) && !must_end && call_for_the_rest(repair, task)) ||
               finish(repair, task);
    if (has_other_cause(task, stop))
        return finish(repair, task);
    repair->is_in_call = stop->kind == STOP_CALL;
    tracee_run_to_call(task.thread);
    return true;
}
