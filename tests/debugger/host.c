/* A JIT host that does what its arguments say, for the debugger tests.
 *
 * Function N is "fN", declared on line 10 N + 1 of gen.src, in slot N of one arena. It takes a
 * chain of functions, calls the first with the rest of the chain, and returns what that returns
 * plus one:
 *
 *     10 N + 1   the prologue
 *     10 N + 2   a first statement, where a breakpoint on the function lands
 *     10 N + 3   the call
 *     10 N + 4   the addition
 *     10 N + 5   the epilogue
 *
 * tests/debugger/drive.py lists the commands. */
#include "host.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    SLOT_BYTES = 32,
    SLOTS = 1 << 20 | 1 << 10,
    MAX_CHAIN = 4096
};

typedef union link {
    long (*call)(const union link *rest);
    uintptr_t address;
} link_t;

static const uint8_t code[] = {
    0x55, 0x48, 0x89, 0xe5,             /* push rbp; mov rbp, rsp */
    0x48, 0x8b, 0x07,                   /* mov rax, [rdi] */
    0x48, 0x83, 0xc7, 0x08, 0xff, 0xd0, /* add rdi, 8; call rax */
    0x48, 0xff, 0xc0,                   /* inc rax */
    0x5d, 0xc3,                         /* pop rbp; ret */
};
/* Other code, which has its result where `code` has a function's breakpoint. */
static const uint8_t seven[] = {0x90, 0x90, 0x90, 0xb8, 7, 0, 0, 0, 0xc3};
static const uint32_t line_offsets[] = {0, 4, 7, 13, 16};
static const uint32_t return_offset = 17;

static uint8_t *arena;
static const char *inside; /* what the "inside" link runs */
static pthread_barrier_t parked;
static ucontext_t scheduler;
static ucontext_t coroutine;
static link_t *coroutine_chain;
static pthread_t repeater;
static atomic_bool stops_repeating;

static void run_commands(const char *text);

static uint8_t *slot(long index)
{
    return arena + index * SLOT_BYTES;
}

static void define(uint8_t *start, const char *name, uint32_t line)
{
    jitlamp_line lines[sizeof line_offsets / sizeof *line_offsets];
    for (uint32_t row = 0; row < sizeof lines / sizeof *lines; row++)
        lines[row] = (jitlamp_line){.offset = line_offsets[row], .line = line + row};
    memcpy(start, code, sizeof code);
    jitlamp_range range = {(uintptr_t)start, sizeof code};
    registry_add(&(jitlamp_function){.size = sizeof(jitlamp_function),
                                     .name = name,
                                     .ranges = &range,
                                     .range_count = 1,
                                     .file = "gen.src",
                                     .line = line,
                                     .lines = lines,
                                     .line_count = sizeof lines / sizeof *lines,
                                     .frame = JITLAMP_FRAME_POINTER,
                                     .returns = &return_offset,
                                     .return_count = 1});
}

static void define_number_at(uint8_t *start, long number)
{
    char name[32];
    snprintf(name, sizeof name, "f%ld", number);
    define(start, name, (uint32_t)(10 * number + 1));
}

static void define_number(long index, long number)
{
    define_number_at(slot(index), number);
}

/* As define_number, but its addition and epilogue lie in another slot. */
static void define_split(long index, long cold)
{
    const size_t hot_bytes = line_offsets[3];
    int32_t distance = (int32_t)(slot(cold) - (slot(index) + hot_bytes + 5));
    memcpy(slot(index), code, hot_bytes);
    slot(index)[hot_bytes] = 0xe9; /* jmp */
    memcpy(slot(index) + hot_bytes + 1, &distance, sizeof distance);
    memcpy(slot(cold), code + hot_bytes, sizeof code - hot_bytes);

    char name[32];
    snprintf(name, sizeof name, "f%ld", index);
    uint32_t line = (uint32_t)(10 * index + 1);
    jitlamp_line lines[sizeof line_offsets / sizeof *line_offsets];
    for (uint32_t row = 0; row < sizeof lines / sizeof *lines; row++)
        lines[row] = (jitlamp_line){line_offsets[row] + (row >= 3 ? 5 : 0), line + row, 0, NULL};
    jitlamp_range ranges[] = {{(uintptr_t)slot(index), hot_bytes + 5},
                              {(uintptr_t)slot(cold), sizeof code - hot_bytes}};
    registry_add(&(jitlamp_function){.size = sizeof(jitlamp_function),
                                     .name = name,
                                     .ranges = ranges,
                                     .range_count = 2,
                                     .file = "gen.src",
                                     .line = line,
                                     .lines = lines,
                                     .line_count = sizeof lines / sizeof *lines,
                                     .frame = JITLAMP_FRAME_POINTER,
                                     .returns = &(uint32_t){return_offset + 5},
                                     .return_count = 1});
}

/* Links that are not generated. Each but the last passes the chain on. */

static long link_end(const link_t *rest)
{
    (void)rest;
    return 0;
}

static long link_crash(const link_t *rest)
{
    return *(volatile long *)rest->address; /* the chain ends in zeros */
}

static long link_inside(const link_t *rest)
{
    run_commands(inside);
    return rest->call(rest + 1);
}

static long link_yield(const link_t *rest)
{
    swapcontext(&coroutine, &scheduler);
    return rest->call(rest + 1);
}

static long link_park(const link_t *rest)
{
    (void)rest;
    pthread_barrier_wait(&parked);
    for (;;)
        pause();
    return 0;
}

static link_t *parse_chain(const char *text)
{
    link_t *chain = calloc(MAX_CHAIN + 1, sizeof *chain);
    for (link_t *link = chain; chain && link < chain + MAX_CHAIN; link++) {
        char *end;
        long index = strtol(text, &end, 10);
        if (end != text)
            link->address = (uintptr_t)slot(index);
        else if (*text == 'c')
            link->call = link_crash;
        else if (*text == 'i')
            link->call = link_inside;
        else if (*text == 'y')
            link->call = link_yield;
        else
            link->call = *text == 'p' ? link_park : link_end;
        text = strchr(text, ',');
        if (!text++)
            break;
    }
    return chain;
}

static void *call_chain(void *argument)
{
    link_t *chain = argument;
    long result = chain->call(chain + 1); /* CALL */
    printf("returned %ld\n", result);
    free(chain);
    return NULL;
}

static void call_coroutine_chain(void)
{
    call_chain(coroutine_chain);
}

/* The chain yields once, and the commands for "inside" run on this stack in the meantime. */
static void call_in_coroutine(link_t *chain)
{
    static uint64_t stack[1 << 14];
    coroutine_chain = chain;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, call_coroutine_chain, 0);
    swapcontext(&scheduler, &coroutine);
    const link_t meanwhile[] = {{.call = link_inside}, {.call = link_end}};
    meanwhile->call(meanwhile + 1);
    swapcontext(&scheduler, &coroutine);
}

static void *repeat(void *argument)
{
    link_t *chain = argument;
    long count = 0;
    do {
        chain->call(chain + 1);
        count++;
    } while (!stops_repeating);
    printf("repeated %ld\n", count);
    return NULL;
}

typedef struct share {
    long first;
    long end;
    long threads;
} share;

static void *add_share(void *argument)
{
    const share *share = argument;
    for (long index = share->first; index < share->end; index += share->threads)
        define_number(index, index);
    return NULL;
}

static void add_in_threads(long first, long end)
{
    pthread_t threads[8];
    share shares[sizeof threads / sizeof *threads];
    long count = sizeof threads / sizeof *threads;
    for (long index = 0; index < count; index++) {
        shares[index] = (share){first + index, end, count};
        pthread_create(&threads[index], NULL, add_share, &shares[index]);
    }
    for (long index = 0; index < count; index++)
        pthread_join(threads[index], NULL);
}

static void *churn(void *first)
{
    for (long round = 0;; round++) {
        long index = (long)first + round % 1000;
        if (round >= 1000)
            registry_remove((uintptr_t)slot(index));
        define_number(index, index);
    }
    return NULL;
}

static void *spin(void *unused)
{
    for (;;)
        sched_yield();
    return unused;
}

static void start_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, function, argument);
}

static void wait_for_line(void)
{
    char byte = 0;
    printf("waiting at %p\n", (void *)arena);
    while (read(STDIN_FILENO, &byte, 1) == 1 && byte != '\n')
        continue;
}

static void define_named(long index, const char *hex)
{
    char name[256] = {0};
    for (size_t at = 0; at + 1 < sizeof name && hex[2 * at] && hex[2 * at] != ' '; at++)
        name[at] = (char)strtol((char[]){hex[2 * at], hex[2 * at + 1], 0}, NULL, 16);
    define(slot(index), name, (uint32_t)(10 * index + 1));
}

/* As in a host that never has its code writable and executable at once. */
static void move(const uint8_t *from, uint8_t *to)
{
    memmove(to, from, sizeof code);
    mprotect(arena, (size_t)SLOTS * SLOT_BYTES, PROT_READ | PROT_EXEC);
    registry_move((uintptr_t)from, (jitlamp_range){(uintptr_t)to, sizeof code});
    mprotect(arena, (size_t)SLOTS * SLOT_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC);
}

static void fork_and_go_on_in_child(void)
{
    int status = 0;
    if (fork() == 0)
        return;
    wait(&status);
    printf("child ended with %#x\n", status);
    exit(0);
}

/* Somewhere to stop. */
static void checkpoint(void)
{
    __asm__ volatile("");
}

static bool is(const char *command, const char *name)
{
    size_t length = strcspn(command, ": ");
    return length == strlen(name) && !strncmp(command, name, length);
}

static bool run_code_command(const char *command, long first, const char *rest)
{
    long second = *rest == ':' ? strtol(rest + 1, NULL, 10) : first + 1;
    if (is(command, "add"))
        for (long index = first; index < second; index++)
            define_number(index, index);
    else if (is(command, "add_alternate"))
        for (long index = first; index < second; index += 2)
            define_number(index, index);
    else if (is(command, "free"))
        for (long index = first; index < second; index++)
            registry_remove((uintptr_t)slot(index)); /* FREE */
    else if (is(command, "add_in_threads"))
        add_in_threads(first, second);
    else if (is(command, "fill"))
        memcpy(slot(first), seven, sizeof seven);
    else if (is(command, "put"))
        define_number(first, second);
    else if (is(command, "split"))
        define_split(first, second);
    else if (is(command, "name"))
        define_named(first, rest + 1);
    else if (is(command, "move"))
        move(slot(first), slot(second));
    else if (is(command, "askew"))
        define_number_at(slot(first) + second, first);
    else if (is(command, "slide"))
        move(slot(first) + second, slot(first));
    else if (is(command, "churn"))
        start_thread(churn, (void *)first);
    else if (is(command, "spin"))
        start_thread(spin, NULL);
    else if (is(command, "fresh")) {
        link_t end[] = {{.call = link_end}};
        link_t entry = {.address = (uintptr_t)slot(second - 1)};
        /* clang-format off */
        entry.address = opaque_compile(define_number, first, second, entry.address); entry.call(end); /* FRESH */
        /* clang-format on */
    } else
        return registry_command(command, first);
    return true;
}

static void run_command(const char *command)
{
    const char *argument = command + strcspn(command, ": ");
    argument += *argument == ':';
    char *rest;
    long first = strtol(argument, &rest, 10);
    if (is(command, "call"))
        call_chain(parse_chain(argument));
    else if (is(command, "thread")) {
        start_thread(call_chain, parse_chain(argument));
        pthread_barrier_wait(&parked);
    } else if (is(command, "coroutine"))
        call_in_coroutine(parse_chain(argument));
    else if (is(command, "repeat"))
        pthread_create(&repeater, NULL, repeat, parse_chain(argument));
    else if (is(command, "join")) {
        stops_repeating = true;
        pthread_join(repeater, NULL);
    } else if (is(command, "mlockall")) {
        if (mlockall(MCL_FUTURE))
            perror("host: mlockall");
    } else if (is(command, "checkpoint"))
        checkpoint();
    else if (is(command, "wait"))
        wait_for_line();
    else if (is(command, "exec"))
        execl("/proc/self/exe", "host", inside, NULL);
    else if (is(command, "fork"))
        fork_and_go_on_in_child();
    else if (!run_code_command(command, first, rest)) {
        fprintf(stderr, "host: no command %s\n", command);
        exit(2);
    }
}

static void run_commands(const char *text)
{
    for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
        char *command = strndup(text, strcspn(text, " "));
        text += strlen(command);
        run_command(command);
        free(command);
    }
}

/* host COMMANDS [COMMANDS FOR "inside"] */
int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* lets a test attach where Yama is on */
    pthread_barrier_init(&parked, NULL, 2);
    arena =
        mmap((void *)ARENA_ADDRESS, (size_t)SLOTS * SLOT_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
    if (arena == MAP_FAILED || argc < 2)
        return 2;
    inside = argc > 2 ? argv[2] : "";
    run_commands(argv[1]);
    puts("done");
    return 0;
}
