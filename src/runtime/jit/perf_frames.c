/* The rules stand twice. A perf built on libunwind searches the stand-in's table for the real
 * address, cut to 32 bits, and needs an absolute FDE. One built on libdw reads the file, and needs
 * one that is relative to the code in it. */
#include "runtime/jit/perf_frames.h"

#include "format/dwarf.h"

#include <sys/mman.h>

enum {
    RELATIVE = DW_EH_PE_pcrel | DW_EH_PE_sdata4,
    HEADER_BYTES = 28,
    SECOND_HEADER_AT = 128, /* perf 6.0 to 6.7 looks too far, by the code's offset in the file */
    RESERVE_BYTES = 16 << 20,
    HINT_ALIGNMENT = 1 << 16
};

_Static_assert(PERF_FRAMES_HEADER_BYTES == SECOND_HEADER_AT + HEADER_BYTES, "two headers");

typedef struct table_entry {
    int32_t start; /* each from the header */
    int32_t record;
} table_entry;

/* Reserved addresses are never given back, since a recording may have them. */
static uint64_t unused_start;
static uint64_t unused_end;
static uint64_t reserved_bytes;

static uint64_t align_8(uint64_t size)
{
    return (size + 7) & ~(uint64_t)7;
}

static bool reserve_below(uint64_t limit, uint64_t least)
{
    for (uint64_t base = limit / 2; base >= HINT_ALIGNMENT; base /= 2) {
        uint64_t size = (base / 4 < RESERVE_BYTES ? base / 4 : RESERVE_BYTES) + least;
        size += -size % HINT_ALIGNMENT;
        uint64_t hint = base - base % HINT_ALIGNMENT + reserved_bytes % (base + 1);
        void *got = mmap((void *)(uintptr_t)hint, size, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (got != MAP_FAILED && (uintptr_t)got + size <= limit) {
            unused_start = (uintptr_t)got;
            unused_end = unused_start + size;
            reserved_bytes += 2 * size;
            return true;
        }
        if (got != MAP_FAILED)
            munmap(got, size);
    }
    return false;
}

static uint64_t take_stand_in(uint64_t below, uint64_t size)
{
    if ((unused_end - unused_start < size || unused_end > below) && !reserve_below(below, size))
        return 0;
    unused_start += size;
    return unused_start - size;
}

static void end_frame_entry(buffer *out, size_t body)
{
    buffer_zeros(out, (body - out->size) % 4); /* DW_CFA_nop */
    buffer_end_record(out, body);
}

/* `code` is where the code would start in `out`. Returns the FDE's offset. */
static size_t write_relative(buffer *out, const buffer *records, size_t cie_size, size_t code,
                             uint32_t length)
{
    const uint8_t *cie = records->data, *rules = cie + cie_size + FDE_RULES_AT;
    size_t start = out->size, body = buffer_begin_record(out);
    buffer_append(out, cie + sizeof(uint32_t), CIE_AUGMENTATION_AT - sizeof(uint32_t));
    buffer_append(out, "zR", 2);
    buffer_append(out, cie + CIE_AUGMENTATION_AT, CIE_RULES_AT - CIE_AUGMENTATION_AT);
    buffer_append(out, (const uint8_t[]){1, RELATIVE}, 2);
    buffer_append(out, cie + CIE_RULES_AT, cie_size - CIE_RULES_AT);
    end_frame_entry(out, body);

    size_t record = out->size;
    body = buffer_begin_record(out);
    buffer_u32(out, (uint32_t)(body - start));
    buffer_u32(out, (uint32_t)(code - out->size));
    buffer_u32(out, length);
    buffer_u8(out, 0); /* no augmentation data */
    buffer_append(out, rules, (size_t)(records->data + records->size - rules));
    end_frame_entry(out, body);
    return record;
}

static void write_frames_header(buffer *out, size_t frames, table_entry relative,
                                table_entry absolute, uint32_t length)
{
    int64_t distance = (int64_t)absolute.start - relative.start;
    bool is_clash = absolute.start + (int64_t)length > INT32_MAX ||
                    (distance < length && -distance < (int64_t)length);
    if (is_clash)
        absolute.start = INT32_MIN;
    buffer_append(
        out, (const uint8_t[]){1, RELATIVE, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4},
        4);
    buffer_u32(out, (uint32_t)(frames - out->size));
    buffer_u32(out, is_clash ? 1 : 2);
    bool is_first = absolute.start < relative.start;
    buffer_append(out, is_first ? &absolute : &relative, sizeof absolute);
    buffer_append(out, is_first ? &relative : &absolute, sizeof absolute);
}

perf_stand_in perf_frames_write(buffer *out, const buffer *records, const range_node *range)
{
    size_t cie_size = frames_record_size(records->data);
    size_t frames = out->size, code = frames - align_8(range->length);
    buffer_append(out, records->data, records->size);
    size_t relative = write_relative(out, records, cie_size, code, range->length);
    buffer_u32(out, 0);

    perf_stand_in stand_in = {.size = align_8(out->size - code + PERF_FRAMES_HEADER_BYTES)};
    stand_in.start = take_stand_in(range->start, stand_in.size);
    for (int copy = 0; copy < 2; copy++) {
        buffer_zeros(out, copy ? SECOND_HEADER_AT - HEADER_BYTES : 0);
        size_t header = out->size;
        write_frames_header(
            out, frames, (table_entry){(int32_t)(code - header), (int32_t)(relative - header)},
            (table_entry){(int32_t)(range->start - stand_in.start - (header - code)),
                          (int32_t)(frames + cie_size - header)},
            range->length);
    }
    return stand_in;
}
