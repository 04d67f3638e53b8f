/* Cuts an image into parts: what its symbols name, and the code that they leave out. */
#include "containers/keyed.h"
#include "tools/audit/cfi_listing.h"
#include "tools/audit/image_steps.h"
#include "tools/audit/instruction.h"

#include <xxhash.h>

static bool add_part(image *image, uint64_t address, uint64_t size, part model)
{
    part rest = image_rest(image, address);
    model.address = address;
    model.size = rest.size && rest.size < size ? rest.size : size;
    model.bytes = rest.bytes;
    return !size || (model.is_code && !rest.bytes) || VECTOR_PUSH(&image->parts, model);
}

static bool add_functions(image *image)
{
    for (size_t at = 0; at < image->file.functions.count; at++) {
        const code_function *function = &image->file.functions.items[at];
        part model = {.name = function->name, .source = function->source, .is_code = true};
        /* Without all the symbols, the next may be far away. */
        model.has_padding = !function->states_size;
        if ((function->states_size || image->file.names == NAMES_ALL) &&
            !section_is_plt(elf_section_at(image->file.elf, function->address)) &&
            !add_part(image, function->address, function->size, model))
            return false;
    }
    return true;
}

static bool add_symbols(image *image)
{
    elf_symbol symbol;
    const char *source = NULL;
    for (uint32_t index = 1; index && elf_symbol_read(image->file.named, index, &symbol); index++) {
        if (symbol.type == STT_FILE)
            source = symbol.name;
        if (symbol.section && !symbol.size &&
            (symbol.type == STT_OBJECT || symbol_is_empty_cold_part(&symbol)) &&
            !map_put(&image->labels, symbol.address,
                     XXH3_64bits(symbol.name, strlen(symbol.name)) | 1))
            return false;
        if (!symbol.section || !symbol.size || name_is_nameless(symbol.name))
            continue;
        uint64_t address = image_symbol_address(image, &symbol);
        const elf_section *section = elf_section_at(image->file.elf, address);
        bool is_data = section ? section_holds_data(section) && !section_is_got(section)
                               : symbol.type == STT_TLS;
        bool is_code = section && section_holds_code(section) && !section_is_plt(section);
        bool is_local = symbol.binding == STB_LOCAL;
        if (!is_local && (is_data || is_code) &&
            !VECTOR_PUSH(&image->globals, (global_name){address, symbol.name}))
            return false;
        part model = {.name = symbol.name, .source = is_local ? source : NULL};
        if ((is_data || (is_code && symbol.type == STT_OBJECT)) &&
            !add_part(image, address, symbol.size, model))
            return false;
    }
    return true;
}

/* The loader calls what these point to, in order. */
static bool add_arrays(image *image)
{
    const elf_file *elf = image->file.elf;
    for (uint32_t index = 1; index < elf->section_count; index++) {
        const elf_section *section = &elf->sections[index];
        if (section_lists_calls(section) && section->flags & SHF_ALLOC &&
            !add_part(image, section->address, section->size, (part){.name = section->name}))
            return false;
    }
    return true;
}

/* Without symbols, the unwind tables still say where most functions lie. Both files must be
 * cut alike, so .debug_frame, which only one may have, is not used. */
static jitlamp_status add_unwound(image *image, jitlamp_error *error)
{
    cfi_listing listing = {0};
    jitlamp_status status = cfi_list_eh_frame(&listing, &image->file, error);
    for (size_t at = 0; !status && at < listing.fdes.count; at++) {
        const cfi_fde *fde = &listing.fdes.items[at];
        const elf_section *section = elf_section_at(image->file.elf, fde->address);
        if (section && section_holds_code(section) && !section_is_plt(section) &&
            !add_part(image, fde->address, fde->size, (part){.name = "", .is_code = true}))
            status = FAIL_NO_MEMORY(error);
    }
    cfi_listing_release(&listing);
    return status;
}

static bool is_better_alias(const part *new, const part *old)
{
    if (!*new->name || !*old->name)
        return *new->name;
    return new->size != old->size ? new->size > old->size : strcmp(new->name, old->name) < 0;
}

/* Afterwards no part overlaps another, and none that sticks out of another has lost any bytes. */
static bool settle(image *image)
{
    part *all = image->parts.items;
    if (!keyed_sort(all, image->parts.count, sizeof *all))
        return false;
    size_t kept = 0;
    for (size_t at = 0; at < image->parts.count; at++) {
        part *last = kept ? &all[kept - 1] : NULL;
        uint64_t distance = last ? all[at].address - last->address : 0;
        if (last && !distance) {
            *last = is_better_alias(&all[at], last) ? all[at] : *last;
        } else if (!last || distance >= last->size) {
            all[kept++] = all[at];
        } else if (last->has_padding || all[at].size > last->size - distance) {
            last->size = distance;
            all[kept++] = all[at];
        }
    }
    image->parts.count = kept;
    return true;
}

/* Takes the padding off a part's end, and off the start of one that has no name. */
static void trim(part *code)
{
    part_instruction instruction;
    instruction_init(&instruction);
    uint64_t start = *code->name ? 0 : code->size, end = *code->name ? 1 : 0;
    for (uint64_t offset = 0; offset < code->size; offset += instruction.length) {
        instruction.length = 1;
        if (!code->bytes[offset] || code->bytes[offset] == 0xcc)
            continue;
        instruction_read(&instruction, code, offset);
        if (instruction.is_valid && instruction.decoded.mnemonic == ZYDIS_MNEMONIC_NOP)
            continue;
        start = offset < start ? offset : start;
        end = offset + instruction.length;
    }
    code->address += start;
    code->bytes += start;
    code->size = end > start ? end - start : 0;
    code->has_padding = false;
}

static bool add_gaps(image *image, const elf_section *section, size_t known)
{
    uint64_t address = section->address, end = address + section->size;
    size_t next = address ? keyed_rank(image->parts.items, known, sizeof(part), address - 1) : 0;
    while (address < end) {
        const part *after = next < known ? &image->parts.items[next++] : NULL;
        uint64_t stop = after && after->address < end ? after->address : end;
        uint64_t resume = stop < end ? stop + after->size : end;
        part gap = image_rest(image, address);
        gap.size = stop - address < gap.size ? stop - address : gap.size;
        gap.is_code = true;
        if (gap.bytes)
            trim(&gap);
        if (gap.bytes && gap.size && !VECTOR_PUSH(&image->parts, gap))
            return false;
        address = resume;
    }
    return true;
}

static bool add_entry(image *image, uint64_t address, const char *name)
{
    return !image_part_at(image, address) ||
           VECTOR_PUSH(&image->globals, (global_name){address, name});
}

/* The functions that the kernel and the loader call. */
static bool add_entries(image *image)
{
    const elf_file *elf = image->file.elf;
    const elf_section *dynamic = elf_find(elf, ".dynamic");
    cursor table = dynamic ? elf_cursor(elf, dynamic) : (cursor){0};
    for (uint64_t tag; dynamic && (tag = cursor_number(&table, 8));) {
        uint64_t value = cursor_number(&table, 8);
        if ((tag == DT_INIT || tag == DT_FINI) &&
            !add_entry(image, value, tag == DT_INIT ? "DT_INIT" : "DT_FINI"))
            return false;
    }
    return elf->type == ET_REL || add_entry(image, elf->header.entry, "the entry point");
}

jitlamp_status image_list_parts(image *image, jitlamp_error *error)
{
    const elf_file *elf = image->file.elf;
    jitlamp_status status = image->file.names == NAMES_ALL ? JITLAMP_OK : add_unwound(image, error);
    if (status)
        return status;
    bool has_memory =
        add_functions(image) && add_symbols(image) && add_arrays(image) && settle(image);
    size_t known = image->parts.count;
    for (size_t at = 0; at < known; at++)
        if (image->parts.items[at].has_padding)
            trim(&image->parts.items[at]);
    for (uint32_t index = 1; has_memory && index < elf->section_count; index++)
        if (section_holds_code(&elf->sections[index]) && !section_is_plt(&elf->sections[index]))
            has_memory = add_gaps(image, &elf->sections[index], known);
    return has_memory && settle(image) && add_entries(image) ? JITLAMP_OK : FAIL_NO_MEMORY(error);
}
