#include "tools/audit/image.h"

#include "containers/keyed.h"

#include <ctype.h>
#include <xxhash.h>

enum {
    RUST_HASH_LENGTH = sizeof "17h0123456789abcdefE" - 1
};

static const uint64_t THREAD_ZEROS = 1ULL << 62;

static bool begins_with(const char *string, const char *prefix)
{
    return !strncmp(string, prefix, strlen(prefix));
}

bool section_is_got(const elf_section *section)
{
    return !strcmp(section->name, ".got") || !strcmp(section->name, ".got.plt");
}

bool section_is_plt(const elf_section *section)
{
    return !strcmp(section->name, ".plt") || begins_with(section->name, ".plt.") ||
           !strcmp(section->name, ".iplt");
}

bool section_serves_unwinder(const elf_section *section)
{
    return !strcmp(section->name, ".eh_frame") || begins_with(section->name, ".gcc_except_table");
}

bool section_lists_calls(const elf_section *section)
{
    return section->type == SHT_INIT_ARRAY || section->type == SHT_FINI_ARRAY ||
           section->type == SHT_PREINIT_ARRAY;
}

bool section_holds_data(const elf_section *section)
{
    static const char *const others[] = {
        ".eh_frame", ".gcc_except_table", ".sframe",       ".debug_",
        ".note",     ".gnu_debug",        ".relro_padding"};
    uint32_t type = section->type;
    if (!(section->flags & SHF_ALLOC) || section->flags & SHF_EXECINSTR ||
        (type != SHT_PROGBITS && type != SHT_NOBITS && !section_lists_calls(section)))
        return false;
    for (size_t at = 0; at < sizeof others / sizeof *others; at++)
        if (begins_with(section->name, others[at]))
            return false;
    return true;
}

const part *image_part_before(const image *image, uint64_t address)
{
    size_t rank = keyed_rank(image->parts.items, image->parts.count, sizeof(part), address);
    return rank ? &image->parts.items[rank - 1] : NULL;
}

const piece *image_piece_before(const image *image, uint64_t address)
{
    size_t rank = keyed_rank(image->pieces.items, image->pieces.count, sizeof(piece), address);
    return rank ? &image->pieces.items[rank - 1] : NULL;
}

const part *image_part_at(const image *image, uint64_t address)
{
    const part *part = image_part_before(image, address);
    return part && address - part->address < part->size ? part : NULL;
}

size_t image_first_reference(const image *image, uint64_t address)
{
    return address ? keyed_rank(image->references.items, image->references.count, sizeof(reference),
                                address - 1)
                   : 0;
}

reference *image_reference_at(const image *image, size_t count, uint64_t address)
{
    reference *all = image->references.items;
    size_t rank = keyed_rank(all, count, sizeof *all, address);
    return rank && all[rank - 1].address == address ? &all[rank - 1] : NULL;
}

part image_rest(const image *image, uint64_t address)
{
    part rest = {.address = address, .name = ""};
    const elf_section *section = elf_section_at(image->file.elf, address);
    if (!section)
        return rest;
    rest.size = section->address + section->size - address;
    if (section->type != SHT_NOBITS)
        rest.bytes = elf_cursor(image->file.elf, section).at + (address - section->address);
    return rest;
}

bool image_may_point_to(const image *image, uint64_t number)
{
    const elf_file *elf = image->file.elf;
    /* An array's end may lie past its section's, and so may a linker's aligned mark. */
    return elf->type == ET_EXEC && (elf_section_at(elf, number) || elf_section_at(elf, number - 8));
}

uint64_t image_thread_address(const image *image, uint64_t offset)
{
    const elf_section *section = elf_section_at(image->file.elf, image->thread_start + offset);
    return section && section->flags & SHF_TLS ? image->thread_start + offset
                                               : THREAD_ZEROS + offset;
}

uint64_t image_symbol_address(const image *image, const elf_symbol *symbol)
{
    return symbol->type == STT_TLS && image->file.elf->type != ET_REL
               ? image_thread_address(image, symbol->value)
               : symbol->address;
}

bool name_is_rust(const char *name)
{
    const char *hash = begins_with(name, "_ZN") ? strstr(name, "17h") : NULL;
    while (hash && strspn(hash + 3, "0123456789abcdef") != 16)
        hash = strstr(hash + 3, "17h");
    return hash || begins_with(name, "_RN") || begins_with(name, "_RI");
}

bool name_is_nameless(const char *name)
{
    return !*name || begins_with(name, ".L") || begins_with(name, "anon.");
}

uint64_t name_hash_of_stem(const char *name)
{
    uint64_t hash = 0;
    for (const char *word = name; *word; word += *word == '.') {
        size_t length = strcspn(word, "."), kept = length;
        if (length > RUST_HASH_LENGTH && word[length - 1] == 'E' &&
            !memcmp(word + length - RUST_HASH_LENGTH, "17h", 3))
            kept -= RUST_HASH_LENGTH;
        if (word == name || !(isdigit((unsigned char)*word) || !strncmp(word, "llvm.", 5)))
            hash = XXH3_64bits_withSeed(word, kept, hash);
        word += length;
    }
    return hash;
}

target_address reference_target(const reference *reference)
{
    uint64_t addend = (uint64_t)reference->addend;
    if (addend < reference->reach)
        return (target_address){reference->target + addend, 0};
    uint64_t inside = reference->is_to_section && reference->reach && reference->addend > 0
                          ? reference->reach - 1
                          : 0;
    return (target_address){reference->target + inside, (int64_t)(addend - inside)};
}

jitlamp_status image_open(image *image, const char *path, const jitlamp_program_options *options,
                          jitlamp_error *error)
{
    memset(image, 0, sizeof *image);
    jitlamp_status status = code_file_open(&image->file, path, options, error);
    if (status)
        return status;
    const elf_file *elf = image->file.elf;
    image->dynamic = *elf;
    image->dynamic.symbol_table = image->dynamic.symbol_extension = 0;
    uint64_t alignment = 0;
    for (uint32_t index = 1; index < elf->section_count; index++) {
        const elf_section *section = &elf->sections[index];
        cursor bytes = elf_cursor(elf, section);
        if (section->type == SHT_DYNSYM)
            image->dynamic.symbol_table = index;
        if (!strcmp(section->name, ".comment"))
            image->has_rust = memmem(bytes.at, cursor_left(&bytes), "rustc ", 6);
        if (!(section->flags & SHF_TLS))
            continue;
        image->thread_start = alignment ? image->thread_start : section->address;
        alignment = section->alignment > alignment ? section->alignment : alignment | !alignment;
        image->thread_size =
            (section->address + section->size - image->thread_start + alignment - 1) & -alignment;
    }
    for (size_t at = 0; at < image->file.functions.count && !image->has_rust; at++)
        image->has_rust = name_is_rust(image->file.functions.items[at].name);
    return JITLAMP_OK;
}

void image_close(image *image)
{
    free(image->parts.items);
    free(image->pieces.items);
    free(image->references.items);
    free(image->globals.items);
    free(image->hints.items);
    free(image->unwind_records.items);
    free(image->unwind_pointers.items);
    map_release(&image->labels);
    code_file_close(&image->file);
}
