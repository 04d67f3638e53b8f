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

/* node names an ES module by a URL, which may have percent escapes, a query and a fragment. The
 * caller frees the path. */
static char *path_of(const char *name)
{
    static const char scheme[] = "file://";
    char *path = strdup(name), *out = path;
    require_memory(path);
    if (strncmp(name, scheme, strlen(scheme)) != 0 || name[strlen(scheme)] != '/')
        return path;
    for (const char *at = name + strlen(scheme); *at && *at != '?' && *at != '#';) {
        bool is_escape = *at == '%' && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2]);
        long byte = is_escape ? strtol((char[]){at[1], at[2], 0}, NULL, 16) : 0;
        *out++ = (char)(byte ? byte : *at);
        at += byte ? 3 : 1;
    }
    *out = 0;
    return path;
}

static source_file *file_named(source_files *files, const char *name)
{
    uint64_t key = XXH3_64bits(name, strlen(name));
    if (!map_get(&files->numbers, key)) {
        source_file file = {0};
        char *path = path_of(name), *inside = NULL;
        require_memory(!files->root || asprintf(&inside, "%s/%s", files->root, path) >= 0);
        if (!inside || input_open(&file.input, inside, NULL))
            input_open(&file.input, path, NULL);
        free(inside);
        free(path);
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

const char *source_files_line(source_files *files, const char *name, uint32_t line)
{
    source_file *file = name && line ? file_named(files, name) : NULL;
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
