#include "derive/idioms.h"

enum {
    LONGEST_COLD_PATH = 128, /* in instructions, as is the next */
    FARTHEST_PUSH = 32
};

static const uint8_t *bytes_of(const idiom_source *source, const op *op)
{
    return code_rest_at(source->bytes, op->offset).bytes;
}

/* Does the code at `offset` run straight through a call, and then jump to the address `back`? */
static bool is_cold_path(const idiom_source *source, uint32_t offset, uint64_t back)
{
    code_range rest = code_rest_at(source->bytes, offset);
    bool has_call = false;
    for (uint32_t at = 0, left = LONGEST_COLD_PATH; left && at < rest.length; left--) {
        op op;
        x86_64_decode(source->decoder, rest.bytes + at, rest.length - at, &op);
        at += op.length;
        if (op.kind > OP_CALL)
            return has_call && op.kind == OP_JUMP &&
                   rest.address + at + (uint64_t)(int64_t)op.number == back;
        has_call |= op.kind == OP_CALL;
    }
    return false;
}

/* The first of the host's jumps from an op, or NULL. */
static const jitlamp_jump *listed_jump(const idiom_source *source, const op *op)
{
    const jitlamp_machine_code *code = source->code;
    size_t at = first_at(code->jumps, code->jump_count, sizeof *code->jumps, op->offset);
    return at < code->jump_count && code->jumps[at].from == op->offset ? &code->jumps[at] : NULL;
}

void idiom_lower_switch(const idiom_source *source, op *op, bool may_search)
{
    code_range rest = code_rest_at(source->bytes, op->offset);
    if (op->length != SWITCH_LENGTH || (*rest.bytes != SWITCH_OFF && *rest.bytes != SWITCH_ON))
        return;
    rest.bytes++;
    int64_t distance = (int32_t)code_number(rest, SWITCH_LENGTH - 1);
    uint32_t cold =
        code_offset_of(source->bytes, rest.address + SWITCH_LENGTH + (uint64_t)distance);
    const jitlamp_jump *listed = listed_jump(source, op);
    if (cold == NO_OFFSET ||
        !(listed ? listed->to == cold
                 : may_search && is_cold_path(source, cold, rest.address + SWITCH_LENGTH)))
        return;
    op->kind = OP_BRANCH;
    op->flags |= OP_HAS_TARGET;
    op->number = (int32_t)cold;
}

/* The push that made the top of the stack before `op`, or NULL. */
static const op *find_top_push(const op *op, const struct op *first)
{
    first = op - first > FARTHEST_PUSH ? op - FARTHEST_PUSH : first;
    for (unsigned popped = 0; op-- > first;) {
        if (op->kind == OP_PUSH && !popped)
            return op;
        bool writes_memory = op->kind == OP_STORE || op->flags & OP_WRITES_MEMORY;
        if (op->kind >= OP_CALL || op_registers_written(op) >> RSP & 1 ||
            (writes_memory && op->base == RSP && op->number < (int32_t)(popped + 1) * WORD))
            break;
        popped += (op->kind == OP_POP) - (op->kind == OP_PUSH);
    }
    return NULL;
}

/* The offset in the function whose address a push pushes, or NO_OFFSET. */
static uint32_t pushed_offset(const idiom_source *source, const op *push, const op *first)
{
    const op *origin = push;
    while (push->from < GENERAL_COUNT && !(op_registers_written(origin) >> push->from & 1))
        if (origin == first || (--origin)->kind >= OP_CALL)
            return NO_OFFSET;
    if (origin->flags & OP_HAS_REFERENCE)
        return origin->size ? NO_OFFSET : (uint32_t)origin->number;
    uint64_t address;
    return x86_64_read_immediate(source->decoder, bytes_of(source, origin), origin->length,
                                 &address)
               ? code_offset_of(source->bytes, address)
               : NO_OFFSET;
}

uint32_t idiom_pushed_return(const idiom_source *source, const op *jump, const op *first)
{
    first = jump - first > FARTHEST_PUSH ? jump - FARTHEST_PUSH : first;
    const op *push = find_top_push(jump, first);
    const jitlamp_jump *listed = push ? listed_jump(source, jump) : NULL;
    return !push || (listed && listed->to != JITLAMP_JUMP_LEAVES)
               ? NO_OFFSET
               : pushed_offset(source, push, first);
}

bool idiom_may_push_return(const idiom_source *source, const op *jump, const op *first)
{
    const op *push = find_top_push(jump, first);
    uint64_t number;
    return push && (!x86_64_read_immediate(source->decoder, bytes_of(source, push), push->length,
                                           &number) ||
                    code_offset_of(source->bytes, number) != NO_OFFSET);
}

bool idiom_lower_stack_move(const idiom_source *source, op *op)
{
    return x86_64_lower_stack_move(source->decoder, bytes_of(source, op), op);
}

void idiom_lower_constant(const idiom_source *source, op *op)
{
    uint64_t number;
    if (op->kind != OP_OTHER || op->reads || !op->writes || op->writes >> RSP & 1 ||
        !x86_64_read_immediate(source->decoder, bytes_of(source, op), op->length, &number) ||
        (int64_t)number != (int32_t)number)
        return;
    op->kind = OP_CONSTANT;
    op->to = (uint8_t)__builtin_ctzll(op->writes);
    op->number = (int32_t)number;
}
