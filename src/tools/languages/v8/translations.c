#include "tools/languages/v8/translations.h"

#include "tools/languages/v8/functions.h"

/* The last four fields before the points, counted from the positions of the inlined calls. */
enum {
    EXITS_AFTER_INLININGS = 1,
    POINTS_AFTER_INLININGS = 4,
    POINT_WORDS = 3,
    POINT_TRANSLATION = 1,
    POINT_PC = 2,
    EXIT_BYTES = 4
};

enum {
    SAFEPOINTS_HEADER_BYTES = 16,
    MOST_SAFEPOINTS = 1 << 16,
    MOST_INSTRUCTIONS = 1 << 16
};

typedef struct instruction_set {
    const char *operand_counts; /* a digit for each opcode */
    /* Four kinds of frame are JavaScript's, or three in node 18. Their opcodes are in one range,
     * and the last two are for a builtin that has called back. */
    uint8_t first_frame;
    uint8_t last_frame;
    uint8_t literal;
    /* An instruction may stand for a run of those of an earlier translation, its basis. Without
     * that, an opcode is a signed number like any operand. */
    bool has_basis;
} instruction_set;

static const instruction_set instruction_sets[V8_VERSION_COUNT] = {
    {"2103113131111111115334111112", 18, 20, 22, false},
    {"103311313111112111111115333401111121", 23, 26, 29, true},
    {"5333213432103311111111111111111101111121", 0, 3, 33, true},
    {"643321343331003311101111111111111111101111121", 0, 3, 38, true},
    {"643321343331003311101111111111111111101111121", 0, 3, 38, true}};

typedef struct instruction {
    size_t opcode;
    uint64_t operands[3]; /* the first ones, as they are encoded */
} instruction;

typedef struct translation_reader {
    const instruction_set *set;
    size_t opcode_count;
    v8_bytes own;
    v8_bytes basis;
    uint64_t behind;   /* how many instructions of the basis have yet to be passed over */
    uint64_t repeated; /* how many more come from it */
} translation_reader;

static uint64_t index_after_inlinings(const v8_heap *heap, uint64_t distance)
{
    return v8_value(heap, V8_DEOPT_INLININGS_INDEX) + distance;
}

static int32_t point_field(const v8_heap *heap, const v8_code *code, uint64_t point, uint64_t field)
{
    uint64_t index = index_after_inlinings(heap, POINTS_AFTER_INLININGS) + point * POINT_WORDS;
    return v8_smi(v8_element(heap, code->data, index + field));
}

static int64_t count_points(const v8_heap *heap, const v8_code *code)
{
    return (v8_smi(v8_word(heap, code->data, V8_WORD)) -
            (int64_t)index_after_inlinings(heap, POINTS_AFTER_INLININGS)) /
           POINT_WORDS;
}

/* TurboFan's points are in the order of their return addresses. */
static int64_t find_turbofan_point(const v8_heap *heap, const v8_code *code, int64_t offset)
{
    for (int64_t low = 0, high = count_points(heap, code); low < high;) {
        int64_t middle = (low + high) / 2, pc = point_field(heap, code, (uint64_t)middle, POINT_PC);
        if (pc == offset)
            return middle;
        if (pc < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return -1;
}

/* Maglev's are in the table of safepoints that follows its instructions, whose header gives the
 * width of each field. Finds the first at or after an offset, or else the last. */
static int64_t find_maglev_point(const v8_heap *heap, const v8_code *code, uint64_t offset,
                                 uint64_t *found_at)
{
    uint64_t table = code->start + code->size, count_field = v8_value(heap, V8_SAFEPOINT_COUNT);
    uint32_t count = v8_uint32(heap, table, count_field);
    uint32_t widths = v8_uint32(heap, table, count_field + sizeof count);
    unsigned registers_bytes = widths >> 1 & 7, pc_bytes = widths >> 4 & 7;
    unsigned point_bytes = widths >> 7 & 7;
    uint64_t entry = table + SAFEPOINTS_HEADER_BYTES;
    int64_t found = -1;
    for (uint32_t at = 0; widths & 1 && at < count && at < MOST_SAFEPOINTS; at++) {
        uint64_t point = read_number(heap->process, entry + pc_bytes, point_bytes);
        if (point) {
            found = (int64_t)point - 1;
            if ((*found_at = read_number(heap->process, entry, pc_bytes)) >= offset)
                break;
        }
        entry += 2 * pc_bytes + point_bytes + 1 + registers_bytes;
    }
    return found;
}

/* Each point has an exit at the end of the code, which calls the deoptimiser. To invalidate code
 * that is running, V8 changes each return address to that of its point's exit. */
int64_t v8_point_at(const v8_heap *heap, const v8_site *site)
{
    const v8_code *code = site->code;
    uint64_t offset = site->pc - code->start, found_at = 0;
    int32_t exits =
        v8_smi(v8_element(heap, code->data, index_after_inlinings(heap, EXITS_AFTER_INLININGS)));
    if (exits > 0 && offset >= (uint64_t)exits)
        return (int64_t)(offset - (uint64_t)exits) / EXIT_BYTES - site->is_deoptimising;
    if (code->kind == V8_CODE_TURBOFAN)
        return find_turbofan_point(heap, code, (int64_t)offset);
    int64_t point = find_maglev_point(heap, code, offset, &found_at);
    return found_at == offset ? point : -1;
}

int64_t v8_point_near(const v8_heap *heap, const v8_site *site)
{
    return find_maglev_point(heap, site->code, site->pc - site->code->start, &(uint64_t){0});
}

/* The sign is in the lowest bit. */
static int32_t to_signed(uint64_t operand)
{
    int32_t size = (int32_t)((uint32_t)operand >> 1);
    return operand & 1 ? -size : size;
}

static instruction read_instruction(const translation_reader *reader, v8_bytes *bytes)
{
    instruction read = {.opcode = v8_next_byte(bytes) >> !reader->set->has_basis};
    int count =
        read.opcode < reader->opcode_count ? reader->set->operand_counts[read.opcode] - '0' : 0;
    for (int at = 0; at < count; at++) {
        uint64_t operand = v8_next_varint(bytes);
        if (at < 3)
            read.operands[at] = operand;
    }
    return read;
}

/* The last opcode repeats as many instructions as its operand says, and one beyond the last repeats
 * as many as it is beyond. They are those at the same index in the basis. */
static instruction next_instruction(translation_reader *reader)
{
    if (!reader->repeated) {
        instruction own = read_instruction(reader, &reader->own);
        if (!reader->set->has_basis || own.opcode < reader->opcode_count - 1) {
            reader->behind++;
            return own;
        }
        reader->repeated =
            own.opcode < reader->opcode_count ? own.operands[0] : own.opcode - reader->opcode_count;
        for (; reader->behind; reader->behind--)
            read_instruction(reader, &reader->basis);
    }
    reader->repeated--;
    return read_instruction(reader, &reader->basis);
}

/* A frame's first value is its closure. For a builtin, Maglev gives the caller's `shared`, so only
 * the closure will do. */
static v8_translated_frame read_frame(const v8_heap *heap, const v8_code *code,
                                      translation_reader *reader, instruction begin)
{
    v8_translated_frame frame = {.bytecode_offset = to_signed(begin.operands[0])};
    instruction value = next_instruction(reader);
    if (value.opcode == reader->set->literal)
        frame.closure = v8_closure(heap, v8_code_literal(heap, code, to_signed(value.operands[0])));
    frame.shared =
        begin.opcode + 1 >= reader->set->last_frame
            ? v8_shared_of(heap, frame.closure)
            : v8_shared_in(heap, v8_code_literal(heap, code, to_signed(begin.operands[1])));
    return frame;
}

bool v8_translate(const v8_heap *heap, const v8_code *code, int64_t point,
                  v8_translation *translation)
{
    if (point < 0 || point >= count_points(heap, code))
        return false;
    const instruction_set *set = &instruction_sets[heap->layout->version];
    translation_reader reader = {set, strlen(set->operand_counts),
                                 .own = v8_bytes_of(heap, v8_element(heap, code->data, 0))};
    reader.own.at = (uint32_t)point_field(heap, code, (uint64_t)point, POINT_TRANSLATION);
    reader.basis = reader.own;
    /* It begins with the distance to its basis, the count of frames, and of JavaScript ones. */
    instruction begin = next_instruction(&reader);
    reader.basis.at -= begin.operands[0];
    size_t count = (size_t)to_signed(begin.operands[1 + set->has_basis]);
    translation->count = 0;
    for (size_t at = 0; count <= V8_MOST_CALLS && translation->count < count; at++) {
        instruction next = next_instruction(&reader);
        if (reader.own.has_failed || reader.basis.has_failed || at == MOST_INSTRUCTIONS)
            return false;
        if (next.opcode < set->first_frame || next.opcode > set->last_frame)
            continue;
        v8_translated_frame frame = read_frame(heap, code, &reader, next);
        if (!frame.shared)
            return false;
        translation->frames[translation->count++] = frame;
    }
    return translation->count > 0;
}
