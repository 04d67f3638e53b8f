/* An instruction, reduced to what it does to registers, to the stack and to control. */
#ifndef JITLAMP_DERIVE_OP_H
#define JITLAMP_DERIVE_OP_H

#include <jitlamp/code.h>

/* Registers have DWARF's numbers, except that xmm16 to xmm31 follow xmm15. */
enum {
    RBP = JITLAMP_X86_64_RBP,
    RSP = JITLAMP_X86_64_RSP,
    GENERAL_COUNT = 16,
    RETURN_ADDRESS = JITLAMP_X86_64_RETURN_ADDRESS,
    XMM0 = JITLAMP_X86_64_XMM0,
    XMM16 = XMM0 + 16,
    REGISTER_COUNT = XMM0 + 32,
    NO_REGISTER = 0xff,
    SYSTEM_V_PRESERVED = 1 << JITLAMP_X86_64_RBX | 1 << RBP | 0xf << 12,
    WORD = 8,
    WIDEST = 16 /* bytes of a value that are followed */
};

typedef enum op_kind {
    OP_OTHER,
    OP_PADDING,
    OP_COPY,  /* to = from */
    OP_LOAD,  /* to = memory */
    OP_STORE, /* memory = from */
    OP_SWAP,
    OP_ADD,   /* to = from + number */
    OP_ALIGN, /* rsp &= number */
    OP_PUSH,  /* of `from`, if it is a register */
    OP_POP,   /* into `to`, or else into memory, or else nowhere */
    OP_ENTER, /* push rbp; rbp = rsp; rsp -= number */
    OP_LEAVE,
    /* These two are made only in a function that needs them: see idioms.h. */
    OP_CONSTANT,   /* to = number */
    OP_MOVE_STACK, /* rsp += from * number, which is 1 or -1 */
    OP_CALL,       /* only this and the later ones have a target */
    OP_LOCAL_CALL, /* of a label in the function, which may pop the return address */
    OP_BRANCH,
    OP_JUMP,          /* this and the later ones do not fall through */
    OP_INDIRECT_JUMP, /* `from` is its register, or the base of its address */
    OP_RETURN,
    OP_STOP,
    OP_UNDECODABLE
} op_kind;

enum op_flag {
    OP_WRITES_MEMORY = 1 << 0,
    OP_HAS_EXTENT = 1 << 1, /* it touches just `size` bytes at `base` plus `number` */
    OP_HAS_TARGET = 1 << 2, /* `number`: at first from the next instruction, and then an offset */
    OP_ENDS_RANGE = 1 << 3,
    OP_HAS_BINDINGS = 1 << 4,       /* at its offset, after the label */
    OP_HAS_BINDINGS_AFTER = 1 << 5, /* at the next, before the label */
    OP_IS_LISTED =
        1 << 6, /* in `calls` or `jumps`; or its table is known to have all its targets */
    OP_HAS_TABLE = 1 << 7, /* `number` is an index in the graph's tables */
    /* It reads `size` bytes at an address relative to itself, or with a size of 0 takes that
     * address. `number` is as for a target. */
    OP_HAS_REFERENCE = 1 << 8,
    OP_IS_INDEXED = 1 << 9, /* an address in it has an index register */
    /* Two zero bytes. They decode, but are far more often padding or data than an instruction. */
    OP_IS_ZEROS = 1 << 10,
    OP_JUMPS_AS_CALL = 1 << 11, /* an OP_CALL that is a jump, after a push of the return address */
    /* Code that was not entered by a call just before this op may return to it. */
    OP_MAY_BE_RETURNED_TO = 1 << 12,
    OP_MAY_BE_CALL = 1 << 13, /* a jump out, after a push of what may be a return address */
    /* An unlisted call that may have `number` bytes of arguments on the stack. */
    OP_MAY_HAVE_ARGUMENTS = 1 << 14,
    OP_IS_LISTED_AS_LEAVING = 1 << 15 /* an indirect jump with the target JITLAMP_JUMP_LEAVES */
};

typedef struct op {
    uint64_t writes; /* the registers that get unknown values */
    uint32_t offset;
    int32_t number;
    uint32_t block; /* the number + 1 of the block that it begins, or 0 */
    union {
        uint32_t binding; /* the index of its first, if it has a flag for any */
        /* Until blocks are formed: 0, or in a run's first op, 2 + the index of the op before. */
        uint32_t found_from;
    };
    uint16_t reads; /* the general registers that it uses in a way that is not followed */
    uint16_t flags;
    uint8_t length;
    uint8_t kind;
    uint8_t size;
    uint8_t to;
    uint8_t from;
    uint8_t base; /* of the memory that it reads or writes, at `number` from there */
} op;

/* The general registers that it may change, but for a call's and for a push's or a pop's rsp. */
static inline unsigned op_registers_written(const op *op)
{
    unsigned to = op->to < GENERAL_COUNT ? 1U << op->to : 0;
    switch (op->kind) {
    case OP_COPY:
    case OP_LOAD:
    case OP_ADD:
    case OP_POP:
        return to;
    case OP_SWAP:
        return to | 1U << op->from;
    case OP_ENTER:
    case OP_LEAVE:
        return 1U << RBP | 1U << RSP;
    case OP_ALIGN:
        return 1U << RSP;
    default:
        return (uint16_t)op->writes;
    }
}

static inline bool op_falls_through(const op *op)
{
    return op->kind < OP_JUMP && !(op->flags & OP_ENDS_RANGE);
}

/* Is it a jump that may lead out of the function? */
static inline bool op_may_leave(const op *op)
{
    if (op->kind == OP_INDIRECT_JUMP)
        return op->flags & OP_IS_LISTED_AS_LEAVING || !(op->flags & (OP_IS_LISTED | OP_HAS_TABLE));
    return op->kind == OP_JUMP && !(op->flags & OP_HAS_TARGET);
}

/* Is it a jump with just this target? UINT32_MAX stands for any outside the function. */
static inline bool op_jumps_to(const op *op, uint32_t target)
{
    if (op->flags & OP_JUMPS_AS_CALL)
        return target == UINT32_MAX;
    return (op->kind == OP_JUMP || op->kind == OP_BRANCH) && (uint32_t)op->number == target;
}

static inline unsigned register_from_dwarf(uint32_t number)
{
    if (number < XMM16 && number != RETURN_ADDRESS)
        return number;
    return number - JITLAMP_X86_64_XMM16 < 16 ? number - JITLAMP_X86_64_XMM16 + XMM16 : NO_REGISTER;
}

static inline uint32_t register_to_dwarf(unsigned reg)
{
    return reg < XMM16 ? reg : reg - XMM16 + JITLAMP_X86_64_XMM16;
}

#endif
