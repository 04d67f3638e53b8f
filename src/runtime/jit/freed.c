#include "runtime/jit/freed.h"

/* Announcing every reuse would make a host that empties and refills its code cache quadratic. */
enum {
    NOTE_COUNT = 256
};

static jitlamp_range notes[NOTE_COUNT];
static size_t noted;

void freed_note(const code_function *function)
{
    FOR_EACH_RANGE (range, function)
        notes[noted++ % NOTE_COUNT] = (jitlamp_range){range->start, range->length};
}

bool freed_is_reused(const code_function *function)
{
    bool is_reused = false;
    for (size_t index = 0; index < noted && index < NOTE_COUNT; index++) {
        jitlamp_range *note = &notes[index];
        FOR_EACH_RANGE (range, function)
            if (note->start < range_end(range) && range->start < note->start + note->length) {
                *note = (jitlamp_range){0};
                is_reused = true;
            }
    }
    return is_reused;
}

void freed_forget(void)
{
    noted = 0;
}
