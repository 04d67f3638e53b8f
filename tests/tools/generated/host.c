/* Calls through three generated functions, `outer`, `middle` and `inner`, and there takes orders
 * from standard input. It describes them nowhere: the tests write its perf map and its jitdump. The
 * file "code" gets the address of the first, and each has a slot of 64 bytes. */
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SLOT_BYTES = 64,
    CODE_BYTES = 1 << 20
};

typedef void link_function(void *const *chain);

/* It keeps no frame pointer. */
static const uint8_t link_code[] = {
    0x48, 0x83, 0xec, 0x18, /* sub rsp, 24 */
    0x48, 0x83, 0xc7, 0x08, /* add rdi, 8 */
    0xff, 0x17,             /* call [rdi] */
    0x48, 0x83, 0xc4, 0x18, /* add rsp, 24 */
    0xc3,                   /* ret */
};

static FILE *unflushed;

static void require(bool has_worked)
{
    if (!has_worked)
        exit(2);
}

/* Copies a file to the end of a log, through a stream that is never flushed. */
static void buffer(FILE *stream)
{
    char bytes[2048];
    int from = open("buffered", O_RDONLY | O_CLOEXEC);
    ssize_t count = from < 0 ? 0 : read(from, bytes, sizeof bytes);
    require(count > 0 && stream);
    fwrite(bytes, 1, (size_t)count, stream);
}

static void obey(const char *order, const char *argument)
{
    if (!strcmp(order, "hold")) {
        require(open(argument, O_WRONLY | O_CLOEXEC) >= 0);
    } else if (!strcmp(order, "map")) {
        int file = open(argument, O_RDONLY | O_CLOEXEC);
        require(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0) != MAP_FAILED);
        close(file);
    } else if (!strcmp(order, "buffer")) {
        buffer(unflushed = fopen(argument, "a"));
    } else if (!strcmp(order, "exec")) {
        execl(argument, argument, NULL);
    } else {
        abort();
    }
}

static void serve(void)
{
    char order[16], argument[4096];
    while (puts("ready"), fflush(stdout), scanf("%15s %4095s", order, argument) == 2)
        obey(order, argument);
}

int main(void)
{
    uint8_t *code = mmap(NULL, CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    FILE *address = fopen("code", "w");
    require(code != MAP_FAILED && address);
    fprintf(address, "%p", (void *)code);
    fclose(address);
    void *chain[] = {code, code + SLOT_BYTES, code + (size_t)2 * SLOT_BYTES, (void *)serve};
    for (size_t at = 0; at < 3; at++)
        memcpy(chain[at], link_code, sizeof link_code);
    ((link_function *)code)(chain);
    return 0;
}
