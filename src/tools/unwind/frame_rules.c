#include "tools/unwind/frame_rules.h"

_Static_assert((int)MOST_REGISTERS <= (int)CFI_REGISTERS, "each register has a rule");

typedef struct frame_source {
    process *process;
    const registers *registers;
} frame_source;

bool code_follows_call(modules *modules, uint64_t address)
{
    uint8_t code[LONGEST_CALL] = {0};
    size_t count = LONGEST_CALL;
    /* The call may be the first thing in its mapping. */
    while (count &&
           !modules_read_code(modules, address - count, code + LONGEST_CALL - count, count))
        count--;
    return modules->loader.process->cpu->ends_with_call(code);
}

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

static bool read_register(void *context, uint64_t number, uint64_t *value)
{
    const frame_source *source = context;
    return registers_get(source->registers, number, value);
}

/* Both CPUs are little-endian, so a short number fills the low bytes. */
static bool read_memory(void *context, uint64_t address, unsigned size, uint64_t *value)
{
    const frame_source *source = context;
    *value = 0;
    return process_read(source->process, address, value, size);
}

/* Fills in the registers that can be had, and returns the return address. */
static cfi_value restore_registers(const frame_rules *rules, const cpu *cpu, const cfi_frame *frame,
                                   cfi_value cfa, registers *caller)
{
    cfi_value return_address = cfa;
    for (unsigned number = 0; !cfa.status && number < cpu->register_count; number++) {
        const register_rule *rule = &rules->registers[number];
        if (rule->kind == RULE_LOST)
            continue;
        cfi_value restored = cfi_evaluate_register(rule, number, cfa.value, frame);
        if (!restored.status)
            registers_set(caller, number, restored.value);
        if (number == cpu->return_address)
            return_address = restored;
    }
    return return_address;
}

frame_step frame_rules_apply(const frame_rules *rules, process *process, const registers *frame)
{
    const cpu *cpu = process->cpu;
    if (rules->registers[cpu->return_address].kind == RULE_LOST)
        return (frame_step){.result = STEP_OUTERMOST};
    frame_source source = {process, frame};
    cfi_frame callee = {read_register, read_memory, &source, rules->bias,
                        .address_size = sizeof(uint64_t)};
    frame_step step = {.interrupts_caller = rules->interrupts_caller,
                       .switches_stacks = rules->switches_stacks};
    cfi_value cfa = cfi_evaluate_cfa(&rules->cfa, &callee);
    if (rules->switches_stacks && !cfa.status && !cfa.value)
        return (frame_step){.result = STEP_OUTERMOST};
    cfi_value pc = restore_registers(rules, cpu, &callee, cfa, &step.caller);
    step.address = pc.address;
    if (pc.status)
        step.result = pc.status == CFI_VALUE_UNREADABLE ? STEP_UNREADABLE : STEP_UNKNOWN;
    else
        step.caller.pc = pc.value & ~process->signature_bits;
    /* The call has overwritten what the caller had there. */
    if (!rules->is_signal)
        step.caller.known &= ~((uint64_t)1 << cpu->return_address);
    return step;
}
