#include "derive/untracked.h"

static uint32_t originals_in(values *values, uint32_t location)
{
    const item *items = values->items.items;
    uint32_t found = 0;
    for (uint32_t at = values_next(values, location); at != location;
         at = items[at].next, values->work++)
        found |= items[at].kind == ITEM_ORIGINAL ? 1U << (at - FIRST_ORIGINAL) : 0;
    return found;
}

/* Arithmetic can be undone. */
static uint32_t computed_with(values *values, const pointers *pointers, const op *op)
{
    uint32_t found = 0;
    bool writes_memory = op->flags & OP_WRITES_MEMORY;
    for (unsigned left = op->writes || writes_memory ? op->reads : 0; left; left &= left - 1)
        found |= originals_in(values, (uint32_t)__builtin_ctz(left));
    stack_base base = writes_memory ? pointers_fixed_base_of(pointers, op->base) : BASE_NONE;
    if (!base)
        return found;
    int64_t start = (int64_t)pointers->offsets[op->base] + op->number;
    for (int64_t offset = start & -WORD; offset < start + op->size; offset += WORD)
        found |= originals_in(values, values_slot(values, base, offset));
    return found;
}

static uint32_t stored(values *values, const pointers *pointers, unsigned from, unsigned base)
{
    return from == NO_REGISTER || pointers_fixed_base_of(pointers, base)
               ? 0
               : originals_in(values, from);
}

/* A pointer that is not followed may lead to the slot in which the register is saved. */
static uint32_t loaded(const pointers *pointers, unsigned to, unsigned base)
{
    return to < GENERAL_COUNT && pointers->is_exposed && !pointers_fixed_base_of(pointers, base)
               ? 1U << to
               : 0;
}

uint32_t untracked_originals(values *values, const pointers *pointers, const op *op)
{
    switch (op->kind) {
    case OP_COPY:
        return op->to < GENERAL_COUNT ? 0 : originals_in(values, op->from);
    case OP_ADD:
        return originals_in(values, op->from);
    case OP_STORE:
        return stored(values, pointers, op->from, op->base);
    case OP_PUSH:
        return stored(values, pointers, op->from, RSP);
    case OP_ENTER:
        return stored(values, pointers, RBP, RSP);
    case OP_LOAD:
        return loaded(pointers, op->to, op->base);
    case OP_POP:
        return loaded(pointers, op->to, RSP);
    case OP_LEAVE:
        return loaded(pointers, RBP, RBP);
    default:
        return computed_with(values, pointers, op);
    }
}
