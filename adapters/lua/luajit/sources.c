/* A bytecode does not lead to its function. But a trace keeps alive, as a constant, each function
 * that it enters or returns to, and a side trace's ancestors keep those that it starts in. */
#include "luajit/sources.h"

#include "format/luajit_bytecode.h"
#include "luajit/instructions.h"

#include <unistd.h>

enum {
    MAX_SHOWN_FILE_BYTES = 80
};

void sources_open(sources *sources, const trace *const *by_number)
{
    sources->by_number = by_number;
    if (!getcwd(sources->directory, sizeof sources->directory - 1))
        return;
    sources->directory_length = strlen(sources->directory);
    if (sources->directory_length > 1)
        sources->directory[sources->directory_length++] = '/';
}

/* A chunk's name is "@" and a path, "=" and a title, or else its source. */
static const char *chunk_title(const prototype *prototype)
{
    const char *chunk = prototype->chunk->bytes;
    return (chunk[0] == '@' || chunk[0] == '=') && chunk[1] ? chunk + 1 : "(string)";
}

static const char *file_of(sources *sources, const prototype *prototype)
{
    for (size_t index = 0; index < sources->count; index++)
        if (sources->all[index].prototype->chunk == prototype->chunk)
            return sources->all[index].file;
    const char *title = chunk_title(prototype);
    size_t most = sources->directory_length + prototype->chunk->length;
    if (prototype->chunk->length >= PATH_MAX && title == prototype->chunk->bytes + 1)
        return "(long name)";
    if (prototype->chunk->bytes[0] != '@' || title[0] == '/' || prototype->chunk->length == 1 ||
        most > sizeof sources->paths - sources->path_bytes)
        return title;
    char *path = sources->paths + sources->path_bytes;
    stpcpy(mempcpy(path, sources->directory, sources->directory_length),
           strncmp(title, "./", 2) ? title : title + 2);
    sources->path_bytes += most;
    return path;
}

/* Without printf, which would be a fifth of what a trace costs. */
static char *append_number(char *end, uint32_t number)
{
    char digits[10], *first = digits + sizeof digits;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    return mempcpy(end, first, (size_t)(digits + sizeof digits - first));
}

static void append_source_location(char *end, const prototype *prototype, uint32_t line)
{
    const char *title = chunk_title(prototype), *slash = strrchr(title, '/');
    title = slash ? slash + 1 : title;
    end = mempcpy(end, title, strnlen(title, MAX_SHOWN_FILE_BYTES));
    *end++ = ':';
    *append_number(end, line) = '\0';
}

const char *source_name(source *source)
{
    if (!source->name[0])
        append_source_location(stpcpy(source->name, "function@"), source->prototype,
                               (uint32_t)source->prototype->first_line);
    return source->name;
}

static source *add(sources *sources, const prototype *prototype)
{
    if (!prototype->lines || sources->count == MAX_SOURCES)
        return NULL;
    source *source = &sources->all[sources->count];
    source->prototype = prototype;
    source->file = file_of(sources, prototype);
    source->name[0] = '\0';
    sources->count++;
    return source;
}

static const prototype *next_prototype(const sources *sources, constant_reader *reader)
{
    for (const trace *trace; (trace = reader->trace);) {
        if (!reader->index) {
            reader->index = trace->instructions_start;
            return trace->start_prototype;
        }
        for (const void *object; (object = next_constant_object(trace, &reader->index));) {
            if (tag_of(object) == TAG_FUNCTION)
                object = function_prototype(object);
            if (object && tag_of(object) == TAG_PROTOTYPE)
                return object;
        }
        *reader = (constant_reader){sources->by_number[trace_parent(trace)], 0};
    }
    return NULL;
}

/* Each search goes on where the last one stopped, so a constant is read once for a trace. */
static const prototype *prototype_at(sources *sources, const bytecode *position)
{
    for (size_t index = 0; index < sources->candidate_count; index++)
        if (prototype_has(sources->candidates[index], position))
            return sources->candidates[index];
    for (constant_reader reader = sources->unread;;) {
        const prototype *prototype = next_prototype(sources, &reader);
        if (sources->candidate_count < MAX_CANDIDATES) {
            sources->unread = reader;
            if (prototype)
                sources->candidates[sources->candidate_count++] = prototype;
        }
        if (!prototype || prototype_has(prototype, position))
            return prototype;
    }
}

source *sources_find(sources *sources, const bytecode *position)
{
    for (size_t index = 0; index < sources->count; index++)
        if (prototype_has(sources->all[index].prototype, position))
            return &sources->all[index];
    const prototype *prototype = prototype_at(sources, position);
    return prototype ? add(sources, prototype) : NULL;
}

void sources_begin(sources *sources, const trace *trace, jitlamp_function *function)
{
    sources->trace = trace;
    sources->count = sources->candidate_count = sources->path_bytes = 0;
    sources->unread = (constant_reader){trace, 0};
    char *end = append_number(stpcpy(sources->trace_name, "TRACE_"), trace->number);
    *end = '\0';
    function->name = sources->trace_name;
    const prototype *prototype = trace->start_prototype;
    const source *start = prototype_has(prototype, trace->start) ? add(sources, prototype) : NULL;
    if (!start)
        return;
    function->file = start->file;
    function->line = bytecode_line(prototype, trace->start);
    append_source_location(stpcpy(end, "@"), prototype, function->line);
}
