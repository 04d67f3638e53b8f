/* The shortest complete embedding: generate a function, name it, and call it. It traps, so
 *
 *     gdb -ex run -ex bt build/examples/shortest
 *
 * shows "#0 ... in answer () at script.js:42" where there would be "?? ()". */
#include <jitlamp/jit.h>

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#if defined(__x86_64__)
static const uint8_t instructions[] = {0x0f, 0x0b}; /* ud2 */
#elif defined(__aarch64__)
static const uint8_t instructions[] = {0x00, 0x00, 0x00, 0x00}; /* udf #0 */
#endif

int main(void)
{
    size_t length = sizeof instructions;
    char *code =
        mmap(NULL, length, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED) {
        perror("mmap");
        return 1;
    }
    memcpy(code, instructions, length);
    __builtin___clear_cache(code, code + length);

    jitlamp_range range = {(uintptr_t)code, length};
    jitlamp_function function = {
        .size = sizeof function,
        .name = "answer",
        .ranges = &range,
        .range_count = 1,
        .file = "script.js",
        .line = 42,
        .frame = JITLAMP_FRAME_LEAF,
    };
    jitlamp_error error;
    if (jitlamp_jit_add(&function, &error) != JITLAMP_OK)
        fprintf(stderr, "%s\n", error.message);

    ((void (*)(void))code)();
    return 0;
}
