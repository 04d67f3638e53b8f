/* Only the names whose classes have changed are looked at again, so the time is in proportion to
 * the changes and not to the variables. */
#include "derive/report.h"

#include "containers/pages.h"

#include <string.h>

/* Where a name was last said to be. */
typedef struct name_state {
    jitlamp_location open; /* its end is not known yet; of kind 0 if it has none */
    uint32_t item;
    uint32_t size;
} name_state;

typedef struct writer {
    report *report;
    flow *flow;
    machine *machine;
    frame_rules frame;
    name_state *names; /* by item, up to the last name */
    pointers pointers; /* when the rest was last worked out */
    /* What slots are found by: the CFA, and a register that counts from BASE_ALIGNED. */
    bool has_cfa;
    unsigned aligned_register;
    int32_t aligned_offset;
    int32_t stack_offset;
    unsigned lost; /* the registers whose rule is JITLAMP_RULE_UNKNOWN */
    bool is_out_of_memory;
} writer;

static void note(writer *writer, uint32_t start, uint32_t end, jitlamp_note_kind kind,
                 const char *reason)
{
    __auto_type notes = &writer->report->notes;
    jitlamp_note *last = notes->count ? &notes->items[notes->count - 1] : &(jitlamp_note){0};
    if (notes->count && last->reason == reason && last->end >= start)
        last->end = end > last->end ? end : last->end;
    else
        writer->is_out_of_memory |= !VECTOR_PUSH(notes, (jitlamp_note){start, end, kind, reason});
}

/* Returns whether that is a change. */
static bool set_rule(writer *writer, jitlamp_frame_rule *held, jitlamp_frame_rule rule)
{
    if (held->kind == rule.kind && held->reg == rule.reg && held->value == rule.value)
        return false;
    *held = rule;
    writer->is_out_of_memory |= !VECTOR_PUSH(&writer->report->rules, rule);
    return true;
}

/* Says that a name stays at a location until that loses its value. With NO_ITEM, it takes the
 * next location that gets the value. */
static void hold(writer *writer, uint32_t name, uint32_t location)
{
    values *values = &writer->machine->values;
    writer->names[name].item = location;
    values->items.items[location].is_held = true;
    if (location == NO_ITEM)
        values_want(values, name);
}

static unsigned choose(unsigned registers, unsigned first, unsigned second)
{
    return registers >> first & 1    ? first
           : registers >> second & 1 ? second
           : registers               ? (unsigned)__builtin_ctz(registers)
                                     : NO_REGISTER;
}

/* For a slot whose distance from the CFA is not a constant. False if no rule can name it. */
static bool count_from_register(const pointers *pointers, const item *slot,
                                jitlamp_frame_rule *rule)
{
    unsigned reg = choose(pointers->masks[slot->base], RBP, RSP);
    if (reg != RBP && reg != RSP)
        return false;
    int64_t distance = slot->number - pointers->offsets[reg];
    rule->kind = reg == RBP ? JITLAMP_RULE_SAVED_AT_FP : JITLAMP_RULE_SAVED_AT_SP;
    rule->value = (int32_t)distance;
    return distance == rule->value;
}

/* A slot in the frame is best: it stays put, and holds on paths that were not followed too. */
static void locate_original(writer *writer, unsigned reg, uint32_t offset)
{
    values *values = &writer->machine->values;
    const item *items = values->items.items;
    jitlamp_frame_rule best = {offset, JITLAMP_RULE_UNKNOWN, reg, 0};
    const jitlamp_frame_rule *held = &writer->frame.saved[reg];
    int best_rank = 0;
    uint32_t first = FIRST_ORIGINAL + reg, slot = NO_ITEM;
    if (reg != RETURN_ADDRESS && !writer->has_cfa)
        return;
    for (uint32_t at = values_next(values, first); writer->has_cfa && at != first;
         at = items[at].next) {
        jitlamp_frame_rule rule = {offset, JITLAMP_RULE_SAVED, reg, (int32_t)items[at].number};
        int rank = 0;
        if (items[at].base == BASE_CFA) {
            bool is_popped = rule.value < writer->stack_offset;
            rank = (is_popped ? 2 : 5) + (held->kind == rule.kind && held->value == rule.value);
        } else if (items[at].base) {
            rank = count_from_register(&writer->machine->pointers, &items[at], &rule) ? 3 : 0;
        } else if (at < GENERAL_COUNT) {
            rule.kind = at == reg ? JITLAMP_RULE_RESTORED : JITLAMP_RULE_IN_REGISTER;
            rule.value = at == reg ? 0 : (int32_t)at;
            rank = at == reg ? 4 : 1;
        }
        if (rank > best_rank && items[at].width >= WORD) {
            best = rule;
            best_rank = rank;
            slot = rank >= 5 ? at : NO_ITEM;
        }
    }
    hold(writer, first, slot);
    set_rule(writer, &writer->frame.saved[reg], best);
    writer->lost &= ~(1U << reg);
    writer->lost |= (unsigned)(best.kind == JITLAMP_RULE_UNKNOWN) << reg;
}

static inline jitlamp_location describe_location(const writer *writer, uint32_t index)
{
    const item *location = &writer->machine->values.items.items[index];
    if (location->kind == ITEM_REGISTER)
        return (jitlamp_location){.kind = JITLAMP_LOCATION_REGISTER,
                                  .reg = register_to_dwarf(index)};
    if (location->kind == ITEM_CONSTANT)
        return (jitlamp_location){.kind = JITLAMP_LOCATION_CONSTANT, .value = location->number};
    if (location->base == BASE_CFA && writer->has_cfa)
        return (jitlamp_location){.kind = JITLAMP_LOCATION_FRAME, .value = location->number};
    if (location->base == BASE_ALIGNED && writer->aligned_register != NO_REGISTER)
        return (jitlamp_location){.kind = JITLAMP_LOCATION_MEMORY,
                                  .reg = writer->aligned_register,
                                  .value = location->number - writer->aligned_offset};
    return (jitlamp_location){0};
}

/* A variable stays where it was if it can, which keeps its list short. */
static void locate_variable(writer *writer, uint32_t name, uint32_t offset)
{
    const item *items = writer->machine->values.items.items;
    uint32_t variable = name - FIRST_VARIABLE, best = NO_ITEM;
    name_state *held = &writer->names[name];
    unsigned size = held->size;
    for (uint32_t at = values_next(&writer->machine->values, name);
         at != name && items[name].width >= size; at = items[at].next) {
        writer->machine->values.work++;
        if (items[at].kind >= ITEM_ORIGINAL || items[at].width < size ||
            (items[at].kind == ITEM_SLOT && !describe_location(writer, at).kind))
            continue;
        best = at == held->item || best == NO_ITEM || items[at].kind > items[best].kind ? at : best;
        if (at == held->item)
            break;
    }
    jitlamp_location now =
        best == NO_ITEM ? (jitlamp_location){0} : describe_location(writer, best);
    jitlamp_location *then = &held->open;
    hold(writer, name, best);
    if (now.kind == then->kind && now.reg == then->reg && now.value == then->value)
        return;
    then->end = offset;
    if (then->kind && then->start < offset)
        writer->is_out_of_memory |= !VECTOR_PUSH(&writer->report->locations, *then);
    now.variable = variable;
    now.start = offset;
    *then = now;
}

/* DWARF cannot state other negative offsets. */
static bool is_cfa_offset(int64_t offset)
{
    return offset == (int32_t)offset && (offset >= 0 || !(offset % 4));
}

/* A register is best, but a slot is better than a register that a call would lose. False if the CFA
 * is unknown, and then `rules` stay as they are. */
static bool find_cfa(const machine *machine, frame_rules *rules)
{
    const pointers *pointers = &machine->pointers;
    const saved_pointer *saved = &pointers->saved;
    unsigned all = pointers->masks[BASE_CFA], lasting = SYSTEM_V_PRESERVED | 1U << RSP;
    unsigned base = saved->base ? choose(pointers->masks[saved->base], RBP, RSP) : NO_REGISTER;
    bool is_indirect = !(all & lasting) && base != NO_REGISTER;
    all = all & lasting ? all & lasting : all;
    unsigned reg = is_indirect ? base
                   : machine->code->flags & JITLAMP_DERIVE_FROM_STACK_POINTER
                       ? choose(all, RSP, RBP)
                       : choose(all, RBP, RSP);
    if (reg == NO_REGISTER)
        return false;
    int64_t offset = (is_indirect ? saved->slot : 0) - (int64_t)pointers->offsets[reg];
    if (!is_cfa_offset(offset))
        return false;
    rules->cfa = (jitlamp_frame_rule){0, JITLAMP_RULE_CFA, reg, (int32_t)offset};
    if (is_indirect)
        rules->indirection = (jitlamp_frame_rule){0, JITLAMP_RULE_CFA_INDIRECT, 0, -saved->offset};
    return true;
}

/* Returns whether the CFA is known. If not, it gets the rule of a call, since an unwinder works it
 * out before it sees that the return address is unknown. */
static bool settle_cfa(writer *writer, uint32_t offset)
{
    frame_rules now, *held = &writer->frame;
    now.cfa = (jitlamp_frame_rule){0, JITLAMP_RULE_CFA, RSP, WORD};
    now.indirection = (jitlamp_frame_rule){0};
    bool is_known = find_cfa(writer->machine, &now);
    now.cfa.offset = now.indirection.offset = offset;
    /* Only a rule for the CFA ends an indirection, and each such rule does. */
    if (held->indirection.kind && !now.indirection.kind)
        held->cfa = (jitlamp_frame_rule){0};
    if (set_rule(writer, &held->cfa, now.cfa))
        held->indirection = (jitlamp_frame_rule){0};
    set_rule(writer, &held->indirection, now.indirection);
    return is_known;
}

/* Returns whether slots are now found in another way. */
static bool settle_frame(writer *writer, uint32_t offset)
{
    values *values = &writer->machine->values;
    const pointers *pointers = &writer->machine->pointers;
    unsigned aligned = choose(pointers->masks[BASE_ALIGNED], RSP, RBP);
    int32_t aligned_offset = aligned == NO_REGISTER ? 0 : pointers->offsets[aligned];
    bool has_cfa = settle_cfa(writer, offset);
    int32_t stack_offset =
        pointers->masks[BASE_CFA] >> RSP & 1 ? pointers->offsets[RSP] : INT32_MIN;
    bool moves_slots = has_cfa != writer->has_cfa || aligned != writer->aligned_register ||
                       aligned_offset != writer->aligned_offset;
    bool has_other_bases = pointers->masks[BASE_NONE] != pointers->masks[BASE_CFA] ||
                           writer->pointers.masks[BASE_DYNAMIC];
    if (moves_slots || has_other_bases || stack_offset != writer->stack_offset)
        for (unsigned at = 0; at < ORIGINAL_COUNT; at++) {
            writer->names[FIRST_ORIGINAL + at].item = NO_ITEM;
            values_touch(values, FIRST_ORIGINAL + at);
        }
    if (moves_slots)
        values_touch_all(values);
    writer->pointers = *pointers;
    writer->has_cfa = has_cfa;
    writer->aligned_register = aligned;
    writer->aligned_offset = aligned_offset;
    writer->stack_offset = stack_offset;
    return moves_slots;
}

static void locate_names(writer *writer, uint32_t offset, bool moves_slots)
{
    values *values = &writer->machine->values;
    item *items = values->items.items;
    const name_state *all = writer->names;
    /* Nearly all variables are where they were, and that is quick to see. */
    uint64_t floor = moves_slots ? UINT64_MAX : values->floor;
    for (const uint32_t *at = values->touched.items, *end = at + values->touched.count; at < end;
         at++) {
        item *name = &items[*at];
        const name_state *held = &all[*at];
        item *location = &items[held->item];
        name->is_touched = false;
        location->is_held = true;
        if (name->label == location->label && name->label > floor && name->width >= held->size &&
            location->width >= held->size)
            continue;
        if (*at >= FIRST_VARIABLE)
            locate_variable(writer, *at, offset);
        else if (offset < writer->flow->graph->length)
            locate_original(writer, *at - FIRST_ORIGINAL, offset);
    }
    values->touched.count = 0;
}

/* What is known now holds from `offset` on. */
static inline void settle(writer *writer, uint32_t offset)
{
    machine *machine = writer->machine;
    bool moves_slots =
        machine->has_moved && offset < writer->flow->graph->length &&
        memcmp(&writer->pointers, &machine->pointers, offsetof(pointers, is_exposed)) != 0 &&
        settle_frame(writer, offset);
    machine->has_moved = false;
    if (machine->values.touched.count)
        locate_names(writer, offset, moves_slots);
}

static void know_nothing(writer *writer, uint32_t offset)
{
    values_forget_all(&writer->machine->values);
    writer->machine->pointers = (pointers){0};
    writer->machine->has_moved = true;
    settle(writer, offset);
}

static const char after_suspect_call[] = "the call before it may never return";

/* Is its frame known, but only if a suspect call returns? */
static bool is_unsupported(const writer *writer, const op *op)
{
    const pointers *pointers = &writer->machine->pointers;
    return trust_at(&writer->flow->trust, op) == TRUST_NONE && pointers_know_cfa(pointers) &&
           !pointers->is_guessed;
}

/* The host's unwinder has only the callee-saved registers of System V to work with. */
static bool needs_scratch_register(const frame_rules *rules)
{
    unsigned needed = 1U << rules->cfa.reg;
    for (unsigned reg = 0; reg < ORIGINAL_COUNT; reg++)
        if (rules->saved[reg].kind == JITLAMP_RULE_IN_REGISTER)
            needed |= 1U << rules->saved[reg].value;
    return needed & ~(SYSTEM_V_PRESERVED | 1U << RSP);
}

/* Notes what the rules in force lack, from `start` to the op's end. */
static void note_op(writer *writer, const op *op, uint32_t start)
{
    uint32_t end = op->offset + op->length;
    if (op->kind == OP_UNDECODABLE)
        note(writer, start, end, JITLAMP_NOTE_NO_FRAME, "the bytes do not decode");
    else if (!writer->has_cfa)
        note(writer, start, end, JITLAMP_NOTE_NO_FRAME,
             writer->machine->distrusts_calls ? "a return leaves the stack unbalanced"
                                              : "the stack pointer has moved by an unknown amount");
    else if (writer->frame.saved[RETURN_ADDRESS].kind == JITLAMP_RULE_UNKNOWN)
        note(writer, start, end, JITLAMP_NOTE_NO_FRAME, "the return address is lost");
    else if (writer->machine->pointers.is_guessed)
        note(writer, start, end, JITLAMP_NOTE_GUESSED, "only an indirect jump can lead here");
    else if (is_unsupported(writer, op))
        note(writer, start, end, JITLAMP_NOTE_GUESSED, after_suspect_call);
    else if (writer->lost)
        note(writer, start, end, JITLAMP_NOTE_LOST_REGISTER, "a callee-saved register is lost");
    else if (start > op->offset && needs_scratch_register(&writer->frame))
        note(writer, start, end, JITLAMP_NOTE_LOST_REGISTER,
             "the frame rests on a register that System V does not preserve in a call");
}

/* For a caller's frame, an unwinder takes the rules of the byte before the return address. Where
 * that byte is not part of the call, they are another frame's. */
static void decline_byte_before(writer *writer, const op *op)
{
    uint32_t last = op->offset - 1, name = FIRST_ORIGINAL + RETURN_ADDRESS;
    __auto_type rules = &writer->report->rules;
    if (rules->count && rules->items[rules->count - 1].offset > last)
        return; /* the op is inside a call */
    if (set_rule(writer, &writer->frame.saved[RETURN_ADDRESS],
                 (jitlamp_frame_rule){last, JITLAMP_RULE_UNKNOWN, RETURN_ADDRESS, 0}) &&
        graph_has_op_at(writer->flow->graph, last))
        note(writer, last, op->offset, JITLAMP_NOTE_NO_FRAME,
             "code may return to the next byte, and no call ends here");
    writer->names[name].item = NO_ITEM;
    values_touch(&writer->machine->values, name);
}

static void write_op(writer *writer, const op *op, uint32_t previous_call)
{
    machine *machine = writer->machine;
    if (op->flags & OP_HAS_BINDINGS)
        machine_bind(machine, op->binding, op->offset, true);
    if (op->kind == OP_UNDECODABLE)
        know_nothing(writer, op->offset);
    settle(writer, op->offset);
    note_op(writer, op, op->offset);
    if (machine->code->claims)
        writer->is_out_of_memory |=
            !rule_check_op(&writer->report->check, machine, &writer->flow->trust, &writer->frame,
                           op, previous_call);
    machine_step(machine, op);
    if (op->kind == OP_CALL) {
        /* For a caller's frame, a debugger asks about the last byte of the call. */
        machine_call(machine, op);
        settle(writer, op->offset + 1);
        note_op(writer, op, op->offset + 1);
        machine_resume(machine, op);
    }
    if (op->flags & OP_HAS_BINDINGS_AFTER)
        machine_bind(machine, op->binding, op->offset + op->length, false);
}

static void write_ops(writer *writer)
{
    flow *flow = writer->flow;
    const graph *graph = flow->graph;
    bool is_reached = false;
    uint32_t previous_call = UINT32_MAX;
    uint64_t budget = writer->machine->code->budget;
    bool may_guess = writer->machine->code->flags & JITLAMP_DERIVE_GUESS_JUMPS;
    const char *why_not = NULL;
    const char *why_unreached =
        flow->doubts_entry ? "the function seems to begin in a frame that other code has built"
                           : "no known path leads here";
    if (!graph->ops.count || graph->ops.items[0].offset)
        know_nothing(writer, 0);
    for (const op *op = graph->ops.items; op < graph->ops.items + graph->ops.count; op++) {
        bool is_spent = flow->is_over_budget || writer->machine->values.work / 2 > budget;
        is_reached = !is_spent && !flow->doubts_entry &&
                     (op->block ? flow->states[op->block - 1].is_reached : is_reached);
        if (op->flags & OP_MAY_BE_RETURNED_TO && previous_call == UINT32_MAX)
            decline_byte_before(writer, op);
        if (is_reached && op->block)
            flow_begin_block(flow, op->block - 1);
        why_not = op->block ? why_unreached : why_not;
        if (is_reached && !may_guess && is_unsupported(writer, op)) {
            is_reached = false;
            why_not = after_suspect_call;
        }
        if (is_reached) {
            write_op(writer, op, previous_call);
        } else {
            know_nothing(writer, op->offset);
            note(writer, op->offset, op->offset + op->length, JITLAMP_NOTE_NO_FRAME,
                 is_spent ? "the budget is spent" : why_not);
        }
        writer->report->check.instruction_count += is_reached || op->kind != OP_PADDING;
        if (op->kind != OP_PADDING)
            previous_call = op->kind == OP_CALL && is_reached ? op->offset : UINT32_MAX;
    }
    know_nothing(writer, graph->length);
}

/* A counting sort, which keeps each variable's in order. */
bool report_sort(report *report, size_t variable_count)
{
    locations *all = &report->locations;
    if (!all->count)
        return true;
    size_t *starts = calloc(variable_count + 1, sizeof *starts);
    jitlamp_location *sorted = malloc((all->count + 1) * sizeof *sorted);
    bool has_memory = starts && sorted;
    if (has_memory) {
        pages_populate(sorted, all->count * sizeof *sorted);
        for (size_t at = 0; at < all->count; at++)
            starts[all->items[at].variable + 1]++;
        for (size_t at = 1; at < variable_count; at++)
            starts[at] += starts[at - 1];
        for (size_t at = 0; at < all->count; at++)
            sorted[starts[all->items[at].variable]++] = all->items[at];
    }
    free(starts);
    free(all->items);
    all->items = sorted;
    all->capacity = all->count + 1;
    return has_memory;
}

static name_state *create_name_states(const jitlamp_machine_code *code)
{
    size_t count = FIRST_VARIABLE + code->variable_count;
    name_state *all = malloc(count * sizeof *all);
    for (size_t at = 0; all && at < count; at++) {
        bool has_size = code->variable_sizes && at >= FIRST_VARIABLE;
        all[at] = (name_state){.item = NO_ITEM,
                               .size = has_size ? code->variable_sizes[at - FIRST_VARIABLE] : WORD};
    }
    return all;
}

bool report_write(report *report, flow *flow)
{
    const jitlamp_machine_code *code = flow->machine.code;
    writer writer = {.report = report,
                     .flow = flow,
                     .machine = &flow->machine,
                     .names = create_name_states(code),
                     .pointers.masks = {UINT16_MAX},
                     .aligned_register = NO_REGISTER - 1};
    if (!writer.names)
        return false;
    /* Most values move once. */
    writer.is_out_of_memory = !VECTOR_RESERVE(&report->locations, 2 * code->binding_count);
    pages_populate(report->locations.items, code->binding_count * sizeof(jitlamp_location));
    frame_rules_reset(&writer.frame);
    rule_check_begin(&report->check);
    values_forget_all(&flow->machine.values);
    flow->machine.values.notes_touches = true;
    for (unsigned reg = 0; reg < GENERAL_COUNT; reg++)
        flow->machine.values.items.items[FIRST_ORIGINAL + reg].is_touched =
            reg == RSP || !(code->preserved >> reg & 1);
    if (flow->why_no_variables)
        note(&writer, 0, flow->graph->length, JITLAMP_NOTE_NO_VARIABLES, flow->why_no_variables);
    for (size_t at = 0; at < flow->graph->variable_notes.count; at++) {
        variable_note input = flow->graph->variable_notes.items[at];
        note(&writer, input.offset, input.offset + 1, JITLAMP_NOTE_NO_VARIABLES, input.reason);
    }
    write_ops(&writer);
    free(writer.names);
    return !writer.is_out_of_memory && !flow->machine.values.is_out_of_memory;
}

void report_release(report *report)
{
    free(report->rules.items);
    free(report->locations.items);
    free(report->notes.items);
    free(report->check.disputes.items);
}
