#include "tools/process/core/core.h"

#include "base/status.h"
#include "containers/keyed.h"
#include "tools/process/core/notes.h"
#include "tools/system/unpack.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* The bytes that the core has of one region. */
typedef struct segment {
    uint64_t start;
    uint64_t end;
    uint64_t dumped;  /* bytes that were written, or were to be */
    uint64_t present; /* those of them that the file has */
    const uint8_t *bytes;
} segment;

typedef struct core {
    input input;
    VECTOR(segment) segments; /* by address */
} core;

static cursor file_cursor(const core *core, uint64_t offset, uint64_t most)
{
    const uint8_t *data = core->input.data;
    offset = offset < core->input.size ? offset : core->input.size;
    uint64_t left = core->input.size - offset;
    return (cursor){data + offset, data + offset + (most < left ? most : left), NULL, false};
}

static jitlamp_status read_header(process *process, const char *path, elf_header *header,
                                  jitlamp_error *error)
{
    const core *core = process->state;
    elf_header_result result = elf_header_read(input_cursor(&core->input), header);
    if (result == ELF_HEADER_NOT_ELF)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s is %s", path,
                    core->input.size ? "not a core" : "empty");
    if (result == ELF_HEADER_CUT_SHORT)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s is cut short, within its ELF header", path);
    if (!header->is_big_endian && header->type != ET_CORE)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                    "%s is not a core, but a program; give its core, or name the program first and "
                    "then its core",
                    path);
    process->cpu = header->machine == EM_AARCH64 ? &cpu_aarch64 : &cpu_x86_64;
    if (header->is_big_endian || !header->is_64_bit || header->machine != process->cpu->machine)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s is from neither x86-64 nor AArch64", path);
    return JITLAMP_OK;
}

/* Past 65,534, the count is in the one section header, which the kernel writes last. The notes
 * follow the segments' headers, so they tell the count too. */
static uint64_t count_segments(const core *core, const elf_header *header)
{
    const elf_header_table *table = &header->segments;
    if (table->count != PN_XNUM)
        return table->count;
    elf_segment notes;
    cursor entries = file_cursor(core, table->offset, table->entry_size);
    elf_segment_read(header, &entries, &notes);
    return notes.offset > table->offset ? (notes.offset - table->offset) / table->entry_size
                                        : table->count;
}

static void add_segment(process *process, const elf_segment *header)
{
    core *core = process->state;
    uint64_t dumped =
        header->file_size < header->memory_size ? header->file_size : header->memory_size;
    cursor bytes = file_cursor(core, header->offset, dumped);
    region region = {header->address, header->address + header->memory_size, header->flags};
    segment segment = {region.start, region.end, dumped, cursor_left(&bytes), bytes.at};
    if (region.end > region.start)
        process_allocated(process, VECTOR_PUSH(&core->segments, segment) &&
                                       VECTOR_PUSH(&process->regions, region));
}

/* Returns the size that the file should have. */
static uint64_t read_segments(process *process, const elf_header *file, const char *path)
{
    const core *core = process->state;
    uint64_t table_size = count_segments(core, file) * file->segments.entry_size;
    uint64_t size = file->segments.offset + table_size, note_room = core->input.size;
    cursor entries = file_cursor(core, file->segments.offset, table_size);
    for (elf_segment header; elf_segment_read(file, &entries, &header);) {
        if (header.file_size && header.offset + header.file_size > size)
            size = header.offset + header.file_size;
        if (header.type == PT_LOAD)
            add_segment(process, &header);
        if (header.type != PT_NOTE)
            continue;
        cursor notes = file_cursor(core, header.offset,
                                   header.file_size < note_room ? header.file_size : note_room);
        note_room -= cursor_left(&notes);
        if (!core_read_notes(process, notes) || cursor_left(&notes) < header.file_size)
            process_warn(process,
                         "%s: the notes at offset 0x%" PRIx64 " are %s, so threads may be missing",
                         path, header.offset,
                         cursor_left(&notes) < header.file_size ? "cut off" : "damaged");
    }
    return size;
}

static const segment *segment_at(const core *core, uint64_t address)
{
    const segment *all = core->segments.items;
    size_t rank = keyed_rank(all, core->segments.count, sizeof *all, address);
    return rank && address < all[rank - 1].end ? &all[rank - 1] : NULL;
}

static size_t read_memory(process *process, uint64_t address, void *bytes, size_t count)
{
    size_t done = 0;
    while (done < count) {
        const segment *segment = segment_at(process->state, address + done);
        uint64_t offset = segment ? address + done - segment->start : 0;
        if (!segment || offset >= segment->present)
            break;
        size_t left = segment->present - offset, part = left < count - done ? left : count - done;
        memcpy((char *)bytes + done, segment->bytes + offset, part);
        done += part;
    }
    return done;
}

static const char *explain_absence(const process *process, uint64_t address)
{
    const segment *segment = segment_at(process->state, address);
    if (segment && segment->present < segment->dumped)
        return "is in the part of the core that is cut off";
    return segment || process_mapping_at(process, address) ? "was left out of the core"
                                                           : "is not mapped";
}

static jitlamp_status open_file(process *process, const mapping *first, elf_file **file,
                                jitlamp_error *error)
{
    return elf_open(process_local_path(process, first->path), file, error);
}

static void release(void *state)
{
    core *core = state;
    input_close(&core->input);
    free(core->segments.items);
    free(core);
}

static void name_main_thread(process *process)
{
    for (size_t at = 0; at < process->threads.count; at++)
        if (process->threads.items[at].id == process->id)
            memcpy(process->threads.items[at].name, process->main_thread_name, THREAD_NAME_BYTES);
}

static bool sort_by_address(process *process)
{
    core *core = process->state;
    return keyed_sort(core->segments.items, core->segments.count, sizeof(segment)) &&
           keyed_sort(process->regions.items, process->regions.count, sizeof(region)) &&
           keyed_sort(process->mappings.items, process->mappings.count, sizeof(mapping));
}

static jitlamp_status read_file(process *process, const char *name, bool has_path,
                                jitlamp_error *error)
{
    core *core = process->state;
    int descriptor = has_path ? open(name, O_RDONLY | O_CLOEXEC | O_NOCTTY) : STDIN_FILENO;
    if (descriptor < 0)
        return file_failure("open", name, error);
    jitlamp_error damage = {0};
    jitlamp_status status =
        isatty(descriptor)
            ? FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s is a terminal, and not a core", name)
            : input_unpack(&core->input, descriptor, name, ELFMAG, &damage, error);
    if (damage.status)
        process_warn_of(process, &damage);
    if (has_path) {
        close(descriptor);
        process->dump_time = file_stamp_of(name).modified;
        process->core_directory =
            process_format(process, "%.*s.", (int)(basename(name) - name), name);
    }
    return status;
}

jitlamp_status core_open(process *process, const char *path, const char *sysroot,
                         jitlamp_error *error)
{
    static const process_backend backend = {.noun = "the core",
                                            .read = read_memory,
                                            .explain_absence = explain_absence,
                                            .open_file = open_file,
                                            .release = release};
    core *core = calloc(1, sizeof *core);
    *process = (struct process){.backend = &backend, .state = core, .root = sysroot};
    if (!core)
        return FAIL_NO_MEMORY(error);
    elf_header header;
    bool has_path = strcmp(path, "-") != 0;
    const char *name = has_path ? path : "standard input";
    jitlamp_status status = read_file(process, name, has_path, error);
    status = status ? status : read_header(process, name, &header, error);
    if (status)
        return status;
    process->core = &core->input;
    process->memory_size = core->input.size;
    uint64_t size = read_segments(process, &header, name);
    if (size > core->input.size)
        process_warn(process, "%s is cut short: it has %zu of its %" PRIu64 " bytes", name,
                     core->input.size, size);
    else if (!process->threads.count)
        process_warn(process, "%s lists no threads", name);
    name_main_thread(process);
    return sort_by_address(process) ? JITLAMP_OK : FAIL_NO_MEMORY(error);
}
