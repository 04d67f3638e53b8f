#include "tools/tracer/ring_file.h"

#include "format/trace_companion.h"

#include <stdio.h>
#include <string.h>

void ring_file_close(ring_file *file)
{
    trace_files_close(&file->files);
    file->files = (trace_files){.report = trace_ignore_fault};
}

void ring_file_open(ring_file *file, const char *path, uint64_t process)
{
    if (*file->path && file->process == process)
        return;
    if (strlen(path) >= sizeof file->path || !companion_trace_path_of(file->path, path))
        snprintf(file->path, sizeof file->path, "%s", path);
    file->process = process;
    file->is_readable = false;
    char *name = file->path;
    for (unsigned number = 1;; number++) {
        ring_file_close(file);
        if (trace_files_open(&file->files, &name, 1, NULL))
            break;
        file->is_readable = true;
        if (map_get(&file->files.process_numbers, process))
            return;
        snprintf(name = file->numbered, sizeof file->numbered, "%s.%u", file->path, number);
    }
    ring_file_close(file);
}

/* How many blocks belong to earlier rings. */
static size_t rank_of_ring(const trace_files *files, uint64_t process, uint64_t ring)
{
    size_t low = 0;
    for (size_t high = files->blocks.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const block_position *block = &files->blocks.items[middle];
        if (block->process < process || (block->process == process && block->ring < ring))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const block_position *ring_file_blocks(const ring_file *file, uint32_t ring, size_t *count)
{
    const trace_files *files = &file->files;
    uint64_t number = map_get(&files->process_numbers, file->process);
    size_t first = number ? rank_of_ring(files, number - 1, ring) : 0;
    *count = number ? rank_of_ring(files, number - 1, (uint64_t)ring + 1) - first : 0;
    return *count ? files->blocks.items + first : NULL;
}
