#include "runtime/trace/lifetime.h"

#include "base/fork_handlers.h"
#include "base/modules.h"
#include "base/status.h"
#include "format/trace_environment.h"
#include "runtime/trace/addresses.h"
#include "runtime/trace/catalog.h"
#include "runtime/trace/choices.h"
#include "runtime/trace/hit.h"
#include "runtime/trace/mailbox.h"
#include "runtime/trace/outputs.h"
#include "runtime/trace/primary.h"
#include "runtime/trace/shared_rings.h"
#include "runtime/trace/snap.h"
#include "runtime/trace/switches.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    LOOKUP_MILLISECONDS = 5000
};

static THREAD_LOCAL bool fork_has_control;
static THREAD_LOCAL lane *lanes_in_fork;
static THREAD_LOCAL uint64_t generation_in_fork;

static void end_thread(__attribute__((unused)) void *value)
{
    slow_leave_lanes(thread_lane);
    lanes_release_own();
}

static void name_process(void)
{
    tracer.first_generation = tracer.generation | 1;
    tracer.obstacles &= ~(uint32_t)OBSTACLE_RINGS_LOST;
    tracer.first_ticks = clock_ticks();
    tracer.process_id = (uint32_t)getpid();
    tracer.process = TRACE_MIX((uint64_t)tracer.process_id << 40, clock_monotonic());
    tracer.ring_count = 0;
    tracer.lost = 0;
    snap_restart_numbers();
}

static void reset_counts(void)
{
    size_t count;
    const jitlamp_site_info *const *infos = sites_all(&count);
    for (size_t at = 0; at < count; at++)
        if (site_of(infos[at])->count) /* so that a child copies no page for it */
            site_of(infos[at])->count = 0;
}

/* Until the handlers below have run, this thread has no lane: another library's handler in the
 * child must not write to the parent's ring. */
static void before_fork(void)
{
    fork_has_control = !control_lock(NULL);
    outputs_prepare_fork();
    output_forbid();
    generation_in_fork = tracer.generation;
    lanes_in_fork = thread_lane;
    thread_lane = NULL;
}

static void after_fork(void)
{
    thread_lane = lanes_in_fork;
    output_allow();
    if (fork_has_control)
        control_unlock();
}

/* The child goes on with the same choices, in rings of its own. What another thread was changing
 * at the fork cannot be trusted, so it is forgotten and not released. */
static void after_fork_in_child(void)
{
    bool is_torn = output_seize();
    thread_lane = lanes_in_fork;
    tracer.generation = generation_in_fork ? generation_in_fork + 2 : 0;
    if (tracer_has_started()) {
        name_process();
        outputs_enter_child();
    }
    lanes_enter_child(is_torn);
    if (fork_has_control)
        reset_counts();
    output_unlock();
    if (fork_has_control)
        control_unlock();
}

/* Not pthread_once, which ends with a system call. A second caller does not wait, since it may be
 * in the child of a fork that the first has not outlived. */
void lifetime_prepare(void)
{
    static atomic_bool is_prepared;
    if (is_prepared || atomic_exchange(&is_prepared, true))
        return;
    lanes_watch_threads(end_thread);
    fork_handlers_add(before_fork, after_fork, after_fork_in_child);
}

static bool has_process_id(const char *pattern)
{
    for (const char *at = pattern; (at = strchr(at, '%')); at += at[1] == '%' ? 2 : 1)
        if (at[1] == 'p')
            return true;
    return false;
}

/* Absolute, since the host may change its directory before a file is opened. */
static jitlamp_status keep_path(path_pattern *pattern, const char *path, jitlamp_error *error)
{
    static char directory[PATH_MAX];
    trace_line line = {pattern->text, pattern->text + sizeof pattern->text - 1};
    if (path && !*path)
        return FAIL(error, JITLAMP_ERROR_INVALID, "a path is empty");
    if (path && *path != '/' && getcwd(directory, sizeof directory)) {
        for (const char *at = directory; *at; at++)
            line_bytes(&line, *at == '%' ? "%%" : at, *at == '%' ? 2 : 1);
        line_string(&line, "/");
    }
    line_string(&line, path ? path : "");
    *line.at = 0;
    pattern->has_process_id = has_process_id(pattern->text);
    pattern->is_default = path && !strcmp(path, TRACE_DEFAULT_FILE);
    return line.at < line.end ? JITLAMP_OK : store_describe_failure(ENAMETOOLONG, path, error);
}

static jitlamp_status start_locked(const jitlamp_trace_options *options, jitlamp_error *error)
{
    if (tracer_has_started() || tracer_missed_fork())
        return FAIL(error, JITLAMP_ERROR_BUSY, "tracing has already started");
    jitlamp_status status = keep_path(&tracer.rings_path, options->rings_path, error);
    status = status ? status : keep_path(&tracer.stream_path, options->stream_path, error);
    status = status ? status
                    : keep_path(&tracer.snap_path,
                                options->snap_path ? options->snap_path : "jitlamp-%p.snap", error);
    if (status)
        return status;
    tracer.options = *options;
    tracer.print_descriptor = options->print_descriptor ? options->print_descriptor : STDERR_FILENO;
    tracer.print_flat = options->flags & JITLAMP_TRACE_PRINT_FLAT;
    jitlamp_trace_suspend(options->flags & JITLAMP_TRACE_START_SUSPENDED);
    mailbox_open();
    stack_prepare();
    modules_prepare();
    clock_start();
    name_process();
    if ((status = outputs_open(error)))
        return status;
    reset_counts();
    madvise(&tracer, LARGEST_PAGE_BYTES, MADV_WIPEONFORK);
    tracer.generation++;
    tracer.was_started = true;
    return JITLAMP_OK;
}

/* Under the output lock. */
static void close_files(void)
{
    if (!tracer_has_started())
        return;
    lanes_replace_lost_rings();
    lanes_stream_open_blocks();
    outputs_finish();
    tracer.generation++;
    outputs_close();
}

static void stop_locked(void)
{
    if (!tracer_has_started() || !output_lock())
        return;
    close_files();
    tracer.is_for_request = false;
    lanes_drop_idle_rings();
    output_unlock();
    catalog_clear();
}

void lifetime_stop_for_request(void)
{
    if (tracer.is_for_request)
        stop_locked();
}

int lifetime_start_for_request(size_t ring_bytes)
{
    jitlamp_trace_options options = {.size = sizeof options, .ring_bytes = ring_bytes};
    if (tracer_has_started() || !output_lock())
        return 0;
    tracer.is_for_request = true;
    if (trace_options_complete(&options, NULL) || start_locked(&options, NULL))
        tracer.is_for_request = false;
    int failure = tracer.is_for_request ? shared_rings_write_catalog() : EINVAL;
    output_unlock();
    return failure;
}

/* When the host starts or stops during a command's run, the next hit moves the run to the rings
 * that there are then. */
static void reopen_request(void)
{
    if (!mailbox.state.run)
        return;
    mailbox.state.settled_run = UINT64_MAX;
    tracer.obstacles |= OBSTACLE_REQUEST;
}

enum {
    OPTION_FLAGS = JITLAMP_TRACE_APPEND | JITLAMP_TRACE_PRINT_FLAT | JITLAMP_TRACE_START_SUSPENDED |
                   JITLAMP_TRACE_PATCH_THROUGH_FILE
};

jitlamp_status jitlamp_trace_start(const jitlamp_trace_options *given, jitlamp_error *error)
{
    FORWARD_TO_PRIMARY(jitlamp_trace_start, given, error);
    jitlamp_trace_options options = {0};
    lifetime_prepare();
    jitlamp_status status =
        given ? status_copy_sized(&options, sizeof options,
                                  SIZE_THROUGH(jitlamp_trace_options, print_descriptor), given,
                                  "jitlamp_trace_options", error)
              : JITLAMP_OK;
    status = status ? status : status_check_flags(options.flags, OPTION_FLAGS, error);
    status = status ? status : trace_options_complete(&options, error);
    if (status || (status = control_lock(error)))
        return status;
    if (tracer.is_for_request)
        reopen_request();
    lifetime_stop_for_request();
    if (output_lock()) {
        status = start_locked(&options, error);
        output_unlock();
    } else {
        status = FAIL(error, JITLAMP_ERROR_BUSY, "this thread is already writing a trace");
    }
    control_unlock();
    return status;
}

static void wait_for_callbacks(void)
{
    for (const lane *lane = lanes_first(); lane; lane = lane->next)
        while (lane->is_in_callback && !lane_is_own(lane))
            nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
}

/* The wait has an end, since a signal handler may have jumped out of the lookup. */
static void wait_for_lookups(void)
{
    uint64_t since = 0;
    for (const lane *lane = lanes_first(); lane; lane = lane->next)
        while (lane->is_in_lookup && !lane_is_own(lane) &&
               mailbox_pause(&since, LOOKUP_MILLISECONDS))
            continue;
}

static void run_at_end(void)
{
    void (*at_end)(void) = atomic_exchange(&tracer.at_end, NULL);
    if (at_end)
        at_end();
}

void jitlamp_trace_stop(void)
{
    FORWARD_TO_PRIMARY(jitlamp_trace_stop, );
    run_at_end();
    mailbox_call(&mailbox);
    if (control_lock(NULL))
        return;
    if (tracer_has_started() && !tracer.is_for_request) {
        choices_clear();
        stop_locked();
        choices_forget_open_spans();
        reopen_request();
        wait_for_callbacks();
    }
    control_unlock();
}

void lifetime_forget_module(const void *module)
{
    if (control_lock(NULL))
        return;
    bool has_callback =
        tracer_has_started() && module_is_same(module, (uintptr_t)tracer.options.callback);
    switches_forget_module(module);
    addresses_forget_module(module);
    control_unlock();
    wait_for_lookups();
    if (has_callback)
        jitlamp_trace_stop();
}

/* The copy is about to be unloaded, so a command's run ends too. */
static void stop_for_good(void)
{
    mailbox.state.run = 0;
    jitlamp_trace_stop();
    if (!control_lock(NULL)) {
        lifetime_stop_for_request();
        control_unlock();
    }
}

static void close_files_at_exit(void)
{
    if (output_lock()) {
        close_files();
        output_unlock();
    }
}

/* Only glibc runs a function that a destructor gives to atexit. */
static bool close_files_later(void)
{
#ifdef __GLIBC__
    return !atexit(close_files_at_exit);
#else
    return false;
#endif
}

/* At exit, and when a plug-in with its own copy of jitlamp is unloaded. An executable's destructors
 * run before its libraries', whose sites it may still serve, so it finishes after them.
 */
__attribute__((destructor(101))) static void end_process(void)
{
    if (tracer_has_started()) {
        slow_leave_lanes(thread_lane);
        slow_leave_coroutines();
        run_at_end();
        if (!is_in_executable())
            stop_for_good();
        if (tracer_has_started() && !(is_in_executable() && close_files_later()))
            close_files_at_exit();
    }
    lanes_stop_watching_threads();
}
