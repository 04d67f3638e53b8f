#include "derive/machine.h"

#include "derive/untracked.h"

#include <string.h>

enum {
    RED_ZONE = 128,     /* the bytes below the stack pointer that a signal spares */
    FARTHEST = 1 << 30, /* from the CFA */
    FRAME_REGISTERS = 1 << RSP | 1 << RBP
};

static const int64_t far_below = -((int64_t)1 << 40);

/* From here on, the frame holds nothing that can be trusted but the saved registers. */
static void expose(machine *machine)
{
    if (!machine->pointers.is_exposed && machine->follows_variables)
        values_forget_kind(&machine->values, ITEM_SLOT, true);
    machine->pointers.is_exposed = true;
}

static inline void leak(machine *machine, unsigned registers)
{
    if (registers & machine->pointers.masks[BASE_NONE] &&
        !(machine->code->flags & JITLAMP_DERIVE_ESCAPES_LISTED))
        expose(machine);
}

static inline void forget_slots(machine *machine, stack_base base, int64_t start, int64_t end)
{
    saved_pointer *saved = &machine->pointers.saved;
    values_forget_slots(&machine->values, base, start, end);
    if (saved->base == base && saved->slot < end && start < (int64_t)saved->slot + WORD) {
        *saved = (saved_pointer){0};
        machine->has_moved = true;
    }
}

static inline void overwrite(machine *machine, stack_base base, int64_t start, int64_t end)
{
    forget_slots(machine, base, start, end);
    int64_t from = machine->aligned_from, slack = machine->slack;
    if (base == BASE_ALIGNED)
        forget_slots(machine, BASE_CFA, start + from - slack, end + from);
    else if (slack && base == BASE_CFA)
        forget_slots(machine, BASE_ALIGNED, start - from, end - from + slack);
}

static void end_dynamic_base(machine *machine)
{
    pointers *pointers = &machine->pointers;
    forget_slots(machine, BASE_DYNAMIC, far_below, -far_below);
    pointers->masks[BASE_NONE] &= (uint16_t)~pointers->masks[BASE_DYNAMIC];
    pointers->masks[BASE_DYNAMIC] = 0;
}

static bool is_listed_escape(const machine *machine, stack_base base, int64_t start, unsigned size)
{
    const jitlamp_machine_code *code = machine->code;
    if (base == BASE_DYNAMIC)
        return false;
    int64_t end = start + size + (base == BASE_ALIGNED ? machine->aligned_from : 0);
    start += base == BASE_ALIGNED ? machine->aligned_from - machine->slack : 0;
    size_t low = 0;
    for (size_t high = code->escaped_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (code->escaped[middle].end <= start)
            low = middle + 1;
        else
            high = middle;
    }
    return low < code->escaped_count && code->escaped[low].start < end;
}

/* The slot at `reg` plus `offset`. Only for a saved register is an exposed one good. */
static inline uint32_t slot_at(machine *machine, unsigned reg, int64_t offset, unsigned size,
                               bool is_for_original)
{
    stack_base base = machine_base_of(machine, reg);
    const pointers *pointers = &machine->pointers;
    if (!base || (!is_for_original && (pointers->is_exposed || !machine->follows_variables)))
        return NO_ITEM;
    offset += pointers->offsets[reg];
    bool is_below =
        offset < pointers->offsets[RSP] - RED_ZONE && machine_base_of(machine, RSP) == base;
    return is_below ||
                   (machine->code->escaped_count && is_listed_escape(machine, base, offset, size))
               ? NO_ITEM
               : values_slot(&machine->values, base, offset);
}

/* Sets what a register points to, and leaves its value to the caller. */
static void point(machine *machine, unsigned reg, stack_base base, int64_t offset)
{
    pointers *pointers = &machine->pointers;
    base = offset < -FARTHEST || offset > FARTHEST ? BASE_NONE : base;
    if (reg >= GENERAL_COUNT)
        return;
    stack_base old = machine_base_of(machine, reg);
    if (reg == RSP && base && base != old && base != BASE_DYNAMIC)
        end_dynamic_base(machine);
    if (reg == RSP && base && (base != old || offset > pointers->offsets[RSP]))
        overwrite(machine, base, far_below, offset - RED_ZONE);
    if (reg == RSP && !base && old) {
        overwrite(machine, old, far_below, pointers->offsets[RSP]);
        expose(machine);
    }
    for (stack_base each = BASE_NONE; each < BASE_COUNT; each++)
        pointers->masks[each] = (uint16_t)((pointers->masks[each] & ~(1U << reg)) |
                                           (unsigned)(base && (!each || each == base)) << reg);
    pointers->offsets[reg] = base ? (int32_t)offset : 0;
    machine->has_moved = true;
    leak(machine, 1U << reg & ~(unsigned)FRAME_REGISTERS);
}

static inline void clobber(machine *machine, uint64_t registers)
{
    for (unsigned left = registers & machine->pointers.masks[BASE_NONE]; left; left &= left - 1)
        point(machine, (unsigned)__builtin_ctz(left), BASE_NONE, 0);
    for (; registers; registers &= registers - 1)
        values_forget(&machine->values, (uint32_t)__builtin_ctzll(registers));
}

static void add(machine *machine, unsigned to, unsigned from, int64_t number)
{
    stack_base base = machine_base_of(machine, from);
    if (base || machine_base_of(machine, to))
        point(machine, to, base, base ? machine->pointers.offsets[from] + number : 0);
    values_forget(&machine->values, to);
}

static void copy(machine *machine, unsigned to, unsigned from, unsigned size)
{
    stack_base base =
        size == WORD && to < GENERAL_COUNT ? machine_base_of(machine, from) : BASE_NONE;
    if (!base && from < GENERAL_COUNT)
        leak(machine, 1U << from);
    if (base || machine_base_of(machine, to))
        point(machine, to, base, base ? machine->pointers.offsets[from] : 0);
    bool is_followed = machine->follows_variables || !values_is_alone(&machine->values, from);
    values_copy(&machine->values, to, is_followed ? from : NO_ITEM, size);
}

static void load(machine *machine, unsigned to, unsigned reg, int64_t offset, unsigned size)
{
    values *values = &machine->values;
    uint32_t slot = slot_at(machine, reg, offset, size, true);
    /* A slot that is alone is worth a class only if the value may be given to a variable. */
    if ((machine->pointers.is_exposed || !machine->follows_variables) &&
        values_is_alone(values, slot))
        slot = NO_ITEM;
    values_copy(values, to, slot, size);
    if (size == WORD && pointers_is_saved_at(&machine->pointers, reg, offset))
        point(machine, to, BASE_CFA, machine->pointers.saved.offset);
    else if (machine_base_of(machine, to))
        point(machine, to, BASE_NONE, 0);
}

/* A pointer in memory may be changed through another, as a va_list's is. The last one that leads to
 * the CFA cannot, since the function needs it in order to return. */
static bool is_last_way_to_cfa(const machine *machine, unsigned reg)
{
    const pointers *pointers = &machine->pointers;
    return reg < GENERAL_COUNT && pointers->masks[BASE_CFA] == 1U << reg && !pointers->saved.base;
}

/* Gives the stack pointer a base again, if what is about to be stored is worth following. Where the
 * frame pointer counts from the dynamic base, the slots that it leads to are worth more. */
static void begin_dynamic_base(machine *machine, unsigned from)
{
    if (from == NO_REGISTER || machine_base_of(machine, RBP) == BASE_DYNAMIC ||
        !(is_last_way_to_cfa(machine, from) || values_have_original(&machine->values, from)))
        return;
    end_dynamic_base(machine);
    expose(machine);
    point(machine, RSP, BASE_DYNAMIC, 0);
}

static void store(machine *machine, unsigned reg, int64_t offset, unsigned from, unsigned size)
{
    if (reg == RSP && !machine_base_of(machine, RSP))
        begin_dynamic_base(machine, from);
    stack_base base = machine_base_of(machine, reg);
    if (from < GENERAL_COUNT)
        leak(machine, 1U << from);
    if (!base)
        return;
    int64_t start = machine->pointers.offsets[reg] + offset;
    overwrite(machine, base, start, start + size);
    if (from == NO_REGISTER)
        return;
    bool is_for_original = (machine->pointers.is_exposed || !machine->follows_variables) &&
                           values_have_original(&machine->values, from);
    uint32_t slot = slot_at(machine, reg, offset, size, is_for_original);
    if (slot != NO_ITEM)
        values_copy(&machine->values, slot, from, size);
    if (base != BASE_CFA && size == WORD && is_last_way_to_cfa(machine, from) &&
        llabs(start) <= FARTHEST && slot_at(machine, reg, offset, size, true) != NO_ITEM) {
        machine->pointers.saved =
            (saved_pointer){base, (int32_t)start, machine->pointers.offsets[from]};
        machine->has_moved = true;
    }
}

static void push(machine *machine, unsigned from)
{
    store(machine, RSP, -WORD, from, WORD);
    add(machine, RSP, RSP, -WORD);
}

static void pop(machine *machine, unsigned to)
{
    if (to != NO_REGISTER)
        load(machine, to, RSP, 0, WORD);
    if (to != RSP)
        add(machine, RSP, RSP, WORD);
}

static void swap(machine *machine, unsigned one, unsigned other, unsigned size)
{
    values *values = &machine->values;
    uint32_t spare =
        FIRST_ORIGINAL + RSP; /* the caller's stack pointer is the CFA, and has no class */
    leak(machine, 1U << one | 1U << other);
    values_copy(values, spare, one, size);
    values_copy(values, one, other, size);
    values_copy(values, other, spare, size);
    values_forget(values, spare);
    point(machine, one, BASE_NONE, 0);
    point(machine, other, BASE_NONE, 0);
}

static void align(machine *machine, int32_t slack)
{
    int32_t from = machine->pointers.offsets[RSP];
    bool is_known = machine_base_of(machine, RSP) == BASE_CFA && slack;
    if (is_known && !machine->slack) {
        machine->aligned_from = from;
        machine->slack = slack;
    }
    is_known = is_known && machine->aligned_from == from && machine->slack == slack;
    point(machine, RSP, is_known ? BASE_ALIGNED : BASE_NONE, 0);
    values_forget(&machine->values, RSP);
}

static void move_stack(machine *machine, unsigned by, int sign)
{
    values *values = &machine->values;
    const item *items = values->items.items;
    for (uint32_t at = values_next(values, by); at != by; at = items[at].next, values->work++)
        if (items[at].kind == ITEM_CONSTANT && items[by].width >= WORD &&
            items[at].number == (int32_t)items[at].number) {
            add(machine, RSP, RSP, sign * items[at].number);
            return;
        }
    clobber(machine, 1U << RSP);
}

__attribute__((flatten)) void machine_step(machine *machine, const op *op)
{
    machine->values.work++;
    if (machine->code->claims)
        machine->pointers.untracked |=
            untracked_originals(&machine->values, &machine->pointers, op);
    leak(machine, op->reads);
    switch (op->kind) {
    case OP_COPY:
        copy(machine, op->to, op->from, op->size);
        break;
    case OP_LOAD:
        load(machine, op->to, op->base, op->number, op->size);
        break;
    case OP_STORE:
        store(machine, op->base, op->number, op->from, op->size);
        break;
    case OP_SWAP:
        swap(machine, op->to, op->from, op->size);
        break;
    case OP_ADD:
        add(machine, op->to, op->from, op->number);
        break;
    case OP_ALIGN:
        align(machine, ~op->number);
        break;
    case OP_PUSH:
        push(machine, op->from);
        break;
    case OP_LOCAL_CALL:
        push(machine, NO_REGISTER);
        break;
    case OP_POP:
        pop(machine, op->to);
        if (op->flags & OP_HAS_EXTENT)
            store(machine, op->base, op->number, NO_REGISTER, WORD);
        break;
    case OP_CONSTANT:
        clobber(machine, op->writes);
        values_copy(&machine->values, op->to, values_constant(&machine->values, op->number), WORD);
        break;
    case OP_MOVE_STACK:
        move_stack(machine, op->from, op->number);
        break;
    case OP_ENTER:
        push(machine, RBP);
        copy(machine, RBP, RSP, WORD);
        add(machine, RSP, RSP, -op->number);
        break;
    case OP_LEAVE:
        copy(machine, RSP, RBP, WORD);
        pop(machine, RBP);
        break;
    default:
        if (op->flags & OP_WRITES_MEMORY)
            store(machine, op->base, op->number, NO_REGISTER, op->size);
        clobber(machine, op->writes);
    }
}

void machine_call(machine *machine, const op *op)
{
    const jitlamp_machine_code *code = machine->code;
    jitlamp_call call = {.argument_bytes =
                             op->flags & OP_MAY_HAVE_ARGUMENTS ? (uint32_t)op->number : 0};
    if (op->flags & OP_IS_LISTED)
        call = code->calls[first_at(code->calls, code->call_count, sizeof call, op->offset)];
    if (op->flags & OP_JUMPS_AS_CALL)
        pop(machine, NO_REGISTER); /* the return address belongs to the callee's frame */
    stack_base base = machine_base_of(machine, RSP);
    uint32_t taken =
        call.argument_bytes > call.popped_bytes ? call.argument_bytes : call.popped_bytes;
    if (base)
        overwrite(machine, base, far_below, (int64_t)machine->pointers.offsets[RSP] + taken);
    uint64_t kept = ((code->preserved & ~call.also_clobbered) | call.also_preserved) &
                    (((uint64_t)1 << XMM16) - 1);
    clobber(machine, (((uint64_t)1 << REGISTER_COUNT) - 1) & ~(kept | 1U << RSP));
}

void machine_resume(machine *machine, const op *op)
{
    const jitlamp_machine_code *code = machine->code;
    if (op->kind == OP_RETURN)
        pop(machine, NO_REGISTER);
    else if (op->flags & OP_IS_LISTED)
        add(machine, RSP, RSP,
            code->calls[first_at(code->calls, code->call_count, sizeof *code->calls, op->offset)]
                .popped_bytes);
    else if (machine->distrusts_calls)
        clobber(machine, 1U << RSP);
}

static void bind(machine *machine, const jitlamp_binding *binding)
{
    values *values = &machine->values;
    const uint8_t *sizes = machine->code->variable_sizes;
    unsigned size = sizes ? sizes[binding->variable] : WORD;
    uint32_t source = NO_ITEM;
    if (machine->is_declined && machine->is_declined[binding->variable])
        return;
    if (binding->kind == JITLAMP_BIND_REGISTER)
        source = register_from_dwarf(binding->reg);
    else if (binding->kind == JITLAMP_BIND_MEMORY)
        source = slot_at(machine, binding->reg, binding->value, size, false);
    else if (binding->kind == JITLAMP_BIND_ALIAS)
        source = FIRST_VARIABLE + (uint32_t)binding->value;
    else if (binding->kind == JITLAMP_BIND_CONSTANT && size <= WORD)
        source = values_constant(values, binding->value);
    /* After a narrow copy, the whole of a location is a value of its own. */
    const item *location = &values->items.items[source];
    if (!values_is_alone(values, source) && location->width < size) {
        if (location->kind == ITEM_VARIABLE || values_have_original(values, source))
            source = NO_ITEM;
        values_forget(values, source);
    }
    values_copy(values, FIRST_VARIABLE + binding->variable, source, size);
}

void machine_bind(machine *machine, size_t first, uint32_t offset, bool is_after_label)
{
    const jitlamp_machine_code *code = machine->code;
    const jitlamp_binding *all = code->bindings;
    if (!machine->follows_variables)
        return;
    for (size_t at = first; at < code->binding_count && all[at].offset <= offset; at++) {
        machine->values.work++;
        if (all[at].offset == offset && all[at].is_after_label == is_after_label)
            bind(machine, &all[at]);
    }
}

void machine_fall_into(machine *machine, uint32_t offset)
{
    const jitlamp_machine_code *code = machine->code;
    machine_bind(machine,
                 first_at(code->bindings, code->binding_count, sizeof *code->bindings, offset),
                 offset, false);
}

static void apply_entry_rule(machine *machine, const jitlamp_frame_rule *rule)
{
    values *values = &machine->values;
    uint32_t original = FIRST_ORIGINAL + rule->reg;
    if (rule->kind == JITLAMP_RULE_CFA) {
        machine->pointers = (pointers){0};
        point(machine, rule->reg, BASE_CFA, -(int64_t)rule->value);
        values_forget(values, rule->reg);
        if (rule->reg != RSP)
            expose(machine);
    } else if (rule->reg < ORIGINAL_COUNT && rule->reg != RSP) {
        uint32_t location =
            rule->kind == JITLAMP_RULE_SAVED         ? values_slot(values, BASE_CFA, rule->value)
            : rule->kind == JITLAMP_RULE_IN_REGISTER ? register_from_dwarf((uint32_t)rule->value)
                                                     : NO_ITEM;
        values_forget(values, original);
        values_copy(values, location == NO_REGISTER ? NO_ITEM : location, original, WORD);
    }
}

unsigned machine_unrestored(const machine *machine)
{
    unsigned unrestored = 0;
    for (unsigned reg = 0; reg < GENERAL_COUNT; reg++)
        if (machine->code->preserved >> reg & 1 && reg != RSP &&
            !values_are_equal(&machine->values, FIRST_ORIGINAL + reg, reg, WORD))
            unrestored |= 1U << reg;
    return unrestored;
}

void machine_enter(machine *machine, uint32_t entry)
{
    const jitlamp_machine_code *code = machine->code;
    values_forget_all(&machine->values);
    for (unsigned reg = 0; reg < GENERAL_COUNT; reg++)
        if (code->preserved >> reg & 1 && reg != RSP)
            values_copy(&machine->values, reg, FIRST_ORIGINAL + reg, WORD);
    apply_entry_rule(machine, &(jitlamp_frame_rule){0, JITLAMP_RULE_CFA, RSP, WORD});
    apply_entry_rule(machine, &(jitlamp_frame_rule){0, JITLAMP_RULE_SAVED, RETURN_ADDRESS, -WORD});
    const jitlamp_frame_rule *rules = code->entry_rules;
    for (size_t at = first_at(rules, code->entry_rule_count, sizeof *rules, entry);
         at < code->entry_rule_count && rules[at].offset == entry; at++)
        apply_entry_rule(machine, &rules[at]);
    machine_fall_into(machine, entry);
}

void machine_restore(machine *machine, const kept_state *kept)
{
    values_restore(&machine->values, &kept->classes);
    machine->pointers = kept->pointers;
    machine->has_moved = true;
    if (kept->pointers.is_exposed && machine->follows_variables)
        values_forget_kind(&machine->values, ITEM_SLOT, true);
}

static unsigned common_pointers(const pointers *one, const pointers *other, stack_base base)
{
    unsigned common = one->masks[base] & other->masks[base];
    for (unsigned left = common; left; left &= left - 1)
        if (one->offsets[__builtin_ctz(left)] != other->offsets[__builtin_ctz(left)])
            common &= ~(left & -left);
    return common;
}

bool machine_contradicts(const machine *machine, const kept_state *kept)
{
    return kept->is_reached && kept->pointers.masks[BASE_CFA] &&
           machine->pointers.masks[BASE_CFA] &&
           !common_pointers(&machine->pointers, &kept->pointers, BASE_CFA);
}

bool machine_join(machine *machine, kept_state *kept)
{
    const pointers *now = &machine->pointers;
    if (!kept->is_reached) {
        *kept = (kept_state){*now, values_keep(&machine->values), true};
        return true;
    }
    pointers *then = &kept->pointers, old = *then;
    then->masks[BASE_NONE] = 0;
    for (stack_base base = BASE_CFA; base < BASE_COUNT; base++) {
        then->masks[base] = (uint16_t)common_pointers(now, &old, base);
        then->masks[BASE_NONE] |= then->masks[base];
    }
    if (memcmp(&now->saved, &old.saved, sizeof old.saved) != 0)
        then->saved = (saved_pointer){0};
    unsigned lost = (now->masks[BASE_NONE] | old.masks[BASE_NONE]) & ~then->masks[BASE_NONE];
    bool is_listed = machine->code->flags & JITLAMP_DERIVE_ESCAPES_LISTED;
    then->is_exposed |= now->is_exposed || lost & (is_listed ? 1U << RSP : ~0U);
    then->is_guessed &= now->is_guessed;
    then->untracked |= now->untracked;
    return values_join(&machine->values, &kept->classes) ||
           then->masks[BASE_NONE] != old.masks[BASE_NONE] || then->is_exposed != old.is_exposed ||
           then->saved.base != old.saved.base || then->is_guessed != old.is_guessed ||
           then->untracked != old.untracked;
}
