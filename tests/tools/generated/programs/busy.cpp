// Spends its time where stacks are hard to read: in prologues and epilogues, the PLT, the vDSO,
// assembly with no table, a signal handler on a stack of its own, and a coroutine.
#include <csignal>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <map>
#include <string>
#include <ucontext.h>
#include <unistd.h>

extern "C" long without_table(long (*callee)(long), long value);
asm(".text; .globl without_table; .type without_table, @function; without_table:"
    "push %rbx; push %rbp; sub $40, %rsp; mov %rdi, %rax; mov %rsi, %rdi; lea 8(%rsp), %rbp;"
    "mov $20, %ebx; 1: dec %ebx; jnz 1b; call *%rax; add $40, %rsp; pop %rbp; pop %rbx; ret;"
    ".size without_table, . - without_table");

namespace
{

volatile long sink;
ucontext_t main_context, coroutine_context;
char handler_stack[1 << 16], coroutine_stack[1 << 16];

__attribute__((noinline)) long tell_time(long more)
{
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_nsec + more;
}

__attribute__((noinline)) void work(int rounds)
{
    std::map<std::string, long> times;
    for (int round = 0; round < rounds; round++)
        times["a key too long to be inline " + std::to_string(round % 7)] +=
            without_table(tell_time, round);
    sink = times.begin()->second;
}

void handle(int /*number*/)
{
    work(30);
}

void run_coroutine()
{
    for (;;) {
        work(30);
        swapcontext(&coroutine_context, &main_context);
    }
}

} // namespace

int main()
{
    stack_t stack{handler_stack, 0, sizeof handler_stack};
    struct sigaction action{};
    action.sa_handler = handle;
    action.sa_flags = SA_ONSTACK;
    sigaltstack(&stack, nullptr);
    sigaction(SIGUSR1, &action, nullptr);
    getcontext(&coroutine_context);
    coroutine_context.uc_stack = {coroutine_stack, 0, sizeof coroutine_stack};
    makecontext(&coroutine_context, run_coroutine, 0);
    puts("ready");
    fflush(stdout);
    for (;;) {
        work(60);
        raise(SIGUSR1);
        swapcontext(&main_context, &coroutine_context);
    }
}
