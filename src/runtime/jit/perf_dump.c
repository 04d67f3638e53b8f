/* jit-PID.dump, which `perf inject --jit` turns into one ELF file for each range. A load has a
 * time, so a later one at the same address takes over, and removal needs no record. Moved code is
 * loaded again: from version 7.2 on, `perf inject` crashes on the format's record for a move. */
#include "runtime/jit/perf.h"
#include "runtime/jit/perf_file.h"
#include "runtime/jit/perf_frames.h"

#include <errno.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    DUMP_MAGIC = 0x4a695444,
    DUMP_VERSION = 1,
    DUMP_HEADER_BYTES = 40,
    RECORD_LOAD = 0,
    RECORD_LINES = 2,
    RECORD_FRAMES = 4,
    RECORD_PREFIX_BYTES = 16,
    STAND_IN_CODE_BYTES = 8,
    MOST_LINE_BYTES = 256 << 20 /* each row repeats its path */
};

/* One function, from each of its ranges to the next. */
typedef struct dump {
    perf_file *file;
    buffer *out;
    const code_function *function;
    const range_node *range;
    uint32_t offset; /* of the range in the function */
    uint64_t time;
    line_reader lines;
    code_line_row row; /* the one in force */
    frame_writer frames;
    buffer frame_records;
    buffer frame_table;
} dump;

static perf_file dump_file;
static void *marker;

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static size_t begin_record(dump *dump, uint32_t kind)
{
    size_t start = dump->out->size;
    buffer_u32(dump->out, kind);
    buffer_u32(dump->out, 0);
    buffer_u64(dump->out, dump->time);
    return start;
}

static void patch(buffer *out, size_t at, const void *bytes, size_t size)
{
    if (!out->failed)
        memcpy(out->data + at, bytes, size);
}

static void end_record(buffer *out, size_t start, size_t more)
{
    patch(out, start + 4, &(uint32_t){(uint32_t)(out->size - start + more)}, sizeof(uint32_t));
}

/* perf names the ELF file by the load's number. The dump's size serves as that, since no other
 * writer of the dump can have the same. The code follows these fields. */
static void write_load(dump *dump, uint64_t address, uint32_t length)
{
    buffer *out = dump->out;
    size_t start = begin_record(dump, RECORD_LOAD);
    buffer_u32(out, (uint32_t)dump->file->process);
    buffer_u32(out, (uint32_t)gettid());
    buffer_u64(out, address);
    buffer_u64(out, address);
    buffer_u64(out, length);
    buffer_u64(out, dump->file->size);
    perf_write_name(out, dump->function);
    buffer_u8(out, 0);
    end_record(out, start, length);
}

/* The next load gets this table, and its mapping takes in `mapped_size` bytes after the code. */
static void write_table(dump *dump, const buffer *table, uint64_t mapped_size)
{
    buffer *out = dump->out;
    size_t start = begin_record(dump, RECORD_FRAMES);
    buffer_u64(out, table->size);
    buffer_u64(out, PERF_FRAMES_HEADER_BYTES);
    buffer_u64(out, mapped_size);
    buffer_append(out, table->data, table->size);
    end_record(out, start, 0);
}

/* Loads the stand-in, and gives the table to the load that follows. That one has the same number,
 * so its file replaces the stand-in's, and a few zeros do for the stand-in's code. */
static void dump_frames(dump *dump)
{
    buffer *out = dump->out, *table = &dump->frame_table;
    if (!frames_write_alone(&dump->frames, dump->range, dump->offset))
        return;
    out->failed |= dump->frame_records.failed;
    if (out->failed)
        return;
    table->size = 0;
    perf_stand_in stand_in = perf_frames_write(table, &dump->frame_records, dump->range);
    out->failed |= table->failed;
    if (out->failed || !stand_in.start)
        return;
    write_table(dump, table, stand_in.size - STAND_IN_CODE_BYTES);
    write_load(dump, stand_in.start, STAND_IN_CODE_BYTES);
    buffer_zeros(out, STAND_IN_CODE_BYTES);
    write_table(dump, table, 0);
}

static void dump_row(dump *dump, uint32_t offset)
{
    buffer_u64(dump->out, dump->range->start + offset);
    buffer_u32(dump->out, dump->row.line);
    buffer_u32(dump->out, 0); /* the discriminator */
    buffer_string(dump->out, dump->row.line ? dump->row.file->bytes : "??");
}

static void write_lines(dump *dump)
{
    buffer *out = dump->out;
    size_t start = begin_record(dump, RECORD_LINES);
    buffer_u64(out, dump->range->start);
    buffer_u64(out, 0);
    uint64_t count = 0;
    bool has_source = false;
    /* The last row is at the range's end, and only ends the one before it. */
    for (uint32_t at = 0, next; at <= dump->range->length; at = next, count++) {
        line_reader ahead = dump->lines;
        bool has_more;
        while ((has_more = line_reader_next(&ahead)) && ahead.row.offset <= dump->offset + at) {
            dump->lines = ahead;
            dump->row = ahead.row;
        }
        next = has_more ? ahead.row.offset - dump->offset : UINT32_MAX;
        next = at < dump->range->length && next > dump->range->length ? dump->range->length : next;
        has_source |= dump->row.line != 0;
        if (out->size - start <= MOST_LINE_BYTES)
            dump_row(dump, at);
    }
    patch(out, start + RECORD_PREFIX_BYTES + sizeof(uint64_t), &count, sizeof count);
    end_record(out, start, 0);
    if (!has_source || out->size - start > MOST_LINE_BYTES)
        out->size = start;
}

static int append_records(dump *dump, void *code)
{
    struct iovec parts[] = {{dump->out->data, dump->out->size}, {code, dump->range->length}};
    return perf_file_append(dump->file, parts, 2);
}

/* The kernel copies the code, so code that cannot be read is no crash. Zeros stand for it. */
static int append_with_code(dump *dump)
{
    int failure = append_records(dump, (void *)(uintptr_t)dump->range->start);
    if (failure != EFAULT)
        return failure;
    buffer zeros = {0};
    failure = buffer_zeros(&zeros, dump->range->length) ? append_records(dump, zeros.data) : ENOMEM;
    buffer_release(&zeros);
    return failure;
}

static int dump_range(dump *dump)
{
    dump_frames(dump);
    write_lines(dump);
    write_load(dump, dump->range->start, dump->range->length);
    int failure = dump->out->failed ? ENOMEM : append_with_code(dump);
    buffer_recycle(dump->out);
    return failure;
}

static int dump_function(perf_file *file, const code_function *function)
{
    function_fields fields;
    function_unpack(function, &fields);
    dump dump = {.file = file,
                 .out = registry_scratch(),
                 .function = function,
                 .time = now(),
                 .lines = fields.lines};
    frames_begin(&dump.frames, &dump.frame_records, HOST_CPU, READER_DEBUGGER, &fields);
    int failure = 0;
    FOR_EACH_RANGE (range, function) {
        dump.range = range;
        failure = failure ? failure : dump_range(&dump);
        dump.offset += range->length;
    }
    buffer_release(&dump.frame_records);
    buffer_release(&dump.frame_table);
    return failure;
}

static void unmap_marker(void)
{
    if (marker)
        munmap(marker, DUMP_HEADER_BYTES);
    marker = NULL;
}

/* perf learns of the file from an executable mapping of it. */
static int begin(perf_file *file)
{
    struct {
        uint32_t magic, version, size, machine, padding, process;
        uint64_t time, flags;
    } header = {DUMP_MAGIC,
                DUMP_VERSION,
                DUMP_HEADER_BYTES,
                HOST_CPU->elf_machine,
                0,
                (uint32_t)file->process,
                now(),
                0};
    int failure =
        file->size ? 0 : perf_file_append(file, &(struct iovec){&header, sizeof header}, 1);
    if (failure)
        return failure;
    unmap_marker();
    void *mapping =
        mmap(NULL, DUMP_HEADER_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE, file->descriptor, 0);
    marker = mapping == MAP_FAILED ? NULL : mapping;
    return marker ? 0 : errno;
}

static void dump_change(const code_function *added,
                        __attribute__((unused)) const code_function *removed)
{
    perf_file_add(&dump_file, added);
}

const listener perf_dump_listener = {.commit = dump_change, .needs_frames = true};

jitlamp_status perf_dump_start(const jitlamp_jit_options *options, jitlamp_error *error)
{
    static const perf_format format = {"jit-", ".dump", begin, dump_function};
    const char *directory = options->dump_directory ? options->dump_directory : ".";
    jitlamp_status status = perf_file_start(&dump_file, &format, directory, error);
    if (status)
        unmap_marker();
    return status;
}

void perf_dump_stop(void)
{
    perf_file_stop(&dump_file);
    unmap_marker();
}
