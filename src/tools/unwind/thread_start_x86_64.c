#include "tools/unwind/thread_start.h"

enum {
    CLONE = 56,
    CLONE3 = 435,
    CALL_BYTES = 7, /* mov eax, NUMBER; syscall */
    TEST_BYTES = 7  /* test rax, rax; and two short jumps */
};

bool thread_has_just_started(modules *modules, const registers *registers)
{
    uint64_t result;
    if (modules->loader.process->cpu != &cpu_x86_64 ||
        !registers_get(registers, JITLAMP_X86_64_RAX, &result) || result)
        return false;
    for (uint64_t past = 0; past < TEST_BYTES; past++) {
        uint8_t code[CALL_BYTES + 3];
        uint32_t number;
        if (!modules_read_code(modules, registers->pc - past - CALL_BYTES, code, sizeof code))
            continue;
        memcpy(&number, code + 1, sizeof number);
        if (code[0] == 0xb8 && (number == CLONE || number == CLONE3) &&
            !memcmp(code + 5, "\x0f\x05\x48\x85\xc0", 5))
            return true;
    }
    return false;
}
