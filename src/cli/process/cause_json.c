#include "cli/process/cause_json.h"

#include "cli/json.h"
#include "cli/messages.h"
#include "tools/stacks/signals.h"

static void print_member(const char *name, json_t *value)
{
    require_memory(value);
    printf(", \"%s\": ", name);
    json_dumpf(value, stdout, JSON_ENCODE_ANY);
    json_decref(value);
}

static json_t *json_of_signal(const signal_info *info, signal_meaning meaning, bool has_code)
{
    return json_pack("{si ss so so so so}", "number", info->number, "name", meaning.name, "code",
                     has_code ? json_integer(info->code) : json_null(), "cause",
                     json_of_text(meaning.cause), "address",
                     meaning.has_address ? json_of_address(info->address) : json_null(), "sender",
                     meaning.sender ? json_integer(meaning.sender) : json_null());
}

static json_t *json_of_fault(const fault *fault)
{
    return fault->info.number ? json_of_signal(&fault->info, signal_explain(&fault->info, true),
                                               !fault->is_code_inferred)
                              : json_null();
}

static json_t *json_of_message(const report *report)
{
    static const char *const kinds[] = {[MESSAGE_LIBC] = "libc",
                                        [MESSAGE_EXCEPTION] = "exception",
                                        [MESSAGE_TERMINATE] = "terminate",
                                        [MESSAGE_PANIC] = "panic",
                                        [MESSAGE_GO_PANIC] = "go panic",
                                        [MESSAGE_OUT_OF_MEMORY] = "out of memory",
                                        [MESSAGE_JAVASCRIPT_EXCEPTION] = "javascript exception"};
    const last_message *message = &report->cause.message;
    if (!message->kind)
        return json_null();
    uint32_t thread = report->process.threads.items[message->thread].id;
    return json_pack("{ss so so so so so so}", "kind", kinds[message->kind], "thread",
                     message->is_thread_unknown ? json_null() : json_integer(thread), "text",
                     json_of_text(message->text), "type", json_of_text(message->type), "file",
                     json_of_text(message->file), "line", json_of_line(message->line), "column",
                     json_of_line(message->column));
}

static json_t *json_of_wait(const thread_wait *wait)
{
    static const char *const kinds[] = {[WAIT_MUTEX] = "mutex",
                                        [WAIT_READ_LOCK] = "read lock",
                                        [WAIT_WRITE_LOCK] = "write lock",
                                        [WAIT_STREAM_LOCK] = "stream lock",
                                        [WAIT_LOADER_LOCK] = "loader lock",
                                        [WAIT_JOIN] = "join"};
    static const char *const states[] = {[OWNER_THREAD] = "thread",
                                         [OWNER_GONE] = "gone",
                                         [OWNER_ELSEWHERE] = "elsewhere",
                                         [OWNER_READERS] = "readers"};
    if (!wait->kind)
        return json_null();
    return json_pack("{ss so so sb so so}", "kind", kinds[wait->kind], "address",
                     wait->address ? json_of_address(wait->address) : json_null(), "name",
                     json_of_text(wait->name), "timed", wait->is_timed, "held_by",
                     json_of_text(states[wait->owner_state]), "owner",
                     wait->owner_id ? json_integer(wait->owner_id) : json_null());
}

static json_t *json_of_deadlocks(const report *report, bool must_be_certain)
{
    json_t *all = json_array();
    for (size_t at = 0; at < report->cause.deadlocks.count; at++) {
        const deadlock *deadlock = &report->cause.deadlocks.items[at];
        if (must_be_certain && !deadlock->is_certain)
            continue;
        json_t *ids = json_array();
        for (size_t member = 0; member < deadlock->count; member++)
            json_push(ids,
                      json_integer(report->process.threads.items[deadlock->threads[member]].id));
        json_push(all, ids);
    }
    return all;
}

void print_json_cause(const report *report)
{
    static const char *const earlier[] = {[EARLIER_IN_HANDLER] = "in handler",
                                          [EARLIER_POSSIBLE] = "possible",
                                          [EARLIER_UNSEEN] = "possible"};
    const process *process = &report->process;
    const cause *cause = &report->cause;
    bool has_details = process->has_signal_details;
    print_member("signal", report_has_signal(report)
                               ? json_of_signal(&process->signal, cause->last, has_details)
                               : json_null());
    print_member("original_fault", json_of_fault(&cause->original));
    print_member("earlier_signal", json_of_text(earlier[cause->earlier]));
    print_member("stack_overflow", json_boolean(cause->is_stack_overflow));
    print_member("stack_used", cause->stack_used ? json_of_count(cause->stack_used) : json_null());
    print_member("message", json_of_message(report));
    print_member("deadlocks", json_of_deadlocks(report, false));
    print_member("certain_deadlocks", json_of_deadlocks(report, true));
}

void print_json_thread_cause(const report *report, size_t thread)
{
    print_member("handling", json_of_fault(&report->cause.threads[thread].handled));
    print_member("waits_for", json_of_wait(&report->cause.threads[thread].wait));
}
