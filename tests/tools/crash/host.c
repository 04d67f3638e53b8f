/* crash_host SCENARIO [ARGUMENT]. The table at the end lists them. */
#include "host.h"

#include "format/jit_interface.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <ucontext.h>

extern jit_descriptor __jit_debug_descriptor;

static const char *word;
static link_function *again;

static inline __attribute__((always_inline)) long peek(long address)
{
    return *(volatile long *)address; /* FAULT */
}

__attribute__((noinline)) long fault(long address, void *unused)
{
    (void)unused;
    return peek(address) + 1;
}

/* One has no unwind table, and the other finds its frame by rbx, as the dynamic loader does. */
link_function without_table, by_rbx;
__asm__(".text\n"
        ".globl without_table, by_rbx\n"
        ".type without_table, @function\n"
        "without_table: push %rbp; push %rbx; push %rbx; xor %ebp, %ebp; call *%rsi\n"
        "  pop %rbx; pop %rbx; pop %rbp; ret\n"
        ".size without_table, . - without_table\n"
        ".type by_rbx, @function\n"
        "by_rbx: .cfi_startproc; push %rbx; .cfi_def_cfa_offset 16; .cfi_offset %rbx, -16\n"
        "  mov %rsp, %rbx; .cfi_def_cfa_register %rbx; and $-64, %rsp; call *%rsi\n"
        "  mov %rbx, %rsp; pop %rbx; .cfi_def_cfa %rsp, 8; ret; .cfi_endproc\n"
        ".size by_rbx, . - by_rbx\n");

/* gcc describes this frame with expressions. */
static long realigned(long address, void *unused)
{
    _Alignas(64) volatile char aligned[64];
    volatile char sized[address];
    aligned[0] = sized[0] = 0;
    return by_rbx(address, fault) + (unused ? aligned[0] : sized[0]);
}

static long divide(long divisor, void *next)
{
    return (long)next / divisor;
}

static long in_vdso(long address, void *unused)
{
    (void)unused;
    return time((time_t *)address);
}

static long recurse(long depth, void *next)
{
    return depth ? again(depth - 1, next) + 1 : fault(8, NULL);
}

/* Overwrites its caller's return address, or with no value, the caller's link to the next frame. */
static long smash(long value, void *unused)
{
    volatile uintptr_t *caller = *(uintptr_t **)__builtin_frame_address(0);
    caller[value != 0] = value ? (uintptr_t)value : (uintptr_t)caller;
    return fault(8, unused) + 1;
}

static long call_smash(long value, void *unused)
{
    (void)unused;
    return again(value, smash) + (long)__builtin_frame_address(0);
}

static void handle(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    (void)context;
    abort();
}

static void die_in_handler(long address)
{
    static char other_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    sigaction(SIGSEGV,
              &(struct sigaction){.sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_ONSTACK},
              NULL);
    generate(SHAPE_POINTER, "outer")(address, fault);
}

static void run_coroutine(void)
{
    generate(SHAPE_POINTER, "outer")(8, fault);
}

static void die_in_coroutine(long unused)
{
    (void)unused;
    static char other_stack[1 << 16];
    ucontext_t context;
    getcontext(&context);
    context.uc_link = NULL;
    context.uc_stack = (stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack};
    makecontext(&context, run_coroutine, 0);
    setcontext(&context);
}

static void die_deep(long depth)
{
    again = generate(SHAPE_POINTER, "outer");
    again(depth, recurse);
}

static void die_smashed(long value)
{
    again = generate(SHAPE_POINTER, "inner");
    generate(SHAPE_POINTER, "outer")(value, call_smash);
}

/* The first anchor's link is overwritten, so the list no longer leads to the function. */
static void die_with_broken_list(long link)
{
    link_function *outer = generate(SHAPE_POINTER, "outer");
    __jit_debug_descriptor.first_entry->next_entry = (jit_code_entry *)link;
    outer(8, fault);
}

static void die_named(long unused)
{
    (void)unused;
    generate(SHAPE_POINTER, word)(8, fault);
}

static const struct {
    const char *name;
    void (*run)(long argument); /* or else, generated code calls `callee` */
    code_shape shape;
    bool is_unregistered;
    link_function *callee;
} scenarios[] = {
    {"inlined", .callee = fault},
    {"ruled", .shape = SHAPE_RULES, .callee = fault},
    {"bare", .shape = SHAPE_BARE, .callee = fault},
    {"lost", .shape = SHAPE_LOST, .callee = fault},
    {"unregistered", .is_unregistered = true, .callee = fault},
    {"unregistered_bare", .shape = SHAPE_BARE, .is_unregistered = true, .callee = fault},
    {"null", .callee = NULL},
    {"realigned", .callee = realigned},
    {"divide", .callee = divide},
    {"vdso", .callee = in_vdso},
    {"handler", .run = die_in_handler},
    {"coroutine", .run = die_in_coroutine},
    {"deep", .run = die_deep},
    {"smash", .run = die_smashed},
    {"list", .run = die_with_broken_list},
    {"named", .run = die_named},
    {"add", .run = crash_at_each_step_of_an_add},
    {"trace", .run = trace_and_crash},
    {"wait", .run = trace_and_wait},
};

int main(int argc, char **argv)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* lets gcore attach where Yama is on */
    word = argc > 2 ? argv[2] : "16";
    long argument = strtol(word, NULL, 0);
    if (argc > 1 && !strcmp(argv[1], "assembly"))
        without_table(argument, fault);
    for (size_t at = 0; argc > 1 && at < sizeof scenarios / sizeof *scenarios; at++) {
        if (strcmp(argv[1], scenarios[at].name) != 0)
            continue;
        const char *name = scenarios[at].is_unregistered ? NULL : "outer";
        if (scenarios[at].run)
            scenarios[at].run(argument);
        else
            generate(scenarios[at].shape, name)(argument, scenarios[at].callee); /* CALL */
        return 0;
    }
    return 2;
}
