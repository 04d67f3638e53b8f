/* With no debugger, no call enters the kernel. A child confines itself so that any that did would
 * be its end. */
#include "support/testing.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FUNCTIONS = 5000
};

static uint64_t arena[8 << 20];
static size_t arena_used;

static void *allocate(void *context, size_t bytes)
{
    (void)context;
    uint64_t *block = arena + arena_used;
    arena_used += bytes / sizeof *arena + 1;
    return arena_used <= COUNT_OF(arena) ? block : NULL;
}

static void release(void *context, void *block)
{
    (void)context;
    (void)block;
}

static void work(void)
{
    for (uint32_t index = 0; index < FUNCTIONS; index++) {
        placement place = pattern_placement(PATTERN_RISING, index, FUNCTIONS);
        REQUIRE(!sample_add(index + 1, &place, NULL));
        REQUIRE(sample_lookup(place.ranges[0].start).id == index + 1);
    }
    REQUIRE(!jitlamp_jit_remove(CODE_BASE + SLOT_BYTES, NULL));
    REQUIRE(!jitlamp_jit_move(CODE_BASE, &(jitlamp_range){CODE_BASE + 8, SLOT_BYTES}, 1, NULL));
    REQUIRE(!jitlamp_jit_flush(JITLAMP_FLUSH_SAFE, NULL));
    jitlamp_jit_clear();
}

static void work_and_make_one_call(void)
{
    work();
    getppid();
}

/* Stricter than SECCOMP_MODE_STRICT, which allows read and write, and which a process in a
 * container that has a filter already cannot enter. */
static void allow_only_exit(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    REQUIRE(!setrlimit(RLIMIT_CORE, &(struct rlimit){0}));
    REQUIRE(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    REQUIRE(
        !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(rules), rules}));
}

static int status_when_confined(void (*job)(void))
{
    pid_t child = fork();
    if (child == 0) {
        jitlamp_allocator functions = {sizeof functions, allocate, release, NULL};
        REQUIRE(!jitlamp_set_allocator(&functions, NULL));
        allow_only_exit();
        job();
        syscall(SYS_exit_group, 0); /* a sanitizer's _exit makes other calls */
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

TEST(adds_merges_moves_and_removes_make_none)
{
    assert_int_equal(status_when_confined(work), 0);
}

TEST(one_would_be_seen)
{
    assert_int_equal(WTERMSIG(status_when_confined(work_and_make_one_call)), SIGSYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adds_merges_moves_and_removes_make_none),
        cmocka_unit_test(one_would_be_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
