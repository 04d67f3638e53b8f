/* Usage: perf_host FLAGS STEP...  Each step runs generated code for perf to sample. */
#include "generated.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SPINS = 150000000
};

static uint64_t flags;
static uint8_t *memory;

static void end(__attribute__((unused)) const chain_link *rest)
{
}

static uint8_t *slot(size_t index)
{
    return memory + index * GENERATED_BYTES;
}

static chain_link add(const char *name, size_t index, uint32_t spins)
{
    return generated_add(&(generated){name, slot(index), (uint32_t)strlen(name), spins, false});
}

/* Each lies where perf would look for the unwind table of the one below. */
static void packed(void)
{
    chain_link middle = add("middle", 1, 1), outer = add("outermost", 0, 1);
    chain_link inner = generated_add(&(generated){"in_two_ranges", slot(2), 3, SPINS, true});
    chain_run((chain_link[]){outer, middle, inner, {end}});
}

static void reuse(void)
{
    chain_run((chain_link[]){add("first", 4, SPINS), {end}});
    jitlamp_jit_remove((uintptr_t)slot(4), NULL);
    chain_run((chain_link[]){add("second", 4, SPINS), {end}});
}

static void move(void)
{
    add("moved", 6, 1);
    chain_link link = generated_write(&(generated){"", slot(7), strlen("moved"), SPINS, false});
    jitlamp_jit_move((uintptr_t)slot(6), &(jitlamp_range){(uintptr_t)slot(7), GENERATED_BYTES}, 1,
                     NULL);
    chain_run((chain_link[]){link, {end}});
}

static void late(void)
{
    generated_configure(0);
    chain_link link = add("before_the_option", 9, SPINS);
    generated_configure(flags);
    chain_run((chain_link[]){link, {end}});
}

static void child(void)
{
    chain_link inherited = add("inherited", 11, 1);
    if (!fork()) {
        printf("%d\n", getpid());
        chain_run((chain_link[]){inherited, add("in_child", 12, SPINS), {end}});
        exit(0);
    }
    wait(NULL);
}

static void names(void)
{
    chain_run((chain_link[]){add("f", 14, SPINS), add("a\n0 ffffffffffff forged", 15, 1), {end}});
}

static void unreadable(void)
{
    jitlamp_function function = {.size = sizeof function,
                                 .name = "unreadable",
                                 .ranges = &(jitlamp_range){0x2000, 64},
                                 .range_count = 1,
                                 .frame = JITLAMP_FRAME_LEAF};
    if (jitlamp_jit_add(&function, NULL) || jitlamp_jit_flush(JITLAMP_FLUSH_NEW, NULL))
        exit(1);
}

/* As a daemon does. The new file takes the number of jitlamp's, and must stay empty. */
static void close_all(void)
{
    close_range(3, ~0U, 0);
    for (int count = 0; count < 2; count++)
        if (open("hosts-own", O_WRONLY | O_CREAT, 0600) < 0)
            exit(1);
}

static void full_disk(void)
{
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, before.rlim_max});
    for (size_t index = 20; index < 80; index++)
        add("filler", index, 1);
    setrlimit(RLIMIT_FSIZE, &before);
    for (int count = 0; count < 2; count++) {
        jitlamp_error error;
        puts(jitlamp_jit_flush(JITLAMP_FLUSH_NEW, &error) ? error.message : "flushed");
    }
}

static void killed(void)
{
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } steps[] = {{"packed", packed},      {"reuse", reuse},           {"move", move},
                 {"late", late},          {"child", child},           {"names", names},
                 {"killed", killed},      {"unreadable", unreadable}, {"close-all", close_all},
                 {"full-disk", full_disk}};
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("%d\n", getpid());
    memory = generated_map(4096);
    generated_configure(flags = strtoul(argv[1], NULL, 0));
    for (int at = 2; at < argc; at++)
        for (size_t step = 0; step < sizeof steps / sizeof *steps; step++)
            if (!strcmp(argv[at], steps[step].name))
                steps[step].run();
    return 0;
}
