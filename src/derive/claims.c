#include "derive/claims.h"

typedef enum truth {
    TRUTH_TRUE,
    TRUTH_UNKNOWN,
    TRUTH_FALSE
} truth;

static jitlamp_frame_rule rule_at_call(uint32_t reg)
{
    return reg == RETURN_ADDRESS ? (jitlamp_frame_rule){0, JITLAMP_RULE_SAVED, reg, -WORD}
                                 : (jitlamp_frame_rule){0, JITLAMP_RULE_RESTORED, reg, 0};
}

void frame_reset(frame *frame)
{
    frame->cfa = (jitlamp_frame_rule){0, JITLAMP_RULE_CFA, RSP, WORD};
    for (uint32_t reg = 0; reg < ORIGINAL_COUNT; reg++)
        frame->saved[reg] = rule_at_call(reg);
}

void claims_begin(verdicts *verdicts)
{
    frame_reset(&verdicts->claimed);
    verdicts->remembered = verdicts->claimed;
}

static void catch_up(verdicts *verdicts, const jitlamp_machine_code *code, uint32_t offset)
{
    for (; verdicts->next_claim < code->claim_count; verdicts->next_claim++) {
        jitlamp_frame_rule rule = code->claims[verdicts->next_claim];
        if (rule.offset > offset)
            return;
        if (rule.kind == JITLAMP_RULE_CFA)
            verdicts->claimed.cfa = rule;
        else if (rule.kind == JITLAMP_RULE_REMEMBER)
            verdicts->remembered = verdicts->claimed;
        else if (rule.kind == JITLAMP_RULE_RECALL)
            verdicts->claimed = verdicts->remembered;
        else if (rule.reg < ORIGINAL_COUNT)
            verdicts->claimed.saved[rule.reg] =
                rule.kind == JITLAMP_RULE_RESTORED ? rule_at_call(rule.reg) : rule;
    }
}

static truth judge_cfa(const machine *machine, jitlamp_frame_rule claim)
{
    stack_base base = machine_base_of(machine, claim.reg);
    if (base == BASE_CFA)
        return machine->pointers.offsets[claim.reg] == -(int64_t)claim.value ? TRUTH_TRUE
                                                                             : TRUTH_FALSE;
    bool is_no_address =
        claim.reg < GENERAL_COUNT && values_have_original(&machine->values, claim.reg);
    return base || is_no_address ? TRUTH_FALSE : TRUTH_UNKNOWN;
}

static truth judge_saved(machine *machine, jitlamp_frame_rule claim, jitlamp_frame_rule derived)
{
    if (claim.kind == JITLAMP_RULE_UNKNOWN ||
        (claim.kind == derived.kind && claim.value == derived.value))
        return TRUTH_TRUE;
    uint32_t place =
        claim.kind == JITLAMP_RULE_SAVED ? values_slot(&machine->values, BASE_CFA, claim.value)
        : claim.kind == JITLAMP_RULE_IN_REGISTER ? register_from_dwarf((uint32_t)claim.value)
                                                 : claim.reg;
    place = claim.kind == JITLAMP_RULE_IN_REGISTER && place == NO_REGISTER ? NO_ITEM : place;
    if (values_are_equal(&machine->values, FIRST_ORIGINAL + claim.reg, place, WORD))
        return TRUTH_TRUE;
    if (derived.kind == JITLAMP_RULE_UNKNOWN || place == NO_ITEM)
        return TRUTH_UNKNOWN;
    if (!(machine->pointers.strays >> claim.reg & 1))
        return TRUTH_FALSE;
    bool holds_another = values_have_original(&machine->values, place) &&
                         !values_are_equal(&machine->values, FIRST_ORIGINAL + claim.reg, place, 0);
    return holds_another || machine_base_of(machine, place) ? TRUTH_FALSE : TRUTH_UNKNOWN;
}

static bool is_same(jitlamp_frame_rule one, jitlamp_frame_rule other)
{
    return one.kind == other.kind && one.reg == other.reg && one.value == other.value;
}

/* Does the frame that a dispute rests on hold however the code is reached? A balanced exit vouches
 * for the CFA. Registers may be saved on one path and not on another, so they need more. */
static bool is_vouched_for(const trust *trust, const machine *machine, const op *op,
                           const jitlamp_dispute *dispute)
{
    bool is_guessed = machine->pointers.is_guessed;
    /* Where every unlisted jump may be a tail call, what is guessed may be data. */
    if (trust_at(trust, op) != TRUST_CONFIRMED || (is_guessed && !trust->has_framed_jump))
        return false;
    return dispute->claimed.kind == JITLAMP_RULE_CFA ||
           (!is_guessed && !op->block && trust->has_return && !trust->has_broken_exit);
}

bool claims_judge(verdicts *verdicts, machine *machine, const trust *trust, const frame *derived,
                  const op *op, uint32_t previous_call)
{
    const frame *claimed = &verdicts->claimed;
    catch_up(verdicts, machine->code, op->offset);
    if (claimed->saved[RETURN_ADDRESS].kind == JITLAMP_RULE_UNKNOWN ||
        derived->saved[RETURN_ADDRESS].kind == JITLAMP_RULE_UNKNOWN)
        return true;
    jitlamp_dispute dispute = {op->offset, op->offset + op->length, claimed->cfa, derived->cfa,
                               previous_call};
    truth worst = judge_cfa(machine, claimed->cfa);
    /* Such a table may be about another frame on purpose, as longjmp's is. */
    if (worst == TRUTH_UNKNOWN)
        return true;
    uint64_t judged = (machine->code->preserved | 1U << RETURN_ADDRESS) & ~(1U << RSP);
    for (unsigned reg = ORIGINAL_COUNT; reg-- && worst != TRUTH_FALSE;) {
        if (!(judged >> reg & 1))
            continue;
        dispute.claimed = claimed->saved[reg];
        dispute.derived = derived->saved[reg];
        truth truth = judge_saved(machine, dispute.claimed, dispute.derived);
        worst = truth > worst ? truth : worst;
    }
    verdicts->agreed_count += worst == TRUTH_TRUE;
    if (worst != TRUTH_FALSE)
        return true;
    if (is_vouched_for(trust, machine, op, &dispute))
        dispute.previous_call = UINT32_MAX;
    else if (machine->pointers.is_guessed)
        return true;
    verdicts->disputed_count++;
    size_t count = verdicts->disputes.count;
    jitlamp_dispute *last = count ? &verdicts->disputes.items[count - 1] : &dispute;
    if (!count || last->end != dispute.start || !is_same(last->claimed, dispute.claimed) ||
        !is_same(last->derived, dispute.derived))
        return VECTOR_PUSH(&verdicts->disputes, dispute);
    last->end = dispute.end;
    return true;
}
