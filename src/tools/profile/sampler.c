/* The profiler's side: it starts the sampling process, and adds what that sends to the tree. */
#include "tools/profile/sampler.h"

#include "base/status.h"
#include "tools/process/live/refusal.h"
#include "tools/process/live/task.h"
#include "tools/profile/clock.h"
#include "tools/profile/launch.h"
#include "tools/profile/messages.h"
#include "tools/profile/ticks.h"
#include "tools/profile/warning_kind.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    READ_BYTES = 64 << 10,
    PROGRESS_MILLISECONDS = 200,
    MOST_KEPT_WARNINGS = 32,
    CHILDREN_BYTES = 1024,
    /* Fewer ticks than this vary too much to show a rate. */
    FEW_TICKS = 50
};

static const double kept_share_of_rate = 0.8;

typedef struct receiver {
    const sampler_request *request;
    call_tree *tree;
    sampler_result *result;
    int socket;
    char earlier_children[CHILDREN_BYTES]; /* of this process, from read_children */
    int64_t start;
    int64_t signalled_at;
    text bytes;
    map frame_numbers; /* from a hash of a frame's bytes to its number, plus one */
    VECTOR(uint32_t) frames;
    VECTOR(uint32_t) last_stacks; /* by slot */
    bool has_ended;
    run_summary summary;
    bool is_out_of_memory;
} receiver;

static bool check(receiver *receiver, bool has_memory)
{
    receiver->is_out_of_memory |= !has_memory;
    return has_memory;
}

static void add_warning(receiver *receiver, const char *message)
{
    sampler_result *result = receiver->result;
    for (size_t at = 0; at < result->warnings.count; at++)
        if (warnings_are_of_one_kind(result->warnings.items[at], message))
            return;
    char *copy = strdup(message);
    if (!check(receiver, copy && VECTOR_PUSH(&result->warnings, copy)))
        free(copy);
}

static uint32_t number_of(receiver *receiver, cursor bytes)
{
    uint64_t key = XXH3_64bits(bytes.at, cursor_left(&bytes));
    uint64_t known = map_get(&receiver->frame_numbers, key);
    if (known)
        return (uint32_t)(known - 1);
    frame_description frame = message_read_frame(bytes);
    uint32_t number = call_tree_frame(receiver->tree, &frame);
    check(receiver, map_put(&receiver->frame_numbers, key, (uint64_t)number + 1));
    return number;
}

static uint32_t add_sample(receiver *receiver, const sample_header *header, cursor body)
{
    profile_sample sample = {.thread = {.process_id = header->process_id, .id = header->thread_id},
                             .weight = header->weight};
    sample.thread.process_name = message_take_text(&body);
    sample.thread.name = message_take_text(&body);
    sample.stop = message_take_text(&body);
    receiver->frames.count = 0;
    while (cursor_left(&body) && !body.fault)
        if (!check(receiver,
                   VECTOR_PUSH(&receiver->frames, number_of(receiver, message_take_frame(&body)))))
            return CALL_TREE_NONE;
    sample.frames = receiver->frames.items;
    sample.frame_count = receiver->frames.count;
    return call_tree_add(receiver->tree, &sample);
}

static void take_sample(receiver *receiver, message_type kind, cursor body)
{
    sample_header header;
    message_take_bytes(&body, &header, sizeof header);
    while (receiver->last_stacks.count <= header.slot)
        if (!check(receiver, VECTOR_PUSH(&receiver->last_stacks, CALL_TREE_NONE)))
            return;
    uint32_t *stack = &receiver->last_stacks.items[header.slot];
    if (kind == MESSAGE_REPEAT)
        call_tree_add_again(receiver->tree, *stack, header.weight);
    else
        *stack = add_sample(receiver, &header, body);
}

static void take_message(receiver *receiver, message_type kind, cursor body)
{
    if (kind == MESSAGE_SAMPLE || kind == MESSAGE_REPEAT) {
        take_sample(receiver, kind, body);
    } else if (kind == MESSAGE_START) {
        check(receiver, (receiver->result->command = strdup(cursor_string(&body))));
    } else if (kind == MESSAGE_END) {
        message_take_bytes(&body, &receiver->summary, sizeof receiver->summary);
        receiver->has_ended = true;
    } else if (receiver->result->warnings.count < MOST_KEPT_WARNINGS) {
        add_warning(receiver, cursor_string(&body));
    }
}

/* False at the end. */
static bool receive(receiver *receiver)
{
    text *bytes = &receiver->bytes;
    if (!check(receiver, VECTOR_RESERVE(bytes, READ_BYTES)))
        return false;
    ssize_t count =
        TEMP_FAILURE_RETRY(read(receiver->socket, bytes->items + bytes->count, READ_BYTES));
    if (count <= 0)
        return false;
    cursor rest = {.at = (uint8_t *)bytes->items,
                   .end = (uint8_t *)bytes->items + bytes->count + count};
    message_type kind;
    for (cursor body; message_take(&rest, &kind, &body);)
        take_message(receiver, kind, body);
    bytes->count = cursor_left(&rest);
    if (rest.at != (uint8_t *)bytes->items)
        memmove(bytes->items, rest.at, bytes->count);
    return !receiver->has_ended && !receiver->is_out_of_memory && !receiver->tree->is_out_of_memory;
}

/* Returns the number of a signal that has come, or 0. The terminal sends its own to the command
 * too, but a hangup only to a session's leader. Once the keeper has written a status, the command's
 * id may be another's. */
static int pass_signal_on(const sampler_result *result)
{
    struct signalfd_siginfo signal;
    if (read(result->signals, &signal, sizeof signal) != sizeof signal)
        return 0;
    int number = (int)signal.ssi_signo;
    bool is_shared = signal.ssi_code == SI_KERNEL && (number != SIGHUP || getsid(0) != getpid());
    struct pollfd status = {.fd = result->status_pipe, .events = POLLIN};
    if (result->command_id && !is_shared && !poll(&status, 1, 0))
        kill(result->command_id, number);
    return number;
}

/* False for a second signal that ends the sampling, which ends the wait for names too. */
static bool take_signal(receiver *receiver)
{
    int number = pass_signal_on(receiver->result);
    if (!number || (receiver->request->command && number != SIGINT && number != SIGTERM))
        return true;
    shutdown(receiver->socket, SHUT_WR);
    int64_t now = clock_now();
    if (!receiver->signalled_at)
        receiver->signalled_at = now;
    return now - receiver->signalled_at < SECOND;
}

static void receive_all(receiver *receiver)
{
    const sampler_request *request = receiver->request;
    int64_t shown_at = receiver->start;
    for (;;) {
        struct pollfd files[] = {{.fd = receiver->socket, .events = POLLIN},
                                 {.fd = receiver->result->signals, .events = POLLIN}};
        poll(files, 2, request->progress ? PROGRESS_MILLISECONDS : -1);
        if ((files[1].revents && !take_signal(receiver)) ||
            (files[0].revents && !receive(receiver)))
            return;
        int64_t now = clock_now();
        if (request->progress && now - shown_at >= (int64_t)PROGRESS_MILLISECONDS * MILLISECOND) {
            request->progress(receiver->tree, (uint64_t)(now - receiver->start));
            shown_at = now;
        }
    }
}

/* The other end of a pipe learns that the command has closed it only if no copy is left. */
static void give_up_inherited_pipes(void)
{
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return;
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (const struct dirent *found; nothing >= 0 && (found = readdir(folder));) {
        int file = (int)strtol(found->d_name, NULL, 10);
        struct stat about;
        if (*found->d_name != '.' && file != STDERR_FILENO && !fcntl(file, F_GETFD) &&
            !fstat(file, &about) && (S_ISFIFO(about.st_mode) || S_ISSOCK(about.st_mode)))
            dup2(nothing, file);
    }
    if (nothing >= 0)
        close(nothing);
    closedir(folder);
}

static jitlamp_status await_command(receiver *receiver, jitlamp_error *error)
{
    char *const *command = receiver->request->command;
    launch_report report;
    if (TEMP_FAILURE_RETRY(read(receiver->result->status_pipe, &report, sizeof report)) !=
        sizeof report)
        report.failure = EAGAIN; /* a fork has failed */
    if ((errno = receiver->result->start_failure = report.failure))
        return FAIL(error,
                    report.failure == ENOENT ? JITLAMP_ERROR_NOT_FOUND : JITLAMP_ERROR_SYSTEM,
                    "cannot run %s: %m", *command);
    receiver->result->command_id = report.command;
    receiver->result->keeper_id = report.keeper;
    give_up_inherited_pipes();
    text line = {0};
    for (char *const *at = command; *at; at++)
        check(receiver,
              text_append(&line, " ", at != command) && text_append(&line, *at, strlen(*at)));
    receiver->result->command = line.items;
    return JITLAMP_OK;
}

static jitlamp_status start(receiver *receiver, const sigset_t *mask, jitlamp_error *error)
{
    int sockets[2], status[2];
    /* A command's CPU time reaches our caller only through a wait for the keeper, which may outlive
     * the sampling process. So this process adopts it. */
    if (receiver->request->command)
        prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
        return FAIL(error, JITLAMP_ERROR_SYSTEM, "cannot start sampling: %m");
    pid_t sampler = pipe2(status, O_CLOEXEC) ? status[0] = status[1] = -1 : fork();
    if (!sampler) {
        ticks_run(receiver->request, sockets[1], mask, status[1]);
        _exit(0);
    }
    jitlamp_status result =
        sampler < 0 ? FAIL(error, JITLAMP_ERROR_SYSTEM, "cannot start sampling: %m") : JITLAMP_OK;
    close(sockets[1]);
    if (status[1] >= 0)
        close(status[1]);
    receiver->socket = sockets[0];
    receiver->result->status_pipe = status[0];
    receiver->result->sampler_id = sampler > 0 ? sampler : 0;
    return result;
}

static void warn_of_rate(receiver *receiver)
{
    const sampler_result *result = receiver->result;
    unsigned rate = receiver->request->rate;
    char message[256];
    if ((double)result->elapsed * rate / SECOND < FEW_TICKS ||
        result->rate >= kept_share_of_rate * rate)
        return;
    snprintf(
        message, sizeof message,
        "sampling could not keep up: it reached %.0f Hz of the %u asked for; each sample counts "
        "for more time, so the shares are still right",
        result->rate, rate);
    add_warning(receiver, message);
}

/* Each id has a space before and after it. */
static void read_children(char list[CHILDREN_BYTES])
{
    *list = ' ';
    task_read((task){(uint32_t)getpid(), (uint32_t)getpid()}, "children", list + 1,
              CHILDREN_BYTES - 1);
}

/* This process adopts what is left when the command and its keeper have ended. */
static void warn_of_survivor(receiver *receiver)
{
    char children[CHILDREN_BYTES], word[16], message[256];
    read_children(children);
    char *next = children;
    for (uint32_t id; (id = (uint32_t)strtoul(next, &next, 10));) {
        task_identity child;
        snprintf(word, sizeof word, " %u ", id);
        if (strstr(receiver->earlier_children, word) || (int)id == receiver->result->sampler_id ||
            (int)id == receiver->result->keeper_id || !task_read_identity((task){id, id}, &child) ||
            child.is_exiting)
            continue;
        snprintf(
            message, sizeof message,
            "the run ended with the command, but process %u (%s) goes on; profile it with -p %u",
            id, child.name, id);
        add_warning(receiver, message);
        return;
    }
}

static jitlamp_status conclude(receiver *receiver, jitlamp_error *error)
{
    sampler_result *result = receiver->result;
    const run_summary *summary = &receiver->summary;
    if (receiver->request->command)
        warn_of_survivor(receiver);
    if (!receiver->has_ended || summary->is_staying)
        result->sampler_id = 0;
    if (summary->failure.status)
        return FAIL(error, summary->failure.status, "%s", summary->failure.message);
    result->elapsed =
        receiver->has_ended ? summary->elapsed : (uint64_t)(clock_now() - receiver->start);
    result->rate =
        summary->elapsed ? (double)summary->ticks * SECOND / (double)summary->elapsed : 0;
    if (receiver->has_ended)
        warn_of_rate(receiver);
    else
        add_warning(receiver,
                    receiver->signalled_at
                        ? "the samples that were still waiting for debug info are left out"
                        : "the sampling process was killed, so the last samples are missing");
    call_tree_rename_namesakes(receiver->tree);
    if (!result->command)
        check(receiver, (result->command = strdup("")));
    return receiver->is_out_of_memory || receiver->tree->is_out_of_memory ? FAIL_NO_MEMORY(error)
                                                                          : JITLAMP_OK;
}

/* A supervisor sends the others to a server, to have it reload, reopen its logs or stop. With no
 * command to take them, they end the run, unless they are ignored, as under nohup. */
static sigset_t signals_to_take(const sampler_request *request)
{
    static const int others[] = {SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};
    sigset_t taken;
    sigemptyset(&taken);
    sigaddset(&taken, SIGINT);
    sigaddset(&taken, SIGTERM);
    for (size_t at = 0; at < sizeof others / sizeof *others; at++) {
        struct sigaction action;
        sigaction(others[at], NULL, &action);
        if (request->command || (action.sa_handler != SIG_IGN && others[at] != SIGWINCH))
            sigaddset(&taken, others[at]);
    }
    return taken;
}

static void give_signals_back(sampler_result *result)
{
    while (pass_signal_on(result))
        continue;
    close(result->signals);
    sigprocmask(SIG_SETMASK, &result->mask, NULL);
}

jitlamp_status sampler_run(const sampler_request *request, call_tree *tree, sampler_result *result,
                           jitlamp_error *error)
{
    *result = (sampler_result){.status_pipe = -1};
    jitlamp_status status = refuse_if_proc_is_foreign(error);
    if (status)
        return status;
    receiver receiver = {request, tree, result, .socket = -1, .start = clock_now()};
    read_children(receiver.earlier_children);
    sigset_t blocked, taken = signals_to_take(request);
    sigfillset(&blocked);
    sigprocmask(SIG_SETMASK, &blocked, &result->mask);
    status = start(&receiver, &result->mask, error);
    sigorset(&blocked, &result->mask, &taken);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    result->signals = signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC);
    if (!status && request->command)
        status = await_command(&receiver, error);
    if (!status) {
        receive_all(&receiver);
        status = conclude(&receiver, error);
    }
    if (status || !request->command)
        give_signals_back(result);
    close(receiver.socket);
    free(receiver.bytes.items);
    map_release(&receiver.frame_numbers);
    free(receiver.frames.items);
    free(receiver.last_stacks.items);
    return status;
}

int sampler_wait(sampler_result *result)
{
    struct pollfd files[] = {{.fd = result->status_pipe, .events = POLLIN},
                             {.fd = result->signals, .events = POLLIN}};
    while (poll(files, 2, -1) < 0 ? errno == EINTR : !files[0].revents)
        pass_signal_on(result);
    give_signals_back(result);
    int status;
    ssize_t count = TEMP_FAILURE_RETRY(read(result->status_pipe, &status, sizeof status));
    result->has_command_ended = true;
    return count == sizeof status ? status : W_EXITCODE(0, SIGKILL); /* as the keeper was */
}

void sampler_result_release(sampler_result *result)
{
    if (result->sampler_id)
        TEMP_FAILURE_RETRY(waitpid(result->sampler_id, NULL, 0));
    if (result->has_command_ended)
        TEMP_FAILURE_RETRY(waitpid(result->keeper_id, NULL, 0));
    if (result->status_pipe > 0)
        close(result->status_pipe);
    for (size_t at = 0; at < result->warnings.count; at++)
        free(result->warnings.items[at]);
    free((void *)result->warnings.items);
    free((void *)result->command);
}
