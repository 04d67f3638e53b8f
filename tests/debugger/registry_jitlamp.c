#include "host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef WITH_LLVM
#include "llvm_jit.h"
#endif

static _Thread_local jitlamp_error error;

static void check(jitlamp_status status)
{
    if (status) {
        fprintf(stderr, "host: %s\n", error.message);
        exit(2);
    }
}

void registry_add(const jitlamp_function *function)
{
    check(jitlamp_jit_add(function, &error));
}

void registry_remove(uintptr_t entry)
{
    check(jitlamp_jit_remove(entry, &error));
}

void registry_move(uintptr_t entry, jitlamp_range range)
{
    check(jitlamp_jit_move(entry, &range, 1, &error));
}

bool registry_command(const char *command, long argument)
{
    (void)argument;
    jitlamp_jit_options each = {.size = sizeof each, .flags = JITLAMP_JIT_ANNOUNCE_EACH};
    if (!strcmp(command, "flush"))
        check(jitlamp_jit_flush(JITLAMP_FLUSH_NEW, &error));
    else if (!strcmp(command, "safe_flush"))
        check(jitlamp_jit_flush(JITLAMP_FLUSH_SAFE, &error));
    else if (!strcmp(command, "each"))
        check(jitlamp_jit_configure(&each, &error));
    else if (!strcmp(command, "clear"))
        jitlamp_jit_clear();
#ifdef WITH_LLVM
    else if (!strncmp(command, "llvm:", strlen("llvm:")))
        llvm_jit_forwarder((void *)(ARENA_ADDRESS + 32 * argument));
#endif
    else
        return false;
    return true;
}
