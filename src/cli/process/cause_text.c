#include "cli/process/cause_text.h"

#include "cli/escaped.h"
#include "cli/sizes.h"
#include "cli/terminal.h"
#include "tools/stacks/signals.h"

#include <inttypes.h>
#include <stdio.h>

static void print_signal(const char *before, const signal_info *info, signal_meaning meaning,
                         uint32_t process_id)
{
    fputs(before, stdout);
    print_in(palette_of(stdout)->bad, "%s", meaning.name);
    if (meaning.has_address)
        printf(" at address 0x%" PRIx64, info->address);
    if (meaning.cause)
        printf(": %s", meaning.cause);
    if (meaning.sender && meaning.sender == process_id)
        fputs(", sent by the process itself", stdout);
    else if (meaning.sender)
        printf(", sent by process %u", meaning.sender);
}

static void print_fault(const char *before, const fault *fault, uint32_t process_id)
{
    print_signal(before, &fault->info, signal_explain(&fault->info, true), process_id);
    putchar('\n');
}

static void print_last_signal(const char *before, const report *report)
{
    static const char *const doubts[] = {
        [EARLIER_NONE] = "",
        [EARLIER_IN_HANDLER] = ", in the handler of an earlier signal that is unknown",
        [EARLIER_POSSIBLE] = ": by another thread, or by a handler that raised it again",
        [EARLIER_UNSEEN] =
            ", perhaps in the handler of an earlier fault: its stack ends too early to tell"};
    print_signal(before, &report->process.signal, report->cause.last, report->process.own_id);
    puts(doubts[report->cause.earlier]);
}

static void print_overflow(const cause *cause)
{
    print_in(palette_of(stdout)->bad, "The cause is a stack overflow");
    if (cause->stack_used)
        printf(": the thread's frames take %s", readable_size_of(cause->stack_used).text);
    putchar('\n');
}

static void print_signals(const report *report)
{
    const process *process = &report->process;
    const cause *cause = &report->cause;
    bool was_handled = cause->original.info.number;
    if (was_handled)
        print_fault("", &cause->original, process->own_id);
    else
        print_last_signal("", report);
    if (cause->is_stack_overflow)
        print_overflow(cause);
    if (was_handled)
        print_last_signal("Its handler ended with ", report);
}

static void print_message(const report *report)
{
    static const char *const titles[] = {[MESSAGE_LIBC] = "Message",
                                         [MESSAGE_EXCEPTION] = "Uncaught C++ exception",
                                         [MESSAGE_TERMINATE] = "std::terminate was called",
                                         [MESSAGE_PANIC] = "Rust panic",
                                         [MESSAGE_GO_PANIC] = "Go panic",
                                         [MESSAGE_OUT_OF_MEMORY] = "Out of memory",
                                         [MESSAGE_JAVASCRIPT_EXCEPTION] =
                                             "Uncaught JavaScript exception"};
    const last_message *message = &report->cause.message;
    if (!report_has_signal(report) && !message->is_thread_unknown)
        printf("In thread %u: ", report->process.threads.items[message->thread].id);
    print_in(palette_of(stdout)->bad, "%s", titles[message->kind]);
    if (message->is_thread_unknown)
        fputs(", from one of the threads that aborted", stdout);
    if (message->kind == MESSAGE_TERMINATE && message->type)
        fputs(" during a C++ exception", stdout);
    if (message->type)
        print_escaped(" of type ", message->type, "");
    if (message->file) {
        print_escaped(" at ", message->file, "");
        printf(":%u:%u", message->line, message->column);
    }
    if (message->text)
        print_escaped(": ", message->text, "");
    putchar('\n');
}

static void print_owner(const thread_wait *wait, size_t thread)
{
    if (wait->owner_state == OWNER_THREAD && wait->owner == thread)
        fputs(", which it holds itself", stdout);
    else if (wait->owner_state == OWNER_READERS)
        fputs(", held by readers", stdout);
    else if (wait->owner_state != OWNER_UNKNOWN)
        printf(", held by thread %u", wait->owner_id);
    if (wait->owner_state == OWNER_GONE)
        fputs(", which has exited or was left behind by a fork", stdout);
    else if (wait->owner_state == OWNER_ELSEWHERE)
        fputs(", which is not in this process", stdout);
}

static void print_wait(const thread_wait *wait, size_t thread)
{
    static const char *const locks[] = {[WAIT_MUTEX] = "for the mutex",
                                        [WAIT_READ_LOCK] = "to read under the rwlock",
                                        [WAIT_WRITE_LOCK] = "to write under the rwlock",
                                        [WAIT_STREAM_LOCK] = "for the lock of the stream",
                                        [WAIT_LOADER_LOCK] = "for the dynamic loader's lock"};
    fputs(wait->is_timed ? "waits, with a timeout, " : "waits ", stdout);
    if (wait->kind == WAIT_JOIN) {
        printf("for thread %u to end\n", wait->owner_id);
        return;
    }
    if (wait->name) {
        fputs(locks[wait->kind], stdout);
        print_escaped(" ", wait->name, "");
    } else {
        printf("%s at 0x%" PRIx64,
               wait->kind == WAIT_STREAM_LOCK ? "for a stream's lock" : locks[wait->kind],
               wait->address);
    }
    print_owner(wait, thread);
    putchar('\n');
}

static void print_deadlock(const report *report, const deadlock *deadlock)
{
    print_in(palette_of(stdout)->bad, "\nA deadlock of %zu thread%s%s:\n", deadlock->count,
             deadlock->count == 1 ? "" : "s",
             deadlock->is_certain ? "" : ", unless another thread releases a lock for its holder");
    for (size_t at = 0; at < deadlock->count; at++) {
        size_t thread = deadlock->threads[at];
        printf("  Thread %u ", report->process.threads.items[thread].id);
        print_wait(&report->cause.threads[thread].wait, thread);
    }
}

void print_cause(const report *report)
{
    const cause *cause = &report->cause;
    if (report_has_signal(report))
        print_signals(report);
    if (cause->message.kind)
        print_message(report);
    for (size_t at = 0; at < cause->deadlocks.count; at++)
        print_deadlock(report, &cause->deadlocks.items[at]);
}

void print_thread_cause(const report *report, size_t thread)
{
    const thread_cause *own = &report->cause.threads[thread];
    if (own->handled.info.number)
        print_fault("  It was handling ", &own->handled, 0);
    if (own->wait.kind) {
        fputs("  It ", stdout);
        print_wait(&own->wait, thread);
    }
}
