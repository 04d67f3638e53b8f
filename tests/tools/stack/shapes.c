/* Targets whose threads and stacks have unusual shapes. Usage: stack_shapes SHAPE [COUNT] */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

enum {
    LONG_SECONDS = 1000,
    SMALL_STACK = 64 << 10,
    LARGE = 64 << 20
};

static long count;
static char **own_arguments;
static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static volatile int never;
static struct timespec long_time = {LONG_SECONDS, 0};

static void announce(void)
{
    puts("ready");
    fflush(stdout);
}

KEPT static void wait_for_end(void)
{
    char byte;
    announce();
    _exit(read(0, &byte, 1) || long_time.tv_sec != LONG_SECONDS);
}

static void start(void *(*run)(void *), size_t stack_size)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    if (pthread_create(&thread, &attributes, run, NULL))
        abort();
}

KEPT static void *wait_for_mutex(void *context)
{
    pthread_mutex_lock(&held);
    return context;
}

KEPT static void *spin(void *context)
{
    while (!never)
        continue;
    return context;
}

KEPT static void *outlive_leader(void *context)
{
    wait_for_end();
    return context;
}

static void (*volatile descend_again)(long, void (*)(void));

KEPT static void descend(long depth, void (*bottom)(void))
{
    volatile char room[200];
    room[0] = 0;
    if (depth > 1)
        descend_again(depth - 1, bottom);
    else
        bottom();
    never = (unsigned char)room[0];
}

static void *go_deep(void *context)
{
    descend(count, wait_for_end);
    return context;
}

KEPT static void nap(void)
{
    int poller = epoll_create1(0);
    for (announce(); !epoll_wait(poller, &(struct epoll_event){0}, 1, 1);)
        continue;
    _exit(1);
}

static void *go_deep_and_nap(void *context)
{
    descend(count, nap);
    return context;
}

/* Each of the two calls only itself, so a stack with both was not copied at one moment. One works,
 * and the other sleeps. */
static void (*volatile others[2])(long);

KEPT static void left(long depth)
{
    if (depth)
        others[0](depth - 1);
    for (long step = 0; !depth && step < 5000000 && !never; step++)
        continue;
    never = 0;
}

KEPT static void right(long depth)
{
    if (depth)
        others[1](depth - 1);
    else
        epoll_wait((int)count, &(struct epoll_event){0}, 1, 1);
    never = 0;
}

static void *alternate(void *context)
{
    others[0] = left;
    others[1] = right;
    for (count = epoll_create1(0); !never; right(300))
        left(200);
    return context;
}

static void handle(int signal)
{
    (void)signal;
    descend(count, wait_for_end);
}

KEPT static void raise_on(void *stack, size_t size)
{
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = size}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}

static void *raise_on_heap(void *context)
{
    raise_on(sbrk(LARGE), SMALL_STACK);
    return context;
}

static void *raise_on_own_stack(void *context)
{
    char stack[SMALL_STACK];
    raise_on(stack, sizeof stack);
    return context;
}

KEPT static void coroutine(void)
{
    descend(count, wait_for_end);
}

static void run_coroutine(void)
{
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = sbrk(LARGE), .ss_size = LARGE / 2};
    makecontext(&context, coroutine, 0);
    setcontext(&context);
}

/* Its frame rules lead back to the stack that it left, as those of Rust's stacker do. */
void call_on_stack(void (*function)(void), void *top);
#ifdef __x86_64__
__asm__(".text; .type call_on_stack, @function; call_on_stack: .cfi_startproc\n"
        "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16\n"
        "mov %rsp, %rbp; .cfi_def_cfa_register rbp\n"
        "mov %rsi, %rsp; call *%rdi; ud2; .cfi_endproc; .size call_on_stack, . - call_on_stack");
#else
__asm__(".text; .type call_on_stack, %function; call_on_stack: .cfi_startproc\n"
        "stp x29, x30, [sp, -16]!; .cfi_offset 29, -16; .cfi_offset 30, -8\n"
        "mov x29, sp; .cfi_def_cfa 29, 16\n"
        "mov sp, x1; blr x0; brk 0; .cfi_endproc; .size call_on_stack, . - call_on_stack");
#endif

static void *switch_stacks(void *context)
{
    call_on_stack(coroutine, (char *)sbrk(LARGE) + SMALL_STACK);
    return context;
}

/* The child shares the stack, and the parent sleeps uninterruptibly until the child has gone. */
static int be_vfork_child(void *context)
{
    (void)context;
    wait_for_end();
    return 0;
}

KEPT static void wait_for_vfork(void)
{
    clone(be_vfork_child, (char *)sbrk(SMALL_STACK) + SMALL_STACK, CLONE_VM | CLONE_VFORK, NULL);
    _exit(0);
}

static int stay_if_parent_is_traced(void *path)
{
    char status[4096] = "";
    int descriptor = open(path, O_RDONLY);
    if (read(descriptor, status, sizeof status - 1) > 0 && !strstr(status, "TracerPid:\t0\n")) {
        never = 1;
        wait_for_end();
    }
    return 0;
}

static void vfork_until_stuck(void)
{
    char path[32], *top = (char *)sbrk(SMALL_STACK) + SMALL_STACK;
    snprintf(path, sizeof path, "/proc/%d/status", getpid());
    for (announce(); !never;)
        waitpid(clone(stay_if_parent_is_traced, top, CLONE_VM | CLONE_VFORK, path), NULL, __WALL);
    _exit(0);
}

static void start_kernel_worker(void)
{
    struct io_uring_params parameters = {.flags = IORING_SETUP_SQPOLL};
    if (syscall(SYS_io_uring_setup, 1, &parameters) < 0)
        perror("io_uring_setup"), exit(1);
}

static void *sleep_long(void *context)
{
    nanosleep(&long_time, &long_time);
    return context;
}

static void *poll_for_ever(void *context)
{
    epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1);
    _exit(1);
    return context;
}

static void forbid_restarts(void)
{
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_restart_syscall, 0, 1),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        abort();
}

/* With each exec, it counts down. */
static void *exec_again(void *context)
{
    char left[24];
    snprintf(left, sizeof left, "%ld", count - 1);
    usleep((unsigned)(count % 10) * 100);
    execl(own_arguments[0], own_arguments[0], count ? "exec" : "plain", left, NULL);
    abort();
    return context;
}

static const struct {
    const char *name;
    void *(*run)(void *);
} on_threads[] = {{"deep", go_deep},         {"restless", go_deep_and_nap},
                  {"signal", raise_on_heap}, {"inner-signal", raise_on_own_stack},
                  {"switch", switch_stacks}, {"exec", exec_again}};

int main(int argument_count, char **arguments)
{
    const char *shape = arguments[1];
    own_arguments = arguments;
    count = argument_count > 2 ? strtol(arguments[2], NULL, 10) : 1;
    descend_again = descend;
    pthread_mutex_lock(&held);
    for (int at = 0; at < 3 && !strcmp(shape, "exec"); at++)
        start(at ? spin : wait_for_mutex, SMALL_STACK);
    for (size_t at = 0; at < sizeof on_threads / sizeof *on_threads; at++)
        if (!strcmp(shape, on_threads[at].name))
            start(on_threads[at].run, LARGE), pause();
    for (long at = 0; at < count && (!strcmp(shape, "many") || !strcmp(shape, "busy")); at++)
        start(*shape == 'm' ? wait_for_mutex : spin, SMALL_STACK);
    if (!strcmp(shape, "leaderless"))
        start(outlive_leader, SMALL_STACK), pthread_exit(NULL);
    else if (!strcmp(shape, "alternating"))
        start(alternate, LARGE);
    else if (!strcmp(shape, "main-deep"))
        go_deep(NULL);
    else if (!strcmp(shape, "main-signal"))
        raise_on_heap(NULL);
    else if (!strcmp(shape, "coroutine"))
        run_coroutine();
    else if (!strcmp(shape, "vfork"))
        wait_for_vfork();
    else if (!strcmp(shape, "stuck"))
        vfork_until_stuck();
    else if (!strcmp(shape, "worker"))
        start_kernel_worker();
    else if (!strcmp(shape, "filtered"))
        forbid_restarts(), start(sleep_long, SMALL_STACK);
    else if (!strcmp(shape, "polling"))
        start(poll_for_ever, SMALL_STACK);
    else if (!strcmp(shape, "sleeping"))
        start(sleep_long, SMALL_STACK);
    else if (!strcmp(shape, "undumpable"))
        prctl(PR_SET_DUMPABLE, 0);
    wait_for_end();
}
