#include "tools/languages/v8/code.h"

#include "tools/languages/v8/functions.h"

enum {
    CODE_ALIGNMENT = 32,
    LONGEST_CODE = 2 << 20,
    KIND_MASK = 15,
    ADDRESS_BITS = 47
};

bool v8_may_be_code(const process *process, uint64_t address)
{
    const region *region = process_region_at(process, address);
    return region && region->flags & PF_X && !process_mapping_at(process, address);
}

static v8_code_kind kind_of(const v8_heap *heap, uint64_t object)
{
    uint32_t kind = v8_uint32(heap, object, v8_value(heap, V8_CODE_FLAGS)) & KIND_MASK;
    uint32_t tier = kind - v8_value(heap, V8_KIND_BASELINE);
    if (tier <= V8_CODE_TURBOFAN - V8_CODE_BASELINE)
        return V8_CODE_BASELINE + tier;
    return kind == v8_value(heap, V8_KIND_REGEXP) ? V8_CODE_REGEXP : V8_CODE_STUB;
}

/* In node 18 the header is the Code object itself. Later, the two point to each other. */
static uint64_t object_of_header(const v8_heap *heap, uint64_t header)
{
    if (!v8_value(heap, V8_TYPE_STREAM))
        return v8_expect(heap, header + 1, V8_TYPE_CODE);
    if (!v8_expect(heap, header + 1, V8_TYPE_STREAM))
        return 0;
    uint64_t object = v8_expect(heap, v8_word(heap, header, V8_WORD), V8_TYPE_CODE);
    return v8_field(heap, object, V8_CODE_STREAM) == header + 1 ? object : 0;
}

static v8_code read_code(const v8_heap *heap, uint64_t object, uint64_t start)
{
    v8_code code = {kind_of(heap, object), object, start,
                    v8_uint32(heap, object, v8_value(heap, V8_CODE_SIZE)),
                    .positions = v8_word(heap, object, v8_value(heap, V8_CODE_DATA) + V8_WORD)};
    uint64_t data = v8_field(heap, object, V8_CODE_DATA);
    code.data =
        code.kind == V8_CODE_BASELINE ? v8_bytecode_in(heap, data) : v8_follow(heap, data).address;
    return code;
}

/* An instruction may hold a pointer to a map too, but a header is at a fixed alignment. */
v8_code v8_code_at(const v8_heap *heap, uint64_t address)
{
    const region *region = process_region_at(heap->process, address);
    uint64_t lowest = region && region->flags & PF_X ? region->start : 0;
    uint64_t header_size = v8_value(heap, V8_CODE_HEADER_SIZE);
    uint64_t words[SMALLEST_PAGE / V8_WORD], page = UINT64_MAX / 2; /* none has been read */
    for (uint64_t header = address - address % CODE_ALIGNMENT - header_size;
         header >= lowest && address - header < LONGEST_CODE; header -= CODE_ALIGNMENT) {
        if (header - page >= SMALLEST_PAGE &&
            !process_read(heap->process, page = header - header % SMALLEST_PAGE, words,
                          sizeof words))
            break;
        uint64_t map = words[(header - page) / V8_WORD];
        uint64_t object =
            map % V8_WORD == 1 && !(map >> ADDRESS_BITS) ? object_of_header(heap, header) : 0;
        v8_code code = object ? read_code(heap, object, header + header_size) : (v8_code){0};
        if (code.kind)
            return address - code.start < code.size ? code : (v8_code){0};
    }
    return (v8_code){0};
}

uint64_t v8_shared_in(const v8_heap *heap, uint64_t word)
{
    uint64_t wrapper = v8_expect(heap, word, V8_TYPE_SHARED_WRAPPER);
    return v8_expect(heap, wrapper ? v8_word(heap, wrapper, V8_WORD) : word, V8_TYPE_SHARED);
}

uint64_t v8_code_literal(const v8_heap *heap, const v8_code *code, int32_t index)
{
    uint64_t literals = v8_element(heap, code->data, v8_value(heap, V8_DEOPT_LITERALS_INDEX));
    return v8_element(heap, v8_follow(heap, literals).address, (uint32_t)index);
}

/* It comes just before the positions of the inlined calls. */
uint64_t v8_code_function(const v8_heap *heap, const v8_code *code)
{
    return v8_shared_in(heap,
                        v8_element(heap, code->data, v8_value(heap, V8_DEOPT_INLININGS_INDEX) - 1));
}
