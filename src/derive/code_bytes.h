/* A function's ranges, laid end to end: from an offset to its bytes and address, and back. */
#ifndef JITLAMP_DERIVE_CODE_BYTES_H
#define JITLAMP_DERIVE_CODE_BYTES_H

#include "containers/keyed.h"
#include "derive/graph.h"

#define NO_OFFSET UINT32_MAX

typedef struct code_range {
    uint32_t offset;
    uint32_t length;
    uint64_t address;
    const uint8_t *bytes;
} code_range;

typedef struct addressed_range {
    uint64_t address;
    uint32_t offset;
    uint32_t length;
} addressed_range;

typedef struct code_bytes {
    code_range *ranges;
    addressed_range *by_address;
    size_t count;
    uint32_t length;
} code_bytes;

/* `bytes` is all zeros. False when memory has run out. Release it whatever the result. */
bool code_bytes_init(code_bytes *bytes, const jitlamp_machine_code *code);
void code_bytes_release(code_bytes *bytes);

static inline const code_range *code_range_at(const code_bytes *bytes, uint32_t offset)
{
    return bytes->ranges + first_at(bytes->ranges, bytes->count, sizeof(code_range), offset + 1) -
           1;
}

/* What is left of a range, from an offset on. */
static inline code_range code_rest_at(const code_bytes *bytes, uint32_t offset)
{
    const code_range *range = code_range_at(bytes, offset);
    uint32_t within = offset - range->offset;
    return (code_range){offset, range->length - within, range->address + within,
                        range->bytes + within};
}

/* NO_OFFSET outside the function. */
static inline uint32_t code_offset_of(const code_bytes *bytes, uint64_t address)
{
    size_t rank = keyed_rank(bytes->by_address, bytes->count, sizeof(addressed_range), address);
    const addressed_range *range = rank ? &bytes->by_address[rank - 1] : NULL;
    return range && address - range->address < range->length
               ? range->offset + (uint32_t)(address - range->address)
               : NO_OFFSET;
}

/* The little-endian number in the first `size` bytes of a range that has as many. */
static inline uint64_t code_number(code_range range, unsigned size)
{
    uint64_t number = 0;
    while (size--)
        number = number << 8 | range.bytes[size];
    return number;
}

#endif
