#include "x86_64.h"

#include "source.h"

#include <string.h>

enum {
    RAX = 0,
    RCX = 1,
    RDX = 2,
    RSI = 6,
    RDI = 7,
    R8 = 8,
    R9 = 9,

    OPCODE_STORE = 0x89,
    OPCODE_LOAD = 0x8b,

    /* So that every jump, call and slot is within a 32-bit displacement. */
    MAX_CODE_BYTES = 1 << 30
};

static const uint8_t argument_registers[MAX_ARGUMENTS] = {RDI, RSI, RDX, RCX, R8, R9};

static void emit_bytes(machine_code *code, const void *bytes, size_t count)
{
    if (code->count + count > MAX_CODE_BYTES)
        fail("the program needs more than 1 GiB of machine code");
    for (size_t index = 0; index < count; index++)
        APPEND(*code, ((const uint8_t *)bytes)[index]);
}

#define EMIT(code, ...) emit_bytes(code, (uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

static patch emit_field(machine_code *code, int32_t value)
{
    emit_bytes(code, &value, sizeof value);
    return code->count;
}

static void patch_field(machine_code *code, patch field, int32_t value)
{
    memcpy(code->items + field - sizeof value, &value, sizeof value);
}

/* The first two instructions are the ones that JITLAMP_FRAME_POINTER stands for. */
patch emit_prologue(machine_code *code)
{
    EMIT(code, 0x55);             /* push rbp */
    EMIT(code, 0x48, 0x89, 0xe5); /* mov rbp, rsp */
    EMIT(code, 0x48, 0x81, 0xec); /* sub rsp, size */
    return emit_field(code, 0);
}

void patch_frame_size(machine_code *code, patch prologue, size_t slot_count)
{
    patch_field(code, prologue, (int32_t)((slot_count + 1) / 2 * 16));
}

size_t emit_epilogue(machine_code *code)
{
    EMIT(code, 0xc9); /* leave */
    EMIT(code, 0xc3); /* ret */
    return code->count - 1;
}

void emit_constant(machine_code *code, int64_t value)
{
    if (value == (int32_t)value) {
        EMIT(code, 0x48, 0xc7, 0xc0); /* mov rax, value */
        emit_field(code, (int32_t)value);
    } else {
        EMIT(code, 0x48, 0xb8); /* movabs rax, value */
        emit_bytes(code, &value, sizeof value);
    }
}

/* Slot 0 is at rbp - 8, slot 1 at rbp - 16, and so on. */
static void emit_slot_move(machine_code *code, uint8_t opcode, uint8_t reg, size_t slot)
{
    EMIT(code, reg < R8 ? 0x48 : 0x4c, opcode, 0x85 | (reg & 7) << 3);
    emit_field(code, -8 * (int32_t)(slot + 1));
}

void emit_load(machine_code *code, size_t slot)
{
    emit_slot_move(code, OPCODE_LOAD, RAX, slot);
}

void emit_store(machine_code *code, size_t slot)
{
    emit_slot_move(code, OPCODE_STORE, RAX, slot);
}

void emit_load_argument(machine_code *code, size_t argument, size_t slot)
{
    emit_slot_move(code, OPCODE_LOAD, argument_registers[argument], slot);
}

void emit_store_parameter(machine_code *code, size_t parameter, size_t slot)
{
    emit_slot_move(code, OPCODE_STORE, argument_registers[parameter], slot);
}

static void emit_flag(machine_code *code, operation comparison)
{
    static const uint8_t opcodes[] = {
        [OPERATION_EQUAL] = 0x94,   [OPERATION_NOT_EQUAL] = 0x95,
        [OPERATION_LESS] = 0x9c,    [OPERATION_LESS_EQUAL] = 0x9e,
        [OPERATION_GREATER] = 0x9f, [OPERATION_GREATER_EQUAL] = 0x9d,
    };
    EMIT(code, 0x0f, opcodes[comparison], 0xc0); /* setCC al */
    EMIT(code, 0x0f, 0xb6, 0xc0);                /* movzx eax, al */
}

void emit_binary(machine_code *code, operation operation, size_t left_slot)
{
    EMIT(code, 0x48, 0x89, 0xc1); /* mov rcx, rax */
    emit_load(code, left_slot);
    switch (operation) {
    case OPERATION_ADD:
        EMIT(code, 0x48, 0x01, 0xc8); /* add rax, rcx */
        break;
    case OPERATION_SUBTRACT:
        EMIT(code, 0x48, 0x29, 0xc8); /* sub rax, rcx */
        break;
    case OPERATION_MULTIPLY:
        EMIT(code, 0x48, 0x0f, 0xaf, 0xc1); /* imul rax, rcx */
        break;
    case OPERATION_DIVIDE:
    case OPERATION_REMAINDER:
        EMIT(code, 0x48, 0x99);       /* cqo */
        EMIT(code, 0x48, 0xf7, 0xf9); /* idiv rcx */
        if (operation == OPERATION_REMAINDER)
            EMIT(code, 0x48, 0x89, 0xd0); /* mov rax, rdx */
        break;
    default:
        EMIT(code, 0x48, 0x39, 0xc8); /* cmp rax, rcx */
        emit_flag(code, operation);
    }
}

static void emit_test(machine_code *code)
{
    EMIT(code, 0x48, 0x85, 0xc0); /* test rax, rax */
}

void emit_negate(machine_code *code)
{
    EMIT(code, 0x48, 0xf7, 0xd8); /* neg rax */
}

void emit_not(machine_code *code)
{
    emit_test(code);
    emit_flag(code, OPERATION_EQUAL);
}

void emit_truth(machine_code *code)
{
    emit_test(code);
    emit_flag(code, OPERATION_NOT_EQUAL);
}

void emit_peek(machine_code *code)
{
    EMIT(code, 0x48, 0x8b, 0x00); /* mov rax, [rax] */
}

patch emit_jump(machine_code *code)
{
    EMIT(code, 0xe9); /* jmp */
    return emit_field(code, 0);
}

patch emit_jump_if(machine_code *code, bool truth)
{
    emit_test(code);
    EMIT(code, 0x0f, truth ? 0x85 : 0x84); /* jnz or jz */
    return emit_field(code, 0);
}

patch emit_call(machine_code *code)
{
    EMIT(code, 0xe8); /* call */
    return emit_field(code, 0);
}

void patch_target(machine_code *code, patch jump_or_call, size_t target)
{
    patch_field(code, jump_or_call, (int32_t)target - (int32_t)jump_or_call);
}

void emit_host_call(machine_code *code, int64_t (*function)(int64_t))
{
    EMIT(code, 0x48, 0x89, 0xc7); /* mov rdi, rax */
    emit_constant(code, (intptr_t)function);
    EMIT(code, 0xff, 0xd0); /* call rax */
}
