#include "derive/rule_check.h"

typedef enum truth {
    TRUTH_TRUE,
    TRUTH_UNKNOWN,
    TRUTH_FALSE
} truth;

void rule_check_begin(rule_check *check)
{
    frame_rules_reset(&check->stated);
    check->remembered = check->stated;
}

static void catch_up(rule_check *check, const jitlamp_machine_code *code, uint32_t offset)
{
    for (; check->next_rule < code->claim_count; check->next_rule++) {
        jitlamp_frame_rule rule = code->claims[check->next_rule];
        if (rule.offset > offset)
            return;
        if (rule.kind == JITLAMP_RULE_CFA) {
            check->stated.cfa = rule;
            check->stated.indirection = (jitlamp_frame_rule){0};
        } else if (rule.kind == JITLAMP_RULE_CFA_INDIRECT)
            check->stated.indirection = rule;
        else if (rule.kind == JITLAMP_RULE_REMEMBER)
            check->remembered = check->stated;
        else if (rule.kind == JITLAMP_RULE_RECALL)
            check->stated = check->remembered;
        else if (rule.reg < ORIGINAL_COUNT)
            check->stated.saved[rule.reg] =
                rule.kind == JITLAMP_RULE_RESTORED ? rule_at_call(rule.reg) : rule;
    }
}

static truth check_cfa(const machine *machine, const frame_rules *rules)
{
    jitlamp_frame_rule stated = rules->cfa;
    if (rules->indirection.kind)
        return !pointers_is_saved_at(&machine->pointers, stated.reg, stated.value) ? TRUTH_UNKNOWN
               : machine->pointers.saved.offset == -(int64_t)rules->indirection.value
                   ? TRUTH_TRUE
                   : TRUTH_UNKNOWN;
    stack_base base = pointers_fixed_base_of(&machine->pointers, stated.reg);
    if (base == BASE_CFA)
        return machine->pointers.offsets[stated.reg] == -(int64_t)stated.value ? TRUTH_TRUE
                                                                               : TRUTH_FALSE;
    bool is_no_address =
        stated.reg < GENERAL_COUNT && values_have_original(&machine->values, stated.reg);
    return base || is_no_address ? TRUTH_FALSE : TRUTH_UNKNOWN;
}

/* NO_ITEM if it is not followed. */
static uint32_t stated_location(machine *machine, jitlamp_frame_rule stated)
{
    unsigned base = rule_base_register(stated);
    if (base != NO_REGISTER)
        return values_slot(&machine->values, machine_base_of(machine, base),
                           (int64_t)machine->pointers.offsets[base] + stated.value);
    if (stated.kind == JITLAMP_RULE_SAVED)
        return values_slot(&machine->values, BASE_CFA, stated.value);
    if (stated.kind != JITLAMP_RULE_IN_REGISTER)
        return stated.reg;
    unsigned reg = register_from_dwarf((uint32_t)stated.value);
    return reg == NO_REGISTER ? NO_ITEM : reg;
}

static truth check_saved(machine *machine, jitlamp_frame_rule stated, jitlamp_frame_rule derived)
{
    if (stated.kind == JITLAMP_RULE_UNKNOWN ||
        (stated.kind == derived.kind && stated.value == derived.value))
        return TRUTH_TRUE;
    uint32_t location = stated_location(machine, stated);
    if (values_are_equal(&machine->values, FIRST_ORIGINAL + stated.reg, location, WORD))
        return TRUTH_TRUE;
    /* Slots that count from different bases may be one and the same. */
    if (derived.kind == JITLAMP_RULE_UNKNOWN || location == NO_ITEM ||
        rule_base_register(stated) != NO_REGISTER || rule_base_register(derived) != NO_REGISTER)
        return TRUTH_UNKNOWN;
    if (!(machine->pointers.untracked >> stated.reg & 1))
        return TRUTH_FALSE;
    bool holds_another =
        values_have_original(&machine->values, location) &&
        !values_are_equal(&machine->values, FIRST_ORIGINAL + stated.reg, location, 0);
    return holds_another || pointers_fixed_base_of(&machine->pointers, location) ? TRUTH_FALSE
                                                                                 : TRUTH_UNKNOWN;
}

static bool is_same(jitlamp_frame_rule one, jitlamp_frame_rule other)
{
    return one.kind == other.kind && one.reg == other.reg && one.value == other.value;
}

/* Does the frame that a dispute rests on hold however the code is reached? A balanced exit confirms
 * the CFA. Registers may be saved on one path and not on another, so they need more. */
static bool is_confirmed(const trust *trust, const machine *machine, const op *op,
                         const jitlamp_dispute *dispute)
{
    bool is_guessed = machine->pointers.is_guessed;
    /* Where every unlisted jump may be a tail call, what is guessed may be data. */
    if (trust_at(trust, op) != TRUST_CONFIRMED || (is_guessed && !trust->has_framed_jump))
        return false;
    return dispute->claimed.kind == JITLAMP_RULE_CFA ||
           (!is_guessed && !op->block && trust->has_return && !trust->has_broken_exit);
}

bool rule_check_op(rule_check *check, machine *machine, const trust *trust,
                   const frame_rules *derived, const op *op, uint32_t previous_call)
{
    const frame_rules *stated = &check->stated;
    catch_up(check, machine->code, op->offset);
    if (stated->saved[RETURN_ADDRESS].kind == JITLAMP_RULE_UNKNOWN ||
        derived->saved[RETURN_ADDRESS].kind == JITLAMP_RULE_UNKNOWN)
        return true;
    jitlamp_dispute dispute = {op->offset, op->offset + op->length, stated->cfa, derived->cfa,
                               previous_call};
    truth worst = check_cfa(machine, stated);
    /* Such a table may be about another frame on purpose, as longjmp's is. */
    if (worst == TRUTH_UNKNOWN || (worst == TRUTH_FALSE && derived->indirection.kind))
        return true;
    uint64_t checked = (machine->code->preserved | 1U << RETURN_ADDRESS) & ~(1U << RSP);
    for (unsigned reg = ORIGINAL_COUNT; reg-- && worst != TRUTH_FALSE;) {
        if (!(checked >> reg & 1))
            continue;
        dispute.claimed = stated->saved[reg];
        dispute.derived = derived->saved[reg];
        truth truth = check_saved(machine, dispute.claimed, dispute.derived);
        worst = truth > worst ? truth : worst;
    }
    check->agreed_count += worst == TRUTH_TRUE;
    if (worst != TRUTH_FALSE)
        return true;
    if (is_confirmed(trust, machine, op, &dispute))
        dispute.previous_call = UINT32_MAX;
    else if (machine->pointers.is_guessed)
        return true;
    check->disputed_count++;
    size_t count = check->disputes.count;
    jitlamp_dispute *last = count ? &check->disputes.items[count - 1] : &dispute;
    if (!count || last->end != dispute.start || !is_same(last->claimed, dispute.claimed) ||
        !is_same(last->derived, dispute.derived))
        return VECTOR_PUSH(&check->disputes, dispute);
    last->end = dispute.end;
    return true;
}
