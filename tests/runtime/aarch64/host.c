/* Generates three AArch64 functions and runs them: main calls outer, outer calls middle twice, and
 * middle leaves by a different `ret` each time, once after calling leaf. Exits with 0 if the sum
 * is right. */
#include <jitlamp/jit.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static const uint32_t program[] = {
    /* outer */
    0xa9bf7bfd, /* stp x29, x30, [sp, #-16]! */
    0x910003fd, /* mov x29, sp */
    0xd2800000, /* mov x0, #0 */
    0x94000004, /* bl middle */
    0x94000003, /* bl middle */
    0xa8c17bfd, /* ldp x29, x30, [sp], #16 */
    0xd65f03c0, /* ret */
    /* middle */
    0xa9bf7bfd, /* stp x29, x30, [sp, #-16]! */
    0x910003fd, /* mov x29, sp */
    0xb5000080, /* cbnz x0, past the first ret */
    0xd2800520, /* mov x0, #41 */
    0xa8c17bfd, /* ldp x29, x30, [sp], #16 */
    0xd65f03c0, /* ret */
    0xd10083ff, /* sub sp, sp, #32 */
    0x94000004, /* bl leaf */
    0x910003bf, /* mov sp, x29 */
    0xa8c17bfd, /* ldp x29, x30, [sp], #16 */
    0xd65f03c0, /* ret */
    /* leaf */
    0x91000400, /* add x0, x0, #1 */
    0xd65f03c0, /* ret */
};

enum {
    RET = 0xd65f03c0,
    MOST_INSTRUCTIONS = sizeof program / sizeof *program
};

/* For the debugger. */
uint32_t *code;

/* Instruction number N of the program, from 0, is on line N + 1. */
static void describe(const char *name, uint32_t first, uint32_t count, jitlamp_frame_kind frame)
{
    jitlamp_line lines[MOST_INSTRUCTIONS];
    uint32_t returns[MOST_INSTRUCTIONS];
    jitlamp_range range = {(uintptr_t)(code + first), count * sizeof *code};
    jitlamp_function function = {.size = sizeof function,
                                 .name = name,
                                 .ranges = &range,
                                 .range_count = 1,
                                 .file = "program.s",
                                 .lines = lines,
                                 .line_count = count,
                                 .frame = frame,
                                 .returns = returns};
    for (uint32_t index = 0; index < count; index++) {
        lines[index] = (jitlamp_line){.offset = 4 * index, .line = first + index + 1};
        if (frame == JITLAMP_FRAME_POINTER && code[first + index] == RET)
            returns[function.return_count++] = 4 * index;
    }
    jitlamp_error error;
    if (jitlamp_jit_add(&function, &error)) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

__attribute__((noinline)) static void generated(void)
{
    __builtin___clear_cache((char *)code, (char *)code + sizeof program);
}

int main(void)
{
    code = mmap(NULL, sizeof program, PROT_READ | PROT_WRITE | PROT_EXEC,
                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED)
        return 1;
    memcpy(code, program, sizeof program);
    describe("outer", 0, 7, JITLAMP_FRAME_POINTER);
    describe("middle", 7, 11, JITLAMP_FRAME_POINTER);
    describe("leaf", 18, 2, JITLAMP_FRAME_LEAF);
    generated();
    return ((long (*)(void))(uintptr_t)code)() != 42;
}
