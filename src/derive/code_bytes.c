#include "derive/code_bytes.h"

bool code_bytes_init(code_bytes *bytes, const jitlamp_machine_code *code)
{
    bytes->count = code->range_count;
    bytes->ranges = calloc(bytes->count, sizeof *bytes->ranges);
    bytes->by_address = calloc(bytes->count, sizeof *bytes->by_address);
    if (!bytes->ranges || !bytes->by_address)
        return false;
    for (size_t at = 0; at < bytes->count; at++) {
        uint64_t address = code->ranges[at].start;
        uint32_t length = (uint32_t)code->ranges[at].length;
        bytes->ranges[at] = (code_range){bytes->length, length, address,
                                         code->bytes ? code->bytes[at] : (const void *)address};
        bytes->by_address[at] = (addressed_range){address, bytes->length, length};
        bytes->length += length;
    }
    return keyed_sort(bytes->by_address, bytes->count, sizeof(addressed_range));
}

void code_bytes_release(code_bytes *bytes)
{
    free(bytes->ranges);
    free(bytes->by_address);
}
