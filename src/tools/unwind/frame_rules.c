#include "tools/unwind/frame_rules.h"

#include <dwarf.h>

enum {
    MOST_OPERATIONS = 64
};

typedef struct evaluator {
    process *process;
    const registers *frame;
    uint64_t cfa;
    step_result result;
    uint64_t last_read;
    size_t depth;
    uint64_t stack[MOST_OPERATIONS];
} evaluator;

static register_rule saved_at(int64_t offset)
{
    return (register_rule){.kind = RULE_FROM_CFA, .is_in_memory = true, .offset = (uint64_t)offset};
}

frame_rules frame_rules_at_call(const cpu *cpu)
{
    frame_rules rules = {
        .cfa = {RULE_FROM_REGISTER, .reg = cpu->stack_pointer, .offset = cpu->pushed_by_call}};
    rules.registers[cpu->stack_pointer].kind = RULE_FROM_CFA;
    if (cpu->pushed_by_call)
        rules.registers[cpu->return_address] = saved_at(-(int64_t)cpu->pushed_by_call);
    return rules;
}

frame_rules frame_rules_by_pointer(const cpu *cpu)
{
    frame_rules rules = {.cfa = {RULE_FROM_REGISTER, .reg = cpu->frame_pointer, .offset = 16}};
    for (unsigned number = 0; number < MOST_REGISTERS; number++)
        rules.registers[number].kind = RULE_LOST;
    rules.registers[cpu->frame_pointer] = saved_at(-16);
    rules.registers[cpu->return_address] = saved_at(-8);
    if (cpu->frame_record_is_on_top)
        rules.registers[cpu->stack_pointer].kind = RULE_FROM_CFA;
    return rules;
}

static uint64_t fail(evaluator *evaluator, step_result result)
{
    evaluator->result = evaluator->result ? evaluator->result : result;
    return 0;
}

static uint64_t get_register(evaluator *evaluator, uint64_t number)
{
    uint64_t value;
    return registers_get(evaluator->frame, number, &value) ? value : fail(evaluator, STEP_UNKNOWN);
}

static uint64_t load(evaluator *evaluator, uint64_t address)
{
    uint64_t value;
    evaluator->last_read = evaluator->result ? evaluator->last_read : address;
    return process_read_word(evaluator->process, address, &value)
               ? value
               : fail(evaluator, STEP_UNREADABLE);
}

static uint64_t pop(evaluator *evaluator)
{
    return evaluator->depth ? evaluator->stack[--evaluator->depth] : fail(evaluator, STEP_UNKNOWN);
}

static uint64_t combine(evaluator *evaluator, unsigned operation)
{
    uint64_t right = pop(evaluator), left = pop(evaluator);
    switch (operation) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    default:
        return fail(evaluator, STEP_UNKNOWN);
    }
}

/* These are what compilers, linkers' stubs and the C library use. */
static uint64_t operate(evaluator *evaluator, const Dwarf_Op *operation)
{
    switch (operation->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return operation->atom - DW_OP_lit0;
    case DW_OP_const1u ... DW_OP_consts:
        return operation->number;
    case DW_OP_breg0 ... DW_OP_breg31:
        return get_register(evaluator, operation->atom - DW_OP_breg0) + operation->number;
    case DW_OP_bregx:
        return get_register(evaluator, operation->number) + operation->number2;
    case DW_OP_call_frame_cfa:
        return evaluator->cfa;
    case DW_OP_plus_uconst:
        return pop(evaluator) + operation->number;
    case DW_OP_deref:
        return load(evaluator, pop(evaluator));
    default:
        return combine(evaluator, operation->atom);
    }
}

static uint64_t run(evaluator *evaluator, const Dwarf_Op *operations, size_t count)
{
    if (count > MOST_OPERATIONS)
        return fail(evaluator, STEP_UNKNOWN);
    evaluator->depth = 0;
    for (size_t at = 0; at < count; at++) {
        if (operations[at].atom == DW_OP_drop) {
            pop(evaluator);
            continue;
        }
        uint64_t value = operate(evaluator, &operations[at]);
        evaluator->stack[evaluator->depth++] = value;
    }
    return pop(evaluator);
}

/* False if it cannot be had. */
static bool evaluate(evaluator *evaluator, const register_rule *rule, unsigned number,
                     uint64_t *value)
{
    evaluator->result = STEP_DONE;
    evaluator->last_read = 0;
    if (rule->kind == RULE_SAME)
        *value = get_register(evaluator, number);
    else if (rule->kind == RULE_FROM_CFA)
        *value = evaluator->cfa + rule->offset;
    else if (rule->kind == RULE_FROM_REGISTER)
        *value = get_register(evaluator, rule->reg) + rule->offset;
    else if (rule->kind == RULE_EXPRESSION)
        *value = run(evaluator, rule->operations, rule->operation_count);
    else
        *value = fail(evaluator, STEP_UNKNOWN);
    if (rule->is_in_memory)
        *value = load(evaluator, *value);
    return !evaluator->result;
}

frame_step frame_rules_apply(const frame_rules *rules, process *process, const registers *frame)
{
    const cpu *cpu = process->cpu;
    const register_rule *return_rule = &rules->registers[cpu->return_address];
    if (return_rule->kind == RULE_LOST)
        return (frame_step){.result = STEP_OUTERMOST};
    evaluator evaluator = {.process = process, .frame = frame};
    frame_step step = {0};
    uint64_t value;
    if (evaluate(&evaluator, &rules->cfa, MOST_REGISTERS, &value)) {
        evaluator.cfa = value;
        for (unsigned number = 0; number < cpu->register_count; number++)
            if (evaluate(&evaluator, &rules->registers[number], number, &value))
                registers_set(&step.caller, number, value);
        evaluate(&evaluator, return_rule, cpu->return_address, &step.caller.pc);
    }
    step.caller.pc &= ~process->signature_bits;
    /* The call has overwritten what the caller had there. */
    if (!rules->is_signal)
        step.caller.known &= ~((uint64_t)1 << cpu->return_address);
    step.result = evaluator.result;
    step.address = evaluator.last_read;
    return step;
}
