/* Faults, stack overflows and aborts. Usage: faulting STEP..., which it takes in order. */
#define _GNU_SOURCE 1
#include <alloca.h>
#include <assert.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

enum {
    PAGE = 4096,
    STACK = 256 << 10,
    GUARD_INSTALL = 102 /* madvise's, from Linux 6.13 */
};

static char **steps;
static volatile char *volatile wild = (char *)0x28;
static volatile char *stack_end;
static volatile int zero, sink;
static int handler_flags;
static sigjmp_buf recovery;

static void *take_steps(void *unused);

/* NOLINTBEGIN: the faults are the point. */
APART static int recurse(int depth)
{
    volatile char room[200];
    room[0] = (char)depth;
    return zero ? 0 : recurse(depth + 1) + room[0];
}

APART static int recurse_by_leaps(int depth)
{
    volatile char room[40000];
    room[sizeof room / 2] = (char)depth;
    return zero ? 0 : recurse_by_leaps(depth + 1) + room[0];
}

APART static void fill(volatile char *room, size_t size)
{
    for (size_t at = 0; at < size; at++)
        room[at] = 1;
}

APART static void allocate(size_t size)
{
    fill(alloca(size), size);
}

/* It goes nearly to the end of the stack, and then writes through the wild pointer. */
APART static int approach_end(void)
{
    volatile char room[200];
    room[0] = 0;
    if (room - stack_end < 1500)
        *wild = 1;
    return zero ? 0 : approach_end() + room[0];
}

APART static void smash(void)
{
    char room[16];
    fill(room, 40 + (size_t)zero);
}

APART static void overrun_top(void)
{
    for (volatile char *at = __builtin_frame_address(0);; at += 64)
        sink = *at;
}

APART static void run_stack(void)
{
    volatile char code[16] = {0};
    ((void (*)(void))code)();
    sink = code[0];
}

APART static void protect_local(void)
{
    volatile char room[4 * PAGE];
    volatile char *page = room + 2 * PAGE - (size_t)room % PAGE;
    mprotect((void *)page, PAGE, PROT_READ);
    *page = 1;
}

static void end_by_abort(int number)
{
    (void)number;
    abort();
}

static void end_by_raise(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

static void hang(int number)
{
    while (number)
        pause();
}

static void recover(int number)
{
    siglongjmp(recovery, number);
}

static void handle(void (*handler)(int))
{
    static const int numbers[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGALRM};
    for (size_t at = 0; at < sizeof numbers / sizeof *numbers; at++)
        sigaction(numbers[at],
                  &(struct sigaction){.sa_handler = handler, .sa_flags = handler_flags}, NULL);
}

/* Below the guard lies memory that can be written, as another thread's stack would be. */
static void go_on_in_thread(bool has_own_stack, bool is_guard_a_mapping)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK);
    if (has_own_stack) {
        char *all = mmap(NULL, 2 * STACK + 3 * PAGE, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        char *guard = all + PAGE + STACK;
        mprotect(all, PAGE, PROT_NONE);
        mprotect(guard + PAGE + STACK, PAGE, PROT_NONE);
        if (is_guard_a_mapping ? mprotect(guard, PAGE, PROT_NONE)
                               : madvise(guard, PAGE, GUARD_INSTALL)) {
            perror("no guard");
            exit(1);
        }
        pthread_attr_setstack(&attributes, guard + PAGE, STACK);
        stack_end = guard + PAGE;
        wild = stack_end - 8;
    }
    pthread_t thread;
    pthread_create(&thread, &attributes, take_steps, NULL);
    pthread_join(thread, NULL);
}

static bool is(const char *name)
{
    return !strcmp(steps[-1], name);
}

static void prepare(void)
{
    static char other_stack[64 << 10];
    if (is("thread") || is("mapped-guard") || is("marked-guard"))
        go_on_in_thread(!is("thread"), is("mapped-guard"));
    if (is("other-stack")) {
        sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
        handler_flags |= SA_ONSTACK;
    }
    handler_flags |= is("info") ? SA_SIGINFO : is("unblocked") ? SA_NODEFER : 0;
    if (is("aborting") || is("raising") || is("recovering"))
        handle(is("aborting") ? end_by_abort : is("raising") ? end_by_raise : recover);
    if (is("surviving-abort"))
        sigaction(SIGABRT, &(struct sigaction){.sa_handler = recover, .sa_flags = SA_RESETHAND},
                  NULL);
    if (is("hanging-abort"))
        signal(SIGABRT, hang);
    if (is("noncanonical"))
        wild = (char *)0x4141414141414141;
    if (is("read-only"))
        wild = "constant";
    if (is("past-file"))
        wild = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, memfd_create("empty", 0), 0);
    if (is("below-stack"))
        wild = (char *)__builtin_frame_address(0) - 2 * STACK;
}

static void fault(void)
{
    if (is("recurse"))
        sink = recurse(0);
    if (is("leap"))
        sink = recurse_by_leaps(0);
    if (is("jump-guard") || is("huge"))
        allocate(is("huge") ? 1 << 30 : STACK + STACK / 2);
    if (is("approach-end"))
        sink = approach_end();
    if (is("write"))
        *wild = 1;
    if (is("call"))
        ((void (*)(void))wild)();
    if (is("divide"))
        sink = sink / zero;
    if (is("trap"))
        __builtin_trap();
    if (is("overrun-top"))
        overrun_top();
    if (is("run-stack"))
        run_stack();
    if (is("protect-local"))
        protect_local();
    if (is("send"))
        raise(SIGSEGV);
    /* The timer's signal is likely to arrive during a page fault or a string instruction. */
    if (is("alarm")) {
        char *pages = mmap(NULL, STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 3000}, NULL);
        for (;; madvise(pages, STACK, MADV_DONTNEED))
            memset(pages, 1, STACK);
    }
}

static void fail(void)
{
    char room[8];
    if (is("assert"))
        assert(zero == 42);
    if (is("free-twice")) {
        void *volatile block = malloc(24);
        free(block);
        free(block);
    }
    if (is("smash"))
        smash();
    if (is("fortify"))
        sink = *strcpy(room, steps[-1]) + *strcat(room, steps[-1]);
    if (is("abort"))
        abort();
}
/* NOLINTEND */

static void *take_steps(void *unused)
{
    sigsetjmp(recovery, 1);
    while (*steps++) {
        prepare();
        fault();
        fail();
    }
    return unused;
}

int main(int count, char **arguments)
{
    (void)count;
    setrlimit(RLIMIT_STACK, &(struct rlimit){STACK, STACK});
    steps = arguments + 1;
    take_steps(NULL);
}
