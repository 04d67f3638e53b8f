/* Snapshots from a forked child. Pipes hold the child at a known point, so no test waits on time.
 */
#include "heap/fixture.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static jitlamp_heap_options options;
static jitlamp_heap_child *child;
static int to_parent[2];
static int to_child[2];

static jitlamp_status finish(jitlamp_heap_wait_kind how)
{
    jitlamp_status status = jitlamp_heap_wait(child, how, &error);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
    return status;
}

static jitlamp_status fork_and_wait(void)
{
    jitlamp_status status = jitlamp_heap_fork(&options, &child, &error);
    return status ? status : finish(JITLAMP_HEAP_BLOCK);
}

static void assert_written(jitlamp_status status)
{
    assert_int_equal(status, JITLAMP_OK);
    read_file();
    assert_true(require_expected(&heap, 0) > 0);
}

/* At the last report, when most of the file has been written. */
static bool hold(void *context, uint64_t done, uint64_t total)
{
    (void)context;
    pid_t pid = getpid();
    char byte;
    return !total || done < total ||
           (write(to_parent[1], &pid, sizeof pid) > 0 && read(to_child[0], &byte, 1) > 0);
}

static pid_t fork_held(void)
{
    REQUIRE(!pipe(to_parent) && !pipe(to_child));
    options = options_for_file(0);
    options.progress = hold;
    assert_int_equal(jitlamp_heap_fork(&options, &child, &error), JITLAMP_OK);
    options = (jitlamp_heap_options){0};
    close(to_parent[1]);
    pid_t pid = 0;
    REQUIRE(read(to_parent[0], &pid, sizeof pid) == sizeof pid && pid > 0);
    close(to_parent[0]);
    return pid;
}

static void close_hold(bool resumes)
{
    REQUIRE(!resumes || write(to_child[1], "", 1) == 1);
    close(to_child[0]);
    close(to_child[1]);
}

static void wait_for_end(pid_t pid)
{
    siginfo_t ending;
    assert_int_equal(waitid(P_PID, (id_t)pid, &ending, WEXITED | WNOWAIT), 0);
}

TEST(the_host_goes_on_while_the_child_writes_the_heap_as_it_was)
{
    create_held(20000);
    pid_t pid = fork_held();
    assert_int_equal(jitlamp_heap_wait(child, JITLAMP_HEAP_POLL, NULL), JITLAMP_ERROR_BUSY);
    read_file();
    assert_string_equal(heap.bytes, "old");
    heap.roots.call_count = 0;
    close_hold(true);
    wait_for_end(pid);
    heap.roots.call_count = heap.count;
    read_file(); /* it has its name with no help from the host */
    assert_int_equal(require_expected(&heap, 0), heap.count);
    assert_written(finish(JITLAMP_HEAP_POLL));
}

TEST(the_child_writes_nothing_in_the_heap_though_a_word_is_lent)
{
    script_create_random(&heap, 3000, 5);
    options = options_for_file(JITLAMP_HEAP_LEND_WORD);
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    void *start = (void *)(((uintptr_t)heap.memory + page) & -page);
    size_t length = (heap.count * heap.stride - page) & -page;
    assert_true(length > 0);
    assert_int_equal(mprotect(start, length, PROT_READ), 0);
    jitlamp_status status = fork_and_wait();
    mprotect(start, length, PROT_READ | PROT_WRITE);
    assert_written(status);
}

static int pipe_sink(void *context, const void *bytes, size_t count)
{
    (void)context;
    return write(to_parent[1], bytes, count) == (ssize_t)count ? 0 : errno;
}

static void fork_into_pipe(bool has_reader)
{
    REQUIRE(!pipe(to_parent));
    if (!has_reader)
        close(to_parent[0]);
    options = script_options(&heap, 0);
    jitlamp_heap_options piped = options;
    piped.sink = pipe_sink;
    assert_int_equal(jitlamp_heap_fork(&piped, &child, &error), JITLAMP_OK);
    close(to_parent[1]);
}

TEST(a_sink_may_be_a_pipe)
{
    script_create_random(&heap, 3000, 5);
    fork_into_pipe(true);
    char bytes[1 << 16];
    for (ssize_t count; (count = read(to_parent[0], bytes, sizeof bytes)) > 0;)
        options.sink(&heap, bytes, (size_t)count);
    close(to_parent[0]);
    assert_int_equal(finish(JITLAMP_HEAP_BLOCK), JITLAMP_OK);
    assert_true(require_expected(&heap, 0) > 1000);

    fork_into_pipe(false);
    assert_failed(finish(JITLAMP_HEAP_BLOCK), JITLAMP_ERROR_SYSTEM, "Broken pipe");
}

TEST(a_cancel_ends_a_child_that_is_stuck)
{
    create_held(20000);
    fork_held();
    jitlamp_status status = finish(JITLAMP_HEAP_CANCEL);
    close_hold(false);
    assert_failed(status, JITLAMP_ERROR_CANCELLED, "cancelled");
}

TEST(a_cancel_that_comes_too_late_gives_the_result)
{
    create_held(10);
    pid_t pid = fork_held();
    close_hold(true);
    wait_for_end(pid);
    assert_written(finish(JITLAMP_HEAP_CANCEL));
}

TEST(a_late_wait_spares_the_draft_of_a_later_snapshot)
{
    create_held(10);
    pid_t pid = fork_held();
    close_hold(true);
    wait_for_end(pid);
    jitlamp_heap_child *earlier = child;
    fork_held();
    assert_int_equal(jitlamp_heap_wait(earlier, JITLAMP_HEAP_BLOCK, &error), JITLAMP_OK);
    close_hold(true);
    assert_written(finish(JITLAMP_HEAP_BLOCK));
}

TEST(a_killed_child_leaves_no_file)
{
    create_held(20000);
    kill(fork_held(), SIGKILL);
    close_hold(false);
    assert_failed(finish(JITLAMP_HEAP_BLOCK), JITLAMP_ERROR_SYSTEM, "killed by signal 9");
}

static void leave(int number)
{
    _exit(number);
}

TEST(the_hosts_handlers_do_not_run_in_the_child_and_its_mask_is_kept)
{
    create_held(10);
    signal(SIGUSR1, leave);
    kill(fork_held(), SIGUSR1);
    close_hold(true);
    assert_written(finish(JITLAMP_HEAP_BLOCK));
    signal(SIGUSR1, SIG_DFL);
    sigset_t mask;
    sigprocmask(SIG_SETMASK, NULL, &mask);
    assert_false(sigismember(&mask, SIGUSR1));
}

TEST(the_host_may_reap_the_child_or_ignore_it)
{
    create_held(10);
    pid_t pid = fork_held();
    close_hold(true);
    assert_int_equal(waitpid(pid, NULL, 0), pid);
    assert_written(finish(JITLAMP_HEAP_POLL));

    signal(SIGCHLD, SIG_IGN);
    options = options_for_file(0);
    assert_written(fork_and_wait());
    kill(fork_held(), SIGKILL);
    close_hold(false);
    jitlamp_status status = finish(JITLAMP_HEAP_BLOCK);
    signal(SIGCHLD, SIG_DFL);
    assert_failed(status, JITLAMP_ERROR_SYSTEM, "ended before it was done");
}

TEST(the_host_may_change_its_directory)
{
    create_held(10);
    int here = open(".", O_PATH);
    fork_held();
    assert_int_equal(chdir("/"), 0);
    jitlamp_status status = finish(JITLAMP_HEAP_CANCEL);
    close_hold(false);
    REQUIRE(here >= 0 && !fchdir(here));
    close(here);
    assert_failed(status, JITLAMP_ERROR_CANCELLED, "cancelled");
}

TEST(each_allocation_may_fail_on_either_side)
{
    script_create_random(&heap, 300, 5);
    options = options_for_file(0);
    jitlamp_status status;
    do {
        allocator.calls = 0;
        allocator.fail_through = ++allocator.fail_from;
        if ((status = fork_and_wait()))
            assert_failed(status, JITLAMP_ERROR_NO_MEMORY, "out of memory");
    } while (status);
    assert_true(allocator.fail_from > 10);
    assert_written(status);
}

TEST(the_childs_failure_comes_back_with_its_cause)
{
    create_held(1000);
    options = options_for_file(0);
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){5000, limit.rlim_max});
    jitlamp_status status = fork_and_wait();
    setrlimit(RLIMIT_FSIZE, &limit);
    assert_failed(status, JITLAMP_ERROR_SYSTEM, "\"" TARGET "\": File too large");
}

static bool is_fork_refused;

pid_t real_fork(void) __asm__("__real_fork");
pid_t wrap_fork(void) __asm__("__wrap_fork");

pid_t wrap_fork(void)
{
    errno = ENOMEM;
    return is_fork_refused ? -1 : real_fork();
}

TEST(what_is_known_before_the_fork_is_reported_at_once)
{
    create_held(1);
    options = options_for_file(0);
    is_fork_refused = true;
    jitlamp_status status = jitlamp_heap_fork(&options, &child, &error);
    is_fork_refused = false;
    assert_failed(status, JITLAMP_ERROR_SYSTEM, "cannot fork");
    assert_failed(jitlamp_heap_fork(&options, NULL, &error), JITLAMP_ERROR_INVALID, "handle");
    assert_failed(jitlamp_heap_wait(NULL, JITLAMP_HEAP_POLL, &error), JITLAMP_ERROR_INVALID,
                  "NULL");
    options.path = "no/such";
    assert_failed(jitlamp_heap_fork(&options, &child, &error), JITLAMP_ERROR_SYSTEM, "No such");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HEAP_TEST(the_host_goes_on_while_the_child_writes_the_heap_as_it_was),
        HEAP_TEST(the_child_writes_nothing_in_the_heap_though_a_word_is_lent),
        HEAP_TEST(a_sink_may_be_a_pipe),
        HEAP_TEST(a_cancel_ends_a_child_that_is_stuck),
        HEAP_TEST(a_cancel_that_comes_too_late_gives_the_result),
        HEAP_TEST(a_late_wait_spares_the_draft_of_a_later_snapshot),
        HEAP_TEST(a_killed_child_leaves_no_file),
        HEAP_TEST(the_hosts_handlers_do_not_run_in_the_child_and_its_mask_is_kept),
        HEAP_TEST(the_host_may_reap_the_child_or_ignore_it),
        HEAP_TEST(the_host_may_change_its_directory),
        HEAP_TEST(each_allocation_may_fail_on_either_side),
        HEAP_TEST(the_childs_failure_comes_back_with_its_cause),
        HEAP_TEST(what_is_known_before_the_fork_is_reported_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
