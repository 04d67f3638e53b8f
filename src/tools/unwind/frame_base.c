#include "tools/unwind/frame_base.h"

#include <jitlamp/derive.h>

enum {
    LARGEST_FUNCTION = 1 << 20,
    UNKNOWN_SIZE = 1 /* a true size has at least the return address */
};

/* The last row for a register, or for the CFA, that is in force at an offset. */
static jitlamp_frame_rule row_at(const jitlamp_details *details, uint64_t offset, bool is_of_cfa,
                                 uint32_t reg)
{
    jitlamp_frame_rule last = {0};
    for (size_t at = 0; at < details->rule_count && details->rules[at].offset <= offset; at++) {
        jitlamp_frame_rule row = details->rules[at];
        bool moves_cfa = row.kind == JITLAMP_RULE_CFA || row.kind == JITLAMP_RULE_CFA_INDIRECT;
        if (is_of_cfa ? moves_cfa : !moves_cfa && row.reg == reg)
            last = row;
    }
    return last;
}

/* A table's range may be a function's cold part, which is not entered by a call. Deriving from its
 * start would not see the base register saved where the table says that it is. */
static uint64_t size_from_rows(const cpu *cpu, const jitlamp_details *details, uint64_t offset,
                               const frame_rules *rules)
{
    const register_rule *stated = &rules->registers[rules->cfa.reg];
    jitlamp_frame_rule cfa = row_at(details, offset, true, 0);
    jitlamp_frame_rule base = row_at(details, offset, false, rules->cfa.reg);
    bool agrees = base.kind == JITLAMP_RULE_SAVED && stated->kind == RULE_FROM_CFA &&
                  stated->is_in_memory && (int64_t)stated->offset == base.value;
    bool is_followed =
        row_at(details, offset, false, cpu->return_address).kind != JITLAMP_RULE_UNKNOWN;
    return agrees && is_followed && cfa.kind == JITLAMP_RULE_CFA && cfa.reg == cpu->stack_pointer &&
                   cfa.value > 0
               ? (uint64_t)cfa.value
               : UNKNOWN_SIZE;
}

/* The distance from the stack pointer up to the CFA. */
static uint64_t derive_size(unwinder *unwinder, const code_rules *code, uint64_t address)
{
    jitlamp_range range = code->function;
    if (range.length > LARGEST_FUNCTION || address - range.start >= range.length)
        return UNKNOWN_SIZE;
    void *bytes = malloc(range.length);
    jitlamp_machine_code function = {.size = sizeof function,
                                     .flags = JITLAMP_DERIVE_GUESS_JUMPS |
                                              JITLAMP_DERIVE_FROM_STACK_POINTER,
                                     .ranges = &range,
                                     .range_count = 1,
                                     .bytes = &(const void *){bytes}};
    jitlamp_derived *derived = NULL;
    uint64_t size = UNKNOWN_SIZE;
    if (process_allocated(unwinder->process, bytes) &&
        modules_read_code(unwinder->modules, range.start, bytes, range.length) &&
        !jitlamp_derive(&function, &derived, NULL))
        size = size_from_rows(unwinder->process->cpu, derived->details, address - range.start,
                              code->rules);
    jitlamp_derived_destroy(derived);
    free(bytes);
    return size;
}

bool frame_base_recover(unwinder *unwinder, const code_rules *code, uint64_t address,
                        registers *registers)
{
    const cpu *cpu = unwinder->process->cpu;
    const register_rule *cfa = &code->rules->cfa;
    uint64_t base, top;
    if (cpu != &cpu_x86_64 || cfa->kind != RULE_FROM_REGISTER || cfa->reg >= cpu->register_count ||
        registers_get(registers, cfa->reg, &base) ||
        !registers_get(registers, cpu->stack_pointer, &top))
        return false;
    uint64_t size = map_get(&unwinder->frame_sizes, address);
    if (!size) {
        size = derive_size(unwinder, code, address);
        process_allocated(unwinder->process, map_put(&unwinder->frame_sizes, address, size));
    }
    if (size != UNKNOWN_SIZE)
        registers_set(registers, cfa->reg, top + size - cfa->offset);
    return size != UNKNOWN_SIZE;
}
