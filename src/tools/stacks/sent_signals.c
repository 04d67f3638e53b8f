/* The kernel fills a signal frame's siginfo_t only for a handler with SA_SIGINFO, and a core does
 * not say which handlers have that. For any other, the place keeps what it held before, which may
 * be the siginfo_t of a signal long past. So it is believed only if all of it is as the kernel
 * writes it, and its signal is the one that ended the process or one that programs do not outlive.
 */
#include "tools/stacks/sent_signals.h"

#include "tools/stacks/faults.h"
#include "tools/stacks/signals.h"

#include <signal.h>

enum {
    LARGEST_PROCESS_ID = 1 << 22
};

typedef struct whole_info {
    signal_info head;
    uint64_t value; /* from sigqueue, or a SIGSYS's system call */
    uint64_t zeros[12];
} whole_info;

static bool is_fatal(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
           number == SIGABRT;
}

static bool is_believable(const whole_info *info, int last)
{
    static const uint64_t zeros[sizeof info->zeros / sizeof *info->zeros];
    const signal_info *head = &info->head;
    uint32_t sender = (uint32_t)head->address;
    if (head->padding || memcmp(info->zeros, zeros, sizeof zeros) != 0)
        return false;
    if (head->code > 0)
        return head->number == last && !is_fatal(last) && signal_explain(head, true).cause;
    if (!signal_is_from_process(head) || head->error || sender > LARGEST_PROCESS_ID ||
        (info->value && head->code != SI_QUEUE))
        return false;
    /* With no sender it is only a small number and zeros, as any stack may hold. */
    return head->number == last || (sender && is_fatal(head->number));
}

static fault read_info(process *process, uint64_t frame)
{
    whole_info info;
    return process_read(process, frame + process->cpu->signal_frame.info, &info, sizeof info) &&
                   is_believable(&info, process->signal.number)
               ? (fault){.info = info.head}
               : (fault){0};
}

/* Then the first signal says no more than the last. */
static bool is_same_as_last(const process *process, const signal_info *info)
{
    return info->number == process->signal.number &&
           signal_explain(info, true).sender == process->own_id;
}

/* A signal that a thread sends itself arrives as it leaves the call that sends or unblocks it. */
static bool may_be_sending(const process *process)
{
    /* rt_sigprocmask, kill, rt_sigqueueinfo, tkill, tgkill, rt_tgsigqueueinfo, pidfd_send_signal */
    static const uint64_t calls[] = {14, 62, 129, 200, 234, 297, 424};
    const system_call *call = &process->threads.items[0].call;
    bool may = process->cpu->machine != EM_X86_64;
    for (size_t at = 0; call->is_known && at < sizeof calls / sizeof *calls; at++)
        may |= call->number == calls[at];
    return may;
}

fault sent_signal_find(const evidence *evidence, earlier_signal *earlier)
{
    process *process = evidence->process;
    const native_stack *stack = evidence->stacks;
    bool is_in_unknown_handler = false;
    for (size_t at = stack->frames.count; at--;) {
        if (stack->frames.items[at].method != UNWIND_SIGNAL)
            continue;
        fault found = read_info(process, stack->frames.items[at].stack_pointer);
        if (found.info.number && !is_same_as_last(process, &found.info))
            return found;
        is_in_unknown_handler |= !found.info.number && !evidence_is_in_raise(evidence, at + 1);
    }
    bool is_raised = evidence_is_raised(evidence);
    uint64_t frame = is_raised ? returned_signal_frame(evidence) : 0;
    fault found = frame ? read_info(process, frame) : (fault){0};
    bool is_known = found.info.number == process->signal.number;
    if (is_known && !is_same_as_last(process, &found.info))
        return found;
    if (is_in_unknown_handler)
        *earlier = EARLIER_IN_HANDLER;
    else if (is_raised && !is_known && (frame || !may_be_sending(process)))
        *earlier = EARLIER_POSSIBLE;
    else if (is_raised && stack->stop)
        *earlier = EARLIER_UNSEEN;
    return (fault){0};
}
