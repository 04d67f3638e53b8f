#include "tools/languages/v8/positions.h"

#include "tools/languages/v8/functions.h"

enum {
    INLINING_RECORD_BYTES = 16,
    WIDEST_PREFIX = 1,       /* Wide and ExtraWide are the first two bytecodes */
    FIRST_OTHER_BYTECODE = 4 /* after the debugger's forms of those two */
};

/* A source position packs these two, each plus one so that 0 is none. */
static int32_t script_offset_of(uint64_t position)
{
    return (int32_t)(position >> 1 & ((1U << 30) - 1)) - 1;
}

static int32_t inlining_id_of(uint64_t position)
{
    return (int32_t)(position >> 31 & 0xffff) - 1;
}

static uint64_t unzigzag(uint64_t number)
{
    return number >> 1 ^ -(number & 1);
}

/* The last position at or before an offset, or else the first; 0 if the table has none. Each entry
 * has the differences from the one before. */
static uint64_t find_position(const v8_heap *heap, uint64_t table_word, int64_t wanted)
{
    v8_bytes table = v8_bytes_of(heap, table_word);
    uint64_t position = 0, found = 0;
    for (int64_t offset = V8_ENTRY_OFFSET; v8_bytes_remain(&table);) {
        offset += (uint32_t)v8_next_varint(&table) >> v8_value(heap, V8_POSITION_FLAG_BITS);
        position += unzigzag(v8_next_varint(&table));
        if (offset > wanted && found)
            break;
        if (!(position & 1)) /* otherwise it is in V8's own source */
            found = position;
    }
    return table.has_failed ? 0 : found;
}

static void add_call(v8_calls *calls, uint64_t shared, int32_t position)
{
    calls->is_partial |= !shared || calls->count == V8_MOST_CALLS;
    if (shared && calls->count < V8_MOST_CALLS)
        calls->items[calls->count++] = (v8_call){shared, .position = position};
}

void v8_calls_in_bytecode(const v8_heap *heap, uint64_t shared, uint64_t bytecode, int64_t offset,
                          v8_calls *calls)
{
    uint64_t table = v8_field(heap, bytecode, V8_BYTECODE_POSITIONS);
    add_call(calls, shared, script_offset_of(find_position(heap, table, offset)));
}

static void skip_bytecode(const v8_builtins *builtins, v8_bytes *bytecode)
{
    size_t row = 0, opcode = v8_next_byte(bytecode);
    if (opcode < FIRST_OTHER_BYTECODE) {
        row = 1 + (opcode & WIDEST_PREFIX);
        opcode = v8_next_byte(bytecode);
    }
    size_t size = opcode < builtins->bytecode_count
                      ? builtins->bytecode_sizes[row * builtins->bytecode_count + opcode]
                      : 0;
    bytecode->has_failed |= !size;
    bytecode->at += size - 1;
}

/* Baseline code has a table of the size of its prologue, and then of each bytecode's code. */
static void add_baseline_call(const v8_heap *heap, uint64_t shared, const v8_site *site,
                              v8_calls *calls)
{
    const v8_code *code = site->code;
    v8_bytes sizes = v8_bytes_of(heap, code->positions);
    v8_bytes bytecode = {heap->process, code->data + v8_value(heap, V8_BYTECODE_DATA),
                         .size = (uint32_t)v8_smi(v8_word(heap, code->data, V8_WORD))};
    uint64_t wanted = site->pc - site->is_return_address - code->start;
    int64_t offset = V8_ENTRY_OFFSET;
    for (uint64_t end = v8_next_varint(&sizes);
         end <= wanted && v8_bytes_remain(&sizes) && !bytecode.has_failed;
         end += v8_next_varint(&sizes)) {
        offset = (int64_t)bytecode.at;
        skip_bytecode(heap->builtins, &bytecode);
    }
    v8_calls_in_bytecode(heap, shared, sizes.has_failed || bytecode.has_failed ? 0 : code->data,
                         offset, calls);
}

/* A position names the inlined call that it lies in, whose record has the function that was called
 * and the position of the call. */
static void add_inlined_calls(const v8_heap *heap, uint64_t shared, const v8_code *code,
                              uint64_t position, v8_calls *calls)
{
    uint32_t inlinings_index = v8_value(heap, V8_DEOPT_INLININGS_INDEX);
    v8_bytes inlinings = v8_bytes_of(heap, v8_element(heap, code->data, inlinings_index));
    for (int32_t id; (id = inlining_id_of(position)) >= 0;) {
        uint64_t offset = (uint64_t)id * INLINING_RECORD_BYTES, record = inlinings.start + offset;
        if (inlinings.has_failed || offset >= inlinings.size || calls->is_partial ||
            calls->count == V8_MOST_CALLS - 1) {
            *calls = (v8_calls){.is_partial = true};
            position = 0;
            break;
        }
        int32_t literal = (int32_t)v8_uint32(heap, record, V8_WORD);
        add_call(calls,
                 literal < 0 ? shared : v8_shared_in(heap, v8_code_literal(heap, code, literal)),
                 script_offset_of(position));
        position = v8_word(heap, record, 0);
    }
    add_call(calls, shared, script_offset_of(position));
}

static bool add_translated_calls(const v8_heap *heap, uint64_t shared, const v8_code *code,
                                 int64_t point, v8_calls *calls)
{
    v8_translation translation;
    if (!v8_translate(heap, code, point, &translation) || translation.frames[0].shared != shared)
        return false;
    while (translation.count) {
        v8_translated_frame frame = translation.frames[--translation.count];
        v8_calls_in_bytecode(heap, frame.shared, v8_bytecode_of(heap, frame.shared),
                             frame.bytecode_offset, calls);
        if (translation.count)
            calls->items[calls->count - 1].name = v8_closure_name(heap, frame.closure);
    }
    return true;
}

/* Between its deoptimisation points, code has a table of positions, from which the optimiser may
 * have lost some. Maglev has one only from node 26 on. */
static void add_optimised_calls(const v8_heap *heap, uint64_t shared, const v8_site *site,
                                v8_calls *calls)
{
    const v8_code *code = site->code;
    if (site->is_return_address &&
        add_translated_calls(heap, shared, code, v8_point_at(heap, site), calls))
        return;
    calls->is_approximate = true;
    uint64_t position = find_position(heap, code->positions,
                                      (int64_t)(site->pc - site->is_return_address - code->start));
    if (position)
        add_inlined_calls(heap, shared, code, position, calls);
    else if (code->kind != V8_CODE_MAGLEV ||
             !add_translated_calls(heap, shared, code, v8_point_near(heap, site), calls))
        v8_calls_in_bytecode(heap, shared, v8_bytecode_of(heap, shared), V8_ENTRY_OFFSET, calls);
}

void v8_calls_in_code(const v8_heap *heap, uint64_t shared, const v8_site *site, v8_calls *calls)
{
    if (v8_is_optimised(site->code))
        add_optimised_calls(heap, shared, site, calls);
    else
        add_baseline_call(heap, shared, site, calls);
}
