#include "tools/stacks/instructions_aarch64.h"

#include "tools/stacks/constants.h"

enum {
    CALL_NUMBER = 8, /* its register */
    MOST_STEPS = 8
};

static const uint32_t svc = 0xd4000001, ret = 0xd65f03c0, bti_c = 0xd503245f, nop = 0xd503201f;

static uint32_t instruction_at(modules *modules, uint64_t address)
{
    uint32_t code;
    return modules_read_code(modules, address, &code, sizeof code) ? code : 0;
}

/* The kernel winds an interrupted call back to its instruction, with its first argument restored. A
 * call that will not be restarted has its result there, which is no futex's address. */
system_call aarch64_system_call(modules *modules, const registers *registers)
{
    system_call call = {0};
    call.is_known = registers_get(registers, CALL_NUMBER, &call.number) &&
                    (instruction_at(modules, registers->pc) == svc ||
                     instruction_at(modules, registers->pc - 4) == svc);
    memcpy(call.arguments, registers->values, sizeof call.arguments);
    return call;
}

/* Only instructions whose registers are all x0. */
static bool execute(modules *modules, uint64_t pc, uint32_t code, uint64_t *x0)
{
    uint64_t immediate = code >> 10 & 0xfff;
    if ((code & 0xffc003ff) == 0xf9400000) /* ldr x0, [x0, #offset] */
        return constant_read_word(modules, *x0 + 8 * immediate, x0);
    if ((code & 0xffc003ff) == 0x91000000) { /* add x0, x0, #offset */
        *x0 += immediate;
        return true;
    }
    if ((code & 0x1f00001f) == 0x10000000) { /* adr or adrp x0, label */
        uint64_t bits = (code >> 5 & 0x7ffff) << 2 | (code >> 29 & 3);
        uint64_t offset = (uint64_t)((int64_t)(bits << 43) >> 43);
        *x0 = code >> 31 ? (pc & -(uint64_t)4096) + (offset << 12) : pc + offset;
        return true;
    }
    return code == bti_c || code == nop;
}

bool aarch64_evaluate_getter(modules *modules, uint64_t function, uint64_t argument,
                             uint64_t *result)
{
    *result = argument;
    for (uint64_t step = 0, pc = function; step < MOST_STEPS; step++, pc += 4) {
        uint32_t code = instruction_at(modules, pc);
        if (code == ret)
            return true;
        if (!execute(modules, pc, code, result))
            return false;
    }
    return false;
}
