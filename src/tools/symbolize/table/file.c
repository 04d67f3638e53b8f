#include "tools/symbolize/table/file.h"

#include "base/leb128.h"
#include "base/status.h"
#include "containers/keyed.h"

enum {
    WRITE_SIZE = 1 << 20,
    RECENT_FUNCTIONS = 1 << 14
};

/* A function is met many times, and this saves hashing its names again. */
struct recent_function {
    const char *name;
    const char *short_name;
    uint32_t file;
    uint32_t line;
    uint32_t number;
};

bool table_file_allocated(table_file *file, bool is_allocated)
{
    if (!is_allocated && !file->fault.status)
        (void)FAIL_NO_MEMORY(&file->fault);
    return is_allocated;
}

static void put(table_file *file, text *to, const void *bytes, size_t count)
{
    if (count)
        table_file_allocated(file, text_append(to, bytes, count));
}

static void put_number(table_file *file, text *to, uint64_t number)
{
    uint8_t bytes[LEB128_MAX_BYTES];
    put(file, to, bytes, uleb_write(bytes, number));
}

static uint64_t next_offset(const table_file *file)
{
    return file->header.size + file->unwritten.count;
}

static void flush(table_file *file)
{
    text *bytes = &file->unwritten;
    if (!file->fault.status && next_offset(file) > UINT32_MAX)
        status_describe(&file->fault, JITLAMP_ERROR_LIMIT,
                        "the address table would be past the limit of 4 GiB");
    if (!file->fault.status)
        (void)output_write(file->output, file->header.size, bytes->items, bytes->count,
                           &file->fault);
    file->header.size += bytes->count;
    bytes->count = 0;
}

void table_file_begin(table_file *file, const output *output, uint64_t fingerprint)
{
    *file = (table_file){
        .output = output,
        .header = {.magic = TABLE_MAGIC, .fingerprint = fingerprint, .size = sizeof(table_header)},
        .recent_functions = calloc(RECENT_FUNCTIONS, sizeof(struct recent_function))};
    table_file_allocated(file, file->recent_functions);
}

void table_file_release(table_file *file)
{
    free(file->unwritten.items);
    for (record_kind kind = 0; kind < RECORD_KINDS; kind++)
        free(file->directories[kind].items);
    map_release(&file->numbers);
    map_release(&file->strings);
    free(file->recent_functions);
    free(file->scratch.items);
}

/* Moves what is in `scratch` into a record, and returns the record's offset. */
static uint32_t add_record(table_file *file, record_kind kind, uint64_t key)
{
    text *contents = &file->scratch, *bytes = &file->unwritten;
    uint32_t offset = (uint32_t)next_offset(file);
    uint32_t checksum = record_checksum(&file->header, kind, key, contents->items, contents->count);
    put(file, bytes, &checksum, sizeof checksum);
    put_number(file, bytes, contents->count);
    put(file, bytes, contents->items, contents->count);
    contents->count = 0;
    file->header.directories[kind].count++;
    if (bytes->count >= WRITE_SIZE)
        flush(file);
    return offset;
}

/* The number of a record that holds what is in `scratch`. The contents of earlier ones are on disk
 * by now, so they are told apart by 96 bits of their hashes. */
static uint32_t intern(table_file *file, record_kind kind)
{
    XXH128_hash_t hash = XXH3_128bits(file->scratch.items, file->scratch.count);
    uint64_t key = hash.low64 + kind, check = hash.high64 << 32, found;
    for (; (found = map_get(&file->numbers, key)); key += RECORD_KINDS)
        if (found >> 32 << 32 == check) {
            file->scratch.count = 0;
            return (uint32_t)found;
        }
    uint32_t number = file->header.directories[kind].count + 1;
    uint32_t offset = add_record(file, kind, number);
    put(file, &file->directories[kind], &offset, sizeof offset);
    table_file_allocated(file, map_put(&file->numbers, key, check | number));
    return number;
}

static void put_string(table_file *file, const char *string)
{
    put(file, &file->scratch, string, strlen(string) + 1);
}

uint32_t table_file_string(table_file *file, const char *string)
{
    uint32_t number = string ? (uint32_t)map_get(&file->strings, (uintptr_t)string) : 0;
    if (number || !string)
        return number;
    put_string(file, string);
    number = intern(file, RECORD_STRING);
    table_file_allocated(file, map_put(&file->strings, (uintptr_t)string, number));
    return number;
}

void table_file_forget_strings(table_file *file)
{
    map_release(&file->strings);
}

static uint32_t add_function(table_file *file, const struct recent_function *function)
{
    bool has_two_names = function->name && strcmp(function->name, function->short_name) != 0;
    put_number(file, &file->scratch, function->line);
    put_number(file, &file->scratch, function->file);
    put_number(file, &file->scratch, has_two_names ? strlen(function->name) + 1 : 0);
    if (function->name)
        put_string(file, function->name);
    if (has_two_names)
        put_string(file, function->short_name);
    return intern(file, RECORD_FUNCTION);
}

uint32_t table_file_function(table_file *file, const detailed_frame *frame)
{
    if (file->fault.status)
        return 0;
    struct recent_function wanted = {frame->source.function, frame->short_name,
                                     table_file_string(file, frame->start_file), frame->start_line,
                                     0};
    struct recent_function *recent =
        &file->recent_functions[hash_mix(wanted.line, (uintptr_t)wanted.name) % RECENT_FUNCTIONS];
    if (!recent->number || recent->name != wanted.name || recent->short_name != wanted.short_name ||
        recent->file != wanted.file || recent->line != wanted.line) {
        wanted.number = add_function(file, &wanted);
        *recent = wanted;
    }
    return recent->number;
}

uint32_t table_file_sources(table_file *file, const tried_path *paths, size_t count)
{
    for (size_t at = 0; at < count; at++) {
        put(file, &file->scratch, &paths[at].stamp, sizeof paths[at].stamp);
        put_string(file, paths[at].path);
    }
    return count ? intern(file, RECORD_SOURCES) : 0;
}

void table_file_add_chunk(table_file *file, uint64_t start, uint64_t size, chunk_origin origin,
                          const void *steps, size_t count)
{
    put_number(file, &file->scratch, size);
    put_number(file, &file->scratch, (uint64_t)origin.sources << 1 | origin.is_left_to_dwarf);
    put(file, &file->scratch, steps, origin.is_left_to_dwarf ? 0 : count);
    chunk_entry entry = {start, add_record(file, RECORD_CHUNK, start)};
    put(file, &file->directories[RECORD_CHUNK], &entry, sizeof entry);
}

jitlamp_status table_file_finish(table_file *file, uint32_t sources, jitlamp_error *error)
{
    table_header *header = &file->header;
    const text *chunks = &file->directories[RECORD_CHUNK];
    table_file_allocated(
        file, keyed_sort(chunks->items, chunks->count / sizeof(chunk_entry), sizeof(chunk_entry)));
    for (record_kind kind = 0; kind < RECORD_KINDS; kind++) {
        const text *directory = &file->directories[kind];
        put(file, &file->unwritten, &(uint64_t){0}, -next_offset(file) % sizeof(uint64_t));
        header->directories[kind].offset = (uint32_t)next_offset(file);
        put(file, &file->unwritten, directory->items, directory->count);
    }
    flush(file);
    header->sources = sources;
    header->checksum = header_checksum(header);
    if (!file->fault.status)
        return output_write(file->output, 0, header, sizeof *header, error);
    *error = file->fault;
    return error->status;
}
