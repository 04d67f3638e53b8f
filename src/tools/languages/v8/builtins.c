#include "tools/languages/v8/builtins.h"

#include "containers/keyed.h"

enum {
    CODE_ALIGNMENT = 32,
    ARRAY_ALIGNMENT = 16,
    PADDING = 0xcc, /* at least one follows each builtin */
    LONGEST_BUILTIN = 1 << 20,
    LARGEST_BLOCK = 1 << 24,
    FEWEST_BUILTINS = 1024,
    MOST_BUILTINS = 8192,
    NAME_RECORD_BYTES = 24,
    MOST_NAME_COPIES = 8
};

/* How each record of the first table begins. */
typedef struct builtin_layout {
    uint32_t offset;
    uint32_t length;
    uint32_t metadata_offset;
} builtin_layout;

typedef struct layout_table {
    const uint8_t *first;
    size_t stride;
    size_t count;
} layout_table;

typedef struct section_bytes {
    const elf_section *section;
    cursor bytes;
} section_bytes;

static section_bytes section_named(const elf_file *elf, const char *name)
{
    const elf_section *section = elf_find(elf, name);
    return (section_bytes){section, section ? elf_cursor(elf, section) : (cursor){0}};
}

static const uint8_t *find_bytes(cursor bytes, const void *wanted, size_t size)
{
    return cursor_left(&bytes) ? memmem(bytes.at, cursor_left(&bytes), wanted, size) : NULL;
}

/* Passes over bytes until it is at these 8, which lie at a multiple of `step`. */
static void skip_to_word(cursor *bytes, const void *word, size_t step)
{
    while (cursor_left(bytes) >= step && memcmp(bytes->at, word, sizeof(uint64_t)) != 0)
        bytes->at += step;
}

static builtin_layout builtin_layout_at(const uint8_t *record)
{
    builtin_layout found;
    memcpy(&found, record, sizeof found);
    return found;
}

static bool is_builtin_layout(builtin_layout one)
{
    return one.offset % CODE_ALIGNMENT == 0 && one.offset < LARGEST_BLOCK && one.length &&
           one.length < LONGEST_BUILTIN && one.metadata_offset < LONGEST_BUILTIN;
}

static bool are_neighbours(const uint8_t *record, size_t stride)
{
    builtin_layout one = builtin_layout_at(record), next = builtin_layout_at(record + stride);
    return is_builtin_layout(one) && is_builtin_layout(next) && one.offset != next.offset &&
           one.metadata_offset <= next.metadata_offset;
}

/* The longest run of records that passes through one. */
static layout_table run_through(cursor data, const uint8_t *record, size_t stride)
{
    layout_table run = {record, stride, 1};
    for (; (size_t)(data.end - record) >= 2 * stride && are_neighbours(record, stride);
         record += stride)
        run.count++;
    for (; (size_t)(run.first - data.at) >= stride && are_neighbours(run.first - stride, stride);
         run.first -= stride)
        run.count++;
    return run;
}

static bool is_block(cursor code, const layout_table *table)
{
    for (size_t id = 0; id < table->count; id++) {
        builtin_layout builtin = builtin_layout_at(table->first + id * table->stride);
        size_t end = (size_t)builtin.offset + builtin.length;
        if (end >= cursor_left(&code) || code.at[end] != PADDING)
            return false;
    }
    return true;
}

/* The block's offset in the file, or 0. */
static uint64_t find_block(section_bytes text, const layout_table *table)
{
    uint64_t address = text.section->address;
    for (size_t at = -address % CODE_ALIGNMENT; at < cursor_left(&text.bytes); at += CODE_ALIGNMENT)
        if (is_block((cursor){.at = text.bytes.at + at, .end = text.bytes.end}, table))
            return text.section->offset + at;
    return 0;
}

/* The table is so long that few offsets need be tried. Returns the block's offset, or 0. */
static uint64_t find_layout_table(cursor data, section_bytes text, layout_table *table)
{
    size_t stride = table->stride;
    for (size_t at = 0; at + 2 * stride < cursor_left(&data); at += FEWEST_BUILTINS * stride)
        for (size_t phase = 0; phase < stride; phase += sizeof(uint32_t)) {
            *table = run_through(data, data.at + at + phase, stride);
            bool is_likely = table->count >= FEWEST_BUILTINS && table->count <= MOST_BUILTINS;
            uint64_t block = is_likely ? find_block(text, table) : 0;
            if (block)
                return block;
        }
    return 0;
}

static const char *string_at(section_bytes data, uint64_t address)
{
    cursor_skip(&data.bytes, address - data.section->address);
    const char *text = cursor_string(&data.bytes);
    return data.bytes.fault ? NULL : text;
}

/* The addresses of the names are in the table's records, or else in the relocations that fill those
 * in. Either has one of them in every 24 bytes, and a relocation has no others between. */
static bool take_names(v8_builtins *builtins, section_bytes data, cursor pointers, uint64_t first)
{
    skip_to_word(&pointers, &first, sizeof first);
    for (size_t id = 0; id < builtins->count; id++) {
        cursor record = cursor_take(&pointers, NAME_RECORD_BYTES);
        builtins->list[id].name = string_at(data, cursor_number(&record, sizeof first));
        if (!builtins->list[id].name)
            return false;
    }
    return strstr(builtins->list[builtins->count - 1].name, "Handler");
}

static bool find_names(v8_builtins *builtins, const elf_file *elf, section_bytes data)
{
    static const char first[] = "DeoptimizationEntry_Eager";
    static const char *const holders[] = {".data.rel.ro", ".rela.dyn", ".rodata"};
    cursor rest = data.bytes;
    for (size_t tries = 0;
         tries < MOST_NAME_COPIES && (rest.at = find_bytes(rest, first, sizeof first)); tries++) {
        uint64_t address = data.section->address + (uint64_t)(rest.at++ - data.bytes.at);
        for (size_t at = 0; at < sizeof holders / sizeof *holders; at++)
            if (take_names(builtins, data, section_named(elf, holders[at]).bytes, address))
                return true;
    }
    return false;
}

/* The handlers come last, and each has that word at the end of its name. */
static void assign_roles(v8_builtins *builtins)
{
    bool is_handler = true;
    for (size_t id = builtins->count; id--;) {
        v8_builtin *builtin = &builtins->list[id];
        is_handler = is_handler && strstr(builtin->name, "Handler");
        if (is_handler)
            builtin->role = V8_BUILTIN_HANDLER;
        else if (strstr(builtin->name, "InterpreterEnt"))
            builtin->role = V8_BUILTIN_TRAMPOLINE;
        else if (strstr(builtin->name, "DeoptimizationEntry"))
            builtin->role = V8_BUILTIN_DEOPTIMIZER;
    }
}

/* The first bytecodes are the prefixes and the debugger's, whose sizes have never changed. */
static bool find_bytecode_sizes(v8_builtins *builtins, cursor data)
{
    static const uint8_t starts[][11] = {{1, 1, 1, 1, 1, 2, 3, 4, 5, 5, 6},
                                         {1, 1, 1, 1, 1, 3, 5, 7, 9, 7, 9},
                                         {1, 1, 1, 1, 1, 5, 9, 13, 17, 11, 15}};
    const uint8_t *rows[3];
    skip_to_word(&data, starts[0], ARRAY_ALIGNMENT);
    for (size_t row = 0; row < 3; row++)
        if (!(data.at = rows[row] = find_bytes(data, starts[row], sizeof *starts)))
            return false;
    builtins->bytecode_sizes = rows[0];
    builtins->bytecode_count = (size_t)(rows[1] - rows[0]);
    return builtins->bytecode_count <= 256 && rows[2] - rows[1] == rows[1] - rows[0] &&
           cursor_left(&data) >= builtins->bytecode_count;
}

bool v8_builtins_find(v8_builtins *builtins, const v8_layout *layout, process *process,
                      const module *module)
{
    section_bytes data = section_named(module->elf, ".rodata");
    section_bytes text = section_named(module->elf, ".text");
    layout_table table = {.stride = layout->values[V8_BUILTIN_RECORD_SIZE]};
    uint64_t block = data.section && text.section ? find_layout_table(data.bytes, text, &table) : 0;
    if (!block)
        return false;
    *builtins = (v8_builtins){module->path,
                              arena_allocate(&process->arena, table.count * sizeof(v8_builtin)),
                              .count = table.count};
    if (!process_allocated(process, builtins->list))
        return false;
    for (uint32_t id = 0; id < table.count; id++) {
        builtin_layout entry = builtin_layout_at(table.first + id * table.stride);
        builtins->list[id] = (v8_builtin){block + entry.offset, entry.length, .id = id};
    }
    if (!find_names(builtins, module->elf, data) || !find_bytecode_sizes(builtins, data.bytes))
        return false;
    assign_roles(builtins);
    return process_allocated(process,
                             keyed_sort(builtins->list, builtins->count, sizeof(v8_builtin)));
}

const v8_builtin *v8_builtin_at(const v8_builtins *builtins, const process *process,
                                uint64_t address)
{
    const mapping *mapping = process_mapping_at(process, address);
    if (!mapping)
        return NULL;
    uint64_t offset = mapping->offset + (address - mapping->start);
    size_t rank = keyed_rank(builtins->list, builtins->count, sizeof(v8_builtin), offset);
    const v8_builtin *builtin = rank ? &builtins->list[rank - 1] : NULL;
    /* The file may be deleted while it is in use, and then its path gains a word. */
    return builtin && offset - builtin->offset <= builtin->length &&
                   !strncmp(mapping->path, builtins->path, strlen(builtins->path))
               ? builtin
               : NULL;
}
