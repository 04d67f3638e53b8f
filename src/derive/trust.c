/* What follows a call that never returns may be a landing pad or an unlisted jump's target, with a
 * frame of its own. So the code is cut at its calls into regions, within each of which the frames
 * are right or wrong together. A region is confirmed if it has an entry or a balanced exit, or
 * makes a call that a confirmed one follows. Trust passes forward only over calls that are not
 * suspect. */
#include "derive/trust.h"

#include <string.h>

enum fact {
    FACT_RESTORES = 1 << 0, /* it leaves with the stack and the preserved registers as they came */
    FACT_BREAKS = 1 << 1,   /* it returns otherwise */
    FACT_FOLLOWS_PUSH = 1 << 2,
    FACT_IS_CUT = 1 << 3,    /* a call that is reached, and that may or may not return */
    FACT_IS_DROPPED = 1 << 4 /* see trust_set_dropped */
};

typedef struct regions {
    trust *trust;
    const jitlamp_machine_code *code;
    const kept_state *states;
    /* Each has an element for each op. A region is known by one of its ops. */
    uint32_t *parents;
    uint32_t *first_call; /* the index + 1 of a call that trust leaves the region by */
    uint32_t *next_call;
    uint32_t *pending;
    uint32_t *first_jumps; /* for each table: the index + 1 of a jump through it */
} regions;

bool trust_init(trust *trust, const graph *graph)
{
    trust->graph = graph;
    trust->facts = malloc(graph->ops.count + 1);
    return trust->facts;
}

void trust_reset(trust *trust)
{
    *trust = (struct trust){.graph = trust->graph, .facts = trust->facts};
    memset(trust->facts, 0, trust->graph->ops.count);
}

void trust_release(trust *trust)
{
    free(trust->facts);
    free(trust->levels);
}

static bool is_restored(const machine *machine)
{
    return machine_is_unwound(machine) && !machine_unrestored(machine);
}

/* The unwinder pops a call's arguments before it enters a landing pad. */
static bool follows_push(const machine *machine, const op *op)
{
    for (bool skips_one = op->flags & OP_JUMPS_AS_CALL; !op->block;) {
        op--;
        if (op->kind == OP_PUSH && skips_one)
            skips_one = false;
        else if (op->kind == OP_PUSH)
            return op->from >= GENERAL_COUNT || !(machine->code->preserved >> op->from & 1 ||
                                                  pointers_is_saved_at(&machine->pointers, RSP, 0));
        if (op->kind == OP_CALL || op->kind == OP_POP || op->kind == OP_ENTER || op->to == RSP)
            break;
    }
    return false;
}

static void observe_frame(trust *trust, const machine *machine)
{
    unsigned reg = machine_base_of(machine, RBP) == BASE_CFA ? RBP : RSP;
    if (machine_base_of(machine, reg) != BASE_CFA)
        return;
    int64_t frame = (int64_t)machine->pointers.offsets[reg] * GENERAL_COUNT + reg;
    trust->has_differing_frames |= trust->frame && trust->frame != frame;
    trust->frame = frame;
}

void trust_observe(trust *trust, const machine *machine, const op *op)
{
    uint8_t *facts = &trust->facts[op - trust->graph->ops.items];
    bool is_unlisted = !(op->flags & OP_IS_LISTED);
    *facts &= FACT_IS_DROPPED;
    if (op->kind == OP_CALL) {
        observe_frame(trust, machine);
        *facts |= is_unlisted && follows_push(machine, op) ? FACT_FOLLOWS_PUSH : 0;
        trust->has_pushed_arguments |= *facts & FACT_FOLLOWS_PUSH;
    } else if (op->kind == OP_RETURN) {
        *facts |= is_restored(machine) ? FACT_RESTORES : FACT_BREAKS;
    } else if (op->kind == OP_INDIRECT_JUMP ||
               (op->kind == OP_JUMP && !(op->flags & OP_HAS_TARGET))) {
        *facts |= is_restored(machine) ? FACT_RESTORES : 0;
    }
    if (op->kind == OP_INDIRECT_JUMP && is_unlisted) {
        observe_frame(trust, machine);
        trust->has_framed_jump |= !machine_is_unwound(machine);
    }
}

void trust_set_dropped(trust *trust, uint32_t block, bool is_dropped)
{
    uint8_t *facts = &trust->facts[trust->graph->blocks.items[block].op];
    *facts = (uint8_t)((*facts & ~FACT_IS_DROPPED) | (is_dropped ? FACT_IS_DROPPED : 0));
}

static uint32_t region_of(const regions *regions, const op *op)
{
    uint32_t *parents = regions->parents, at = (uint32_t)(op - regions->trust->graph->ops.items);
    while (parents[at] != at)
        at = parents[at] = parents[parents[at]];
    return at;
}

/* Paths that met and lost the frame say nothing of each other. */
static bool keeps_frame(const regions *regions, const op *op)
{
    return op && (!op->block || pointers_know_cfa(&regions->states[op->block - 1].pointers));
}

static void unite(regions *regions, const op *from, const op *to)
{
    if (keeps_frame(regions, to))
        regions->parents[region_of(regions, to)] = region_of(regions, from);
}

static const op *op_after(const regions *regions, const op *op)
{
    return graph_op_after(regions->trust->graph, op);
}

/* A table's targets are united once, however many jumps share it. */
static void link_table(regions *regions, const op *jump)
{
    const graph *graph = regions->trust->graph;
    const jump_table *table = &graph->tables.items[jump->number];
    uint32_t *first = &regions->first_jumps[jump->number];
    if (table->trust != TABLE_IS_KNOWN)
        return;
    if (*first) {
        unite(regions, &graph->ops.items[*first - 1], jump);
        return;
    }
    *first = (uint32_t)(jump - graph->ops.items) + 1;
    for (uint32_t at = 0; at < table->target_count; at++)
        unite(regions, jump,
              graph_op_at(graph, graph->table_targets.items[table->first_target + at]));
}

static void link_op(regions *regions, const op *op)
{
    const jitlamp_machine_code *code = regions->code;
    const graph *graph = regions->trust->graph;
    uint8_t *facts = regions->trust->facts;
    if (op->flags & OP_HAS_TARGET && op->kind != OP_CALL)
        unite(regions, op, graph_op_at(graph, (uint32_t)op->number));
    if (op->kind == OP_INDIRECT_JUMP)
        for (size_t at = first_at(code->jumps, code->jump_count, sizeof *code->jumps, op->offset);
             at < code->jump_count && code->jumps[at].from == op->offset; at++)
            unite(regions, op, graph_op_at(graph, code->jumps[at].to));
    if (op->flags & OP_HAS_TABLE)
        link_table(regions, op);
    const struct op *next = op_falls_through(op) ? op_after(regions, op) : NULL;
    if (!keeps_frame(regions, next) || facts[next - graph->ops.items] & FACT_IS_DROPPED)
        return;
    if (op->kind == OP_CALL && !(op->flags & OP_IS_LISTED))
        facts[op - graph->ops.items] |= FACT_IS_CUT;
    else
        unite(regions, op, next);
}

static void form_regions(regions *regions)
{
    const graph *graph = regions->trust->graph;
    for (uint32_t at = 0; at < graph->ops.count; at++)
        regions->parents[at] = at;
    bool is_reached = false;
    for (const op *op = graph->ops.items; op < graph->ops.items + graph->ops.count; op++) {
        is_reached = op->block ? regions->states[op->block - 1].is_reached : is_reached;
        if (is_reached)
            link_op(regions, op);
    }
}

/* A compiler that knows that a call never returns begins a new row of its table after it. */
static bool has_stated_rule_after(const regions *regions, const op *call)
{
    const jitlamp_machine_code *code = regions->code;
    const op *last = op_after(regions, call);
    for (const op *next = last; next && last->kind == OP_PADDING; next = op_after(regions, next))
        last = next;
    size_t at = first_at(code->claims, code->claim_count, sizeof *code->claims, call->offset + 1);
    return at < code->claim_count && code->claims[at].offset <= last->offset;
}

static bool is_suspect(const regions *regions, const op *call)
{
    const trust *trust = regions->trust;
    return (trust->has_differing_frames ||
            trust->facts[call - trust->graph->ops.items] & FACT_FOLLOWS_PUSH) &&
           op_after(regions, call)->kind != OP_STOP;
}

/* Confirmation goes backward over calls, and assumption forward. */
static void spread(regions *regions, trust_level level)
{
    const trust *trust = regions->trust;
    const op *ops = trust->graph->ops.items;
    size_t count = trust->graph->ops.count, pending = 0;
    bool is_backward = level == TRUST_CONFIRMED;
    memset(regions->first_call, 0, count * sizeof *regions->first_call);
    for (uint32_t at = 0; at < count; at++) {
        if (trust->levels[at])
            regions->pending[pending++] = at;
        if (!(trust->facts[at] & FACT_IS_CUT) ||
            (is_backward ? has_stated_rule_after(regions, &ops[at])
                         : is_suspect(regions, &ops[at])))
            continue;
        uint32_t from = region_of(regions, is_backward ? op_after(regions, &ops[at]) : &ops[at]);
        regions->next_call[at] = regions->first_call[from];
        regions->first_call[from] = at + 1;
    }
    while (pending)
        for (uint32_t number = regions->first_call[regions->pending[--pending]]; number;
             number = regions->next_call[number - 1]) {
            const op *call = &ops[number - 1];
            uint32_t to = region_of(regions, is_backward ? call : op_after(regions, call));
            if (trust->levels[to])
                continue;
            trust->levels[to] = (uint8_t)level;
            regions->pending[pending++] = to;
        }
}

static void confirm_ends(regions *regions)
{
    trust *trust = regions->trust;
    const graph *graph = trust->graph;
    for (size_t at = 0; at < graph->ops.count; at++) {
        const op *op = &graph->ops.items[at];
        bool restores = trust->facts[at] & FACT_RESTORES;
        if (restores || (op->block && graph->blocks.items[op->block - 1].flags & BLOCK_IS_ENTRY))
            trust->levels[region_of(regions, op)] = TRUST_CONFIRMED;
        trust->has_return |= restores && op->kind == OP_RETURN;
        trust->has_broken_exit |= trust->facts[at] & FACT_BREAKS;
    }
}

bool trust_settle(trust *trust, const jitlamp_machine_code *code, const kept_state *states)
{
    size_t count = trust->graph->ops.count;
    if (!count || !(trust->has_differing_frames || trust->has_pushed_arguments || code->claims))
        return true;
    uint32_t *room = calloc(4 * count + trust->graph->tables.count, sizeof *room);
    trust->levels = calloc(count, 1);
    bool has_memory = room && trust->levels;
    if (has_memory) {
        regions regions = {
            trust,           code, states, room, room + count, room + 2 * count, room + 3 * count,
            room + 4 * count};
        form_regions(&regions);
        confirm_ends(&regions);
        spread(&regions, TRUST_CONFIRMED);
        spread(&regions, TRUST_ASSUMED);
        for (size_t at = 0; at < count; at++)
            trust->levels[at] = trust->levels[region_of(&regions, &trust->graph->ops.items[at])];
    }
    free(room);
    return has_memory;
}
