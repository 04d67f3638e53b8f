/* A JIT that puts `even_N` and `odd_N` at one address in turn, with the same bytes. It calls each
 * from a native function of the same kind, so that a stack shows whether its generated frame has
 * the right name. Usage: replacing (list | map | buffered | dump | none) MILLISECONDS STEPS. */
#include "spin.h"

#include <jitlamp/jit.h>

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef void link_function(void (*callee)(void));

static const uint8_t link_code[] = {
    0x55, 0x48, 0x89, 0xe5, /* push rbp; mov rbp, rsp */
    0xff, 0xd7, 0x5d, 0xc3, /* call rdi; pop rbp; ret */
};

static uint8_t *code;
static uint64_t steps;
static int log_file;
static FILE *log_stream;

static void put(const void *bytes, size_t size)
{
    if (write(log_file, bytes, size) != (ssize_t)size)
        exit(2);
}

static void add_to_list(const char *name)
{
    jitlamp_range range = {(uintptr_t)code, sizeof link_code};
    jitlamp_function function = {.size = sizeof function,
                                 .name = name,
                                 .ranges = &range,
                                 .range_count = 1,
                                 .frame = JITLAMP_FRAME_POINTER};
    jitlamp_jit_remove((uintptr_t)code, NULL);
    if (jitlamp_jit_add(&function, NULL))
        exit(2);
}

static void add_to_map(const char *name)
{
    dprintf(log_file, "%lx %zx %s\n", (unsigned long)code, sizeof link_code, name);
}

static void add_to_buffered_map(const char *name)
{
    fprintf(log_stream, "%lx %zx %s\n", (unsigned long)code, sizeof link_code, name);
}

static void add_to_dump(const char *name)
{
    static uint64_t number;
    uint64_t size = 56 + strlen(name) + 1 + sizeof link_code;
    uint64_t load[] = {
        size << 32,       0,       (uint64_t)getpid(), (uintptr_t)code, (uintptr_t)code,
        sizeof link_code, number++};
    put(load, sizeof load);
    put(name, strlen(name) + 1);
    put(link_code, sizeof link_code);
}

static void add_nowhere(const char *name)
{
    (void)name;
}

/* The process holds the file open, and that is how it is found. */
static void open_log(const char *format)
{
    char path[64];
    snprintf(path, sizeof path, format, getpid());
    log_file = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (log_file < 0)
        exit(2);
}

APART static void work(void)
{
    spin(steps);
}

APART static void call_even(void)
{
    ((link_function *)code)(work);
    __asm__ volatile("nop");
}

APART static void call_odd(void)
{
    ((link_function *)code)(work);
    __asm__ volatile("nop; nop");
}

int main(int count, char **words)
{
    code = mmap(NULL, sizeof link_code, PROT_READ | PROT_WRITE | PROT_EXEC,
                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (count != 4 || code == MAP_FAILED)
        return 2;
    memcpy(code, link_code, sizeof link_code);
    steps = strtoull(words[3], NULL, 10);
    void (*add)(const char *) = strcmp(words[1], "list") ? add_nowhere : add_to_list;
    if (!strcmp(words[1], "map")) {
        add = add_to_map;
        open_log("perf-%d.map");
    } else if (!strcmp(words[1], "buffered")) {
        static char buffer[128]; /* so small that lines are often cut by a flush */
        add = add_to_buffered_map;
        open_log("perf-%d.map");
        log_stream = fdopen(log_file, "w");
        if (!log_stream || setvbuf(log_stream, buffer, _IOFBF, sizeof buffer))
            return 2;
    } else if (!strcmp(words[1], "dump")) {
        add = add_to_dump;
        open_log("jit-%d.dump");
        put((uint32_t[10]){0x4a695444, 1, 40, EM_X86_64, 0, (uint32_t)getpid()}, 40);
    }
    int64_t total = strtol(words[2], NULL, 10) * MILLISECOND;
    for (size_t round = 0; cpu_time() < total; round++) {
        char name[32];
        snprintf(name, sizeof name, "%s_%zu", round % 2 ? "odd" : "even", round % 10);
        add(name);
        (round % 2 ? call_odd : call_even)();
    }
}
