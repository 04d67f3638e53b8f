/* A runtime that announces all of its objects first and copies their code afterwards, as Julia
 * does. Each object is a program with one function, linked at a page of the arena.
 *
 * Usage: host_early WAY OBJECT...
 *
 * WAY is how the code gets there: store, alias, pwrite or mprotect. These words may follow it:
 *     bare     the objects do not show their code
 *     stale    the arena holds other code at first
 *     thread   another thread, which is spinning already, runs the code
 *     alarm    a signal comes while the debugger has the host stopped at its pwrite */
#include "format/jit_interface.h"
#include "host.h"

#include <elf.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    ARENA_BYTES = 1 << 20,
    MOST_OBJECTS = 16,
    MOST_BYTES = 1 << 16
};

typedef struct object {
    jit_code_entry entry;
    Elf64_Shdr text;
    _Alignas(8) uint8_t image[MOST_BYTES];
} object;

jit_descriptor __jit_debug_descriptor = {.version = 1};

void __jit_debug_register_code(void);
__attribute__((noinline)) void __jit_debug_register_code(void)
{
    __asm__ volatile("" ::: "memory");
}

static const char *way;
static object objects[MOST_OBJECTS];
static int count;
static atomic_int ready;
static uint8_t *writable;

static void must(bool is_done)
{
    if (is_done)
        return;
    perror("host");
    exit(2);
}

static void map_arena(void)
{
    int file = memfd_create("code", 0);
    must(file >= 0 && !ftruncate(file, ARENA_BYTES));
    int sharing = strstr(way, "alias") ? MAP_SHARED : MAP_PRIVATE;
    writable = mmap((void *)ARENA_ADDRESS, ARENA_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
                    sharing | MAP_FIXED_NOREPLACE, file, 0);
    must(writable != MAP_FAILED);
    if (strstr(way, "stale"))
        memset(writable, 0x90, ARENA_BYTES);
    if (!strstr(way, "store") && sharing == MAP_PRIVATE) /* gdb cannot write to a shared one */
        must(!mprotect(writable, ARENA_BYTES, PROT_READ | PROT_EXEC));
    if (sharing == MAP_SHARED)
        writable = mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
}

static void announce(object *object, const char *path)
{
    ssize_t size = read(open(path, O_RDONLY), object->image, MOST_BYTES);
    must(size > 0 && size < MOST_BYTES);
    Elf64_Shdr *text = (Elf64_Shdr *)(object->image + ((Elf64_Ehdr *)object->image)->e_shoff);
    while (!(text->sh_flags & SHF_EXECINSTR))
        text++;
    if (strstr(way, "bare"))
        text->sh_type = SHT_NOBITS;
    object->text = *text;
    object->entry =
        (jit_code_entry){__jit_debug_descriptor.first_entry, NULL, object->image, (size_t)size};
    __jit_debug_descriptor.first_entry = __jit_debug_descriptor.relevant_entry = &object->entry;
    __jit_debug_descriptor.action_flag = JIT_REGISTER;
    __jit_debug_register_code();
}

static void install_code(const object *object)
{
    const uint8_t *code = object->image + object->text.sh_offset;
    size_t size = object->text.sh_size;
    if (strstr(way, "pwrite")) {
        int memory = open("/proc/self/mem", O_RDWR);
        if (strstr(way, "alarm"))
            ualarm(300, 0);
        must(pwrite(memory, code, size, (off_t)object->text.sh_addr) == (ssize_t)size);
        return;
    }
    bool protects = strstr(way, "mprotect");
    uint8_t *page = writable + (object->text.sh_addr - ARENA_ADDRESS);
    must(!protects || !mprotect(page, size, PROT_READ | PROT_WRITE));
    memcpy(page, code, size);
    must(!protects || !mprotect(page, size, PROT_READ | PROT_EXEC));
}

/* The last object runs first, and each runs twice. */
static void call(int index)
{
    int (*function)(int) = (int (*)(int))objects[index].text.sh_addr;
    printf("returned %d\n", function(function(0)));
}

static void *call_when_ready(void *unused)
{
    for (int done = 0; done < count; call(count - ++done))
        while (ready == done)
            continue;
    return unused;
}

static void on_alarm(int signal)
{
    (void)signal;
}

static void announced(void)
{
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    must(argc > 2 && argc - 2 <= MOST_OBJECTS);
    way = argv[1];
    count = argc - 2;
    signal(SIGALRM, on_alarm);
    map_arena();
    pthread_t thread = 0;
    must(!strstr(way, "thread") || !pthread_create(&thread, NULL, call_when_ready, NULL));
    for (int index = 0; index < count; index++)
        announce(&objects[index], argv[index + 2]);
    announced();
    for (int index = count; index--;) {
        install_code(&objects[index]);
        ready++;
        if (!thread)
            call(index);
    }
    must(!thread || !pthread_join(thread, NULL));
    puts("done");
    return 0;
}
