/* Leaves cores from the middle of an add that merges eight objects. The CPU traps after each
 * instruction, and a child dies there whenever the list has changed, and at every `stride`th. */
#include "format/jit_interface.h"
#include "host.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    TRAP_FLAG = 0x100
};

extern jit_descriptor __jit_debug_descriptor;

static long stride, steps;
static uintptr_t last_digest;
static volatile bool is_done;

static uintptr_t digest_of_list(void)
{
    uintptr_t digest = 0;
    for (const jit_code_entry *entry = __jit_debug_descriptor.first_entry; entry;
         entry = entry->next_entry)
        digest = 31 * digest + (uintptr_t)entry->prev_entry + (uintptr_t)entry->symfile_addr;
    return digest;
}

static void leave_core(void)
{
    char directory[32];
    snprintf(directory, sizeof directory, "%ld", steps);
    pid_t child = _Fork();
    if (child)
        waitpid(child, NULL, 0);
    else if (mkdir(directory, 0700) || chdir(directory) || kill(getpid(), SIGABRT))
        _exit(2);
}

static void after_instruction(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    *flags = is_done ? *flags & ~TRAP_FLAG : *flags | TRAP_FLAG;
    if (++steps % stride == 0 || digest_of_list() != last_digest)
        leave_core();
    last_digest = digest_of_list();
}

static long add_one_more(long argument, void *next)
{
    (void)next;
    raise(SIGTRAP);
    generate(SHAPE_POINTER, "newest");
    is_done = true;
    return argument;
}

void crash_at_each_step_of_an_add(long every)
{
    stride = every;
    link_function *first = generate(SHAPE_POINTER, "outer");
    for (int count = 1; count < 7; count++)
        generate(SHAPE_POINTER, "filler");
    sigaction(SIGTRAP,
              &(struct sigaction){.sa_sigaction = after_instruction, .sa_flags = SA_SIGINFO}, NULL);
    first(0, add_one_more);
}
