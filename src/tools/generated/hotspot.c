#include "tools/generated/hotspot.h"

enum {
    MOST_HEAPS = 8,
    FREE_SEGMENT = 0xff,
    MOST_HOPS = 1 << 16,
    LARGEST_FRAME_WORDS = 1 << 15,
    LONGEST_SYMBOL = 1024
};

/* A heap has a byte for each segment of its memory: 0 for the first of a block, and otherwise how
 * many segments to go back. Returns the address of the blob in the block, or 0. */
static uint64_t find_in_heap(const hotspot_layout *layout, process *process, uint64_t heap,
                             uint64_t address)
{
    uint64_t memory = heap + layout->fields[HEAP_MEMORY].value;
    uint64_t low = hotspot_read_field(layout, process, memory, SPACE_LOW);
    if (address < low || address >= hotspot_read_field(layout, process, memory, SPACE_HIGH))
        return 0;
    uint64_t shift = hotspot_read_field(layout, process, heap, HEAP_SEGMENT_SHIFT) % 64;
    uint64_t map = hotspot_read_field(layout, process,
                                      heap + layout->fields[HEAP_SEGMENT_MAP].value, SPACE_LOW);
    uint64_t segment = (address - low) >> shift;
    uint8_t back = FREE_SEGMENT;
    for (size_t hops = 0; back; hops++, segment -= back)
        if (hops == MOST_HOPS || !process_read(process, map + segment, &back, 1) ||
            back == FREE_SEGMENT || back > segment)
            return 0;
    uint64_t block = low + (segment << shift);
    return hotspot_read_field(layout, process, block, BLOCK_IS_USED)
               ? block + layout->fields[SIZE_OF_BLOCK].value
               : 0;
}

static uint64_t find_in_heaps(const hotspot_layout *layout, process *process, uint64_t address)
{
    uint64_t heaps = hotspot_read_field(layout, process, 0, CODE_CACHE_HEAPS), heap, blob = 0;
    uint64_t count = hotspot_read_field(layout, process, heaps, ARRAY_LENGTH);
    uint64_t data = hotspot_read_field(layout, process, heaps, ARRAY_DATA);
    for (size_t at = 0; !blob && at < count && at < MOST_HEAPS; at++)
        if (process_read_word(process, data + at * sizeof heap, &heap))
            blob = find_in_heap(layout, process, heap, address);
    return blob;
}

bool hotspot_locate_blob(const hotspot_layout *layout, process *process, uint64_t address,
                         hotspot_blob *blob)
{
    uint64_t at = find_in_heaps(layout, process, address);
    if (!at)
        return false;
    uint64_t words = hotspot_read_field(layout, process, at, BLOB_FRAME_WORDS);
    *blob = (hotspot_blob){
        .address = at,
        .code_start = layout->fields[BLOB_CODE_START].size
                          ? hotspot_read_field(layout, process, at, BLOB_CODE_START)
                          : at + hotspot_read_field(layout, process, at, BLOB_CODE_START_OFFSET),
        .code_end = at + hotspot_read_field(layout, process, at, BLOB_CODE_END_OFFSET),
        .frame_size = words < LARGEST_FRAME_WORDS ? words * sizeof(uint64_t) : 0};
    /* It is -1 for a frame that is complete only at calls, which then lies past the code. */
    uint64_t complete = hotspot_read_field(layout, process, at, BLOB_FRAME_COMPLETE);
    blob->frame_start = complete == UINT16_MAX ? blob->code_end : blob->code_start + complete;
    return address >= blob->code_start && address < blob->code_end;
}

bool hotspot_find_blob(const hotspot_layout *layout, modules *modules, uint64_t address,
                       hotspot_blob *blob)
{
    process *process = modules->loader.process;
    if (!hotspot_locate_blob(layout, process, address, blob))
        return false;
    blob->name =
        hotspot_read_name(modules, hotspot_read_field(layout, process, blob->address, BLOB_NAME));
    blob->is_interpreter = !strcmp(blob->name.text, "Interpreter");
    blob->is_native_method = !strcmp(blob->name.text, "native nmethod");
    blob->is_method = blob->is_native_method || !strcmp(blob->name.text, "nmethod");
    return true;
}

/* Appends a symbol, with a class's name spelled as in Java. False if it cannot be read. */
static bool append_symbol(const hotspot_layout *layout, process *process, uint64_t symbol,
                          char **end)
{
    size_t length = hotspot_read_field(layout, process, symbol, SYMBOL_LENGTH);
    if (!length || length > LONGEST_SYMBOL ||
        !process_read(process, symbol + layout->fields[SYMBOL_BODY].value, *end, length))
        return false;
    for (; length; length--, ++*end)
        **end = (char)(**end == '/' ? '.' : **end == '+' ? '/' : **end);
    return true;
}

/* The map has "RESULT CLASS.METHOD(PARAMETERS)". */
static bool names_method(const hotspot_layout *layout, process *process, uint64_t nmethod,
                         const char *name)
{
    uint64_t method = hotspot_read_field(layout, process, nmethod, NMETHOD_METHOD);
    uint64_t constants = hotspot_read_field(layout, process, method, METHOD_CONSTANT_PART);
    uint64_t pool = hotspot_read_field(layout, process, constants, METHOD_POOL);
    uint64_t index = hotspot_read_field(layout, process, constants, METHOD_NAME_INDEX), symbol;
    uint64_t class = hotspot_read_field(layout, process, pool, POOL_CLASS);
    char wanted[2 * LONGEST_SYMBOL + 4] = " ", *end = wanted + 1;
    if (!append_symbol(layout, process, hotspot_read_field(layout, process, class, CLASS_NAME),
                       &end))
        return false;
    *end++ = '.';
    if (!process_read_word(
            process, pool + layout->fields[SIZE_OF_POOL].value + index * sizeof symbol, &symbol) ||
        !append_symbol(layout, process, symbol, &end))
        return false;
    *end = '(';
    return strstr(name, wanted);
}

bool hotspot_confirms(const hotspot_layout *layout, process *process, const hotspot_blob *blob,
                      const logged_code *code)
{
    /* Other writers than jcmd also name the parts of the interpreter and of the stubs. */
    if (!blob->is_method)
        return code->start >= blob->address && code->start + code->size <= blob->code_end;
    return code->start == blob->code_start &&
           names_method(layout, process, blob->address, code->name);
}
