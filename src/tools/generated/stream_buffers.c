#include "tools/generated/stream_buffers.h"

#include <unistd.h>

enum {
    MOST_STREAMS = 1024,
    LARGEST_BUFFER = 4 << 20
};

/* The start of glibc's FILE, which is part of its ABI. */
typedef struct stream {
    uint64_t flags;
    uint64_t read_pointers[3];
    uint64_t write_start;
    uint64_t write_next;
    uint64_t others[7];
    uint64_t next;
    int32_t descriptor;
} stream;

/* glibc chains all open streams from _IO_list_all. */
static uint64_t find_first_stream(modules *modules)
{
    uint64_t first = 0;
    for (size_t at = 0; at < modules->files.count && !first; at++) {
        module *file = modules->files.items[at];
        const elf_file *elf = file->path && strstr(file->path, "/libc.so")
                                  ? module_open(file, &modules->loader)
                                  : NULL;
        elf_symbol symbol;
        for (uint32_t index = 1; elf && index && elf_symbol_read(elf, index, &symbol); index++)
            if (symbol.section && !strcmp(symbol.name, "_IO_list_all"))
                process_read_word(modules->loader.process, symbol.address + file->bias, &first);
    }
    return first;
}

uint64_t stream_find(modules *modules, int descriptor)
{
    stream stream;
    uint64_t address = find_first_stream(modules);
    for (size_t seen = 0;
         seen < MOST_STREAMS &&
         process_read_latest(modules->loader.process, address, &stream, sizeof stream);
         seen++, address = stream.next)
        if (stream.descriptor == descriptor)
            return address;
    return 0;
}

static cursor copy_buffer(process *process, const stream *stream)
{
    uint64_t size = stream->write_next - stream->write_start;
    if (!size || size > LARGEST_BUFFER)
        return (cursor){0};
    uint8_t *bytes = arena_allocate(&process->look_arena, size);
    return process_allocated(process, bytes) &&
                   process_read_latest(process, stream->write_start, bytes, size)
               ? (cursor){bytes, bytes + size, NULL, false}
               : (cursor){0};
}

/* A flush moves the pointer back, and later writes then replace the bytes. */
cursor stream_copy_buffer(process *process, uint64_t address, int descriptor)
{
    stream before, after;
    if (!process_read_latest(process, address, &before, sizeof before) ||
        before.descriptor != descriptor)
        return (cursor){0};
    cursor copy = copy_buffer(process, &before);
    return copy.at && process_read_latest(process, address, &after, sizeof after) &&
                   after.write_next >= before.write_next
               ? copy
               : (cursor){0};
}

size_t stream_buffers_copy(modules *modules, cursor copies[MOST_STREAM_BUFFERS])
{
    process *process = modules->loader.process;
    size_t count = 0;
    stream stream = {.next = find_first_stream(modules)};
    for (size_t seen = 0; seen < MOST_STREAMS && count < MOST_STREAM_BUFFERS &&
                          process_read(process, stream.next, &stream, sizeof stream);
         seen++)
        if (stream.descriptor > STDERR_FILENO && (copies[count] = copy_buffer(process, &stream)).at)
            count++;
    return count;
}
