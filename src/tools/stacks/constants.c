#include "tools/stacks/constants.h"

/* Of writable memory, the file has only the first value. */
bool constant_read(modules *modules, uint64_t address, void *bytes, size_t count)
{
    process *process = modules->loader.process;
    const region *region = process_region_at(process, address);
    return region && region->flags & PF_W ? process_read(process, address, bytes, count)
                                          : modules_read_code(modules, address, bytes, count);
}

const char *constant_read_string(modules *modules, uint64_t address)
{
    char room[LONGEST_MESSAGE + 1];
    size_t length = 0;
    /* The readable bytes may end right after the string, so the steps shrink towards there. */
    for (size_t step = 256; step && length < sizeof room;) {
        size_t count = step < sizeof room - length ? step : sizeof room - length;
        if (!constant_read(modules, address + length, room + length, count))
            step /= 2;
        else if (memchr(room + length, 0, count))
            return process_format(modules->loader.process, "%s", room);
        else
            length += count;
    }
    return length == sizeof room ? constant_read_text(modules, address, length) : NULL;
}

const char *constant_read_text(modules *modules, uint64_t address, uint64_t length)
{
    char room[LONGEST_MESSAGE];
    size_t count = length < sizeof room ? length : sizeof room;
    if (count && !constant_read(modules, address, room, count))
        return NULL;
    count = count ? strnlen(room, count) : 0;
    return process_format(modules->loader.process, "%.*s%s", (int)count, room,
                          count < length ? "..." : "");
}
