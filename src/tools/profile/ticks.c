#include "tools/profile/ticks.h"

#include "base/status.h"
#include "tools/process/live/refusal.h"
#include "tools/profile/launch.h"
#include "tools/profile/orphans.h"
#include "tools/profile/sampling.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SHORTEST_SLICE = 100 * MICROSECOND,
    SHORTEST_SURVEY_GAP = 5 * MILLISECOND,
    WAIT_FOR_LAST_STOPS = 20 * MILLISECOND
};

static const int64_t longest_stay = 60 * (int64_t)SECOND; /* for a thread that has not stopped */

typedef struct ticker {
    sampling sampling;
    int socket;
    int stops;             /* a signalfd for SIGCHLD */
    uint32_t target;       /* 0 for a command */
    orphan_search orphans; /* not for a command */
    int64_t ticked_at;
    int64_t surveyed_at; /* for orphans, and for the kernel's counts */
    uint64_t random;
    run_summary summary;
} ticker;

/* The start of the kernel's sched_attr. */
typedef struct scheduling {
    uint32_t size;
    uint32_t policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime;
    uint64_t deadline;
    uint64_t period;
} scheduling;

/* A tick that had to wait until the target left its CPU would miss short bursts of work. From Linux
 * 6.12 on, a thread that asks for a short slice gets the CPU as soon as it wakes. */
static void ask_for_prompt_wakeups(void)
{
    prctl(PR_SET_TIMERSLACK, 1);
    scheduling wanted = {.size = sizeof wanted,
                         .policy = SCHED_OTHER,
                         .nice = getpriority(PRIO_PROCESS, 0),
                         .runtime = SHORTEST_SLICE};
    if (sched_getscheduler(0) == SCHED_OTHER)
        syscall(SYS_sched_setattr, 0, &wanted, 0);
}

/* Returns early if a tracee stops. False if the socket has been shut. */
static bool wait_until(ticker *ticker, int64_t time, int socket)
{
    int64_t left = time - clock_now();
    left = left > 0 ? left : 0;
    struct pollfd files[] = {{.fd = ticker->stops, .events = POLLIN},
                             {.fd = socket, .events = POLLIN}};
    struct signalfd_siginfo signal;
    wakeup_prepare(&ticker->sampling.wakeup);
    ppoll(files, 2, &(struct timespec){left / SECOND, left % SECOND}, NULL);
    if (files[0].revents)
        (void)!read(ticker->stops, &signal, sizeof signal);
    return !files[1].revents;
}

/* Work that repeats at the rate of the ticks would always be caught at the same point. An interval
 * that is spread evenly over one period leaves no trace of the last tick's phase. */
static int64_t draw_interval(ticker *ticker)
{
    uint64_t period = ticker->sampling.period;
    return (int64_t)(period / 2 + hash_mix(0, ticker->random++) % period);
}

static bool has_target_ended(const ticker *ticker)
{
    if (!ticker->target)
        return ticker->sampling.has_keeper_ended;
    const followed_process *process = family_find_process(&ticker->sampling.family, ticker->target);
    return !process || process->has_exited;
}

/* This waits until a tick's samples have been taken, since it would move them. */
static void end_tick(ticker *ticker, int64_t now)
{
    affinity_end_tick(&ticker->sampling.affinity);
    if (now - ticker->surveyed_at < SHORTEST_SURVEY_GAP)
        return;
    ticker->surveyed_at = now;
    if (ticker->target)
        orphan_search_continue(&ticker->orphans, &ticker->sampling.family);
    family_read_accounts(&ticker->sampling.family);
}

static void tick_until_end(ticker *ticker)
{
    sampling *sampling = &ticker->sampling;
    int64_t start = ticker->ticked_at = clock_now(), next = start + draw_interval(ticker);
    uint64_t duration = sampling->request->duration;
    int64_t end = duration && duration < (uint64_t)(INT64_MAX - start) ? start + (int64_t)duration
                                                                       : INT64_MAX;
    for (int64_t due = next; wait_until(ticker, due < end ? due : end, ticker->socket);) {
        int64_t now = clock_now();
        if (now >= end)
            break;
        bool is_tick = now >= next;
        if (is_tick) {
            wakeup_note(&sampling->wakeup);
            if (namer_hand_over(sampling->namer)) {
                sampling_begin_tick(sampling, (uint64_t)(now - ticker->ticked_at));
                ticker->summary.ticks++;
                ticker->ticked_at = now;
            }
            /* Ticks that were missed are not made up for. */
            int64_t interval = draw_interval(ticker);
            next = next + interval > now ? next + interval : now + interval;
        }
        due = sampling_work(sampling);
        due = due < next ? due : next;
        if (is_tick)
            end_tick(ticker, now);
        if (has_target_ended(ticker) || sampling->family.is_out_of_memory)
            break;
    }
    ticker->summary.elapsed = (uint64_t)(clock_now() - start);
}

static jitlamp_status attach(ticker *ticker, uint32_t id, jitlamp_error *error)
{
    sampling *sampling = &ticker->sampling;
    followed_process first = {.id = id};
    jitlamp_status status = sampling_open_program(sampling, &first, error);
    if (status)
        return status;
    id = first.program->process.id;
    status = refuse_if_traced((task){id, id}, error);
    followed_process *process = status ? NULL : family_add(&sampling->family, id);
    if (!process) {
        sampled_program_close(first.program);
        return status ? status : refuse_exited(id, "", error);
    }
    process->program = first.program;
    process->is_helper = false;
    namer_add_text(sampling->namer, MESSAGE_START, process->program->process.command);
    sampled_program_warm_up(process->program);
    ticker->target = id;
    ticker->orphans = orphan_search_begin(id);
    family_start_counting(&sampling->family);
    return JITLAMP_OK;
}

static void warn_if_children_are_hidden(namer *namer)
{
    if (access("/proc/thread-self/children", F_OK))
        namer_add_text(namer, MESSAGE_WARNING,
                       "this kernel was built without CONFIG_PROC_CHILDREN, so no child process "
                       "can be found and sampled");
}

/* A family in which no child has ended has left no orphan. */
static void warn_of_uncounted_time(const ticker *ticker, namer *namer)
{
    const family *family = &ticker->sampling.family;
    char message[256];
    if (ticker->orphans.doubtful && family->has_lost_child) {
        snprintf(
            message, sizeof message,
            "process %u (%s) may be an orphan of the target, but neither it nor any others like "
            "it are counted; `jitlamp profile -- COMMAND` follows all orphans",
            ticker->orphans.doubtful, ticker->orphans.doubtful_name);
        namer_add_text(namer, MESSAGE_WARNING, message);
    } else if (ticker->orphans.may_have_missed && family->has_lost_child) {
        namer_add_text(namer, MESSAGE_WARNING,
                       "a process that ended between two ticks may be an orphan of the target, and "
                       "is not counted; `jitlamp profile -- COMMAND` counts all orphans");
    }
    if (family->careless && !ticker->sampling.request->is_wall) {
        snprintf(
            message, sizeof message,
            "process %u ignores SIGCHLD, so the kernel does not add up its children's time, and "
            "those that live for less than a tick may count for too little",
            family->careless);
        namer_add_text(namer, MESSAGE_WARNING, message);
    }
}

/* The tracer's end would let go of any thread, but would not repair its call. */
static void await_stops(ticker *ticker, int64_t end, bool ends_repairs)
{
    for (;;) {
        bool has_repair = sampling_release_stopped(&ticker->sampling);
        int64_t now = clock_now();
        if (!ticker->sampling.held || (now >= end && !(has_repair && ends_repairs)))
            return;
        wait_until(ticker, now < end && end < now + SECOND ? end : now + SECOND, -1);
    }
}

static void sample(ticker *ticker, pid_t keeper, pid_t command, uint32_t profiler)
{
    sampling *sampling = &ticker->sampling;
    namer *namer = sampling->namer;
    jitlamp_error *failure = &ticker->summary.failure;
    sampling_open(sampling);
    family_set_keeper(&sampling->family, (uint32_t)keeper);
    sampling->family.profiler = profiler;
    if (command)
        family_add(&sampling->family, (uint32_t)command);
    warn_if_children_are_hidden(namer);
    ask_for_prompt_wakeups();
    if (!(keeper ? refuse_if_proc_is_foreign(failure)
                 : attach(ticker, sampling->request->process_id, failure)))
        tick_until_end(ticker);
    if (sampling->family.is_out_of_memory)
        (void)FAIL_NO_MEMORY(failure);
    if (ticker->target)
        orphan_search_end(&ticker->orphans, &sampling->family);
    sampling_finish(sampling, (uint64_t)(clock_now() - ticker->ticked_at));
    warn_of_uncounted_time(ticker, namer);
    await_stops(ticker, clock_now() + WAIT_FOR_LAST_STOPS, false);
    ticker->summary.is_staying = sampling->held;
    namer_finish(namer, ticker->summary);
    await_stops(ticker, clock_now() + longest_stay, true);
    namer_join(namer);
    sampling_close(sampling);
}

/* A file that is opened later must not take the place of standard error. */
static void open_standard_files(void)
{
    for (int file = 0; file >= 0 && file <= STDERR_FILENO;)
        file = open("/dev/null", O_RDWR);
}

void ticks_run(const sampler_request *request, int socket, const sigset_t *mask, int status_pipe)
{
    uint32_t profiler = (uint32_t)getppid();
    pid_t command = 0;
    pid_t keeper =
        request->command ? launch_command(request->command, mask, status_pipe, &command) : 0;
    if (keeper < 0)
        return;
    ticker ticker = {.sampling = {.request = request,
                                  .period = SECOND / request->rate,
                                  .tracer = tracer_become(socket)},
                     .socket = socket,
                     .random = (uint64_t)clock_now()};
    open_standard_files();
    /* A library that is overwritten must not kill this process while it holds a thread. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGBUS);
    if (!jitlamp_guard_mapped_files(NULL))
        sigprocmask(SIG_UNBLOCK, &signals, NULL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    ticker.stops = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    ticker.sampling.namer = ticker.stops < 0 ? NULL : namer_start(request, socket);
    if (ticker.sampling.namer)
        sample(&ticker, keeper, command, profiler);
}
