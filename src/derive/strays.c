#include "derive/strays.h"

static uint32_t originals_in(machine *machine, uint32_t place)
{
    const item *items = machine->values.items.items;
    uint32_t found = 0;
    for (uint32_t at = values_next(&machine->values, place); at != place;
         at = items[at].next, machine->values.work++)
        found |= items[at].kind == ITEM_ORIGINAL ? 1U << (at - FIRST_ORIGINAL) : 0;
    return found;
}

/* Arithmetic can be undone. */
static uint32_t computed_with(machine *machine, const op *op)
{
    uint32_t found = 0;
    bool writes_memory = op->flags & OP_WRITES_MEMORY;
    for (unsigned left = op->writes || writes_memory ? op->reads : 0; left; left &= left - 1)
        found |= originals_in(machine, (uint32_t)__builtin_ctz(left));
    stack_base base = writes_memory ? machine_base_of(machine, op->base) : BASE_NONE;
    if (!base)
        return found;
    int64_t start = (int64_t)machine->pointers.offsets[op->base] + op->number;
    for (int64_t offset = start & -WORD; offset < start + op->size; offset += WORD)
        found |= originals_in(machine, values_slot(&machine->values, base, offset));
    return found;
}

static uint32_t stored(machine *machine, unsigned from, unsigned base)
{
    return from == NO_REGISTER || machine_base_of(machine, base) ? 0 : originals_in(machine, from);
}

/* A pointer that is not followed may lead to the slot in which the register is saved. */
static uint32_t loaded(const machine *machine, unsigned to, unsigned base)
{
    return to < GENERAL_COUNT && machine->pointers.is_exposed && !machine_base_of(machine, base)
               ? 1U << to
               : 0;
}

uint32_t strays_of(machine *machine, const op *op)
{
    switch (op->kind) {
    case OP_COPY:
        return op->to < GENERAL_COUNT ? 0 : originals_in(machine, op->from);
    case OP_ADD:
        return originals_in(machine, op->from);
    case OP_STORE:
        return stored(machine, op->from, op->base);
    case OP_PUSH:
        return stored(machine, op->from, RSP);
    case OP_LOAD:
        return loaded(machine, op->to, op->base);
    case OP_POP:
        return loaded(machine, op->to, RSP);
    case OP_LEAVE:
        return loaded(machine, RBP, RBP);
    default:
        return computed_with(machine, op);
    }
}
