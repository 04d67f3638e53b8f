/* One pass notes where each function's records are. The rest is read for the few that hold a
 * frame. */
#include "tools/generated/jitdump.h"

#include "tools/generated/stream_buffers.h"

#include <limits.h>
#include <unistd.h>

enum {
    MAGIC = 0x4a695444,
    HEADER_BYTES = 40,
    RECORD_LOAD = 0,
    RECORD_MOVE = 1,
    RECORD_LINES = 2,
    RECORD_UNWINDING = 4,
    RECORD_PREFIX_BYTES = 16,
    LOAD_BYTES = 56, /* before the name */
    LONGEST_FIXED_PART = 64,
    LONGEST_LINE_ROW = 16 + PATH_MAX,
    COMPARED_BYTES = 1024,
    /* V8 and LLVM add the size of an ELF header to each line's address, for perf's sake. */
    LINE_SHIFT = 64
};

static const uint32_t v8_padding = 0xdeadbeef;

typedef struct record {
    uint64_t offset;
    uint32_t kind;
    uint32_t size;
    cursor body; /* at least its fixed part; it lasts until the next read */
} record;

typedef struct load {
    uint64_t address;
    uint64_t size;
    uint64_t number;
} load;

typedef struct dump_reader {
    jitdump *dump;
    process *process;
} dump_reader;

static record read_record(perf_file *file, uint64_t offset, size_t wanted)
{
    record read = {offset, .body = perf_file_read(file, offset, wanted)};
    read.kind = (uint32_t)cursor_number(&read.body, 4);
    read.size = (uint32_t)cursor_number(&read.body, 4);
    cursor_skip(&read.body, 8); /* the time */
    if (read.size >= RECORD_PREFIX_BYTES &&
        read.size - RECORD_PREFIX_BYTES < cursor_left(&read.body))
        read.body.end = read.body.at + read.size - RECORD_PREFIX_BYTES;
    return read;
}

static load read_load(cursor *body)
{
    cursor_skip(body, 16); /* the process, the thread, and the address once already */
    load read = {.address = cursor_number(body, 8)};
    read.size = cursor_number(body, 8);
    read.number = cursor_number(body, 8);
    return read;
}

static log_entry *add_entry(dump_reader *reader, load load, uint64_t offset, load_details details)
{
    jitdump *dump = reader->dump;
    if (!process_allocated(reader->process, VECTOR_RESERVE(&dump->details, 1) &&
                                                VECTOR_RESERVE(&dump->numbers, 1)) ||
        !code_log_add(&dump->log, reader->process, load.address, load.size, offset))
        return NULL;
    dump->details.items[dump->details.count++] = details;
    dump->numbers.items[dump->numbers.count++] = load.number;
    return &dump->log.entries.items[dump->log.entries.count - 1];
}

/* A load that is half written still shows that older code at its address is gone. */
static bool take_load(dump_reader *reader, record *record, bool is_whole)
{
    load load = read_load(&record->body);
    bool is_sound = !record->body.fault && load.size < record->size - LOAD_BYTES;
    log_entry *entry =
        is_sound ? add_entry(reader, load, record->offset, reader->dump->next) : NULL;
    if (entry)
        entry->is_dead = !is_whole;
    reader->dump->next = (load_details){0};
    return is_sound;
}

static bool take_move(dump_reader *reader, record *record)
{
    cursor *body = &record->body;
    code_log *log = &reader->dump->log;
    cursor_skip(body, 16);
    uint64_t from = cursor_number(body, 8);
    load moved = {.address = cursor_number(body, 8)};
    moved.size = cursor_number(body, 8);
    moved.number = cursor_number(body, 8);
    for (; reader->dump->numbered < reader->dump->numbers.count; reader->dump->numbered++)
        if (!process_allocated(reader->process,
                               map_put(&reader->dump->by_number,
                                       reader->dump->numbers.items[reader->dump->numbered],
                                       reader->dump->numbered + 1)))
            return true;
    uint64_t index = map_get(&reader->dump->by_number, moved.number);
    log_entry *old = index ? &log->entries.items[index - 1] : NULL;
    if (body->fault || !old || old->start != from || old->size != moved.size)
        return false;
    old->is_dead = true;
    log_entry *new = add_entry(reader, moved, old->offset, reader->dump->details.items[index - 1]);
    if (new)
        new->is_late = record->offset >= log->late_offset;
    return true;
}

/* False if it is damaged. Records of other kinds say nothing of code. */
static bool take_record(dump_reader *reader, record *record)
{
    if (record->kind == RECORD_LINES)
        reader->dump->next.lines = record->offset;
    else if (record->kind == RECORD_UNWINDING)
        reader->dump->next.unwinding = record->offset;
    else if (record->kind == RECORD_LOAD)
        return take_load(reader, record, true);
    else if (record->kind == RECORD_MOVE)
        return take_move(reader, record);
    return true;
}

/* Where the records from `offset` on stop being whole. */
static uint64_t skip_records(perf_file *file, uint64_t offset)
{
    for (record record;; offset += record.size) {
        record = read_record(file, offset, RECORD_PREFIX_BYTES);
        if (record.body.fault || record.size < RECORD_PREFIX_BYTES ||
            record.size > file->size - offset || record.kind > RECORD_UNWINDING)
            return offset;
    }
}

/* The dump's own stream is the one whose bytes complete its last record, and end with a record. */
static void find_unflushed(jitdump *dump, modules *modules, uint64_t first_record)
{
    perf_file *file = &dump->file;
    perf_file_set_tail(file, (cursor){0});
    cursor buffers[MOST_STREAM_BUFFERS];
    size_t count = file->is_held && !file->is_newer ? stream_buffers_copy(modules, buffers) : 0;
    uint64_t last_record = count ? skip_records(file, first_record) : 0;
    for (size_t at = 0; at < count; at++) {
        perf_file_set_tail(file, buffers[at]);
        dump->unflushed.count = 0;
        size_t size = cursor_left(&buffers[at]);
        if (skip_records(file, last_record) != file->size ||
            !process_allocated(modules->loader.process,
                               text_append(&dump->unflushed, (const char *)buffers[at].at, size)))
            continue;
        const uint8_t *kept = (const uint8_t *)dump->unflushed.items;
        perf_file_set_tail(file, (cursor){kept, kept + size, NULL, false});
        return;
    }
    perf_file_set_tail(file, (cursor){0});
}

/* Returns the offset of the first that is not whole. */
static uint64_t read_records(dump_reader *reader, uint64_t offset)
{
    jitdump *dump = reader->dump;
    for (record record; offset < dump->file.size; offset += record.size) {
        record = read_record(&dump->file, offset, LONGEST_FIXED_PART);
        bool is_cut = record.body.fault || record.size > dump->file.size - offset;
        if (is_cut && record.kind == RECORD_LOAD)
            take_load(reader, &record, false);
        if (is_cut)
            break;
        bool has_size = record.size >= RECORD_PREFIX_BYTES;
        if (!(has_size && take_record(reader, &record)) && !dump->damage)
            dump->damage = offset;
        if (!has_size)
            break;
    }
    return offset;
}

void jitdump_read(jitdump *dump, modules *modules, uint64_t late_offset)
{
    process *process = modules->loader.process;
    dump->log.late_offset = late_offset;
    cursor header = perf_file_read(&dump->file, 0, HEADER_BYTES);
    uint64_t magic = cursor_number(&header, 4);
    cursor_skip(&header, 4); /* the version */
    uint64_t size = cursor_number(&header, 4);
    cursor_skip(&header, 4); /* the machine */
    dump->may_shift_lines =
        cursor_number(&header, 4) == v8_padding || strstr(dump->file.path, "/llvm-IR-jit-");
    uint64_t writer = cursor_number(&header, 4);
    if (header.fault || magic != MAGIC || size < HEADER_BYTES) {
        perf_file_refuse(&dump->file, dump->file.size ? "is not a jitdump" : "is still empty");
    } else if (writer != process->own_id) {
        perf_file_refuse(&dump->file, "was written by another process");
    } else {
        uint64_t start = dump->file.read_end ? dump->file.read_end : size;
        find_unflushed(dump, modules, start);
        dump->file.read_end = read_records(&(dump_reader){dump, process}, start);
        code_log_index(&dump->log, process);
    }
}

/* A writer maps its dump, since that is how perf learns of it. */
static bool open_mapped(perf_file *file, process *process, const char *name)
{
    for (size_t at = 0; at < process->mappings.count; at++) {
        const char *path = process->mappings.items[at].path;
        if (!strcmp(basename(path), name))
            return file->is_held = perf_file_open(file, process, path);
    }
    return false;
}

static bool open_in_usual_places(perf_file *file, process *process, const char *name)
{
    char directory[PATH_MAX] = "";
    if (process->is_live &&
        readlink(process_format_for_look(process, "/proc/%u/cwd", process->id), directory,
                 sizeof directory - 1) > 0 &&
        perf_file_open(file, process, process_format_for_look(process, "%s/%s", directory, name)))
        return true;
    return perf_file_open(file, process, process_format_for_look(process, "/tmp/%s", name)) ||
           perf_file_open_beside_core(file, process, name);
}

bool jitdump_open_file(perf_file *file, process *process)
{
    const char *name = process_format_for_look(process, "jit-%u.dump", process->own_id);
    return perf_file_open_held(file, process, name) || open_mapped(file, process, name) ||
           open_in_usual_places(file, process, name);
}

/* Runtimes patch calls and pointers in code that they have logged, so a dump that the process holds
 * need only have three quarters of the bytes right. Any other must prove itself by all but one in
 * sixteen. A core may lack the code, and then only the first kind is believed. */
static bool has_same_code(jitdump *dump, modules *modules, const log_entry *entry, uint64_t offset,
                          uint64_t address)
{
    uint8_t bytes[COMPARED_BYTES];
    uint64_t skipped = address - entry->start;
    skipped = skipped > COMPARED_BYTES / 2 ? skipped - COMPARED_BYTES / 2 : 0;
    size_t count = entry->size - skipped < sizeof bytes ? entry->size - skipped : sizeof bytes;
    cursor logged = perf_file_read(&dump->file, offset + skipped, count);
    if (cursor_left(&logged) < count)
        return false;
    if (!modules_read_code(modules, entry->start + skipped, bytes, count))
        return dump->file.is_held;
    size_t differences = 0;
    for (size_t at = 0; at < count; at++)
        differences += bytes[at] != logged.at[at];
    return differences <= count / (dump->file.is_held ? 4 : 16);
}

typedef struct source_row {
    uint64_t address;
    uint32_t line;
    uint64_t file; /* the offset of its path */
} source_row;

/* Keeps the row in force at `address` as the rows go by, which may be in any order. */
static void offer_row(source_row *best, source_row row, uint64_t address)
{
    if (row.address <= address && (!best->file || row.address >= best->address))
        *best = row;
}

/* `address` is the one that the code had when it was loaded. The rows must fill their record, which
 * those of node 20 do not when it writes freed memory for a path. */
static source_row find_row(jitdump *dump, uint64_t offset, const load *load, uint64_t address)
{
    record record = read_record(&dump->file, offset, LONGEST_FIXED_PART);
    uint64_t function = cursor_number(&record.body, 8), count = cursor_number(&record.body, 8);
    uint64_t end = offset + record.size;
    source_row plain = {0}, shifted = {0};
    bool is_shifted = dump->may_shift_lines;
    if (record.body.fault || function != load->address)
        return plain;
    for (offset += RECORD_PREFIX_BYTES + 16; count && offset < end; count--) {
        cursor bytes = perf_file_read(&dump->file, offset, LONGEST_LINE_ROW);
        source_row row = {.address = cursor_number(&bytes, 8), .file = offset + 16};
        row.line = (uint32_t)cursor_number(&bytes, 4);
        cursor_skip(&bytes, 4); /* the column */
        offset = row.file + strlen(cursor_string(&bytes)) + 1;
        if (bytes.fault)
            return (source_row){0};
        is_shifted &= row.address >= load->address + LINE_SHIFT;
        offer_row(&plain, row, address);
        offer_row(&shifted, row, address + LINE_SHIFT);
    }
    return count || end - offset >= 8 ? (source_row){0} : is_shifted ? shifted : plain;
}

static const char *keep_string(perf_file *file, process *process, uint64_t offset)
{
    cursor bytes = perf_file_read(file, offset, PERF_FILE_WINDOW);
    const char *string = cursor_string(&bytes);
    return process_format_for_code(process, "%s", string);
}

/* The data is an .eh_frame and then its header, though the specification has them the other way
 * round. Its addresses are relative, as if it followed the code at a multiple of 8 bytes. */
static void find_unwinding(jitdump *dump, process *process, uint64_t offset, logged_code *code)
{
    cursor body = read_record(&dump->file, offset, PERF_FILE_WINDOW).body;
    uint64_t size = cursor_number(&body, 8), header_size = cursor_number(&body, 8);
    cursor_skip(&body, 8); /* how much of it is in memory */
    if (size > cursor_left(&body) || header_size >= size)
        return;
    const uint8_t *copy = arena_copy(&process->code_arena, body.at, size - header_size);
    if (process_allocated(process, copy))
        code->eh_frame = (cursor){copy, copy + size - header_size, NULL, false};
    code->eh_frame_address = code->start + ((code->size + 7) & ~(uint64_t)7);
}

bool jitdump_find(jitdump *dump, modules *modules, uint64_t address, logged_code *code)
{
    process *process = modules->loader.process;
    const log_entry *entry = dump->file.window ? code_log_find(&dump->log, address) : NULL;
    if (!entry || !log_entry_is_code(entry, modules))
        return false;
    record record = read_record(&dump->file, entry->offset, LONGEST_FIXED_PART);
    load load = read_load(&record.body);
    const char *name = keep_string(&dump->file, process, entry->offset + LOAD_BYTES);
    uint64_t before_code = LOAD_BYTES + strlen(name) + 1;
    if (!*name || load.size != entry->size || before_code + load.size > record.size ||
        !has_same_code(dump, modules, entry, entry->offset + before_code, address))
        return false;
    *code = (logged_code){.start = entry->start, .size = entry->size, .name = name};
    load_details details = dump->details.items[entry - dump->log.entries.items];
    source_row row =
        details.lines ? find_row(dump, details.lines, &load, address - entry->start + load.address)
                      : (source_row){0};
    code->line = row.line;
    code->file = row.line ? keep_string(&dump->file, process, row.file) : NULL;
    if (details.unwinding)
        find_unwinding(dump, process, details.unwinding, code);
    return true;
}

void jitdump_close(jitdump *dump)
{
    perf_file_close(&dump->file);
    code_log_release(&dump->log);
    free(dump->details.items);
    map_release(&dump->by_number);
    free(dump->numbers.items);
    free(dump->unflushed.items);
}
