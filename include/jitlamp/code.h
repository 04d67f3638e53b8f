/* The description of one generated function: its name, addresses, source lines, frame, scopes and
 * variables.
 *
 * Positions in a function are offsets that count through its ranges laid end to end, so the
 * description still holds after the code moves. Only <jitlamp/aot.h> reads the code itself. */
#ifndef JITLAMP_CODE_H
#define JITLAMP_CODE_H

#include <jitlamp/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Limits for one function. */
#define JITLAMP_MAX_NAME_BYTES (1u << 20)
#define JITLAMP_MAX_PATH_BYTES (1u << 16)
#define JITLAMP_MAX_CODE_BYTES (1u << 31)
#define JITLAMP_MAX_RANGES 1024u
/* Of each kind. For members with enumerators, and for stretches, it is of all together. */
#define JITLAMP_MAX_ROWS (1u << 22)
#define JITLAMP_MAX_SCOPE_DEPTH 1024u

typedef struct jitlamp_range {
    uintptr_t start;
    size_t length;
} jitlamp_range;

/* The source of the code from `offset` up to the next row's. Give the prologue one row of its own:
 * debuggers put a breakpoint on the function at the second row, which may be at offset 0 too. */
typedef struct jitlamp_line {
    uint32_t offset;
    uint32_t line;    /* from 1; 0 for code that has no source */
    uint32_t column;  /* from 1; 0 for none */
    const char *file; /* NULL for the function's own */
} jitlamp_line;

/* How to find a function's caller. */
typedef enum jitlamp_frame_kind {
    /* Nothing is claimed, and a debugger guesses. */
    JITLAMP_FRAME_UNKNOWN = 0,
    /* The function opens with `push rbp; mov rbp, rsp` (4 bytes) on x86-64, or with
     * `stp x29, x30, [sp, #-16]!; mov x29, sp` on AArch64, and keeps that frame up to `returns`. */
    JITLAMP_FRAME_POINTER,
    /* The function leaves the stack pointer and the return address where the call put them. */
    JITLAMP_FRAME_LEAF,
    /* As at a call, and then as `rules` say. */
    JITLAMP_FRAME_RULES
} jitlamp_frame_kind;

/* The CFA is the stack pointer's value just before the call. The last three kinds are for a frame
 * whose size is not a constant, because it aligns the stack or allocates on it. */
typedef enum jitlamp_rule_kind {
    JITLAMP_RULE_CFA = 1,     /* the CFA is `reg` plus `value` */
    JITLAMP_RULE_SAVED,       /* the caller's `reg` is in memory at the CFA plus `value` */
    JITLAMP_RULE_IN_REGISTER, /* the caller's `reg` is in register number `value` */
    JITLAMP_RULE_RESTORED,    /* `reg` is again where the call put it */
    JITLAMP_RULE_UNKNOWN,     /* the caller's `reg` is lost, so an exception cannot pass */
    JITLAMP_RULE_REMEMBER,    /* note all the rules now in force, in place of an earlier note */
    JITLAMP_RULE_RECALL,      /* the noted rules are in force again, as after an epilogue */
    JITLAMP_RULE_SAVED_AT_SP, /* the caller's `reg` is at the stack pointer plus `value` */
    JITLAMP_RULE_SAVED_AT_FP, /* likewise at the frame pointer, which is rbp or x29 */
    /* Up to the next JITLAMP_RULE_CFA, the one in force gives the address of a pointer, and the CFA
     * is that pointer plus `value`. `reg` is not used. */
    JITLAMP_RULE_CFA_INDIRECT
} jitlamp_rule_kind;

/* DWARF's register numbers. AArch64's x0 to x30 are 0 to 30, and v0 to v31 are 64 to 95. */
enum {
    JITLAMP_X86_64_RAX = 0,
    JITLAMP_X86_64_RDX = 1,
    JITLAMP_X86_64_RCX = 2,
    JITLAMP_X86_64_RBX = 3,
    JITLAMP_X86_64_RSI = 4,
    JITLAMP_X86_64_RDI = 5,
    JITLAMP_X86_64_RBP = 6,
    JITLAMP_X86_64_RSP = 7, /* r8 to r15 are 8 to 15 */
    JITLAMP_X86_64_RETURN_ADDRESS = 16,
    JITLAMP_X86_64_XMM0 = 17,  /* up to xmm15 */
    JITLAMP_X86_64_XMM16 = 67, /* up to xmm31 */
    JITLAMP_AARCH64_FP = 29,
    JITLAMP_AARCH64_RETURN_ADDRESS = 30,
    JITLAMP_AARCH64_SP = 31,
    JITLAMP_REGISTER_COUNT = 96
};

/* A change to the frame that is in force from the instruction at `offset` on. */
typedef struct jitlamp_frame_rule {
    uint32_t offset;
    jitlamp_rule_kind kind;
    uint32_t reg;
    int32_t value;
} jitlamp_frame_rule;

typedef enum jitlamp_type_kind {
    JITLAMP_TYPE_SIGNED = 1, /* of 1, 2, 4, 8 or 16 bytes */
    JITLAMP_TYPE_UNSIGNED,   /* likewise */
    JITLAMP_TYPE_FLOAT,      /* of 4 or 8 bytes */
    JITLAMP_TYPE_BOOLEAN,    /* of 1, 2, 4 or 8 bytes */
    JITLAMP_TYPE_CHARACTER,  /* of 1, 2 or 4 bytes; arrays of it and pointers to it show as text */
    JITLAMP_TYPE_POINTER,    /* of 8 bytes, to `target`, or to void if that is 0 */
    JITLAMP_TYPE_ARRAY,      /* of as many of `target` as fill `byte_size` */
    JITLAMP_TYPE_STRUCT,     /* of `members`; with no bytes and no members, it is opaque */
    JITLAMP_TYPE_UNION,      /* likewise */
    JITLAMP_TYPE_ENUM        /* of `enumerators`; `target` is an integer type of its size, or 0 */
} jitlamp_type_kind;

typedef struct jitlamp_member {
    const char *name;
    uint32_t type;
    uint32_t offset; /* in bytes */
} jitlamp_member;

typedef struct jitlamp_enumerator {
    const char *name;
    int64_t value;
} jitlamp_enumerator;

/* Types are numbered from 1, so type n is types[n - 1]. A type refers only to earlier ones, except
 * that a pointer may point to any struct or union. */
typedef struct jitlamp_type {
    jitlamp_type_kind kind;
    const char *name; /* a scalar needs one */
    uint32_t byte_size;
    uint32_t target;
    const jitlamp_member *members;
    size_t member_count;
    const jitlamp_enumerator *enumerators;
    size_t enumerator_count;
} jitlamp_type;

/* The offsets from `start` up to `end`. */
typedef struct jitlamp_stretch {
    uint32_t start;
    uint32_t end;
} jitlamp_stretch;

/* A lexical scope, or with a name an inlined call. Scopes are numbered from 1, so scope n is
 * scopes[n - 1], and 0 is the function. A scope lies inside its parent, and apart from the parent's
 * other scopes. The function's `lines` give the inlined code's own source. */
typedef struct jitlamp_scope {
    const char *name; /* of the inlined function; NULL for a lexical scope */
    uint32_t parent;  /* a lower number than its own */
    /* In order. A scope with none is left out, with its variables. */
    const jitlamp_stretch *stretches;
    size_t stretch_count;

    /* For an inlined call. A line may be 0 for unknown. */
    const char *file; /* where the function is declared; NULL for the outermost one's file */
    uint32_t line;
    const char *call_file; /* NULL for the file of the function that makes the call */
    uint32_t call_line;
    uint32_t call_column;
} jitlamp_scope;

typedef struct jitlamp_variable {
    const char *name;
    uint32_t type;     /* from 1 */
    uint32_t scope;    /* 0 for the function */
    uint32_t line;     /* where it is declared, in its function's file; 0 for unknown */
    bool is_parameter; /* of the function or of an inlined call; they show in this order */
} jitlamp_variable;

typedef enum jitlamp_location_kind {
    JITLAMP_LOCATION_REGISTER = 1, /* in the low bytes of `reg` */
    JITLAMP_LOCATION_MEMORY,       /* in memory at `reg` plus `value` */
    JITLAMP_LOCATION_FRAME,        /* in memory at the CFA plus `value` */
    JITLAMP_LOCATION_CONSTANT      /* nowhere, and its bits are `value` */
} jitlamp_location_kind;

/* Where a variable is from offset `start` up to `end`. Elsewhere it is "optimized out". */
typedef struct jitlamp_location {
    uint32_t variable; /* an index in the function's variables */
    uint32_t start;
    uint32_t end;
    jitlamp_location_kind kind;
    uint32_t reg;
    int64_t value;
} jitlamp_location;

enum {
    /* The function keeps the locations that it has, and these count only where it has none. */
    JITLAMP_DETAILS_KEEP_LOCATIONS = 1 << 0
};

/* What is worked out from a function's finished code. <jitlamp/derive.h> does that. */
typedef struct jitlamp_details {
    size_t size;                     /* sizeof(jitlamp_details) */
    const jitlamp_frame_rule *rules; /* as for JITLAMP_FRAME_RULES */
    size_t rule_count;
    const jitlamp_location *locations; /* by variable, and then by offset */
    size_t location_count;
    uint64_t flags;
} jitlamp_details;

/* Work on a function that is put off until a flush, or until a debugger needs it. Both calls are
 * made with jitlamp's lock held, so they must call nothing in <jitlamp/jit.h>. */
typedef struct jitlamp_deferred {
    /* Called with the addresses that the code has by then; and only once, unless that was by an add
     * that failed. The result, which may be NULL, must last until `release`. */
    const jitlamp_details *(*run)(struct jitlamp_deferred *self, const jitlamp_range *ranges,
                                  size_t range_count);
    /* Called once: after `run`, or when the function is removed first. */
    void (*release)(struct jitlamp_deferred *self);
} jitlamp_deferred;

/* Set `size`, a name and one range, and leave what you do not know zero. Rows of every kind are
 * in the order of their offsets. */
typedef struct jitlamp_function {
    size_t size; /* sizeof(jitlamp_function) */

    const char *name;   /* any bytes; debuggers show a zero byte as \0 */
    size_t name_length; /* 0 if `name` ends at its first zero byte */

    const jitlamp_range *ranges; /* the first starts at the entry point, which identifies it */
    size_t range_count;

    const char *file; /* best absolute: debuggers look for a relative one from where they run */
    uint32_t line;    /* where it is declared, and the line of any code before the first row */
    const jitlamp_line *lines;
    size_t line_count;

    jitlamp_frame_kind frame;
    /* For JITLAMP_FRAME_POINTER: the offset of each `ret` or tail jump, which runs with the frame
     * already popped. A backtrace taken on one that is not listed skips the caller. */
    const uint32_t *returns;
    size_t return_count;
    /* For JITLAMP_FRAME_RULES. */
    const jitlamp_frame_rule *rules;
    size_t rule_count;

    /* Functions that give equal arrays of types share one copy. */
    const jitlamp_type *types;
    size_t type_count;
    const jitlamp_scope *scopes;
    size_t scope_count;
    const jitlamp_variable *variables;
    size_t variable_count;
    /* By variable, and then by offset. Those of one variable do not overlap. */
    const jitlamp_location *locations;
    size_t location_count;

    /* jitlamp takes it over if the function is added. The rules that it yields, unless they are
     * NULL, replace a JITLAMP_FRAME_UNKNOWN; its locations, unless NULL, replace `locations`, or
     * with JITLAMP_DETAILS_KEEP_LOCATIONS fill the gaps in them. */
    jitlamp_deferred *deferred;
} jitlamp_function;

/* What is known of one address. */
typedef struct jitlamp_place {
    size_t size;
    const char *name; /* followed by a zero byte */
    size_t name_length;
    uintptr_t entry; /* the function's entry point */
    uint32_t offset; /* of the address in the function */
    uint32_t line;   /* 0 if unknown */
    uint32_t column;
    const char *file; /* NULL if unknown */
    /* How many inlined calls hold the address. `name` is that of the function that they are inlined
     * into, and the line is in the innermost. jitlamp_jit_get_inlined_call gives each. */
    size_t inlined_count;
    const void *internal;
} jitlamp_place;

typedef void jitlamp_place_visitor(void *context, const jitlamp_place *place);

/* Set `size`, and jitlamp fills in the rest. */
typedef struct jitlamp_inlined_call {
    size_t size;           /* sizeof(jitlamp_inlined_call) */
    const char *name;      /* of the inlined function */
    const char *call_file; /* NULL if unknown */
    uint32_t call_line;    /* 0 if unknown */
    uint32_t call_column;
} jitlamp_inlined_call;

#ifdef __cplusplus
}
#endif

#endif
