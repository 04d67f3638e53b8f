/* Runs generated code one instruction at a time, and compares each frame rule and location with the
 * truth.
 *
 * The true frame is noted from the registers when the code is entered. The true variables come from
 * a script: the assignments that an interpreter of the same program made, in their order. */
#ifndef JITLAMP_TESTS_DERIVE_VERIFIER_H
#define JITLAMP_TESTS_DERIVE_VERIFIER_H

#include <jitlamp/derive.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct scripted {
    uint32_t offset; /* where it has happened */
    uint32_t variable;
    uint64_t value;
    bool follows_jump; /* so it cannot happen in the same step as the one before */
} scripted;

typedef struct subject {
    jitlamp_range range;
    const jitlamp_details *details;
    const uint8_t *variable_sizes; /* at most 8 */
    size_t variable_count;
    const scripted *script;
    size_t script_length;
} subject;

typedef struct tally {
    uint64_t steps;
    uint64_t whole_frames; /* steps at which all that the caller needs had a rule, and a true one */
    uint64_t frame_checks; /* of a rule, at a step */
    uint64_t value_checks; /* of a variable's location, at a step */
    uint64_t wrong_frames;
    uint64_t wrong_values;
    uint64_t unplayed; /* of the script: the code and the interpreter went different ways */
} tally;

/* `run` calls the code, which must not call itself. Adds to `tally`. */
void verify(const subject *subject, void (*run)(void *context), void *context, tally *tally);

/* From now on, about one step in `period` also leaves a core of the process as it is at that step.
 * Each is in a new folder of the current one, named stop-STEP-ADDRESS-RETURN_ADDRESS. */
void verify_dump_cores(unsigned long period);

/* Leaves a JSON object open, for more members. */
void tally_print(const tally *tally);

#ifdef __cplusplus
}
#endif

#endif
