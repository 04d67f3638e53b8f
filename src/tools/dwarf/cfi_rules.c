/* Evaluates rules, and the DWARF expressions in them. An expression is a program for a stack
 * machine, and may loop, so both its steps and its stack are bounded. Every value on the stack is
 * cut to the size of an address. */
#include "tools/dwarf/cfi_rules.h"

#include "format/dwarf.h"
#include "tools/dwarf/cfi_record.h"

enum {
    DEEPEST_STACK = 64,
    MOST_STEPS = 1024
};

typedef struct evaluator {
    const cfi_frame *frame;
    cfi_value result; /* its first failure sticks */
    size_t depth;
    uint64_t stack[DEEPEST_STACK];
} evaluator;

static uint64_t fail(evaluator *state, cfi_value_status status)
{
    if (!state->result.status)
        state->result.status = status;
    return 0;
}

static uint64_t get_register(evaluator *state, uint64_t number)
{
    const cfi_frame *frame = state->frame;
    uint64_t value;
    return frame->read_register(frame->context, number, &value) ? value
                                                                : fail(state, CFI_VALUE_UNKNOWN);
}

static uint64_t load(evaluator *state, uint64_t address, unsigned size)
{
    const cfi_frame *frame = state->frame;
    if (state->result.status || !size || size > frame->address_size)
        return fail(state, CFI_VALUE_UNKNOWN);
    uint64_t value;
    state->result.address = address;
    return frame->read_memory(frame->context, address, size, &value)
               ? value
               : fail(state, CFI_VALUE_UNREADABLE);
}

static void push(evaluator *state, uint64_t value)
{
    if (state->depth == DEEPEST_STACK)
        fail(state, CFI_VALUE_UNKNOWN);
    else
        state->stack[state->depth++] = cfi_truncate(value, state->frame->address_size);
}

static uint64_t pop(evaluator *state)
{
    return state->depth ? state->stack[--state->depth] : fail(state, CFI_VALUE_UNKNOWN);
}

static uint64_t peek(evaluator *state, size_t below)
{
    return below < state->depth ? state->stack[state->depth - 1 - below]
                                : fail(state, CFI_VALUE_UNKNOWN);
}

static int64_t as_signed(const evaluator *state, uint64_t value)
{
    return (int64_t)cfi_extend_sign(value, state->frame->address_size);
}

/* Moves the top of the stack under the `count - 1` values below it. */
static void rotate(evaluator *state, size_t count)
{
    if (state->depth < count) {
        fail(state, CFI_VALUE_UNKNOWN);
        return;
    }
    uint64_t *lowest = state->stack + state->depth - count, top = lowest[count - 1];
    memmove(lowest + 1, lowest, (count - 1) * sizeof *lowest);
    *lowest = top;
}

static uint64_t combine(evaluator *state, unsigned operation)
{
    uint64_t right = pop(state), left = pop(state);
    int64_t signed_left = as_signed(state, left), signed_right = as_signed(state, right);
    switch (operation) {
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_div:
        if (!signed_right)
            return fail(state, CFI_VALUE_UNKNOWN);
        /* The CPU traps on the lowest number divided by -1. */
        return signed_right == -1 ? -left : (uint64_t)(signed_left / signed_right);
    case DW_OP_mod:
        return right ? left % right : fail(state, CFI_VALUE_UNKNOWN);
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return (uint64_t)(signed_left >> (right < 64 ? right : 63));
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_ge:
        return signed_left >= signed_right;
    case DW_OP_gt:
        return signed_left > signed_right;
    case DW_OP_le:
        return signed_left <= signed_right;
    case DW_OP_lt:
        return signed_left < signed_right;
    default: /* It needs the debug info or a thread's storage, or is unknown. */
        return fail(state, CFI_VALUE_UNKNOWN);
    }
}

static uint64_t read_constant(cursor *code, unsigned operation)
{
    /* Each size has an unsigned operation, and then a signed one. */
    unsigned rank = operation - DW_OP_const1u, size = 1U << rank / 2;
    uint64_t value = cursor_number(code, size);
    return rank % 2 ? cfi_extend_sign(value, size) : value;
}

/* A process has one address space, number 0. */
static uint64_t load_from_space(evaluator *state, unsigned size)
{
    uint64_t address = pop(state);
    return pop(state) ? fail(state, CFI_VALUE_UNKNOWN) : load(state, address, size);
}

/* Runs an operation that leaves one value on the stack, and returns that value. */
static uint64_t compute(evaluator *state, cursor *code, unsigned operation)
{
    unsigned word = state->frame->address_size;
    uint64_t value;
    switch (operation) {
    case DW_OP_addr:
        return cursor_number(code, word) + state->frame->bias;
    case DW_OP_lit0 ... DW_OP_lit31:
        return operation - DW_OP_lit0;
    case DW_OP_const1u ... DW_OP_const8s:
        return read_constant(code, operation);
    case DW_OP_constu:
    case DW_OP_consts:
        return cursor_leb(code, operation == DW_OP_consts);
    case DW_OP_reg0 ... DW_OP_reg31: /* libgcc and gdb take the register's value */
        return get_register(state, operation - DW_OP_reg0);
    case DW_OP_regx:
        return get_register(state, cursor_uleb(code));
    case DW_OP_breg0 ... DW_OP_breg31:
        return get_register(state, operation - DW_OP_breg0) + cursor_leb(code, true);
    case DW_OP_bregx:
        value = get_register(state, cursor_uleb(code));
        return value + cursor_leb(code, true);
    case DW_OP_dup:
        return peek(state, 0);
    case DW_OP_over:
        return peek(state, 1);
    case DW_OP_pick:
        return peek(state, cursor_byte(code));
    case DW_OP_deref:
    case DW_OP_deref_size:
        return load(state, pop(state), operation == DW_OP_deref ? word : cursor_byte(code));
    case DW_OP_xderef:
    case DW_OP_xderef_size:
        return load_from_space(state, operation == DW_OP_xderef ? word : cursor_byte(code));
    case DW_OP_abs:
        value = pop(state);
        return as_signed(state, value) < 0 ? -value : value;
    case DW_OP_neg:
        return -pop(state);
    case DW_OP_not:
        return ~pop(state);
    case DW_OP_plus_uconst:
        return pop(state) + cursor_uleb(code);
    default:
        return combine(state, operation);
    }
}

static void branch(cursor *code, const uint8_t *start, bool is_taken)
{
    uint64_t distance = cfi_extend_sign(cursor_number(code, 2), 2);
    if (!is_taken || code->fault)
        return;
    uint64_t target = (uint64_t)(code->at - start) + distance;
    code->at = start;
    cursor_skip(code, target);
}

static uint64_t run(evaluator *state, const register_rule *rule)
{
    const uint8_t *start = rule->expression;
    cursor code = {start, start + rule->expression_size, NULL, state->frame->is_big_endian};
    for (unsigned steps = 0; cursor_left(&code) && !state->result.status; steps++) {
        unsigned operation = cursor_byte(&code);
        if (steps == MOST_STEPS)
            cursor_fail(&code);
        else if (operation == DW_OP_skip || operation == DW_OP_bra)
            branch(&code, start, operation == DW_OP_skip || pop(state));
        else if (operation == DW_OP_swap || operation == DW_OP_rot)
            rotate(state, operation == DW_OP_swap ? 2 : 3);
        else if (operation == DW_OP_drop)
            pop(state);
        else if (operation != DW_OP_nop)
            push(state, compute(state, &code, operation));
    }
    return code.fault ? fail(state, CFI_VALUE_UNKNOWN) : pop(state);
}

/* `cfa` is NULL for the rule of the CFA itself. */
static cfi_value evaluate(const register_rule *rule, unsigned number, const uint64_t *cfa,
                          const cfi_frame *frame)
{
    evaluator state; /* Its stack is left unset, since this runs for each register of each frame. */
    state.frame = frame;
    state.result = (cfi_value){CFI_VALUE_KNOWN, 0, 0};
    state.depth = 0;
    if (cfa)
        push(&state, *cfa);
    uint64_t value;
    if (rule->kind == RULE_SAME && cfa)
        value = get_register(&state, number);
    else if (rule->kind == RULE_FROM_CFA && cfa)
        value = *cfa + rule->offset;
    else if (rule->kind == RULE_FROM_REGISTER)
        value = get_register(&state, rule->reg) + rule->offset;
    else if (rule->kind == RULE_EXPRESSION)
        value = run(&state, rule);
    else
        value = fail(&state, CFI_VALUE_UNKNOWN);
    value = cfi_truncate(value, frame->address_size);
    state.result.value = rule->is_in_memory ? load(&state, value, frame->address_size) : value;
    return state.result;
}

cfi_value cfi_evaluate_cfa(const register_rule *rule, const cfi_frame *frame)
{
    return evaluate(rule, 0, NULL, frame);
}

cfi_value cfi_evaluate_register(const register_rule *rule, unsigned number, uint64_t cfa,
                                const cfi_frame *frame)
{
    return evaluate(rule, number, &cfa, frame);
}
