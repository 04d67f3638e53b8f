/* Frame rules as .eh_frame: one CIE an object, and one FDE a range. */
#ifndef JITLAMP_EMIT_FRAMES_H
#define JITLAMP_EMIT_FRAMES_H

#include "format/frame_rules.h"
#include "runtime/code/function.h"
#include "runtime/emit/cpu.h"

typedef struct frame_state {
    uint32_t cfa_register;
    int32_t cfa_offset;
    bool is_cfa_indirect; /* the CFA is the pointer at that address, plus `cfa_addend` */
    int32_t cfa_addend;
    uint8_t kinds[JITLAMP_REGISTER_COUNT]; /* a jitlamp_rule_kind, or 0 for as at the call */
    int32_t values[JITLAMP_REGISTER_COUNT];
} frame_state;

/* libgcc cannot tell that it lacks a register. It leaves a lost one as it is, so that a catch block
 * runs with a wrong value, and it faults when it reads one that it has no location for. So where
 * the rules need such a register, libgcc is given rules that end the stack. */
typedef enum frame_reader {
    READER_DEBUGGER, /* takes the rules as they are */
    READER_BOTH,     /* of an object file: as from a compiler, rules may use any general register */
    READER_LIBGCC    /* in a frame that has made a call, it has only the callee-saved registers */
} frame_reader;

/* Carries one function's frame from each of its ranges into the next. */
typedef struct frame_writer {
    buffer *out;
    const target_cpu *cpu;
    frame_reader reader;
    bool ends_stack; /* the reader cannot use `state`, and has been told to stop instead */
    jitlamp_frame_kind kind;
    const uint8_t *rows;
    size_t rows_left;
    const jitlamp_frame_rule *preset; /* the list being played, */
    uint32_t preset_offset;           /* and where */
    jitlamp_frame_rule rule;          /* the next to apply; of kind 0 after the last */
    frame_state state;
    frame_state remembered;
    unsigned pointer_count; /* rules with REGISTER_POINTER_AT_CFA so far */
    int32_t pointer_offsets[MOST_POINTERS_TO_CFA];
} frame_writer;

enum {
    CIE_AUGMENTATION_AT = 9,
    CIE_RULES_AT = 13,
    FDE_LENGTH_OF_CODE_AT = 16,
    FDE_RULES_AT = 24
};

void frames_write_cie(buffer *out, const target_cpu *cpu) INTERNAL(frames_write_cie);
void frames_begin(frame_writer *writer, buffer *out, const target_cpu *cpu, frame_reader reader,
                  const function_fields *fields) INTERNAL(frames_begin);

/* `offset` is the range's in its function. Writes nothing for JITLAMP_FRAME_UNKNOWN. */
void frames_write_range(frame_writer *writer, const range_node *range, uint32_t offset)
    INTERNAL(frames_write_range);

/* Puts a CIE and the range's FDE in place of what the writer's buffer held. False for
 * JITLAMP_FRAME_UNKNOWN. */
bool frames_write_alone(frame_writer *writer, const range_node *range, uint32_t offset)
    INTERNAL(frames_write_alone);

static inline size_t frames_record_size(const uint8_t *record)
{
    uint32_t length;
    memcpy(&length, record, sizeof length);
    return sizeof length + length;
}

#endif
