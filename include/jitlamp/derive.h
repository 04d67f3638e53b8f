/* Frame rules and variable locations, worked out from x86-64 code that is already final.
 * Link with `pkg-config --libs jitlamp-derive`. It uses malloc, and only reads the code.
 *
 *     jitlamp_machine_code code = {.size = sizeof code, .ranges = &range, .range_count = 1};
 *     jitlamp_derive_later(&code, &function.deferred, NULL);
 *     jitlamp_jit_add(&function, NULL);
 *
 * Offsets count through the ranges laid end to end, and every list is in the order of its offsets.
 *
 * Preconditions: the code is entered only at its entries; its callees keep the convention or are
 * listed in `calls`; and nothing writes to a jump table, to an instruction other than a
 * tracepoint's switch, or to a slot in which a caller's register or stack pointer is saved. Where
 * you leave `entries`, `preserved` or `calls` to the default and the code speaks against it, the
 * results say less. */
#ifndef JITLAMP_DERIVE_H
#define JITLAMP_DERIVE_H

#include <jitlamp/code.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Limits for one function. Each list may have JITLAMP_MAX_ROWS. */
#define JITLAMP_DERIVE_MAX_CODE_BYTES (1u << 26)
#define JITLAMP_DERIVE_MAX_VARIABLES (1u << 20)

typedef enum jitlamp_binding_kind {
    JITLAMP_BIND_REGISTER = 1, /* the variable gets the value that is in `reg` */
    JITLAMP_BIND_MEMORY,       /* the value in the stack at `reg` plus `value` */
    JITLAMP_BIND_ALIAS,        /* the value of variable number `value`: a move that was removed */
    JITLAMP_BIND_CONSTANT,     /* the bits of `value` */
    JITLAMP_BIND_KILL          /* a value that exists nowhere: an assignment that was removed */
} jitlamp_binding_kind;

/* A point at which a variable gets a value. Report every one: an old value is followed until then.
 * One that could never happen costs its variable every location, and leaves a note at its offset:
 * inside an instruction, or without `is_after_label` at a label that nothing falls into. */
typedef struct jitlamp_binding {
    uint32_t offset; /* after the instruction that computes the value; 0 for a parameter */
    uint32_t variable;
    jitlamp_binding_kind kind;
    uint32_t reg;
    int64_t value;
    /* It also happens on a jump to `offset`, and not only when control falls in from above. */
    bool is_after_label;
} jitlamp_binding;

#define JITLAMP_JUMP_LEAVES UINT32_MAX

/* One target of the indirect jump at `from`. Give all of a jump's targets, or none. With none, its
 * table is read, if that lies in the ranges. `from` may also be a tracepoint's switch, on or off,
 * with its cold path as `to`. */
typedef struct jitlamp_jump {
    uint32_t from;
    uint32_t to; /* or JITLAMP_JUMP_LEAVES, as for a tail call */
} jitlamp_jump;

/* A call that does more than the convention says. Bit N of a mask is register number N.
 * A call that is listed is taken to return, unless it has `never_returns`. */
typedef struct jitlamp_call {
    uint32_t offset;
    uint32_t argument_bytes; /* on the stack, which the callee may overwrite */
    uint32_t popped_bytes;   /* by the callee */
    bool never_returns;      /* so the code after it is reached only in other ways */
    uint64_t also_clobbered;
    uint64_t also_preserved;
} jitlamp_call;

/* The bytes of the frame from the CFA plus `start` up to the CFA plus `end`. */
typedef struct jitlamp_slots {
    int32_t start;
    int32_t end;
} jitlamp_slots;

enum {
    /* Take code that nothing else reaches to be the target of the indirect jumps that `jumps`
     * lacks, a table to end where its entries stop making sense, and a call to return where that is
     * in doubt. That is nearly always right for a compiler's code, but can be wrong, so it is
     * noted. */
    JITLAMP_DERIVE_GUESS_JUMPS = 1 << 0,
    /* `escaped` is complete. Otherwise, once the code takes an address in its frame, no variable
     * is followed into the frame. */
    JITLAMP_DERIVE_ESCAPES_LISTED = 1 << 1,
    /* Count the CFA from the stack pointer wherever that can be done, and not from the frame
     * pointer. It takes more rules, and serves an unwinder that has no other register. */
    JITLAMP_DERIVE_FROM_STACK_POINTER = 1 << 2
};

typedef enum jitlamp_note_kind {
    JITLAMP_NOTE_NO_FRAME = 1, /* nor, where the code was not followed, any variable */
    JITLAMP_NOTE_NO_VARIABLES,
    JITLAMP_NOTE_GUESSED,
    /* The frame is known, but not all the caller's registers. So a debugger's backtrace goes on,
     * and an exception cannot pass. */
    JITLAMP_NOTE_LOST_REGISTER
} jitlamp_note_kind;

/* What was declined or guessed from offset `start` up to `end`. */
typedef struct jitlamp_note {
    uint32_t start;
    uint32_t end;
    jitlamp_note_kind kind;
    const char *reason; /* static */
} jitlamp_note;

/* Set `size` and the ranges, and leave what you do not have zero. */
typedef struct jitlamp_machine_code {
    size_t size; /* sizeof(jitlamp_machine_code) */
    uint64_t flags;

    const jitlamp_range *ranges; /* as in jitlamp_function */
    size_t range_count;
    const void *const *bytes;    /* of each range; NULL to read them at their addresses */
    const jitlamp_stretch *data; /* offsets that hold no instructions */
    size_t data_count;

    /* Where it is entered; with none, at offset 0. The frame there is as at a call, and then as the
     * entry_rules with that offset say: CFA, SAVED, IN_REGISTER or UNKNOWN. */
    const uint32_t *entries;
    size_t entry_count;
    const jitlamp_frame_rule *entry_rules;
    size_t entry_rule_count;

    /* The registers that it and its callees preserve, as a mask; 0 for System V's. */
    uint64_t preserved;
    const jitlamp_call *calls;
    size_t call_count;
    const jitlamp_jump *jumps;
    size_t jump_count;
    const jitlamp_slots *escaped; /* those that pointers may lead to */
    size_t escaped_count;

    const uint8_t *variable_sizes; /* in bytes, up to 16; NULL for 8 each */
    size_t variable_count;
    const jitlamp_binding *bindings;
    size_t binding_count;

    /* Someone else's frame rules, to be checked against the code. NULL to check nothing. */
    const jitlamp_frame_rule *claims;
    size_t claim_count;

    /* In steps of a few nanoseconds; 0 for 1,000 a byte. Past it the variables are given up, and if
     * the frames alone pass it again, those too. */
    uint64_t budget;

    /* Called with each note when the work is done, so that a host hears what deferred work
     * declined. If memory runs out in deferred work, that is one NO_FRAME note for all the code.
     * `address` is where the first range starts by then, and `note` lasts for the call. For
     * deferred work it runs as jitlamp_deferred's `run` does, so it must call nothing in
     * <jitlamp/jit.h>, and `context` must last until a flush or the function's removal. May be
     * NULL. */
    void (*on_note)(void *context, uint64_t address, const jitlamp_note *note);
    void *context;
} jitlamp_machine_code;

/* A rule of `claims` that is false at each instruction from offset `start` up to `end`. */
typedef struct jitlamp_dispute {
    uint32_t start;
    uint32_t end;
    jitlamp_frame_rule claimed;
    jitlamp_frame_rule derived;
    /* The call just before `start`, if the rule could be true should it never return; or
     * UINT32_MAX. */
    uint32_t previous_call;
} jitlamp_dispute;

typedef struct jitlamp_derived {
    size_t size;
    const jitlamp_details *details; /* for jitlamp_function */
    const jitlamp_note *notes;
    size_t note_count;
    const jitlamp_dispute *disputes;
    size_t dispute_count;
    /* Instructions: all but padding that never runs; and of those, where `claims` are true, and
     * where one is false. The rest are undecided. */
    size_t instruction_count;
    size_t agreed_count;
    size_t disputed_count;
    /* Set only with `claims`: the code returns, and each return restores the caller's frame. That
     * confirms the frame at its entry. */
    bool is_balanced;
} jitlamp_derived;

/* Code that cannot be followed is no failure, but a note. The result points to nothing of the
 * caller's. Every function here is thread-safe, and none is signal-safe. */
JITLAMP_API jitlamp_status jitlamp_derive(const jitlamp_machine_code *code,
                                          jitlamp_derived **derived, jitlamp_error *error);
JITLAMP_API void jitlamp_derived_destroy(jitlamp_derived *derived); /* takes NULL */

/* Checks and copies `code`, for jitlamp_function's `deferred`. The instructions are not copied, and
 * are read where they are by then, so `bytes` must be NULL. If jitlamp_jit_add fails or is not
 * called, call the result's `release`. */
JITLAMP_API jitlamp_status jitlamp_derive_later(const jitlamp_machine_code *code,
                                                jitlamp_deferred **deferred, jitlamp_error *error);

#ifdef __cplusplus
}
#endif

#endif
