#include "support/scenario.h"

#include "support/model.h"

static uintptr_t slot(size_t index)
{
    return index * SLOT_BYTES;
}

void scenario_run(size_t functions)
{
    /* Merges. */
    for (size_t index = 0; index < functions; index++)
        model_add(placement_at(slot(index), 56));
    model_flush(JITLAMP_FLUSH_NEW);
    /* The first reuse rewrites an object, and the later ones cut it. */
    for (size_t index = 1; index < 8; index += 2) {
        model_remove(CODE_BASE + slot(index));
        model_add(placement_at(slot(index), 40));
    }
    /* One function in the place of two objects' functions, and moves. */
    model_remove(CODE_BASE + slot(9));
    model_remove(CODE_BASE + slot(functions - 2));
    placement both = {2, {{CODE_BASE + slot(functions - 2), 16}, {CODE_BASE + slot(9), 16}}};
    model_add(both);
    both.ranges[1].start += 8;
    model_move(both.ranges[0].start, both);
    model_move(CODE_BASE + slot(2), placement_at(slot(2) + 4, 56));
    model_move(CODE_BASE + slot(4), placement_at(slot(1000), 56));
    model_flush(JITLAMP_FLUSH_NEW);
    /* Enough removes that objects are rebuilt, or go. */
    for (size_t index = 10; index < functions; index++) {
        model_remove(CODE_BASE + slot(index));
        if (index == 12)
            model_flush(JITLAMP_FLUSH_SAFE);
    }
    model_flush(JITLAMP_FLUSH_SAFE);
}
