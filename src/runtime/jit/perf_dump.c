/* jit-PID.dump, which `perf inject --jit` turns into one ELF file for each range. A load has a
 * time, so a later one at the same address takes over, and removal needs no record. */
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
    RECORD_MOVE = 1,
    RECORD_LINES = 2,
    RECORD_FRAMES = 4,
    RECORD_PREFIX_BYTES = 16,
    MOST_LINE_BYTES = 256 << 20 /* each row repeats its path */
};

/* One function, from each of its ranges to the next. */
typedef struct dump {
    perf_file *file;
    buffer *out;
    const code_function *function;
    const range_node *range;
    uint32_t offset;  /* of the range in the function */
    uint64_t address; /* at which the range is loaded */
    uint64_t time;
    line_reader lines;
    line_row row; /* the one in force */
    frame_writer frames;
    buffer frame_records;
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

static void dump_frames(dump *dump)
{
    buffer *out = dump->out;
    dump->address = dump->range->start;
    if (!frames_write_alone(&dump->frames, dump->range, dump->offset))
        return;
    out->failed |= dump->frame_records.failed;
    if (out->failed)
        return;
    size_t start = begin_record(dump, RECORD_FRAMES);
    uint64_t sizes[3] = {0};
    buffer_append(out, sizes, sizeof sizes);
    size_t body = out->size;
    perf_frames frames = perf_frames_write(out, &dump->frame_records, dump->range);
    if (!frames.stand_in) {
        out->size = start;
        return;
    }
    dump->address = frames.stand_in;
    patch(out, start + RECORD_PREFIX_BYTES,
          (uint64_t[]){out->size - body, frames.header_size, frames.mapped_size}, sizeof sizes);
    end_record(out, start, 0);
}

static void dump_row(dump *dump, uint32_t offset)
{
    buffer_u64(dump->out, dump->address + offset);
    buffer_u32(dump->out, dump->row.line);
    buffer_u32(dump->out, 0); /* the discriminator */
    buffer_string(dump->out, dump->row.line ? dump->row.file->bytes : "??");
}

static void write_lines(dump *dump)
{
    buffer *out = dump->out;
    size_t start = begin_record(dump, RECORD_LINES);
    buffer_u64(out, dump->address);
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

static size_t begin_placing(dump *dump, uint32_t kind, uint64_t address)
{
    size_t start = begin_record(dump, kind);
    buffer_u32(dump->out, (uint32_t)dump->file->process);
    buffer_u32(dump->out, (uint32_t)gettid());
    buffer_u64(dump->out, address);
    buffer_u64(dump->out, dump->address);
    return start;
}

/* The file's size serves as the range's number, which no other writer of the file can have. */
static void end_placing(dump *dump)
{
    buffer_u64(dump->out, dump->range->length);
    buffer_u64(dump->out, dump->file->size);
}

static int append_around(dump *dump, size_t middle, void *code)
{
    buffer *out = dump->out;
    struct iovec parts[] = {
        {out->data, middle}, {code, dump->range->length}, {out->data + middle, out->size - middle}};
    return out->failed ? ENOMEM : perf_file_append(dump->file, parts, 3);
}

/* The kernel copies the code, so code that cannot be read is no crash. Zeros stand for it. */
static int append_with_code(dump *dump, size_t middle)
{
    int failure = append_around(dump, middle, (void *)(uintptr_t)dump->range->start);
    if (failure != EFAULT)
        return failure;
    buffer zeros = {0};
    failure = buffer_zeros(&zeros, dump->range->length) ? append_around(dump, middle, zeros.data)
                                                        : ENOMEM;
    buffer_release(&zeros);
    return failure;
}

static int dump_range(dump *dump)
{
    buffer *out = dump->out;
    dump_frames(dump);
    write_lines(dump);
    size_t start = begin_placing(dump, RECORD_LOAD, dump->address);
    end_placing(dump);
    perf_write_name(out, dump->function);
    buffer_u8(out, 0);
    end_record(out, start, dump->range->length);
    size_t middle = out->size;
    if (dump->address != dump->range->start) {
        start = begin_placing(dump, RECORD_MOVE, dump->range->start);
        buffer_u64(out, dump->range->start);
        end_placing(dump);
        end_record(out, start, 0);
    }
    int failure = out->failed ? ENOMEM : append_with_code(dump, middle);
    buffer_recycle(out);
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
    frames_begin(&dump.frames, &dump.frame_records, HOST_CPU, &fields);
    int failure = 0;
    FOR_EACH_RANGE (range, function) {
        dump.range = range;
        failure = failure ? failure : dump_range(&dump);
        dump.offset += range->length;
    }
    buffer_release(&dump.frame_records);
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

const outlet perf_dump_outlet = {.commit = dump_change, .needs_frames = true};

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
