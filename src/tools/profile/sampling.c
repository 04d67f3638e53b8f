#include "tools/profile/sampling.h"

#include "tools/process/live/live.h"
#include "tools/process/live/traced_exec.h"

#include <errno.h>
#include <sys/resource.h>

enum {
    FIRST_RETRY = 50 * MICROSECOND, /* each later one takes twice as long */
    MOST_TRIES = 4,
    MOST_RETAKES = 2,
    /* A thread that is on a CPU stops sooner than this one could sleep and be woken. */
    LONGEST_SPIN = 60 * MICROSECOND,
    TICKS_PER_REPEAT = 16,
    LEAST_UNSAMPLED = 10 * MILLISECOND, /* the kernel's count for children is no finer */
    /* A thread that has run for this long with no sample is tried at ticks that are less likely to
     * give a true one. The second is for bursts that are too short to be seen in /proc. */
    PERIODS_UNTIL_LATE_TICKS = 2,
    PERIODS_UNTIL_ANY_TICK = 16
};

static sample_header charge(sampling *sampling, const followed_thread *thread,
                            profile_weight weight)
{
    sampling->given += weight.nanoseconds;
    return (sample_header){thread->process->id, thread->probe.task.thread, thread->slot, weight};
}

static profile_weight take_weight(const sampling *sampling, followed_thread *thread)
{
    if (!sampling->request->is_wall)
        return weight_take_cpu_time(&thread->weight, thread->probe.status.sleeps, sampling->period);
    return (profile_weight){weight_take_wall_time(&thread->weight).nanoseconds, 1};
}

/* Its frames are those of the last walk of `program`, which may be NULL. */
static void add_sample(sampling *sampling, followed_thread *thread, profile_weight weight,
                       sampled_program *program, const char *stop)
{
    followed_process *process = thread->process;
    const char *name = thread->probe.thread.name;
    if (thread->probe.task.thread == process->id && *name)
        memcpy(process->name, name, sizeof process->name);
    if (program && program->language.thread_name)
        name = program->language.thread_name;
    raw_sample sample = {charge(sampling, thread, weight), process->name,
                         *name ? name : process->name, stop};
    namer_add_sample(sampling->namer, &sample, program);
    thread->has_sample = true;
}

/* So that the shares of the other threads stay right. */
static void add_frameless_sample(sampling *sampling, followed_thread *thread, const char *stop)
{
    thread->weight.copied = thread->schedule;
    if (thread->weight.owed.samples)
        add_sample(sampling, thread, take_weight(sampling, thread), NULL, stop);
}

static void add_repeat(sampling *sampling, followed_thread *thread)
{
    if (thread->weight.owed.samples)
        namer_add_repeat(sampling->namer,
                         charge(sampling, thread, weight_take_wall_time(&thread->weight)));
}

/* No later sample will come, so what is owed goes to the last. */
static void settle(sampling *sampling, followed_thread *thread)
{
    thread->weight.copied = thread->schedule;
    if (thread->weight.resting_arrivals) {
        add_repeat(sampling, thread);
        return;
    }
    profile_weight rest = sampling->request->is_wall
                              ? take_weight(sampling, thread)
                              : weight_take_last_cpu_time(&thread->weight, sampling->period);
    if (rest.nanoseconds && thread->has_sample)
        namer_add_repeat(sampling->namer, charge(sampling, thread, rest));
    else if (rest.nanoseconds)
        add_sample(sampling, thread, rest, NULL, NULL);
}

static void end_thread(void *context, followed_thread *thread)
{
    sampling *sampling = context;
    if (thread->phase == SAMPLE_COPIED)
        input_close(&thread->packed);
    if (sampling->namer)
        settle(sampling, thread);
}

static void retire_program(void *context, followed_process *process)
{
    sampling *sampling = context;
    if (process->program)
        namer_retire(sampling->namer, process->program);
    process->program = NULL;
    process->program_number++;
}

/* A quarter of the descriptors may be kept open for threads. */
void sampling_open(sampling *sampling)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    getrlimit(RLIMIT_NOFILE, &limit);
    sampling->family =
        (family){.hooks = {end_thread, retire_program, sampling}, .files.left = limit.rlim_cur / 4};
    sampling->wakeup = wakeup_open();
    sampling->affinity = affinity_begin();
}

jitlamp_status sampling_open_program(sampling *sampling, followed_process *process,
                                     jitlamp_error *error)
{
    if (process->program)
        return JITLAMP_OK;
    jitlamp_program_options options = sampling->request->files;
    options.warn = NULL;
    task_identity identity;
    if (task_read_identity((task){process->id, process->id}, &identity))
        memcpy(process->name, identity.name, sizeof process->name);
    return sampled_program_open(process->id, sampling->request->sysroot, &options,
                                &process->program, error);
}

static void retry(followed_thread *thread, int64_t now)
{
    thread->phase = thread->tries < MOST_TRIES ? SAMPLE_DUE : SAMPLE_IDLE;
    thread->due_at = now + ((int64_t)FIRST_RETRY << thread->tries++);
}

/* A process that is in the middle of an exec or an exit cannot be opened either. */
static bool prepare_program(sampling *sampling, followed_thread *thread, int64_t now)
{
    followed_process *process = thread->process;
    bool has_new_stack = !thread->has_sample;
    if (process->program && !sampled_program_prepare(process->program, has_new_stack))
        retire_program(sampling, process);
    jitlamp_error error;
    jitlamp_status status = sampling_open_program(sampling, process, &error);
    if (!status)
        return true;
    if (status == JITLAMP_ERROR_BUSY || status == JITLAMP_ERROR_NOT_FOUND) {
        retry(thread, now);
        return false;
    }
    if (!process->has_been_refused)
        namer_add_text(sampling->namer, MESSAGE_WARNING, error.message);
    process->has_been_refused = true;
    add_frameless_sample(sampling, thread, "its process cannot be read");
    return false;
}

static void aim_copy(sampling *sampling, followed_thread *thread)
{
    sampled_program *program = thread->process->program;
    live_aim_copy(&program->process, &program->reader, &sampling->copy);
    sampling->copy.held.expected = thread->last_pages;
}

/* After an exec since the program was prepared, the copy is of another program. */
static void keep_copy(sampling *sampling, followed_thread *thread)
{
    if (!live_is_unchanged(&thread->process->program->process))
        return;
    thread->packed = live_pack(&thread->probe.thread, &sampling->copy);
    thread->last_stack = sampling->copy.count ? sampling->copy.pieces[0] : (address_range){0};
    thread->last_pages = held_pages_list(&sampling->copy.held);
    thread->phase = SAMPLE_COPIED;
    sampling->family.is_out_of_memory |= !VECTOR_PUSH(&sampling->copied, thread->probe.task.thread);
}

static bool has_same_program(const followed_thread *thread)
{
    return thread->process->program && thread->program_number == thread->process->program_number;
}

/* A stop that comes too late for a sample may still need a repair. */
static void take_stop(sampling *sampling, followed_thread *thread, const tracee_stop *stop)
{
    thread->weight.copied = followed_thread_read_schedule(thread);
    bool is_true =
        !thread->true_arrivals || thread->weight.copied.arrivals <= thread->true_arrivals;
    thread->phase = SAMPLE_IDLE;
    if (!is_true || !sampling->namer || !has_same_program(thread)) {
        thread->is_in_repair = probe_pass_stopped(&thread->probe, stop);
        if (!is_true && !thread->is_in_repair)
            retry(thread, clock_now());
        return;
    }
    aim_copy(sampling, thread);
    if (!probe_take_stopped(&thread->probe, &sampling->copy, stop, &thread->is_in_repair))
        return;
    if (thread->probe.is_on_cpu)
        affinity_note_remote_stop(&sampling->affinity, thread->probe.thread.call.is_known);
    keep_copy(sampling, thread);
}

static void let_go(sampling *sampling, followed_thread *thread)
{
    sampling->held--;
    thread->phase = thread->phase == SAMPLE_INTERRUPTED ? SAMPLE_IDLE : thread->phase;
    thread->is_in_repair = false;
}

static void serve_stop(sampling *sampling, tracee_stop *stop)
{
    followed_thread *thread = family_find_thread(&sampling->family, stop->thread);
    bool is_held = thread && followed_thread_is_held(thread);
    if (stop->kind == STOP_EXIT) {
        if (stop->thread == sampling->family.keeper) {
            sampling->has_keeper_ended = true;
            family_read_keepers_account(&sampling->family);
        }
        tracee_reap(stop->thread);
    } else if (!is_held || stop->kind == STOP_EXEC) {
        release_after_any_exec(stop);
    } else if (thread->phase == SAMPLE_INTERRUPTED) {
        take_stop(sampling, thread, stop);
        sampling->held -= !thread->is_in_repair;
        return;
    } else if (repair_continue(&thread->probe.repair, thread->probe.task, stop, false)) {
        return;
    } else {
        tracee_release(stop);
    }
    if (is_held)
        let_go(sampling, thread);
}

static void serve_stops(sampling *sampling)
{
    for (tracee_stop stop; tracee_find_stop(&stop);)
        serve_stop(sampling, &stop);
}

static void reap_threads(const void *context)
{
    const followed_process *process = context;
    for (size_t at = 0; at < process->threads.count; at++)
        tracee_reap_if_ended(process->threads.items[at]->probe.task.thread);
}

/* A thread stops only on a CPU. So one that has not arrived on another since just before its
 * interrupt was running then. One that has waited since the sampler took its CPU arrives once. */
static uint64_t arrivals_at_true_stop(followed_thread *thread)
{
    if (thread->use == CPU_UNKNOWN || thread->retakes)
        return 0;
    uint64_t arrivals = followed_thread_read_schedule(thread).arrivals;
    return thread->use == CPU_TAKEN_BY_SAMPLER && arrivals == thread->tick_arrivals ? 0 : arrivals;
}

/* A thread can have only one tracer, and LeakSanitizer fails if its own cannot attach. */
static void interrupt(sampling *sampling, followed_thread *thread, int64_t now)
{
    const probe *probe = &thread->probe;
    thread->phase = SAMPLE_IDLE;
    family_find_children(&sampling->family, thread);
    if (thread->process->helper_count)
        return;
    thread->true_arrivals = arrivals_at_true_stop(thread);
    if (tracer_interrupt(&sampling->tracer, probe->task, reap_threads, thread->process)) {
        if (probe->status.tracer)
            add_frameless_sample(sampling, thread, "another program was tracing it");
        else if (thread->tries < MOST_TRIES)
            retry(thread, now);
        else
            add_frameless_sample(sampling, thread, "ptrace was refused");
        return;
    }
    thread->phase = SAMPLE_INTERRUPTED;
    sampling->held++;
    int64_t end = probe->is_on_cpu ? clock_now() + LONGEST_SPIN : 0;
    do
        serve_stops(sampling);
    while (thread->phase == SAMPLE_INTERRUPTED && clock_now() < end);
    /* The stop's SIGCHLD would end the next sleep for nothing. The walk looks for other stops. */
    if (thread->phase == SAMPLE_COPIED)
        tracer_wait(&sampling->tracer, 0);
}

/* Whether this tick counts for the thread. An exit has no stack, and does not. */
static bool is_counted(const sampling *sampling, followed_thread *thread, task_identity *identity)
{
    if (!task_read_identity_again(thread_files_get(&thread->files, THREAD_STAT), identity))
        return false;
    memcpy(thread->probe.thread.name, identity->name, sizeof identity->name);
    thread->process->has_exited = identity->state == 'Z' && thread->process->threads.count == 1;
    return !identity->is_exiting && (sampling->request->is_wall || identity->state == 'R');
}

/* Counts the tick if the thread was at work. Returns whether its stack is wanted now. */
static bool count_tick(sampling *sampling, followed_thread *thread)
{
    task_schedule schedule = followed_thread_read_schedule(thread);
    thread->tick_arrivals = schedule.arrivals;
    thread->use = sampling->request->is_wall
                      ? CPU_UNKNOWN
                      : cpu_use_of(thread_files_get(&thread->files, THREAD_SCHED), schedule,
                                   &sampling->wakeup);
    if (thread->use != CPU_AWAITED)
        weight_accept_tick(&thread->weight);
    uint64_t unseen = weight_unseen_time(&thread->weight, schedule) / sampling->period;
    if (thread->use == CPU_TAKEN_BY_SAMPLER)
        return !sampling->wakeup.is_late || unseen >= PERIODS_UNTIL_LATE_TICKS;
    return thread->use != CPU_AWAITED || unseen >= PERIODS_UNTIL_ANY_TICK;
}

static void attempt(sampling *sampling, followed_thread *thread, int64_t now)
{
    probe *probe = &thread->probe;
    bool is_wall = sampling->request->is_wall;
    task_identity identity;
    thread->phase = SAMPLE_IDLE;
    bool is_first = !thread->tries && !thread->retakes;
    if (!is_counted(sampling, thread, &identity))
        return;
    if (identity.state == 'R')
        affinity_note_busy_cpu(&sampling->affinity, identity.cpu);
    if ((is_first && !count_tick(sampling, thread)) || !prepare_program(sampling, thread, now))
        return;
    aim_copy(sampling, thread);
    if (is_first && identity.state == 'R' && thread->use != CPU_TAKEN_BY_SAMPLER)
        stack_copy_warm_up(&sampling->copy, probe->task, thread->last_stack);
    thread->revision = thread->process->program->revision;
    thread->program_number = thread->process->program_number;
    probe->siblings = SIBLINGS_AT_RISK;
    probe->may_leave_queue = thread->needs_stop;
    /* Opening a program takes long enough for the thread to have slept since. */
    probe->was_running = is_first && clock_now() - now < MILLISECOND &&
                         (thread->use == CPU_IN_USE || thread->use == CPU_TAKEN_BY_SAMPLER);
    probe->sleepers = !is_wall             ? SLEEPERS_SKIPPED
                      : thread->needs_stop ? SLEEPERS_STOPPED
                                           : SLEEPERS_READ;
    thread->weight.copied = followed_thread_read_schedule(thread);
    probe_verdict verdict =
        probe_examine_again(probe, &sampling->copy, &identity, thread->weight.copied,
                            thread_files_get(&thread->files, THREAD_STATUS), now);
    if (verdict == PROBE_INTERRUPT)
        interrupt(sampling, thread, now);
    else if (verdict == PROBE_TAKEN)
        keep_copy(sampling, thread);
    else if (verdict == PROBE_LATER)
        retry(thread, now);
    else if (verdict == PROBE_REFUSED)
        add_frameless_sample(sampling, thread, "its process cannot be read");
}

static void retake(followed_thread *thread)
{
    thread->phase =
        thread->retakes++ < MOST_RETAKES && !thread->is_in_repair ? SAMPLE_DUE : SAMPLE_IDLE;
    thread->due_at = 0;
}

/* A stop wakes a sleeping thread once, for it to begin its call again. */
static uint64_t arrivals_at_rest(const followed_thread *thread)
{
    const probe *probe = &thread->probe;
    if (probe->position.is_running || !thread->weight.copied.arrivals)
        return 0;
    return thread->weight.copied.arrivals + (probe->thread.capture == THREAD_STOPPED);
}

static void walk(sampling *sampling, followed_thread *thread)
{
    thread->phase = SAMPLE_IDLE;
    if (!has_same_program(thread)) {
        input_close(&thread->packed);
        retake(thread);
        return;
    }
    sampled_program *program = thread->process->program;
    walk_outcome outcome = sampled_program_walk(program, thread->packed, thread->revision);
    const char *stop = program->native.stop ? program->native.stop : program->language.stop;
    bool wants_stop =
        stop && thread->probe.thread.capture == THREAD_UNSTOPPED && !thread->needs_stop;
    bool may_retake = thread->retakes < MOST_RETAKES;
    if (outcome == WALK_IS_STALE || (may_retake && (outcome == WALK_IS_DOUBTFUL || wants_stop))) {
        thread->needs_stop |= outcome != WALK_IS_STALE && wants_stop;
        retake(thread);
        return;
    }
    add_sample(sampling, thread, take_weight(sampling, thread), program, stop);
    thread->needs_stop = false;
    thread->weight.resting_arrivals = sampling->request->is_wall ? arrivals_at_rest(thread) : 0;
}

static void walk_copies(sampling *sampling)
{
    for (serve_stops(sampling); sampling->copied.count; serve_stops(sampling)) {
        uint32_t id = sampling->copied.items[--sampling->copied.count];
        followed_thread *thread = family_find_thread(&sampling->family, id);
        if (thread && thread->phase == SAMPLE_COPIED)
            walk(sampling, thread);
    }
}

/* Returns whether the thread is where it was last sampled, and so needs no new sample. */
static bool goes_on_resting(sampling *sampling, followed_thread *thread)
{
    thread_weight *weight = &thread->weight;
    if (!weight->resting_arrivals)
        return false;
    bool is_resting = thread->schedule.arrivals <= weight->resting_arrivals;
    if (is_resting)
        weight_accept_tick(weight);
    if (!is_resting || weight->owed.samples >= TICKS_PER_REPEAT)
        add_repeat(sampling, thread);
    weight->resting_arrivals = is_resting ? weight->resting_arrivals : 0;
    return is_resting;
}

/* A thread in a repair is still in the call at which it was sampled. */
static void begin_tick(sampling *sampling, followed_thread *thread, uint64_t interval)
{
    bool is_wall = sampling->request->is_wall;
    bool may_be_another =
        thread->process->has_lost_thread && thread->probe.task.thread == thread->process->id;
    weight_offer_tick(&thread->weight, interval, thread->schedule, may_be_another);
    if (followed_thread_is_held(thread)) {
        if (is_counted(sampling, thread, &(task_identity){0}) && count_tick(sampling, thread) &&
            thread->use == CPU_IN_USE)
            thread->true_arrivals = 0; /* it is at work in a long call */
        if (thread->is_gone || probe_is_lost(&thread->probe))
            let_go(sampling, thread);
        return;
    }
    /* A first thread that has ended stays, and shows when the process has. */
    bool is_watched = thread->quiet_ticks <= WATCHED_TICKS || thread->process->has_lost_thread;
    if (is_wall ? goes_on_resting(sampling, thread) : !is_watched)
        return;
    thread->phase = SAMPLE_DUE;
    thread->due_at = thread->tries = thread->retakes = 0;
}

void sampling_begin_tick(sampling *sampling, uint64_t interval)
{
    family *family = &sampling->family;
    family_update(family);
    for (size_t at = 0; at < family->processes.count; at++) {
        const followed_process *process = family->processes.items[at];
        for (size_t each = 0; !process->is_helper && each < process->threads.count; each++)
            begin_tick(sampling, process->threads.items[each], interval);
    }
}

int64_t sampling_work(sampling *sampling)
{
    const family *family = &sampling->family;
    walk_copies(sampling);
    for (size_t at = 0; at < family->processes.count; at++)
        for (size_t each = 0; each < family->processes.items[at]->threads.count; each++) {
            followed_thread *thread = family->processes.items[at]->threads.items[each];
            if (thread->phase != SAMPLE_DUE || thread->due_at > clock_now())
                continue;
            attempt(sampling, thread, clock_now());
            if (sampling->held || sampling->copied.count)
                walk_copies(sampling);
        }
    int64_t next = INT64_MAX;
    for (size_t at = 0; at < family->processes.count; at++)
        for (size_t each = 0; each < family->processes.items[at]->threads.count; each++) {
            const followed_thread *thread = family->processes.items[at]->threads.items[each];
            if (thread->phase == SAMPLE_DUE && thread->due_at < next)
                next = thread->due_at;
        }
    return next;
}

static void add_unsampled_time(sampling *sampling, uint64_t used)
{
    if (used <= sampling->given + LEAST_UNSAMPLED)
        return;
    sample_header header = {.slot = sampling->family.slot_count,
                            .weight.nanoseconds = used - sampling->given};
    raw_sample sample = {header, CALL_TREE_UNSAMPLED, CALL_TREE_UNSAMPLED, NULL};
    namer_add_sample(sampling->namer, &sample, NULL);
}

void sampling_finish(sampling *sampling, uint64_t interval)
{
    family *family = &sampling->family;
    walk_copies(sampling);
    uint64_t used = 0;
    if (!sampling->request->is_wall) {
        used = family_read_cpu_time(family);
        sampling_begin_tick(sampling, interval); /* for each thread's last count */
    }
    for (size_t at = 0; at < family->processes.count; at++) {
        followed_process *process = family->processes.items[at];
        for (size_t each = 0; each < process->threads.count; each++)
            settle(sampling, process->threads.items[each]);
        retire_program(sampling, process);
    }
    add_unsampled_time(sampling, used);
    sampling->namer = NULL;
}

bool sampling_release_stopped(sampling *sampling)
{
    const family *family = &sampling->family;
    bool has_repair = false;
    serve_stops(sampling);
    for (size_t at = 0; sampling->held && at < family->processes.count; at++)
        for (size_t each = 0; each < family->processes.items[at]->threads.count; each++) {
            followed_thread *thread = family->processes.items[at]->threads.items[each];
            if (followed_thread_is_held(thread) && probe_is_lost(&thread->probe))
                let_go(sampling, thread);
            has_repair |= thread->is_in_repair;
        }
    return has_repair;
}

void sampling_close(sampling *sampling)
{
    family_release(&sampling->family);
    wakeup_close(&sampling->wakeup);
    stack_copy_release(&sampling->copy);
    free(sampling->copied.items);
}
