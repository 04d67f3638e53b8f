/* The frames of HotSpot's interpreter. Each has a frame pointer, below which lie its caller's stack
 * pointer, its method, and the address of its bytecode as of its last call. */
#ifndef JITLAMP_TOOLS_LANGUAGES_HOTSPOT_INTERPRETER_H
#define JITLAMP_TOOLS_LANGUAGES_HOTSPOT_INTERPRETER_H

#include "tools/languages/hotspot/methods.h"

/* In words from the frame pointer. */
enum {
    SLOT_RETURN = 1,
    SLOT_SENDER = -1,
    SLOT_METHOD = -3,
    SLOT_CACHE = -6,
    SLOT_LOCALS = -7,
    SLOT_BYTECODE = -8,
    FIXED_SLOT_COUNT = 9
};

/* Whose frame the frame pointer is of. */
typedef enum interpreter_stage {
    STAGE_UNKNOWN,
    STAGE_ENTERING, /* still the caller's */
    STAGE_RUNNING,
    STAGE_LEAVING /* the caller's again */
} interpreter_stage;

interpreter_stage interpreter_stage_at(jvm *jvm, uint64_t pc);

/* Finds the method of a whole frame, and its bytecode. `bytecode` is the register that may have a
 * later one than the frame has, or 0. False if the frame's slots do not agree with one another. */
bool interpreter_read_frame(const jvm *jvm, uint64_t frame, uint64_t bytecode, java_method *method,
                            uint32_t *index);

#endif
