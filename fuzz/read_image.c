/* A libFuzzer target: rebuilds a deleted library from a process's memory, and reads the result. The
 * input is a 64-bit address, and then the memory from there on. image_seeds.py writes that form. */
#include "tools/dwarf/cfi_table.h"
#include "tools/elf/symbols.h"
#include "tools/process/live/image.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static size_t read_memory(process *process, uint64_t address, void *bytes, size_t count)
{
    cursor memory = *(const cursor *)process->state;
    cursor_skip(&memory, address - process->regions.items->start);
    count = count < cursor_left(&memory) ? count : cursor_left(&memory);
    memcpy(bytes, memory.at, count);
    return count;
}

static void read_file(const elf_file *file)
{
    symbol_table symbols = {0};
    cfi_table table = {0};
    if (symbol_table_build(&symbols, file) && !cfi_table_open_eh_frame(&table, file, NULL))
        for (size_t at = 0; at < symbols.symbols.count && at < 64; at++)
            cfi_table_find_row(&table, symbols.symbols.items[at].address, &(cfi_fde){0},
                               &(cfi_row){0});
    cfi_table_close(&table);
    symbol_table_release(&symbols);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const process_backend backend = {.noun = "the input", .read = read_memory};
    cursor memory = {data, data + size, NULL, false};
    uint64_t start = cursor_number(&memory, 8) & INT64_MAX;
    region whole = {start, start + cursor_left(&memory), PF_R | PF_X};
    process process = {.backend = &backend,
                       .state = &memory,
                       .cpu = &cpu_x86_64,
                       .memory_size = size,
                       .regions = {&whole, 1, 1}};
    loaded_headers headers;
    input image;
    elf_file *file = NULL;
    if (loaded_headers_copy(&process, start, &headers) &&
        image_rebuild(&process, start, &headers, &image) && !elf_adopt("image", image, &file, NULL))
        read_file(file);
    elf_close(file);
    arena_release(&process.arena);
    return 0;
}
