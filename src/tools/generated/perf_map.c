#include "tools/generated/perf_map.h"

#include "tools/generated/stream_buffers.h"

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\t';
}

static int digit_value(uint8_t byte)
{
    uint8_t lower = byte | 0x20;
    return byte >= '0' && byte <= '9'     ? byte - '0'
           : lower >= 'a' && lower <= 'f' ? lower - 'a' + 10
                                          : -1;
}

/* Reads a number and the blanks after it, of which there must be one. */
static bool read_field(cursor *line, uint64_t *value)
{
    if (cursor_left(line) > 2 && line->at[0] == '0' && (line->at[1] | 0x20) == 'x')
        line->at += 2;
    const uint8_t *first = line->at;
    for (*value = 0; line->at < line->end && digit_value(*line->at) >= 0; line->at++) {
        if (*value >> 60)
            return false;
        *value = *value << 4 | (uint64_t)digit_value(*line->at);
    }
    const uint8_t *last = line->at;
    while (line->at < line->end && is_blank(*line->at))
        line->at++;
    return last > first && line->at > last;
}

static void read_line(perf_map *map, process *process, cursor line, uint64_t offset)
{
    const uint8_t *first = line.at;
    uint64_t start, size;
    while (line.at < line.end && (is_blank(*line.at) || *line.at == '\r'))
        line.at++;
    if (!cursor_left(&line))
        return;
    if (read_field(&line, &start) && read_field(&line, &size))
        code_log_add(&map->log, process, start, size, offset + (uint64_t)(line.at - first));
    else
        map->damaged_lines++;
}

/* The offset after the next newline, or 0 if there is none. */
static uint64_t end_of_line(perf_file *file, uint64_t offset)
{
    for (cursor bytes; bytes = perf_file_read(file, offset, 1), cursor_left(&bytes);
         offset += cursor_left(&bytes)) {
        const uint8_t *newline = memchr(bytes.at, '\n', cursor_left(&bytes));
        if (newline)
            return offset + (uint64_t)(newline - bytes.at) + 1;
    }
    return 0;
}

/* Addresses are random, so few of another process's entries lie in this one's memory. The newest
 * are looked at, since older code may have been unmapped, and an appending writer keeps what an
 * earlier process wrote. They need not be code: V8 lists bytecode too. */
static bool fits_memory(const code_log *log, const process *process)
{
    enum {
        SAMPLE = 64
    };
    size_t count = log->entries.count, taken = count < SAMPLE ? count : SAMPLE;
    size_t inside = 0, newest_inside = 0;
    for (size_t at = 0; at < taken; at++) {
        uint64_t start = log->entries.items[count - 1 - at].start;
        inside += process_region_at(process, start) || process_mapping_at(process, start);
        newest_inside += inside == at + 1;
    }
    return 2 * inside >= taken || newest_inside;
}

/* A last line without its newline is half written. Its numbers may be whole, and then they show
 * that older code there is gone, but its name is not to be trusted. */
void perf_map_read(perf_map *map, process *process, uint64_t late_offset)
{
    enum {
        LONGEST_NUMBERS = 256
    };
    map->log.late_offset = late_offset;
    bool is_known = map->log.indexed;
    for (uint64_t offset = map->file.read_end, end = 1; end; offset = end) {
        end = end_of_line(&map->file, offset);
        cursor line = perf_file_read(&map->file, offset, LONGEST_NUMBERS);
        size_t count = map->log.entries.count, damaged = map->damaged_lines;
        if (end && end - offset <= cursor_left(&line))
            line.end = line.at + (end - offset - 1);
        read_line(map, process, line, offset);
        if (!end && map->log.entries.count > count)
            map->log.entries.items[count].is_dead = true;
        if (!end) {
            map->damaged_lines = damaged;
            map->file.read_end = offset;
        }
    }
    if (is_known || map->file.is_held || fits_memory(&map->log, process))
        code_log_index(&map->log, process);
    else
        perf_file_refuse(&map->file, "describes memory that the process does not have");
}

bool perf_map_open_file(perf_file *file, process *process, bool must_be_held)
{
    const char *path = process_format_for_look(process, "/tmp/perf-%u.map", process->own_id);
    if (!perf_file_open_held(file, process, basename(path)) &&
        !perf_file_open_beside_core(file, process, basename(path)) &&
        !perf_file_open(file, process, path))
        return false;
    return !must_be_held || !process->is_live || file->is_held ||
           perf_file_refuse(file, "is not open in the process, whose runtime would keep it so");
}

void perf_map_find_stream(perf_map *map, modules *modules)
{
    if (!map->stream && map->file.own_descriptor)
        map->stream = stream_find(modules, map->file.own_descriptor);
}

/* A program that has opened the map itself describes its own code there, and later lines win. */
bool perf_map_check_program(perf_map *map, process *process)
{
    return !map->file.may_predate_exec || map->stream ||
           perf_file_closes_on_exec(&map->file, process) ||
           perf_file_refuse(
               &map->file,
               "may be from before an exec, since the process's addresses are not random");
}

/* Whether the last whole line is an entry for code. */
static bool looks_like_map(cursor bytes, modules *modules)
{
    const uint8_t *end = memrchr(bytes.at, '\n', cursor_left(&bytes));
    const uint8_t *before = end ? memrchr(bytes.at, '\n', (size_t)(end - bytes.at)) : NULL;
    cursor line = {.at = before ? before + 1 : bytes.at, .end = end};
    uint64_t start, size;
    return end && read_field(&line, &start) && read_field(&line, &size) &&
           modules_is_code(modules, start);
}

/* A core does not say which descriptor is which, so there the buffer is known by its text. */
static cursor copy_unflushed(const perf_map *map, modules *modules)
{
    process *process = modules->loader.process;
    if (map->stream)
        return stream_copy_buffer(process, map->stream, map->file.own_descriptor);
    cursor buffers[MOST_STREAM_BUFFERS];
    size_t count =
        process->is_live || map->file.is_newer ? 0 : stream_buffers_copy(modules, buffers);
    for (size_t at = 0; at < count; at++)
        if (looks_like_map(buffers[at], modules))
            return buffers[at];
    return (cursor){0};
}

/* The buffer follows the file only if there was no flush while it was copied. And for a moment
 * after a flush, it still has the bytes that were written. */
bool perf_map_add_unflushed(perf_map *map, modules *modules)
{
    perf_file *file = &map->file;
    cursor copy = copy_unflushed(map, modules);
    file_change change = map->stream ? perf_file_measure(file) : FILE_IS_SAME;
    size_t size = cursor_left(&copy);
    if (change != FILE_IS_SAME || size <= cursor_left(&file->tail) ||
        perf_file_ends_with(file, copy))
        return change == FILE_HAS_GROWN;
    map->unflushed.count = 0;
    if (!process_allocated(modules->loader.process,
                           text_append(&map->unflushed, (const char *)copy.at, size)))
        return false;
    const uint8_t *kept = (const uint8_t *)map->unflushed.items;
    perf_file_set_tail(file, (cursor){kept, kept + size, NULL, false});
    return true;
}

bool perf_map_find(perf_map *map, modules *modules, uint64_t address, logged_code *code)
{
    const log_entry *entry = map->file.window ? code_log_find(&map->log, address) : NULL;
    if (!entry || !log_entry_is_code(entry, modules))
        return false;
    cursor name = perf_file_read(&map->file, entry->offset, PERF_FILE_WINDOW);
    const uint8_t *newline = memchr(name.at, '\n', cursor_left(&name));
    name.end = newline ? newline : name.end;
    if (cursor_left(&name) && name.end[-1] == '\r')
        name.end--;
    *code = (logged_code){.start = entry->start,
                          .size = entry->size,
                          .name = process_format_for_code(modules->loader.process, "%.*s",
                                                          (int)cursor_left(&name), name.at)};
    return *code->name;
}

void perf_map_close(perf_map *map)
{
    perf_file_close(&map->file);
    code_log_release(&map->log);
    free(map->unflushed.items);
}
