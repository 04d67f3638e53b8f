#include "tools/languages/memory.h"

void touch_memory(process *process, uint64_t address, uint64_t size)
{
    uint8_t byte;
    for (uint64_t at = address; at - address < size && process_read(process, at, &byte, 1);)
        at = (at | (SMALLEST_PAGE - 1)) + 1;
}

static char *put_code_point(char *out, uint32_t point)
{
    if ((point && point < 0x80) || (point >= 0xdc80 && point <= 0xdcff)) {
        *out++ = (char)point;
        return out;
    }
    if (!point || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
        point = 0xfffd;
    unsigned more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    *out++ = (char)(0xff80 >> more | point >> 6 * more);
    while (more--)
        *out++ = (char)(0x80 | (point >> 6 * more & 0x3f));
    return out;
}

const char *read_text(process *process, uint64_t address, uint64_t count, unsigned unit_bytes)
{
    uint8_t units[4 * LONGEST_LANGUAGE_TEXT];
    char text[4 * LONGEST_LANGUAGE_TEXT], *out = text;
    size_t size = (count < LONGEST_LANGUAGE_TEXT ? count : LONGEST_LANGUAGE_TEXT) * unit_bytes;
    if (!process_read(process, address, units, size))
        return NULL;
    for (cursor rest = {.at = units, .end = units + size}; cursor_left(&rest);) {
        uint32_t point = (uint32_t)cursor_number(&rest, unit_bytes);
        cursor ahead = rest;
        uint32_t next = (uint32_t)cursor_number(&ahead, unit_bytes);
        if (unit_bytes == 2 && (point & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00) {
            point = 0x10000 + ((point & 0x3ff) << 10 | (next & 0x3ff));
            rest = ahead;
        }
        out = put_code_point(out, point);
    }
    const char *kept = arena_copy(&process->look_arena, text, (size_t)(out - text));
    process_allocated(process, kept);
    return kept;
}
