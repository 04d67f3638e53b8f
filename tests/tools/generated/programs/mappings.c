/* Code and stacks in unusual places. Each scenario ends in `wait_here`, which aborts when its
 * standard input is written to. It is built with -DLIBRARY too, as lib.so. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

typedef void link_function(void (*callee)(void));

#ifdef LIBRARY

typedef struct entry {
    struct entry *next, *previous;
    char *object;
    uint64_t size;
} entry;

/* NOLINTNEXTLINE(*-reserved-identifier, cert-dcl*): the GDB JIT interface names it */
static volatile struct {
    uint32_t version, action;
    entry *relevant, *first;
} __jit_debug_descriptor = {.version = 1};

void announce(const char *path)
{
    static char object[1 << 16];
    static entry only = {.object = object};
    only.size = (uint64_t)read(open(path, O_RDONLY), object, sizeof object);
    __jit_debug_descriptor.first = &only;
}

void in_library(void (*callee)(void))
{
    volatile char room[40] = {0};
    callee();
    room[0]++;
}

#else

enum {
    PAGE = 4096,
    STACK_BYTES = 64 << 10,
    GUARD_INSTALL = 102, /* MADV_GUARD_INSTALL, from Linux 6.13 on */
    FIXED_CODE = 0x60000000
};

void announce(const char *path);
link_function in_library, with_table, lone_page, points_at_stale_record, points_at_other_stack;
void switch_stacks(void (*callee)(void), char *top),
    start_on_stack(void (*callee)(void), char *top);
void *other_record;

/* The first has a table, and could not be unwound without it. Those after `switch_stacks` have
 * neither a table nor a size, and never return. */
__asm__(".section .text.lone, \"ax\"; .balign 4096; .globl with_table; .type with_table, @function;"
        "lone_page: with_table: .cfi_startproc; push %rbx; .cfi_def_cfa_offset 16;"
        ".cfi_offset %rbx, -16; mov %rsp, %rbx; .cfi_def_cfa_register %rbx; and $-64, %rsp;"
        "xor %ebp, %ebp; imul $1, %rbx, %rbx; call *%rdi; ud2;"
        ".cfi_endproc; .size with_table, . - with_table; .balign 4096; .text;"
        ".type switch_stacks, @function; switch_stacks: .cfi_startproc; push %rbp;"
        ".cfi_def_cfa_offset 16; .cfi_offset %rbp, -16; mov %rsp, %rbp; .cfi_def_cfa_register %rbp;"
        "mov %rsi, %rsp; call *%rdi; ud2; .cfi_endproc; .size switch_stacks, . - switch_stacks;"
        "start_on_stack: mov %rsi, %rsp; push $0; jmp *%rdi;"
        "points_at_stale_record: sub $248, %rsp; mov other_record(%rip), %rbp; call *%rdi; ud2;"
        "points_at_other_stack: push %rbp; mov %rsp, %rbp; call *%rdi; ud2");

static char *stacks;

static void wait_here(void)
{
    char byte;
    if (write(STDOUT_FILENO, "ready\n", 6) > 0 && read(STDIN_FILENO, &byte, 1) >= 0)
        abort();
}

static void *map(void *address, size_t size, int protection, int flags, int file, off_t offset)
{
    void *mapped = mmap(address, size, protection, flags, file, offset);
    if (mapped == MAP_FAILED)
        exit(2);
    return mapped;
}

/* The program is not position independent, and starts at this address. */
static off_t offset_in_file(link_function *function)
{
    return (off_t)((uintptr_t)function - 0x400000);
}

static void mapped_again(void)
{
    int file = open("/proc/self/exe", O_RDONLY);
    ((link_function *)map(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, file,
                          offset_in_file(lone_page)))(wait_here);
}

static void moved_to_other_pages(void)
{
    void *copy =
        map(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, (void *)lone_page, PAGE);
    mremap(copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, (void *)lone_page);
    with_table(wait_here);
}

static void through_second_copy(void)
{
    void *library = dlmopen(LM_ID_NEWLM, "./lib.so", RTLD_NOW);
    ((link_function *)dlsym(library, "in_library"))(wait_here);
}

static void loaded_twice(void)
{
    in_library(through_second_copy);
}

static void covered_by_object(void)
{
    map(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); /* as a JIT has */
    announce("cover.elf");
    with_table(wait_here);
}

/* Its list is in the library, whose descriptor has no symbol once it is stripped. */
static void through_shared_memory(void)
{
    int file = memfd_create("jit", 0);
    if (ftruncate(file, PAGE))
        exit(2);
    char *code =
        map((void *)FIXED_CODE, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED | MAP_FIXED, file, 0);
    char *writable =
        map(code + PAGE, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0);
    static const uint8_t link[] = {0x50, 0xff, 0xd7, 0x58, 0xc3}; /* push; call rdi; pop; ret */
    memcpy(writable, link, sizeof link);
    announce("jit.elf");
    ((link_function *)code)(wait_here);
}

/* Three stacks in one region. An older kernel leaves the guards as pages that are never written,
 * which is how a core has them anyway. */
static char *stack_top(size_t index)
{
    if (!stacks)
        stacks = map(NULL, (size_t)3 * STACK_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!getenv("NO_GUARDS"))
        madvise(stacks + index * STACK_BYTES, PAGE, GUARD_INSTALL);
    return stacks + (index + 1) * STACK_BYTES;
}

static void *on_lower_stack(void *none)
{
    switch_stacks(wait_here, stack_top(1));
    return none;
}

static void between_guarded_stacks(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack_top(0) - STACK_BYTES, STACK_BYTES);
    pthread_create(&thread, &attributes, on_lower_stack, NULL);
    pthread_join(thread, NULL);
}

/* The frame pointer that `points_at_other_stack` has set is overwritten where this saves it. */
static void spoil_frame_pointer(void)
{
    *(void **)__builtin_frame_address(0) = other_record;
    wait_here();
}

static void on_spoiled_stack(void)
{
    points_at_other_stack(spoil_frame_pointer);
}

static void leave_record(void)
{
    other_record = __builtin_frame_address(0);
}

static void innocent(void)
{
    leave_record();
}

static void pointer_into_another_stack(void)
{
    void **record = (void **)stack_top(1) - 8;
    innocent();
    record[1] = ((void *volatile *)other_record)[1];
    other_record = (void *)record;
    start_on_stack(on_spoiled_stack, stack_top(0));
}

static void pointer_to_stale_record(void)
{
    innocent();
    points_at_stale_record(wait_here);
}

static void in_coroutine(void)
{
    wait_here();
}

static void coroutine_with_link(void)
{
    static ucontext_t context, link;
    getcontext(&context);
    context.uc_stack = (stack_t){stack_top(1) - STACK_BYTES + PAGE, 0, STACK_BYTES - PAGE};
    context.uc_link = &link;
    makecontext(&context, in_coroutine, 0);
    swapcontext(&link, &context);
}

static void coroutine_with_no_caller(void)
{
    start_on_stack(in_coroutine, stack_top(1));
}

#define SCENARIO(name) {#name, name}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {SCENARIO(mapped_again),
                     SCENARIO(moved_to_other_pages),
                     SCENARIO(loaded_twice),
                     SCENARIO(covered_by_object),
                     SCENARIO(through_shared_memory),
                     SCENARIO(between_guarded_stacks),
                     SCENARIO(pointer_into_another_stack),
                     SCENARIO(pointer_to_stale_record),
                     SCENARIO(coroutine_with_link),
                     SCENARIO(coroutine_with_no_caller)};
    for (size_t at = 0; count == 2 && at < sizeof scenarios / sizeof *scenarios; at++)
        if (!strcmp(words[1], scenarios[at].name))
            scenarios[at].run();
    return 2;
}

#endif
