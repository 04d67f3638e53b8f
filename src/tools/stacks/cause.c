#include "tools/stacks/cause.h"

#include "tools/stacks/cxx_exception.h"
#include "tools/stacks/deadlocks.h"
#include "tools/stacks/go_panic.h"
#include "tools/stacks/libc_abort.h"
#include "tools/stacks/overflow.h"
#include "tools/stacks/rust_panic.h"
#include "tools/stacks/v8_abort.h"

#include <signal.h>

/* A signal from outside is not the handler's doing, even if it arrives during one. */
static void explain_signal(cause *cause, const evidence *evidence)
{
    bool is_raised = evidence_is_raised(evidence);
    fault last = fault_of_signal(evidence);
    if (is_raised || last.info.number)
        cause->original = cause->threads[0].handled;
    if (is_raised && !cause->original.info.number)
        cause->original = fault_of_returned_handler(evidence);
    if (is_raised && !cause->original.info.number)
        cause->original = go_panic_fault(evidence);
    const fault *first = cause->original.info.number ? &cause->original : &last;
    cause->is_stack_overflow = overflow_explains(evidence, first, &cause->stack_used);
    if (cause->is_stack_overflow && first == &last && last.info.code == SI_KERNEL)
        cause->last.cause = "the stack had no room for a signal handler";
    if ((is_raised || last.info.number) && !cause->original.info.number &&
        !cause->is_stack_overflow)
        cause->original = sent_signal_find(evidence, &cause->earlier);
}

/* A panic or a terminate handler may fail in libc, but not the other way round. */
static last_message find_message(const evidence *evidence, size_t thread)
{
    /* A thread that was running has gone on, and may have freed the message. */
    if (evidence->process->is_live && !evidence->process->threads.items[thread].call.is_known)
        return (last_message){0};
    last_message message = rust_panic_find(evidence, thread);
    if (!message.kind)
        message = go_panic_find(evidence, thread);
    if (!message.kind)
        message = cxx_exception_find(evidence, thread);
    if (!message.kind)
        message = libc_abort_find(evidence, thread);
    if (!message.kind)
        message = v8_abort_find(evidence, thread);
    message.thread = thread;
    return message;
}

static void find_waits(cause *cause, const evidence *evidence)
{
    lock_reader reader = {.evidence = evidence};
    size_t count = evidence->process->threads.count;
    thread_wait *waits = calloc(count, sizeof *waits);
    if (!process_allocated(evidence->process, waits))
        return;
    for (size_t at = 0; at < count; at++)
        waits[at] = lock_reader_read(&reader, at);
    cause->deadlocks = deadlocks_find(&reader, waits);
    for (size_t at = 0; at < count; at++) {
        lock_reader_name(&reader, at, &waits[at]);
        cause->threads[at].wait = waits[at];
    }
    free(waits);
    lock_reader_release(&reader);
}

void cause_find(cause *cause, const evidence *evidence, bool has_signal)
{
    process *process = evidence->process;
    size_t count = process->threads.count;
    cause->last = signal_explain_last(process);
    cause->threads = arena_allocate(&process->arena, (count + 1) * sizeof *cause->threads);
    if (!process_allocated(process, cause->threads) || !count)
        return;
    for (size_t at = 0; at < count; at++)
        cause->threads[at].handled = fault_being_handled(evidence, at);
    if (has_signal)
        explain_signal(cause, evidence);
    /* With no signal yet, a thread may be hanging on its way to one. */
    for (size_t at = 0; at < (has_signal ? 1 : count) && !cause->message.kind; at++)
        cause->message = find_message(evidence, at);
    find_waits(cause, evidence);
}

uint64_t cause_thread_key(const cause *cause, size_t thread)
{
    const signal_info *handled = &cause->threads[thread].handled.info;
    const thread_wait *wait = &cause->threads[thread].wait;
    if (!handled->number && !wait->kind)
        return 0;
    uint64_t parts[] = {(uint64_t)handled->number,
                        (uint64_t)handled->code,
                        handled->address,
                        wait->kind,
                        wait->address,
                        wait->is_timed,
                        wait->owner_state,
                        wait->owner_id,
                        wait->owner_state == OWNER_THREAD && wait->owner == thread};
    uint64_t key = 0;
    for (size_t at = 0; at < sizeof parts / sizeof *parts; at++)
        key = hash_mix(key, parts[at]);
    return key | 1;
}
