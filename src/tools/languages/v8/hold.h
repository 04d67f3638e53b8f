/* What must be copied of V8's heap while a live thread holds still.
 *
 * A closure is often young, and moves within milliseconds, so that of every frame is copied. What
 * it leads to is old, and moves only in a rare compaction. All of that is copied the first time
 * that a frame is seen at an instruction. After that the walk has it by heart, or reads it late and
 * checks that it still fits the frame. So a profiler's pause is short once its program has warmed
 * up. */
#ifndef JITLAMP_TOOLS_LANGUAGES_V8_HOLD_H
#define JITLAMP_TOOLS_LANGUAGES_V8_HOLD_H

#include "tools/languages/v8/objects.h"

enum {
    V8_HELD_KEY_COUNT = 1 << 14
};

/* Hashes of what has been copied before. Only the tracer uses it. All zeros to begin. */
typedef struct v8_held {
    uint32_t keys[V8_HELD_KEY_COUNT];
} v8_held;

void v8_hold(const v8_heap *heap, v8_held *held, const thread *thread);

#endif
