/* A libFuzzer target: reads its input as a perf map and as a jitdump, and looks up and unwinds the
 * code of a small process in each. tests/tools/generated/logs.py writes seeds for that process. */
#include "tools/generated/jitdump.h"
#include "tools/generated/perf_map.h"
#include "tools/unwind/return_path.h"
#include "tools/unwind/unwind_table.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    CODE_START = 0x10000,
    CODE_BYTES = 512,
    SLOT_BYTES = 64,
    AFTER_CALL = 10
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static uint8_t code[CODE_BYTES];

static size_t read_memory(process *process, uint64_t address, void *bytes, size_t count)
{
    (void)process;
    uint64_t offset = address - CODE_START;
    if (offset >= sizeof code)
        return 0;
    count = count < sizeof code - offset ? count : sizeof code - offset;
    memcpy(bytes, code + offset, count);
    return count;
}

/* The file has the first bytes, and the rest are a tail that was not flushed. */
static void open_input(perf_file *file, process *process, cursor input, size_t flushed)
{
    int descriptor = memfd_create("input", 0);
    if (descriptor < 0 || write(descriptor, input.at, flushed) != (ssize_t)flushed ||
        !perf_file_adopt(file, process, "input", descriptor))
        abort();
    cursor_skip(&input, flushed);
    perf_file_set_tail(file, input);
}

static void check(process *process, const logged_code *found, uint64_t address)
{
    static volatile size_t bytes; /* so that each string is read */
    if (address - found->start >= found->size || !*found->name)
        abort();
    bytes += strlen(found->name) + strlen(found->file ? found->file : "");
    unwind_table table = {.was_opened = true};
    frame_rules rules;
    cfi_table_open_bytes(&table.cfi, &(cfi_section){.bytes = found->eh_frame,
                                                    .address = found->eh_frame_address,
                                                    .machine = EM_X86_64,
                                                    .address_size = sizeof address});
    if (cursor_left(&found->eh_frame))
        unwind_table_find(&table, process, address, &rules, &(jitlamp_range){0});
    unwind_table_close(&table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const process_backend backend = {.noun = "the process", .read = read_memory};
    static const uint8_t link[] = {0x48, 0x83, 0xec, 0x18, 0x48, 0x83, 0xc7, 0x08,
                                   0xff, 0x17, 0x48, 0x83, 0xc4, 0x18, 0xc3};
    process process = {.backend = &backend, .cpu = &cpu_x86_64, .own_id = 1};
    modules modules = {.loader.process = &process};
    cursor input = {data, data + size, NULL, false};
    perf_map map = {0};
    jitdump dump = {0};
    if (!VECTOR_PUSH(&process.regions, (region){CODE_START, CODE_START + CODE_BYTES, PF_X}))
        abort();
    memset(code, 0, sizeof code);
    for (size_t at = 0; at < sizeof code; at += SLOT_BYTES)
        memcpy(code + at, link, sizeof link);

    open_input(&map.file, &process, input, size / 2);
    open_input(&dump.file, &process, input, size);
    perf_map_read(&map, &process, size / 2);
    jitdump_read(&dump, &modules, UINT64_MAX);
    for (uint64_t address = CODE_START + AFTER_CALL - 1; address < CODE_START + CODE_BYTES;
         address += SLOT_BYTES) {
        logged_code found;
        if (perf_map_find(&map, &modules, address, &found))
            check(&process, &found, address);
        if (jitdump_find(&dump, &modules, address, &found))
            check(&process, &found, address);
    }

    /* The end of the input also serves as instructions. */
    size_t count = size < sizeof code ? size : sizeof code;
    memcpy(code, data + size - count, count);
    return_path_find(&modules, (path_start){CODE_START, size % 2, 0}, &(frame_rules){0});
    perf_map_close(&map);
    jitdump_close(&dump);
    process_close(&process);
    return 0;
}
