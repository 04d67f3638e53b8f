/* LuaJIT keeps no map from machine code to bytecode, and listening to its recorder would slow some
 * programs by a tenth. But a snapshot has an offset in the code, the calls in progress, and the
 * bytecode at which an exit resumes.
 *
 * That is where its stretch begins, except at a branch. There it is the way that the trace does
 * not go, so the branch is found by reading on from the stretch before. */
#include "luajit/stretches.h"

#include "format/luajit_bytecode.h"
#include "luajit/instructions.h"

enum {
    MAX_SEARCH = 200 /* bytecodes, which keeps the work linear */
};

/* What a stretch's instructions show of its bytecodes. */
typedef struct evidence {
    bool begins_loop;
    bool may_be_branch;    /* its last guard is a comparison */
    bool is_likely_branch; /* and so are all others */
    uint8_t c_opcode;      /* a call if it has one, or else a store, or else a load, or else 0 */
    uint32_t c_call_count;
} evidence;

static evidence examine(const trace *trace, uint32_t number)
{
    static const bool is_rare[UINT8_MAX + 1] = {[OPCODE_LOOP] = true,
                                                [OPCODE_C_LOAD] = true,
                                                [OPCODE_C_STORE] = true,
                                                [OPCODE_C_CALL] = true};
    uint32_t end = number + 1 < trace->snapshot_count
                       ? trace->snapshots[number + 1].first_instruction
                       : trace->instructions_end;
    evidence found = {.is_likely_branch = true};
    const instruction *first = &trace->instructions[trace->snapshots[number].first_instruction];
    for (const instruction *next = first; next < &trace->instructions[end]; next++) {
        uint8_t opcode = next->opcode;
        /* No processor can predict which are guards, so this takes no branch on that. */
        bool is_guard = next->type & TYPE_IS_GUARD;
        bool compares = opcode <= OPCODE_LAST_COMPARISON;
        found.may_be_branch ^= is_guard & (found.may_be_branch ^ compares);
        found.is_likely_branch &= compares | !is_guard;
        if (!is_rare[opcode])
            continue;
        if (opcode == OPCODE_LOOP)
            found.begins_loop = true;
        else if (opcode > found.c_opcode)
            found.c_opcode = opcode;
        found.c_call_count += opcode == OPCODE_C_CALL;
    }
    found.may_be_branch = found.may_be_branch && number && !found.begins_loop;
    return found;
}

static const bytecode *resume_position(const trace *trace, const trace_snapshot *snapshot)
{
    uint64_t bits;
    memcpy(&bits, &trace->entries[snapshot->first_entry + snapshot->entry_count], sizeof bits);
    return (const bytecode *)(uintptr_t)(bits >> 8);
}

/* Each link that is a return address gives a call in progress. */
static size_t find_calls(bytecode_location *calls, sources *sources, const trace *trace,
                         const trace_snapshot *snapshot)
{
    size_t depth = 0;
    const uint32_t *entry = &trace->entries[snapshot->first_entry];
    for (const uint32_t *end = entry + snapshot->entry_count; entry < end; entry++) {
        uint16_t constant = (uint16_t)*entry;
        if (!(*entry & ENTRY_IS_LINK) || constant >= BASE_INSTRUCTION - FIXED_CONSTANTS)
            continue;
        uintptr_t link = constant_bits(trace, constant);
        const bytecode *call = (const bytecode *)(link - sizeof(bytecode));
        source *source = link & LINK_NOT_LUA ? NULL : sources_find(sources, call);
        if (source && depth < MAX_CALL_DEPTH)
            calls[depth++] = (bytecode_location){source, call};
    }
    return depth;
}

static bool is_for(bytecode code)
{
    return bytecode_opcode(code) >= BYTECODE_FIRST_FOR &&
           bytecode_opcode(code) <= BYTECODE_COMPILED_FOR_NEXT;
}

/* The body of the numeric loop that `end` closes. */
static const bytecode *loop_body(const sources *sources, const bytecode *end)
{
    if (bytecode_opcode(*end) != BYTECODE_COMPILED_FOR_NEXT)
        return bytecode_target(end);
    const trace *loop = sources->by_number[*end >> 16];
    return loop ? end + (bytecode_target(&loop->start_bytecode) - &loop->start_bytecode) : end;
}

static const bytecode *search_end(const source *source, const bytecode *from)
{
    const bytecode *end = source->prototype->code + source->prototype->code_count;
    return end - from > MAX_SEARCH ? from + MAX_SEARCH : end;
}

static bool branches_to(const bytecode *test, const bytecode *exit)
{
    return bytecode_opcode(*test) <= BYTECODE_LAST_COMPARISON &&
           (exit == test + 2 || exit == bytecode_target(test + 1));
}

static const bytecode *branch_after(const source *source, const bytecode *from,
                                    const bytecode *exit)
{
    for (const bytecode *test = from, *end = search_end(source, from); test < end; test++)
        if (branches_to(test, exit))
            return test;
    return NULL;
}

/* For a trace that has jumped back, or far ahead, since the stretch before. */
static const bytecode *branch_near(const source *source, const bytecode *exit)
{
    const bytecode *test = exit;
    while (test > source->prototype->code && exit - test < MAX_SEARCH)
        if (branches_to(--test, exit))
            return test;
    return branch_after(source, exit, exit);
}

/* If an exit to `own->position` is a branch's other way, moves `own` to the branch. Returns where
 * the trace goes on. */
static const bytecode *undo_branch(const sources *sources, bytecode_location *own,
                                   const bytecode *from, evidence evidence)
{
    const bytecode *exit = own->position, *test = branch_after(own->source, from, exit);
    if (!test && exit > own->source->prototype->code && is_for(exit[-1])) {
        own->position = exit - 1;
        return bytecode_opcode(exit[-1]) < BYTECODE_FOR_NEXT ? bytecode_target(exit - 1)
                                                             : loop_body(sources, exit - 1);
    }
    if (!test && evidence.is_likely_branch)
        test = branch_near(own->source, exit);
    if (!test)
        return exit;
    own->position = test;
    return exit == test + 2 ? bytecode_target(test + 1) : test + 2;
}

/* The first bytecode that can have become this use of C, if control runs straight to it. A call
 * may be where the use is. */
static const bytecode *find_c_use(const source *source, const bytecode *from, uint8_t c_opcode)
{
    for (const bytecode *next = from, *end = search_end(source, from); next < end; next++) {

        if (bytecode_can_become(*next, c_opcode) || bytecode_can_become(*next, OPCODE_C_CALL))
            return next;
        if (bytecode_may_jump(*next))
            break;
    }
    return NULL;
}

/* How far the function at `level` had come by the end of the stretch before. */
static const bytecode *reached_before(const stretch *before, const bytecode_location *calls,
                                      size_t level)
{
    const bytecode *start = calls[level].source->prototype->code;
    if (level >= before->depth || before->calls[level].source != calls[level].source ||
        (level && before->calls[level - 1].position != calls[level - 1].position))
        return start;
    return level + 1 == before->depth ? before->next : before->calls[level].position;
}

/* Moves to where a stretch begins. True if that is just where its snapshot resumes. */
static bool locate(stretch *stretch, sources *sources, const trace *trace, uint32_t number,
                   evidence evidence)
{
    const trace_snapshot *snapshot = &trace->snapshots[number];
    bytecode_location calls[MAX_CALL_DEPTH];
    size_t depth = find_calls(calls, sources, trace, snapshot);
    const bytecode *resume = resume_position(trace, snapshot), *next = resume;
    source *source = depth < MAX_CALL_DEPTH ? sources_find(sources, resume) : NULL;
    if (source) {
        calls[depth++] = (bytecode_location){source, resume};
        const bytecode *from = reached_before(stretch, calls, depth - 1);
        if (evidence.may_be_branch && from != resume)
            next = undo_branch(sources, &calls[depth - 1], from, evidence);
    } else if (depth) {
        next = calls[depth - 1].position;
    } else if (bytecode_opcode(*resume) > BYTECODE_JUMP) {
        return false; /* at the header of a built-in, which the stretch before tail-called */
    }
    /* There are few, and a copy of unknown length would cost more to start than this loop does. */
    for (stretch->depth = 0; stretch->depth < depth; stretch->depth++)
        stretch->calls[stretch->depth] = calls[stretch->depth];
    stretch->next = next;
    return source && calls[depth - 1].position == resume;
}

/* A call or a store asks for a snapshot right after it, which a later one may have replaced. */
static bool move_to_last_bytecode(stretch *current, sources *sources, const trace *trace,
                                  uint32_t number, uint8_t c_opcode)
{
    if (c_opcode == OPCODE_C_LOAD || number + 1 == trace->snapshot_count)
        return false;
    stretch after = *current;
    if (!locate(&after, sources, trace, number + 1, examine(trace, number + 1)))
        return false;
    bytecode_location *own = &after.calls[after.depth - 1];
    if (own->position == own->source->prototype->code ||
        !bytecode_can_become(*--own->position, c_opcode))
        return false;
    *current = after;
    return true;
}

static void move_to_c_use(walk *walk, uint8_t c_opcode)
{
    stretch *current = &walk->current;
    if (!current->depth ||
        move_to_last_bytecode(current, walk->sources, walk->trace, walk->number, c_opcode))
        return;
    bytecode_location *own = &current->calls[current->depth - 1];
    const bytecode *use = find_c_use(own->source, current->next, c_opcode);
    if (use)
        own->position = use;
}

/* A loop's body is compiled twice. The second has fewer snapshots, and the same calls of C. */
static void match_c_calls(walk *walk, uint32_t count)
{
    if (walk->is_in_loop) {
        walk->c_calls_in_loop += count;
        if (walk->c_calls_in_loop <= walk->c_call_count)
            walk->current = walk->c_calls[walk->c_calls_in_loop - 1];
        return;
    }
    for (; count && walk->c_call_count < MAX_C_CALLS; count--)
        walk->c_calls[walk->c_call_count++] = walk->current;
}

void walk_begin(walk *walk, sources *sources, const trace *trace)
{
    walk->sources = sources;
    walk->trace = trace;
    walk->number = 0;
    walk->is_in_loop = false;
    walk->c_call_count = walk->c_calls_in_loop = walk->current.depth = 0;
}

/* A stretch that uses C is put at that use, since that is where programs crash. */
void walk_advance(walk *walk)
{
    evidence evidence = examine(walk->trace, walk->number);
    walk->is_in_loop |= evidence.begins_loop;
    locate(&walk->current, walk->sources, walk->trace, walk->number, evidence);
    if (evidence.c_opcode)
        move_to_c_use(walk, evidence.c_opcode);
    if (evidence.c_call_count)
        match_c_calls(walk, evidence.c_call_count);
    walk->number++;
}
