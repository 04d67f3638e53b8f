/* A trace has no prologue: the interpreter jumps to it, and it runs in the interpreter's frame. It
 * moves the stack pointer at most twice, to make room for spills and to give that back, and LuaJIT
 * records by how much. So two instructions are looked for, and nothing is decoded.
 *
 * The rules are for debuggers only. Handing them to the C++ unwinder would hide the handler that
 * LuaJIT registers there for errors in traces. */
#include "luajit/x86_64.h"

#include "format/frame_rules.h"

#include <string.h>

enum {
    MAX_ADJUSTMENT_BYTES = 7,
    JUMP_BYTES = 5,
    SET_STATE_BYTES = 11
};

static const c_frame *interpreter_frame(uintptr_t address)
{
    const c_frame *frame = (const c_frame *)(address & ~(uintptr_t)C_FRAME_FLAGS);
    while (frame && frame->result_count < 0)
        frame = (const c_frame *)(frame->previous & ~(uintptr_t)C_FRAME_FLAGS);
    return frame;
}

const bytecode *x86_64_leave_call(uintptr_t *address)
{
    const c_frame *inner = HOST_IS_X86_64 ? interpreter_frame(*address) : NULL;
    const c_frame *outer = inner ? interpreter_frame(inner->previous) : NULL;
    *address = (uintptr_t)outer;
    return outer ? outer->position : NULL;
}

/* add rsp, amount */
static size_t encode_adjustment(int32_t amount, uint8_t *bytes)
{
    bool is_short = amount >= INT8_MIN && amount <= INT8_MAX;
    memcpy(bytes, (uint8_t[]){0x48, is_short ? 0x83 : 0x81, 0xc4}, 3);
    memcpy(bytes + 3, &amount, sizeof amount);
    return is_short ? 4 : 7;
}

/* mov dword [r14 + offset], number */
static bool sets_trace_number(const uint8_t *code, uint32_t number)
{
    return !memcmp(code, "\x41\xc7\x86", 3) && !memcmp(code + 7, &number, sizeof number);
}

/* The offset after the instruction that makes room, or 0. The next one stores the trace's number,
 * which tells it from bytes that only look the same. */
static uint32_t find_growth(const trace *trace, int32_t growth)
{
    uint8_t bytes[MAX_ADJUSTMENT_BYTES];
    size_t length = encode_adjustment(-growth, bytes);
    const uint8_t *end = trace->code + trace->code_size;
    for (const uint8_t *next = trace->code;
         (next = memmem(next, (size_t)(end - next), bytes, length)); next++)
        if ((size_t)(end - next) >= length + SET_STATE_BYTES &&
            sets_trace_number(next + length, trace->number))
            return (uint32_t)(next + length - trace->code);
    return 0;
}

/* The offset after the instruction that gives the room back, or 0. A jump is all that follows. */
static uint32_t find_release(const trace *trace)
{
    uint8_t bytes[MAX_ADJUSTMENT_BYTES];
    size_t length = encode_adjustment(trace->spill_bytes, bytes);
    if (trace->code_size < length + JUMP_BYTES)
        return 0;
    const uint8_t *jump = trace->code + trace->code_size - JUMP_BYTES;
    return *jump == 0xe9 && !memcmp(jump - length, bytes, length) ? (uint32_t)(jump - trace->code)
                                                                  : 0;
}

/* The interpreter saves four registers on entry, and r12 and r13 when it enters a trace. */
static const jitlamp_frame_rule saved[] = {{0, JITLAMP_RULE_SAVED, JITLAMP_X86_64_RBP, -16},
                                           {0, JITLAMP_RULE_SAVED, JITLAMP_X86_64_RBX, -24},
                                           {0, JITLAMP_RULE_SAVED, 15, -32},
                                           {0, JITLAMP_RULE_SAVED, 14, -40},
                                           {0, JITLAMP_RULE_SAVED, 12, -80},
                                           {0, JITLAMP_RULE_SAVED, 13, -88}};

static jitlamp_frame_rule with_spills(uint32_t offset, int32_t bytes)
{
    return (jitlamp_frame_rule){offset, JITLAMP_RULE_CFA, JITLAMP_X86_64_RSP, TRACE_FRAME + bytes};
}

size_t x86_64_frame_rules(const trace *trace, const struct trace *parent,
                          jitlamp_frame_rule rules[X86_64_MAX_RULES])
{
    int32_t inherited = parent ? parent->spill_bytes : 0;
    bool grows = trace->spill_bytes != inherited;
    bool releases = trace->spill_bytes && !trace->loop_offset;
    uint32_t grown = grows ? find_growth(trace, trace->spill_bytes - inherited) : 0;
    uint32_t released = releases ? find_release(trace) : 0;
    if ((grows && !grown) || (releases && !released) || (trace->root && !parent)) {
        rules[0] = (jitlamp_frame_rule){0, JITLAMP_RULE_UNKNOWN, JITLAMP_X86_64_RETURN_ADDRESS, 0};
        return 1;
    }
    size_t count = sizeof saved / sizeof *saved;
    memcpy(rules, saved, sizeof saved);
    rules[count++] = with_spills(0, inherited);
    if (grows)
        rules[count++] = with_spills(grown, trace->spill_bytes);
    if (releases)
        rules[count++] = with_spills(released, 0);
    return count;
}

/* A stub runs in the frame of whichever trace is leaving, so the stack pointer says nothing. But
 * the running thread points to the interpreter's frame. */
size_t x86_64_stub_rules(const interpreter *interpreter, jitlamp_frame_rule rules[X86_64_MAX_RULES])
{
    size_t count = sizeof saved / sizeof *saved;
    memcpy(rules, saved, sizeof saved);
    rules[count++] = (jitlamp_frame_rule){0, JITLAMP_RULE_CFA, 14, interpreter->running_thread};
    rules[count++] = (jitlamp_frame_rule){0, JITLAMP_RULE_CFA, REGISTER_POINTER_AT_CFA,
                                          offsetof(lua_thread, c_frame)};
    rules[count++] =
        (jitlamp_frame_rule){0, JITLAMP_RULE_CFA, REGISTER_POINTER_AT_CFA, INTERPRETER_FRAME};
    return count;
}
