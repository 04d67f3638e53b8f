#include "cli/process/source_files.h"

#include "cli/messages.h"
#include "tools/system/input.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

typedef struct source_file {
    input input;
    VECTOR(size_t) ends; /* of the lines that have been passed so far */
} source_file;

static source_file *file_named(source_files *files, const char *path)
{
    uint64_t key = XXH3_64bits(path, strlen(path));
    if (!map_get(&files->numbers, key)) {
        source_file file = {0};
        char *inside = NULL;
        require_memory(!files->root || asprintf(&inside, "%s/%s", files->root, path) >= 0);
        if (!inside || input_open(&file.input, inside, NULL))
            input_open(&file.input, path, NULL);
        free(inside);
        require_memory(VECTOR_PUSH(&files->files, file) &&
                       map_put(&files->numbers, key, files->files.count));
    }
    return &files->files.items[map_get(&files->numbers, key) - 1];
}

static size_t start_of(const source_file *file, size_t index)
{
    return index ? file->ends.items[index - 1] + 1 : 0;
}

static bool reach(source_file *file, uint32_t line)
{
    while (file->ends.count < line) {
        size_t start = start_of(file, file->ends.count), size = file->input.size;
        if (start >= size)
            return false;
        const uint8_t *end = memchr(file->input.data + start, '\n', size - start);
        require_memory(VECTOR_PUSH(&file->ends, end ? (size_t)(end - file->input.data) : size));
    }
    return true;
}

const char *source_files_line(source_files *files, const char *path, uint32_t line)
{
    source_file *file = path && line ? file_named(files, path) : NULL;
    if (!file || !reach(file, line))
        return NULL;
    size_t start = start_of(file, line - 1), size = file->ends.items[line - 1] - start, count = 0;
    for (size_t at = 0; at < size && at < LONGEST_SOURCE_LINE; at++) {
        uint8_t byte = file->input.data[start + at];
        if (count || !isspace(byte))
            files->line[count++] = (char)(isspace(byte) ? ' ' : byte);
    }
    while (count && files->line[count - 1] == ' ')
        count--;
    files->line[count] = 0;
    return files->line;
}

void source_files_release(source_files *files)
{
    for (size_t at = 0; at < files->files.count; at++) {
        input_close(&files->files.items[at].input);
        free(files->files.items[at].ends.items);
    }
    free(files->files.items);
    map_release(&files->numbers);
}
