/* A JIT that never rests. One thread is parked in the generated function `parked`. The first thread
 * compiles `even_N` and `odd_N` in turn, all at one address, and calls each from a native function
 * of the same kind, so that a stack shows whether its generated frame has the right name. */
#include <jitlamp/jit.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SLOT_BYTES = 64,
    OTHER_COUNT = 50
};

typedef void link_function(void (*callee)(void));

static const uint8_t link_code[] = {
    0x55, 0x48, 0x89, 0xe5, /* push rbp; mov rbp, rsp */
    0xff, 0xd7, 0x5d, 0xc3, /* call rdi; pop rbp; ret */
};

static uint8_t *code;
static volatile unsigned long spins, even_calls, odd_calls;

static link_function *compile(size_t slot, const char *name)
{
    uint8_t *start = memcpy(code + slot * SLOT_BYTES, link_code, sizeof link_code);
    jitlamp_range range = {(uintptr_t)start, sizeof link_code};
    jitlamp_function function = {.size = sizeof function,
                                 .name = name,
                                 .ranges = &range,
                                 .range_count = 1,
                                 .frame = JITLAMP_FRAME_POINTER};
    if (jitlamp_jit_add(&function, NULL))
        exit(2);
    return (link_function *)start;
}

static void park(void)
{
    puts("ready");
    fflush(stdout);
    for (;;)
        pause();
}

static void *start_parked(void *function)
{
    ((link_function *)function)(park);
    return NULL;
}

static void spin(void)
{
    for (unsigned long left = spins; left; left--)
        __asm__ volatile("");
}

__attribute__((noinline)) static void call_even(link_function *function)
{
    function(spin);
    even_calls++;
}

__attribute__((noinline)) static void call_odd(link_function *function)
{
    function(spin);
    odd_calls++;
}

int main(int count, char **words)
{
    pthread_t thread;
    code = mmap(NULL, (size_t)(OTHER_COUNT + 2) * SLOT_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (count != 2 || code == MAP_FAILED)
        return 2;
    spins = strtoul(words[1], NULL, 10);
    pthread_create(&thread, NULL, start_parked, (void *)compile(0, "parked"));
    for (size_t round = 0;; round++) {
        char name[32];
        size_t other = 2 + round % OTHER_COUNT;
        snprintf(name, sizeof name, "%s_%zu", round % 2 ? "odd" : "even", round);
        jitlamp_jit_remove((uintptr_t)(code + other * SLOT_BYTES), NULL);
        compile(other, "other");
        (round % 2 ? call_odd : call_even)(compile(1, name));
        jitlamp_jit_remove((uintptr_t)(code + SLOT_BYTES), NULL);
    }
}
