#include "tools/stacks/futexes.h"

#include "tools/stacks/instructions_aarch64.h"

#include <linux/futex.h>

enum {
    DEEPEST_SLEEPER = 6
};

/* A timed wait that a stop has interrupted goes on as restart_syscall, with the same registers.
 * Nothing says which call that was, so the arguments must look like a futex's. */
static bool is_futex_call(const cpu *cpu, const system_call *call)
{
    bool is_x86_64 = cpu->machine == EM_X86_64;
    uint64_t futex = is_x86_64 ? 202 : 98, restart = is_x86_64 ? 219 : 128;
    return call->is_known &&
           (call->number == futex || (call->number == restart && call->arguments[3]));
}

static bool is_glibc(const module *module)
{
    const char *slash = module->path ? strrchr(module->path, '/') : NULL;
    return slash && (!strncmp(slash, "/libc.so.6", 10) || !strncmp(slash, "/libc-2.", 8) ||
                     !strncmp(slash, "/libpthread", 11));
}

/* Runtimes with locks of their own make the call themselves, or through `syscall`. In a static
 * program only the function's name can tell, and if it has none, only the lock's contents. */
static unsigned classify_caller(const evidence *evidence, const native_frame *frame)
{
    const module *module = evidence_module(evidence, frame);
    const char *function = evidence_function(evidence, frame);
    if (!module || !module->elf || !strcmp(function, "syscall"))
        return SLEEPER_FOREIGN;
    if (is_glibc(module) ||
        FRAME_MATCHES(evidence, frame, "*_lll_*", "__futex_*", "*pthread_*", "__*syscall_cancel*"))
        return 0;
    return !*function && module->kind == MODULE_PROGRAM && !elf_find(module->elf, ".interp")
               ? SLEEPER_UNNAMED
               : SLEEPER_FOREIGN;
}

static unsigned classify(const evidence *evidence, const native_frame *frame)
{
    static const struct {
        const char *patterns[6];
        unsigned sleeper;
    } kinds[] = {
        {{"*pthread_mutex_*lock*"}, SLEEPER_MUTEX},
        {{"*pthread_rwlock_*rdlock*"}, SLEEPER_READER},
        {{"*pthread_rwlock_*wrlock*"}, SLEEPER_WRITER},
        {{"*_lll_lock_wait_private"}, SLEEPER_PRIVATE_LOCK},
        {{"*pthread_cond_*wait*", "*sem_*wait*", "*pthread_barrier_*", "*pthread_once*"},
         SLEEPER_OTHER},
    };
    unsigned sleepers = 0;
    for (size_t at = 0; at < sizeof kinds / sizeof *kinds; at++)
        if (evidence_frame_matches(evidence, frame, kinds[at].patterns))
            sleepers |= kinds[at].sleeper;
    return sleepers;
}

/* The innermost function with a telling name decides: a condition variable takes its mutex again,
 * and pthread_once runs code that may take any. */
static unsigned find_sleepers(const evidence *evidence, const native_stack *stack, map *known)
{
    const module *libc = evidence_module(evidence, stack->frames.items);
    for (size_t at = 0; at < stack->frames.count && at < DEEPEST_SLEEPER; at++) {
        const native_frame *frame = &stack->frames.items[at];
        if (frame->method == UNWIND_SIGNAL || evidence_module(evidence, frame) != libc)
            break;
        uint64_t sleepers = map_get(known, native_frame_address(frame));
        if (!sleepers) {
            sleepers = SLEEPER_SEEN | classify(evidence, frame) |
                       (at ? 0 : classify_caller(evidence, frame));
            process_allocated(evidence->process,
                              map_put(known, native_frame_address(frame), sleepers));
        }
        if (sleepers != SLEEPER_SEEN)
            return (unsigned)sleepers;
    }
    return 0;
}

futex_wait futex_wait_of(const evidence *evidence, size_t thread, map *known)
{
    const process *process = evidence->process;
    const native_stack *stack = &evidence->stacks[thread];
    system_call call = process->threads.items[thread].call;
    if (!stack->frames.count)
        return (futex_wait){0};
    if (!call.is_known && process->cpu->machine == EM_AARCH64)
        call = aarch64_system_call(evidence->modules, &process->threads.items[thread].registers);
    if (!is_futex_call(process->cpu, &call))
        return (futex_wait){0};
    futex_wait wait = {.address = call.arguments[0],
                       .operation = (uint32_t)call.arguments[1] & (uint32_t)FUTEX_CMD_MASK,
                       .expected = (uint32_t)call.arguments[2],
                       .is_private = call.arguments[1] & FUTEX_PRIVATE_FLAG,
                       .is_timed = call.arguments[3],
                       .sleepers = find_sleepers(evidence, stack, known)};
    bool is_wait = wait.operation == FUTEX_WAIT || wait.operation == FUTEX_WAIT_BITSET ||
                   wait.operation == FUTEX_LOCK_PI || wait.operation == FUTEX_LOCK_PI2;
    return is_wait && wait.address % 4 == 0 && !(wait.sleepers & SLEEPER_FOREIGN) ? wait
                                                                                  : (futex_wait){0};
}
