#include "derive/dispatch_search.h"

#include <string.h>

enum {
    STEPS_A_BYTE = 32,
    SHORTEST_DISPATCH = 6,
    LONGEST_ADDRESS = 6 /* instructions that compute a table's address */
};

static unsigned bit_of(unsigned reg)
{
    return reg < GENERAL_COUNT ? 1U << reg : 0;
}

static unsigned registers_written(const finder *finder, const op *op)
{
    return op->kind == OP_CALL         ? ~((unsigned)finder->code->preserved | bit_of(RSP))
           : op->kind == OP_LOCAL_CALL ? ~0U
                                       : op_registers_written(op);
}

bool dispatch_is_computed(const finder *finder, uint32_t index)
{
    const op *ops = finder->graph->ops.items;
    if (ops[index].flags & OP_IS_INDEXED)
        return true;
    unsigned source = bit_of(ops[index].from);
    for (unsigned left = LONGEST_DISPATCH; source && --left;) {
        index = finder_predecessor(finder, index);
        if (index == NO_OP)
            break;
        const op *op = &ops[index];
        if (!(registers_written(finder, op) & source))
            continue;
        if (op->kind == OP_OTHER)
            return op->reads || op->flags & OP_IS_INDEXED;
        source = op->kind == OP_LOAD                         ? bit_of(op->base)
                 : op->kind == OP_COPY || op->kind == OP_ADD ? bit_of(op->from)
                                                             : 0;
    }
    return false;
}

static bool is_join(const finder *finder, const op *op)
{
    return finder->marks[op->offset] & (finder_begins_run(op) ? BLOCK_IS_JOIN : BLOCK_BEGINS);
}

/* Returns the op before the path, or NO_OP. */
static uint32_t collect_path(const finder *finder, uint32_t index, unsigned most,
                             bool stops_at_join, dispatch_path *path)
{
    const op *ops = finder->graph->ops.items;
    uint32_t *end = path->offsets + LONGEST_DISPATCH, *first = end;
    while (index != NO_OP && first > end - most && ops[index].kind != OP_CALL &&
           ops[index].kind != OP_LOCAL_CALL) {
        *--first = ops[index].offset;
        index = stops_at_join && is_join(finder, &ops[index]) ? NO_OP
                                                              : finder_predecessor(finder, index);
    }
    path->count = (unsigned)(end - first);
    memmove(path->offsets, first, path->count * sizeof *first);
    return index;
}

/* A walk back along the finder's path, which is at the point after op number `index`. */
typedef struct walk {
    const finder *finder;
    uint32_t index;
    uint64_t *steps;
} walk;

/* NULL at an entry, and once the searches have gone on too long. */
static const op *walk_back(walk *walk)
{
    if (walk->index == NO_OP ||
        ++*walk->steps > (uint64_t)STEPS_A_BYTE * walk->finder->bytes.length)
        return NULL;
    const op *op = &walk->finder->graph->ops.items[walk->index];
    walk->index = finder_predecessor(walk->finder, walk->index);
    return op;
}

/* Walks back to the store that filled a slot, and returns the register stored, or NO_REGISTER. */
static unsigned find_spill(walk *walk, stack_slot slot)
{
    int64_t offset = slot.offset;
    for (const op *op; (op = walk_back(walk));) {
        bool is_written = op->kind == OP_STORE || op->flags & OP_WRITES_MEMORY;
        if (is_written && op->base == slot.base && op->number < offset + WORD &&
            offset < (int64_t)op->number + op->size)
            return op->kind == OP_STORE && op->number == offset && op->size == WORD ? op->from
                                                                                    : NO_REGISTER;
        if (slot.base == RSP && op->kind == OP_PUSH && offset < WORD)
            return offset ? NO_REGISTER : op->from;
        if (op->kind == OP_ADD && op->to == slot.base && op->from == slot.base)
            offset += op->number;
        else if (registers_written(walk->finder, op) & bit_of(slot.base))
            break;
        else if (slot.base == RSP && (op->kind == OP_PUSH || op->kind == OP_POP))
            offset += op->kind == OP_PUSH ? -WORD : WORD;
    }
    return NO_REGISTER;
}

/* The address that a register holds, or 0. A compiler sets a table's address before the loop that
 * has the switch, so this may go far back. It gathers only the few ops that the register depends
 * on. */
static uint64_t find_address(walk *walk, unsigned reg)
{
    dispatch_path path = {0};
    uint32_t *end = path.offsets + LONGEST_ADDRESS, *first = end;
    for (unsigned sources = bit_of(reg); sources;) {
        const op *op = walk_back(walk);
        if (!op)
            return 0;
        unsigned written = registers_written(walk->finder, op);
        if (!(written & sources))
            continue;
        bool is_reload = op->kind == OP_LOAD && (op->base == RSP || op->base == RBP);
        if (first == end && op->size == WORD && (is_reload || op->kind == OP_COPY)) {
            reg = is_reload ? find_spill(walk, (stack_slot){op->base, op->number}) : op->from;
            sources = bit_of(reg);
        } else if (first > path.offsets &&
                   (op->kind == OP_OTHER || op->kind == OP_COPY || op->kind == OP_ADD)) {
            *--first = op->offset;
            sources = (sources & ~written) | op->reads | bit_of(op->from);
        } else {
            return 0;
        }
    }
    path.count = (unsigned)(end - first);
    memmove(path.offsets, first, path.count * sizeof *first);
    const finder *finder = walk->finder;
    return path.count ? x86_64_address_after(&finder->decoder, &finder->bytes, &path, reg) : 0;
}

/* Gives a path the addresses that its dispatch wants. False if there are no new ones. */
static bool supply_addresses(walk start, const dispatch *found, dispatch_path *path)
{
    bool has_more = false;
    for (unsigned left = found->wanted_registers & ~bit_of(RSP); left; left &= left - 1) {
        unsigned reg = (unsigned)__builtin_ctz(left);
        walk walk = start;
        path->addresses[reg] = find_address(&walk, reg);
        has_more |= path->addresses[reg] != 0;
    }
    if (found->wanted_slot.base && !path->slot_address) {
        path->slot = found->wanted_slot;
        path->slot_address = find_address(&start, find_spill(&start, path->slot));
        has_more |= path->slot_address != 0;
    }
    return has_more;
}

dispatch dispatch_search(const finder *finder, uint32_t jump, uint64_t *steps)
{
    dispatch_path path = {0};
    /* The last few instructions are enough to rule out the commonest switch. */
    collect_path(finder, jump, SHORTEST_DISPATCH, false, &path);
    if (x86_64_read_dispatch(&finder->decoder, &finder->bytes, &path).is_outside)
        return (dispatch){.is_outside = true};
    walk before = {finder, collect_path(finder, jump, LONGEST_DISPATCH, false, &path), steps};
    dispatch found = x86_64_read_dispatch(&finder->decoder, &finder->bytes, &path);
    /* Once the table's address is known, the base of its entries may be wanted too. */
    for (int round = 0;
         round < 2 && !found.table.entry_size && supply_addresses(before, &found, &path); round++)
        found = x86_64_read_dispatch(&finder->decoder, &finder->bytes, &path);
    return found;
}

bool dispatch_is_only(const finder *finder, uint32_t jump, const table_layout *table)
{
    dispatch_path path = {0};
    collect_path(finder, jump, LONGEST_DISPATCH, true, &path);
    dispatch found = x86_64_read_dispatch(&finder->decoder, &finder->bytes, &path);
    return table_layout_is_equal(&found.table, table);
}

bool table_layout_is_equal(const table_layout *one, const table_layout *other)
{
    return one->base == other->base && one->factor == other->factor && one->step == other->step &&
           one->start == other->start && one->bound == other->bound &&
           one->entry_size == other->entry_size && one->is_signed == other->is_signed &&
           one->is_compared == other->is_compared;
}
