/* How far the frame at each instruction can be trusted, as nothing says whether a call returns. */
#ifndef JITLAMP_DERIVE_TRUST_H
#define JITLAMP_DERIVE_TRUST_H

#include "derive/machine.h"

typedef enum trust_level {
    TRUST_NONE,     /* only a guess, or a call that may well not return, leads here */
    TRUST_ASSUMED,  /* a call leads here, and nothing suggests another frame */
    TRUST_CONFIRMED /* it fits an entry's frame, or the code leaves with the caller's restored */
} trust_level;

typedef struct trust {
    const graph *graph;
    uint8_t *facts;  /* for each op, from the last time that it ran */
    uint8_t *levels; /* for each op; NULL if no call is suspect and no rules are to be checked */
    int64_t frame;   /* at a call or an unlisted jump, or 0 */
    bool has_differing_frames;
    bool has_pushed_arguments;
    bool has_framed_jump; /* an unlisted one, which is no tail call */
    /* These two are set with the levels. */
    bool has_return;
    bool has_broken_exit; /* a return that is not known to restore the caller's frame */
} trust;

/* `trust` is all zeros. False when memory has run out. Release it whatever the result. */
bool trust_init(trust *trust, const graph *graph);
void trust_reset(trust *trust);
void trust_release(trust *trust);

/* Takes each call, and each op that does not fall through, with the machine as it is there. */
void trust_observe(trust *trust, const machine *machine, const op *op);

/* Says whether the path into a block from the call above it was dropped. */
void trust_set_dropped(trust *trust, uint32_t block, bool is_dropped);

/* Sets the levels. False when memory has run out. */
bool trust_settle(trust *trust, const jitlamp_machine_code *code, const kept_state *states);

static inline trust_level trust_at(const trust *trust, const op *op)
{
    return trust->levels ? trust->levels[op - trust->graph->ops.items] : TRUST_ASSUMED;
}

#endif
