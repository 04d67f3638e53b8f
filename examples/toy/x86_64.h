/* The assembler. Every value is computed in rax, and waits in a numbered slot of the frame. Nothing
 * is pushed after the prologue, so the stack is always aligned for a call. Calls are System V's. */
#ifndef TOY_X86_64_H
#define TOY_X86_64_H

#include "array.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_ARGUMENTS = 6 /* those that go in registers */
};

typedef ARRAY(uint8_t) machine_code;

typedef enum operation {
    OPERATION_ADD,
    OPERATION_SUBTRACT,
    OPERATION_MULTIPLY,
    OPERATION_DIVIDE,
    OPERATION_REMAINDER,
    OPERATION_EQUAL,
    OPERATION_NOT_EQUAL,
    OPERATION_LESS,
    OPERATION_LESS_EQUAL,
    OPERATION_GREATER,
    OPERATION_GREATER_EQUAL
} operation;

/* A field of an instruction that is filled in later: the offset of its end. */
typedef size_t patch;

patch emit_prologue(machine_code *code);
void patch_frame_size(machine_code *code, patch prologue, size_t slot_count);
/* Returns the offset of the `ret`. */
size_t emit_epilogue(machine_code *code);

void emit_constant(machine_code *code, int64_t value);
void emit_load(machine_code *code, size_t slot);
void emit_store(machine_code *code, size_t slot);
void emit_load_argument(machine_code *code, size_t argument, size_t slot);
void emit_store_parameter(machine_code *code, size_t parameter, size_t slot);

void emit_binary(machine_code *code, operation operation, size_t left_slot);
void emit_negate(machine_code *code);
void emit_not(machine_code *code);
void emit_truth(machine_code *code); /* 1 for anything but 0 */
void emit_peek(machine_code *code);

patch emit_jump(machine_code *code);
patch emit_jump_if(machine_code *code, bool truth);
patch emit_call(machine_code *code);
void patch_target(machine_code *code, patch jump_or_call, size_t target);
/* Passes the current value to a C function. */
void emit_host_call(machine_code *code, int64_t (*function)(int64_t));

#endif
