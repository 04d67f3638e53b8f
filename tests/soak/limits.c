/* Usage: limits NAME COUNT. Prints "works", or the message of the refusal. */
#include "limits.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

jitlamp_error refusal;

void *zeros_of(size_t count, size_t size)
{
    void *memory =
        mmap(NULL, count * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED);
    return memory;
}

char *text_of(size_t length)
{
    return memset(zeros_of(length + 1, 1), 'f', length);
}

int main(int argc, char **argv)
{
    const attempt *lists[] = {code_attempts, heap_attempts, trace_attempts};
    REQUIRE(argc == 3);
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (const attempt *attempt = lists[list]; attempt->name; attempt++)
            if (!strcmp(attempt->name, argv[1]))
                return puts(attempt->run(strtoull(argv[2], NULL, 10)) ? refusal.message : "works") <
                       0;
    return 2;
}
